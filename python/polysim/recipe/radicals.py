"""Which site types are radicals, judged by the reactions alone."""

from polysim.recipe.reach import bonding_sites, reach
from polysim.recipe.schema import Reaction, Spec


def paired_enders(spec: Spec) -> set[str]:
    """Finds the radicals, as what is made as the run goes on and ends in pairs.

    Args:
        spec: the recipe, as its file describes it.

    Returns:
        Their site types. There are none unless they, or what they turn into, grow chains.
    """
    if not any(map(_is_like_pair, spec.reactions)):
        return set()
    live = reach(spec).live
    made = {site for reaction in live for site in _brought_by(reaction, spec)}
    made |= {site for name, _ in spec.arrivals for site in spec.species[name].all_sites}
    pairs = filter(_is_like_pair, live)
    enders = {r.sites[0] for r in pairs if r.sites[0] not in r.made} & made
    family = enders | offspring(spec, enders)
    grows = any(r.bonds and family & set(r.sites) and family & set(r.made) for r in live)
    return enders if grows else set()


def offspring(spec: Spec, radicals: set[str]) -> set[str]:
    """Finds what radicals lead to.

    Args:
        spec: the recipe, as its file describes it.
        radicals: the site types that are radicals.

    Returns:
        The site types among those that are not charged, and that could go on to bond.
    """
    charged = {site for row in spec.species.values() if row.amount for site in row.all_sites}
    possible = bonding_sites(spec) - charged
    family, size = set(radicals), 0
    while size != (size := len(family)):
        for reaction in spec.reactions:
            if not family.isdisjoint(reaction.sites):
                family |= possible.intersection(_brought_by(reaction, spec))
    return family - radicals


def has_initiation(spec: Spec, radicals: set[str]) -> bool:
    """Looks for a source of radicals.

    Args:
        spec: the recipe, as its file describes it.
        radicals: the site types that are radicals.

    Returns:
        Whether they come from anything but waking dormant chains, as they do in ATRP.
    """
    asleep = {
        new
        for reaction in spec.reactions
        for old, new in zip(reaction.sites, reaction.becomes or (), strict=False)
        if old in radicals
    }
    fed = (site for name, _ in spec.arrivals for site in spec.species[name].all_sites)
    return not radicals.isdisjoint(fed) or any(
        not radicals.isdisjoint(_brought_by(reaction, spec))
        for reaction in reach(spec).live
        if (radicals | asleep).isdisjoint(reaction.sites)
    )


def has_pulses(spec: Spec, radicals: set[str]) -> bool:
    """Looks for pulses of radicals, which a longer life would blur.

    Args:
        spec: the recipe, as its file describes it.
        radicals: the site types that are radicals.

    Returns:
        Whether radicals are fed again and again.
    """
    pulses = (feed for feed in spec.feeds if feed.firings > 1 and feed.duration < (feed.every or 0))
    return any(
        radicals.intersection(spec.species[n].all_sites) for feed in pulses for n in feed.add
    )


def _is_like_pair(reaction: Reaction) -> bool:
    return reaction.is_second_order and reaction.sites[:1] == reaction.sites[1:]


def _brought_by(reaction: Reaction, spec: Spec) -> list[str]:
    produced = (name for name, molecules in reaction.produces.items() if molecules)
    return [*reaction.made, *(site for name in produced for site in spec.species[name].all_sites)]
