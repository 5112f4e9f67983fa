"""A recipe whose numbers are known before it is written out or checked."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, Self

from polysim.errors import RecipeError
from polysim.recipe.recipe import Recipe

Identity = tuple[str, str | None, float]
"""A species' name, SMILES and mass."""


class Draft(NamedTuple):
    """Drafts of one shape differ only in these numbers and in their names.

    So a library checks and compiles one recipe of each shape, and puts each draw's numbers into
    that. The lists are in the order of the recipe's tables, and an empty one is as in that recipe.
    """

    finish: Callable[[], Recipe]
    shape: Hashable
    species: Sequence[Identity] = ()
    counts: Sequence[int] = ()
    rates: Sequence[float] = ()
    fed: Sequence[int] = ()
    stop_time: float | None = None
    stop_conversion: float | None = None


class OutOfReachError(RecipeError):
    """A template cannot give what it was asked for. Stored libraries may hold such arguments, and
    must load, so a library takes the species from `nearest` and refuses only when it draws them."""

    nearest: Callable[[], Recipe]

    def near(self, nearest: Callable[[], Recipe]) -> Self:
        """Adds a recipe that can stand in.

        Args:
            nearest: makes a recipe of the same species.

        Returns:
            This error.
        """
        self.nearest = nearest
        return self


def identities(recipe: Recipe) -> list[Identity]:
    """Lists a recipe's species.

    Args:
        recipe: a finished one.

    Returns:
        The name, the SMILES and the mass of each, in order.
    """
    rows = zip(recipe.spec.species.items(), recipe.compiled.masses, strict=True)
    return [(name, species.smiles, mass) for (name, species), mass in rows]
