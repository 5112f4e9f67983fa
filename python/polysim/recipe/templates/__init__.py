"""Common chemistry in one line. Each template returns an ordinary recipe."""

from collections.abc import Callable

from polysim.recipe.recipe import Recipe
from polysim.recipe.templates.architectures import living
from polysim.recipe.templates.radical import atrp, free_radical, raft
from polysim.recipe.templates.steps import step_growth

TEMPLATES: dict[str, Callable[..., Recipe]] = {
    template.__name__: template for template in (living, free_radical, atrp, raft, step_growth)
}

__all__ = ["TEMPLATES", "atrp", "free_radical", "living", "raft", "step_growth"]
