"""Recipes: what is in the reactor and how it reacts."""

from polysim.recipe.library import Library, load
from polysim.recipe.reading import example_names
from polysim.recipe.recipe import Recipe

__all__ = ["Library", "Recipe", "example_names", "load"]
