"""From laboratory units to molecules, and to rates per site or per pair."""

import math

from polysim.errors import RecipeError
from polysim.recipe.schema import Arrhenius, Reaction, Spec

GAS_CONSTANT = 8.314462618e-3  # kJ/(mol K)
MAX_ROUNDING = 0.02
_MAX_MOLECULES = 10**15


class Units:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._molecules_per_molar: float | None = None  # Avogadro's number times the volume
        if spec.reactor.molecules is not None:
            self._total = sum(species.amount for species in spec.species.values())
            if self._total == 0:
                raise RecipeError("species: all concentrations are 0, so there is no volume")
            self._molecules_per_molar = spec.reactor.molecules / self._total

    def molecules(self, amount: float) -> int:
        share = amount * (self._molecules_per_molar or 1)
        if not share <= _MAX_MOLECULES:
            raise RecipeError(f"{share:.3g} molecules are too many; the limit is 1e15")
        count = round(share)
        if self._molecules_per_molar is None and count != share:
            raise RecipeError(f"must be a whole number of molecules, not {amount:g}")
        if abs(count - share) > MAX_ROUNDING * share:
            raise RecipeError(
                f"{amount:g} mol/L is {share:.3g} molecules in this reactor, which would round to "
                f"{count}; set reactor.molecules to {self._size_that_would_do():.0e} or more"
            )
        return count

    def rate(self, reaction: Reaction) -> float:
        rate = self.rate_coefficient(reaction)
        if self._molecules_per_molar is not None and len(reaction.sites) == 2:
            # IUPAC's -d[R]/dt = 2k[R]^2 is k n^2 events, shared among n^2 / 2 pairs.
            is_like = reaction.sites[0] == reaction.sites[1]
            rate *= (2 if is_like else 1) / self._molecules_per_molar
        if rate and not 1e-200 <= rate <= 1e200:
            raise RecipeError(f"{rate:.3g} is out of range for a rate")
        return rate

    def rate_coefficient(self, reaction: Reaction) -> float:
        if not isinstance(reaction.rate, Arrhenius):
            return reaction.rate
        assert self._spec.reactor.temperature is not None
        exponent = reaction.rate.ea / (GAS_CONSTANT * self._spec.reactor.temperature)
        if abs(exponent) > 300:
            raise RecipeError(
                f"ea = {reaction.rate.ea:g} at {self._spec.reactor.temperature:g} K gives no "
                "usable rate; ea is in kJ/mol and the temperature in kelvin"
            )
        return reaction.rate.a * math.exp(-exponent)

    def _size_that_would_do(self) -> float:
        amounts = [species.amount for species in self._spec.species.values()]
        amounts += [amount for feed in self._spec.feeds for amount in feed.add.values()]
        size = min(0.5 / MAX_ROUNDING * self._total / min(filter(None, amounts)), 1e300)
        step = 10.0 ** math.floor(math.log10(size))
        return math.ceil(size / step) * step
