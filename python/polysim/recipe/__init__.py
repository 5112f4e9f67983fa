"""Recipes: what is in the reactor and how it reacts."""

import lazy_loader

from polysim.recipe.library import Library, load
from polysim.recipe.reading import example_names
from polysim.recipe.recipe import Recipe

__getattr__, _, _ = lazy_loader.attach(__name__, ["templates"])

__all__ = ["Library", "Recipe", "example_names", "load"]
