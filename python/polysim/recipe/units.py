"""From laboratory units to molecules, and to rates per site or per pair."""

import math

from polysim.errors import RecipeError
from polysim.recipe.schema import Reaction, Spec

MAX_ROUNDING = 0.02
MAX_MOLECULES = 10**15


def size_for_rarest(spec: Spec, molecules: float = 0.5 / MAX_ROUNDING) -> int:
    """Finds a reactor that is large enough for the rarest ingredient.

    Args:
        spec: the recipe, as its file describes it.
        molecules: how many of that it must hold.

    Returns:
        A round number of molecules in all.

    Raises:
        RecipeError: if all concentrations are 0.
    """
    charged = [species.amount for species in spec.species.values()]
    if spec.total_amount == 0:
        raise RecipeError("species: all concentrations are 0, so there is no volume")
    amounts = charged + [amount for _, amount in spec.arrivals]
    size = min(molecules * spec.total_amount / min(filter(None, amounts)), 1e300)
    step: int = 10 ** math.floor(math.log10(size))
    return math.ceil(size / step) * step


class Units:
    """Converts a recipe's amounts and rates for a reactor of one size.

    Args:
        spec: the recipe, as its file describes it.
        molecules: that size; None in a recipe of counts.
        advised: a message names no size below this.
    """

    def __init__(self, spec: Spec, molecules: int | None, advised: int = 0) -> None:
        self._spec, self._advised = spec, advised
        self.molecules_per_molar: float | None = None  # Avogadro's number times the volume
        if molecules is not None:
            self.molecules_per_molar = molecules / spec.total_amount

    def rounded(self, amount: float) -> int:
        """Converts an amount without any check.

        Args:
            amount: a count, or a concentration in mol/L.

        Returns:
            The molecules, however far rounding takes them from the amount.
        """
        return round(amount * (self.molecules_per_molar or 1))

    def molecules(self, amount: float) -> int:
        """Converts an amount.

        Args:
            amount: a count, or a concentration in mol/L.

        Returns:
            The molecules.

        Raises:
            RecipeError: if they are too many, or if rounding would change a count at all, or a
                concentration by over 2%.
        """
        share = amount * (self.molecules_per_molar or 1)
        if not share <= MAX_MOLECULES:
            raise RecipeError(f"{share:.3g} molecules are too many; the limit is 1e15")
        count = round(share)
        if self.molecules_per_molar is None and count != share:
            raise RecipeError(f"must be a whole number of molecules, not {amount:g}")
        if abs(count - share) > MAX_ROUNDING * share:
            enough = max(size_for_rarest(self._spec), self._advised)
            raise RecipeError(
                f"{amount:g} mol/L is {share:.3g} molecules in this reactor, which would round to "
                f"{count}; set reactor.molecules to {enough:.0e} or more"
            )
        return count

    def rate(self, reaction: Reaction, coefficient: float) -> float:
        """Converts a rate coefficient.

        Args:
            reaction: whose it is.
            coefficient: in the recipe's units.

        Returns:
            The rate per site or per pair.
        """
        rate = coefficient
        if self.molecules_per_molar is not None and reaction.is_second_order:
            # IUPAC's -d[R]/dt = 2k[R]^2 is k n^2 events, shared among n^2 / 2 pairs.
            is_like = reaction.sites[:1] == reaction.sites[1:]
            rate *= (2 if is_like else 1) / self.molecules_per_molar
        return in_range(rate)


def in_range(rate: float) -> float:
    """Checks a rate.

    Args:
        rate: per site or per pair.

    Returns:
        The same rate.

    Raises:
        RecipeError: if the engine cannot take it.
    """
    if rate and not 1e-200 <= rate <= 1e200:
        raise RecipeError(f"{rate:.3g} is out of range for a rate")
    return rate
