"""The size of a reactor that stands for bulk chemistry, and the scaling of its radicals.

Radicals that are born in pairs into a reactor that holds only a few end each other at once.
Scaling makes more of them, but they then live longer, and lag behind any change. The rate equations
are solved with and without both effects, and the difference is the error of that size.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from polysim import _core
from polysim.display import listed
from polysim.recipe.radicals import has_initiation, has_pulses, offspring, paired_enders
from polysim.recipe.schema import Spec
from polysim.recipe.units import MAX_MOLECULES, size_for_rarest

USUAL_RADICALS = 40
_USUAL_MOLECULES = 10**6
_ENOUGH_CHAINS = 10_000
# The promise is 4%. The rest is room for what the equations leave out.
_ALLOWED_UNSCALED, _ALLOWED_LAG, _ADVISED_LAG = 0.035, 0.02, 0.005


class Sizing(NamedTuple):
    """A reactor's size, its radicals' site types and their scale, and why it will not do."""

    molecules: int
    radicals: tuple[str, ...] = ()
    radical_scale: float = 1.0
    refusal: str | None = None
    advised: int = 0
    """With a refusal, the size that would do, if any would."""


def choose_size(spec: Spec, compiled_at: Callable[[int], _core.Recipe]) -> Sizing:
    """Decides on the size of a recipe in concentrations, and on the scale of its radicals.

    Args:
        spec: the recipe.
        compiled_at: compiles it for that many molecules, however its amounts round.

    Returns:
        The size as given or chosen, and the scale. A size that will not do is no error here.
    """
    reactor = spec.reactor
    # A thousand of the rarest ingredient, unless only far more than usual would hold them.
    plain = max(_USUAL_MOLECULES, size_for_rarest(spec), min(size_for_rarest(spec, 1000), 10**8))
    given = reactor.radical_sites
    radicals = paired_enders(spec) if given is None else set(given)
    if reactor.compartment or not radicals:
        return Sizing(reactor.molecules or plain)
    try:
        return _Judge(spec, radicals, compiled_at).choose(plain)
    except _core.RunError as error:
        refusal = (
            f"polysim cannot tell whether this reactor holds enough radicals, because {error}; set "
            "reactor.molecules, and reactor.compartment = true to run that size as it is"
        )
        return Sizing(reactor.molecules or plain, refusal=refusal)


class _Judge:
    def __init__(
        self, spec: Spec, radicals: set[str], compiled_at: Callable[[int], _core.Recipe]
    ) -> None:
        self._spec = spec
        self._aim = spec.reactor.radicals or USUAL_RADICALS
        # So large that no amount rounds.
        amounts = [amount * feed.firings for feed in spec.feeds for amount in feed.add.values()]
        amounts, total = [*amounts, *spec.reactor.inflow.values()], spec.total_amount
        self._largest = max(int(MAX_MOLECULES * total / max([total, *amounts]) / 2), 1)
        self._compiled = compiled_at(self._largest)
        self._solve(radicals)
        if spec.reactor.radical_sites is None and (more := self._short_lived(radicals)):
            self._solve(radicals | more)
        self._may_scale = not has_pulses(spec, set(self._radicals)) and (
            spec.reactor.radical_sites or has_initiation(spec, set(self._radicals))
        )

    def _solve(self, radicals: set[str]) -> None:
        types = self._spec.site_types
        self._radicals = tuple(site for site in types if site in radicals)
        self._numbers = [number for number, site in enumerate(types) if site in radicals]
        self._bulk = self._forecast(self._spec.reactor.molecules or self._largest)

    def _forecast(
        self, molecules: int, scale: float | None = None, until: float | None = None
    ) -> _core.Forecast:
        """Of the bulk, unless a scale is given."""
        return _core.forecast(
            self._compiled.with_scaled_radicals(self._numbers, scale or 1),
            self._numbers,
            size=molecules / self._largest,
            has_few_radicals=scale is not None,
            until=until,
        )

    def _short_lived(self, radicals: set[str]) -> set[str]:
        """What radicals turn into that is scarce too, unlike dormant chains or a nitroxide."""
        bulk, types = self._bulk, self._spec.site_types
        level = sum(bulk.mean_sites[number] for number in self._numbers)
        facts = zip(types, bulk.mean_sites, bulk.lifetimes, strict=True)
        scarce = {site for site, n, life in facts if n < 1000 * level and life < 0.01 * bulk.time}
        return offspring(self._spec, radicals) & scarce

    def choose(self, plain: int) -> Sizing:
        given = self._spec.reactor.molecules
        if given:
            scale, error = self._best_scale(given, _ALLOWED_LAG)
            if error <= max(self._bound(_ALLOWED_LAG), _ALLOWED_UNSCALED * (scale == 1)):
                return Sizing(given, self._radicals, scale)
        advised = None
        for molecules in _round_sizes(2 * given if given else plain, self._largest):
            scale, error = self._best_scale(molecules, _ADVISED_LAG)
            if error <= self._bound(_ADVISED_LAG):
                advised = advised or Sizing(molecules, self._radicals, scale)
                # A short run would need a huge reactor, only to make more chains.
                if given or molecules > 100 * advised.molecules:
                    break
                if self._bulk_at(molecules).chains >= _ENOUGH_CHAINS:
                    return Sizing(molecules, self._radicals, scale)
        if advised and not given:
            return advised
        enough = advised.molecules if advised else 0
        return Sizing(given or plain, self._radicals, 1.0, self._refusal(given, enough), enough)

    def _bulk_at(self, molecules: int) -> _core.Forecast:
        return (
            self._bulk if molecules == self._spec.reactor.molecules else self._forecast(molecules)
        )

    def _bound(self, lag: float) -> float:
        """Whoever aims for fewer radicals accepts what that costs."""
        return lag + 0.3 / self._aim

    def _best_scale(self, molecules: int, lag: float) -> tuple[float, float]:
        """The scale, and its error. It rises above the aim only if the radicals dwindle later."""
        bulk = self._bulk_at(molecules)
        if bulk.growth == 0:
            return 1.0, 0.0
        is_few = self._may_scale and bulk.early_radicals < self._aim / 2
        scale = (
            _two_digits(min(self._aim / max(bulk.early_radicals, 1e-300), 1e12)) if is_few else 1.0
        )
        error = self._error(bulk, molecules, scale)
        while self._may_scale and error > self._bound(lag) and scale < 1e12:
            higher = _two_digits(2 * scale)
            if (other := self._error(bulk, molecules, higher)) >= error:
                break
            scale, error = higher, other
        # A run that ends before its radicals have built up is right as it stands.
        if (
            is_few
            and error > self._bound(lag)
            and (plain := self._error(bulk, molecules, 1)) < error
        ):
            return 1.0, plain
        return scale, error

    def _error(self, bulk: _core.Forecast, molecules: int, scale: float) -> float:
        """The worst relative error of the time, the conversion, Mn and Mw."""

        def figures(of: _core.Forecast) -> tuple[float, ...]:
            growth = max(of.growth, 1e-300)
            return of.time, growth, growth / max(of.chains, 1e-300), of.squares / growth

        ours = self._forecast(molecules, scale, None if bulk.has_stopped else bulk.time)
        return max(abs(a / b - 1) for a, b in zip(figures(ours), figures(bulk), strict=True) if b)

    def _refusal(self, given: int | None, enough: int) -> str:
        literal = "reactor.compartment = true if that very size is meant, as for a particle"
        if enough:
            radicals = listed(list(self._radicals))
            return (
                f"reactor.molecules: {given:.3g} hold too few radicals ({radicals}) to give the "
                f"bulk result within 4%; set it to {enough:.0e} or more, or leave it out, or set "
                f"{literal}"
            )
        return (
            "no size of reactor gives the bulk result within 4%, because the run goes on when "
            "hardly any radicals are left; end it earlier with [stop], or give reactor.molecules "
            f"and set {literal}"
        )


def _two_digits(value: float) -> float:
    return float(f"{value:.2g}")


def _round_sizes(least: int, most: int) -> Iterator[int]:
    """1, 2 and 5 times the powers of ten."""
    powers = itertools.count(math.floor(math.log10(least)))
    sizes = (digit * 10**power for power in powers for digit in (1, 2, 5))
    return itertools.takewhile(most.__ge__, filter(least.__le__, sizes))
