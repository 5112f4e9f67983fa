"""What can ever happen in a recipe, judged by site types alone.

This errs towards "can": what it rules out is certainly impossible.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from polysim.recipe.schema import Arrhenius, Reaction, Spec

_BOND = "\n"
"""Before a kind of bond, which then counts as a site type that no name can be."""


@dataclass(frozen=True)
class Reach:
    """What can ever exist and fire in a recipe."""

    present: set[str]
    """Site types that can exist."""
    live: list[Reaction]
    """Reactions that can fire."""

    @property
    def used(self) -> set[str]:
        """Site types that can exist, and that a reaction can take away or change."""
        return {site for reaction in self.live for site in reaction.used} & self.present


def reach(spec: Spec, without_feeds_from: int | None = None) -> Reach:
    """Follows the reactions from what is charged and fed.

    Args:
        spec: the recipe, as its file describes it.
        without_feeds_from: leaves out the feeds by conversion from this number on.

    Returns:
        What can exist and fire.
    """
    charged = {name for name, species in spec.species.items() if species.amount}
    charged.update(name for name, amount in spec.reactor.inflow.items() if amount)
    for number, feed in enumerate(spec.feeds):
        if without_feeds_from is None or number < without_feeds_from or feed.time is not None:
            charged.update(name for name, amount in feed.add.items() if amount)

    waiting: dict[str, list[Reaction]] = {}
    for reaction in spec.reactions:
        if reaction.rate.a if isinstance(reaction.rate, Arrhenius) else reaction.rate:
            for site in [*reaction.used, *_broken(reaction)]:
                waiting.setdefault(site, []).append(reaction)

    kinds = {id(spec.reactions[number]): kind for number, kind in spec.bond_kinds.items()}
    present: set[str] = set()
    live: set[int] = set()
    arriving = [site for name in charged for site in spec.species[name].all_sites]
    while arriving:
        present.add(site := arriving.pop())
        for reaction in waiting.pop(site, ()):
            if not present.issuperset([*reaction.sites, *_broken(reaction)]):
                continue
            live.add(id(reaction))
            arriving += filter(None, [*(reaction.becomes or ()), *(reaction.ends or ())])
            arriving += [_BOND + kinds[id(reaction)]] if reaction.makes_bond else []
            for table in reaction.maps:
                arriving += (new for old, new in table.items() if new and old in present)
            for name, molecules in reaction.produces.items():
                arriving += spec.species[name].all_sites if molecules else ()
    present = {site for site in present if not site.startswith(_BOND)}
    return Reach(present, [reaction for reaction in spec.reactions if id(reaction) in live])


def _broken(reaction: Reaction) -> list[str]:
    return [_BOND + reaction.breaks] if reaction.breaks else []


def bonding_sites(spec: Spec) -> set[str]:
    """Finds what can bond, at once or after it has turned into something else.

    Args:
        spec: the recipe, as its file describes it.

    Returns:
        The site types.
    """
    sources: dict[str, set[str]] = {}
    for reaction in spec.reactions:
        changes = [pair for table in reaction.maps for pair in table.items()]
        for old, new in [*changes, *zip(reaction.sites, reaction.becomes or (), strict=False)]:
            sources.setdefault(new, set()).add(old)
    bonding: set[str] = set()
    found = [site for reaction in spec.reactions if reaction.bonds for site in reaction.sites]
    while found:
        bonding.add(site := found.pop())
        found += sources.pop(site, ())
    return bonding


def monomer_sites(spec: Spec) -> tuple[str, ...]:
    """Decides whose conversion is reported when none is named.

    Args:
        spec: the recipe, as its file describes it.

    Returns:
        `stop.of`, or else the site types that bonding uses up.
    """
    if spec.stop.of:
        return spec.stop.of
    made = {site for reaction in spec.reactions for site in reaction.made}
    bonding = [reaction for reaction in spec.reactions if reaction.makes_bond] or spec.reactions
    used = {site for reaction in bonding for site in reaction.sites}
    dormant = {site for species in spec.species.values() for site in species.dormant}
    for choice in ((used - made) & dormant, used - made, used):
        if sites := tuple(site for site in spec.carried if site in choice):
            return sites
    return ()


def monomer_species(spec: Spec, of: Sequence[str]) -> list[str]:
    """Decides which species are the monomers of a composition.

    Args:
        spec: the recipe, as its file describes it.
        of: the site types whose conversion is meant.

    Returns:
        The species that have such a site and can link two units. Where that is only one, as in step
        growth, they are all that can link two.
    """
    bonding = bonding_sites(spec)
    linking = {
        name: row.all_sites
        for name, row in spec.species.items()
        if len(row.all_sites) > 1 and not bonding.isdisjoint(row.all_sites)
    }
    followed = [name for name, sites in linking.items() if not set(sites).isdisjoint(of)]
    return followed if len(followed) > 1 else list(linking)
