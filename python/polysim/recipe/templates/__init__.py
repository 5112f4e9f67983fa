"""Common chemistry in one line. Each template returns an ordinary recipe."""

from collections.abc import Callable

from polysim.recipe.recipe import Recipe
from polysim.recipe.templates.architectures import living
from polysim.recipe.templates.breaking import backbiting, degradation, ring_opening
from polysim.recipe.templates.laboratory import laboratory
from polysim.recipe.templates.radical import atrp, free_radical, raft
from polysim.recipe.templates.steps import step_growth

TEMPLATES: dict[str, Callable[..., Recipe]] = {
    template.__name__: template
    for template in (
        living,
        free_radical,
        atrp,
        raft,
        laboratory,
        step_growth,
        ring_opening,
        degradation,
        backbiting,
    )
}

__all__ = [
    "TEMPLATES",
    "atrp",
    "backbiting",
    "degradation",
    "free_radical",
    "laboratory",
    "living",
    "raft",
    "ring_opening",
    "step_growth",
]
