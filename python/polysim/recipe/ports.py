"""Which of a species' sites can hold which bonds and groups, so that each finds its `*`."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from polysim.recipe.schema import Reaction, Spec, Species


class Port(NamedTuple):
    """One site of a species, whatever it turns into."""

    roles: tuple[int, ...]
    """Twice a kind of bond, plus 1 as its second unit; or ~n for the group of site type n."""
    is_active: bool
    """Whether it can react from the start. Like sites of that sort bond in random order."""


class Ports(NamedTuple):
    """Those of a species in order, and the SMILES to use in place of its own."""

    ports: tuple[Port, ...]
    bonded_smiles: str | None = None


class Group(NamedTuple):
    """What each free site of one type carries."""

    role: int
    site: str
    smiles: str | None
    is_fixed: bool
    """Whether no reaction touches the site. Graphs then need not record where it is."""


def groups_of(spec: Spec) -> tuple[Group, ...]:
    """Lists the groups that free sites carry.

    Args:
        spec: the recipe, as its file describes it.

    Returns:
        One for each site type under `[sites]`.
    """
    touched = {site for reaction in spec.reactions for site in (*reaction.used, *reaction.made)}
    return tuple(
        Group(~number, site, spec.sites[site].smiles, site not in touched)
        for number, site in enumerate(spec.site_types)
        if site in spec.sites
    )


def trace_ports(spec: Spec, kinds: Sequence[str]) -> list[Ports]:
    """Follows each site through all that it can turn into.

    Args:
        spec: the recipe, as its file describes it.
        kinds: the names of the recipe's kinds of bond.

    Returns:
        The ports of each species.
    """
    tracer = _Tracer(spec, kinds)
    return [tracer.ports_of(species) for species in spec.species.values()]


class _Tracer:
    def __init__(self, spec: Spec, kinds: Sequence[str]) -> None:
        numbers = {name: number for number, name in enumerate(kinds)}
        made = spec.bond_kinds
        self._groups = {group.site: group.role for group in groups_of(spec)}
        # By site type: its roles, the types that it becomes, and what it turns on its own unit.
        self._roles: dict[str, set[int]] = defaultdict(set)
        self._turns: dict[str, set[str]] = defaultdict(set)
        self._maps: dict[str, set[tuple[str, str]]] = defaultdict(set)
        ends: dict[int, set[str]] = defaultdict(set)
        for number, reaction in enumerate(spec.reactions):
            kind = numbers.get(reaction.breaks or made.get(number, ""), 0)
            for side, end in enumerate(reaction.ends or ()):
                ends[2 * kind + side].add(end)
            self._add(reaction, kind)
        for site, roles in self._roles.items():
            self._turns[site].update(*(ends[role] for role in roles))

    def _add(self, reaction: Reaction, kind: int) -> None:
        for side, (site, table) in enumerate(zip(reaction.sites, reaction.maps, strict=True)):
            self._maps[site].update(table.items())
            if reaction.becomes is not None:
                self._turns[site].add(reaction.becomes[side])
            else:  # an exchange takes the place of the unit that leaves
                self._roles[site].add(2 * kind + (not reaction.ends[0] if reaction.ends else side))

    def ports_of(self, species: Species) -> Ports:
        origins: dict[str, set[str]] = defaultdict(set)  # by type, the sites that can become it
        mapped: dict[str, set[str]] = defaultdict(set)
        roles: dict[str, set[int]] = defaultdict(set)
        waiting = [(site, site) for site in set(species.all_sites)]
        while waiting:
            origin, site = waiting.pop()
            if not site or origin in origins[site]:
                continue
            origins[site].add(origin)
            roles[origin] |= self._roles[site]
            roles[origin] |= {self._groups[site]} if site in self._groups else set()
            for old, new in self._maps[site]:
                if new not in mapped[old]:
                    mapped[old].add(new)
                    waiting += [(source, new) for source in origins[old]]
            waiting += [(origin, new) for new in self._turns[site] | mapped[site]]
        ports = {s: Port(tuple(sorted(roles[s])), s in species.sites) for s in roles}
        return Ports(tuple(ports[site] for site in species.all_sites), species.bonded_smiles)
