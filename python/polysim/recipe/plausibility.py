"""Recipes that are well formed, but cannot mean what they say.

Data sets may hold such recipes, and must open. So these are refused when they run.
"""

from polysim.recipe.formulas import GAS_CONSTANT, Formulas
from polysim.recipe.reach import reach
from polysim.recipe.schema import Arrhenius, Spec

_COLDEST = 170
"""Kelvin. Cationic polymerization goes down to -100 C."""
_COLD, _FROZEN_EXPONENT = 250, 35


def implausibility(spec: Spec, formulas: Formulas) -> str | None:
    """Looks for slips, such as a temperature in Celsius or a run with no end.

    Args:
        spec: the recipe, as its file describes it.
        formulas: the recipe's.

    Returns:
        Why it must not run, or None.
    """
    return (
        _in_celsius(spec, formulas.reads_temperature) or _creates_monomer(spec) or _never_ends(spec)
    )


def _in_celsius(spec: Spec, is_in_a_law: bool) -> str | None:
    kelvin = max(spec.reactor.temperatures, default=None)
    energies = [
        k.ea for r in spec.reactions for k in (r.rate, r.reverse) if isinstance(k, Arrhenius)
    ]
    energies += [0.0] * is_in_a_law
    if not energies or kelvin is None or kelvin >= _COLD:
        return None
    if kelvin >= _COLDEST and max(energies) / (GAS_CONSTANT * kelvin) < _FROZEN_EXPONENT:
        return None
    return (
        f"reactor.temperature: is in kelvin, and at {kelvin:g} K nothing reacts; "
        f"for {kelvin:g} °C write {kelvin + 273.15:g}"
    )


def _never_ends(spec: Spec) -> str | None:
    stop = spec.stop
    if (stop.time, stop.conversion, stop.events) != (None, None, None):
        return None
    if any(spec.reactor.inflow.values()):
        return "stop: a stirred tank never comes to rest; give [stop] a time"
    for reaction in reach(spec).live if spec.breaks_bonds else ():
        if reaction.reverse or (reaction.bonds and reaction.sites[0] in (reaction.ends or ())):
            return (
                f"stop: reactions.{spec.reactions.index(reaction)} goes on for ever, even at "
                "equilibrium; give [stop] a time, a conversion or a number of events"
            )
    return None


def _creates_monomer(spec: Spec) -> str | None:
    """As a depropagation would that takes no unit off its chain."""
    makers = [
        (number, reaction, name)
        for number, reaction in enumerate(spec.reactions)
        for name, molecules in reaction.produces.items()
        if molecules and len(spec.species[name].all_sites) > 1
    ]
    if not spec.has_concentrations or not makers:
        return None
    on_chains = _sites_on_bonded_units(spec)
    for number, reaction, name in makers:
        if not reaction.breaks and on_chains.issuperset(reaction.sites):
            return (
                f"reactions.{number}.produces: makes {name} from nothing, because the unit that "
                f'has "{reaction.sites[0]}" stays in its chain; to take it off, give the reaction '
                "that bonds it a reverse"
            )
    return None


def _sites_on_bonded_units(spec: Spec) -> set[str]:
    live, found = reach(spec).live, set[str]()
    for reaction in (reaction for reaction in live if reaction.bonds):
        for site, table in zip(reaction.sites, reaction.maps, strict=True):
            for species in (row for row in spec.species.values() if site in row.all_sites):
                others = list(species.all_sites)
                others.remove(site)
                found.update(table.get(other, other) for other in others)
    size = 0
    while size != (size := len(found)):
        for reaction in live:
            turns = [*zip(reaction.sites, reaction.becomes or (), strict=False)]
            turns += [pair for table in reaction.maps for pair in table.items()]
            found.update(new for old, new in turns if old in found)
    return found
