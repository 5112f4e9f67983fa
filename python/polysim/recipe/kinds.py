"""How each bond's kind is known. Most follow from their two species, and cost a run nothing."""

from collections.abc import Sequence
from typing import NamedTuple

from polysim.recipe.ports import Group, Ports, groups_of, trace_ports
from polysim.recipe.schema import Spec

ANY = 0xFFFF
"""In place of the first species of a pair."""
_MOST_PAIRS = 100_000


class KindRule(NamedTuple):
    """The kinds of one recipe's bonds, apart from those that its graphs record one by one."""

    names: tuple[str, ...]
    usual: int = 0
    """The kind of a bond that no pair covers, as an index into `names`."""
    pairs: tuple[tuple[int, int, int], ...] = ()
    """The species of a bond's first and second unit, and its kind."""
    known: tuple[str, ...] = ()
    """The kinds of a whole library, whose order all its graphs share."""
    ports: tuple[tuple[int, Ports], ...] = ()
    """By species. Those of `ANY` serve the others, so that a library's draws can share a rule."""
    groups: tuple[Group, ...] = ()

    def ports_of(self, species: int) -> Ports:
        """Looks a species' ports up.

        Args:
            species: its number.

        Returns:
            Its own ports, or else the usual ones.
        """
        known = dict(self.ports)
        return known.get(species) or known.get(ANY, Ports(()))

    def group(self, role: int) -> Group:
        """Looks a group up.

        Args:
            role: its negative number.

        Returns:
            The group.
        """
        return next(group for group in self.groups if group.role == role)

    def in_library(self, labels: Sequence[int], known: tuple[str, ...]) -> "KindRule":
        """Renumbers the rule for a library.

        Args:
            labels: for each of the recipe's species, its number in the library.
            known: the kinds of the whole library.

        Returns:
            The rule for the library's graphs.
        """
        pairs = ((a if a == ANY else labels[a], labels[b], kind) for a, b, kind in self.pairs)
        ports = ((s if s == ANY else labels[s], own) for s, own in self.ports)
        return self._replace(pairs=tuple(pairs), known=known, ports=tuple(ports))


def with_ports(rule: KindRule, spec: Spec) -> KindRule:
    """Adds what SMILES need to a rule.

    Args:
        rule: from `plan_kinds`.
        spec: the recipe, as its file describes it.

    Returns:
        The rule with its ports and groups.
    """
    traced = enumerate(zip(trace_ports(spec, rule.names), spec.species.values(), strict=True))
    bonding = [(s.amount, n, own) for n, (own, s) in traced if any(p.roles for p in own.ports)]
    usual = max(bonding)[2] if bonding else Ports(())
    ports = ((ANY, usual), *((n, own) for _, n, own in bonding if own != usual))
    return rule._replace(ports=ports, groups=groups_of(spec))


def plan_kinds(spec: Spec) -> tuple[KindRule, set[int]]:
    """Works out which kinds of bond follow from their two species.

    Args:
        spec: the recipe, as its file describes it.

    Returns:
        The rule, and the numbers of the reactions that it cannot cover.
    """
    names = tuple(dict.fromkeys(spec.bond_kinds.values()))
    if len(names) < 2:
        return KindRule(names), set()
    numbers = {name: number for number, name in enumerate(names)}
    kinds = {r: numbers[name] for r, name in spec.bond_kinds.items()}
    # Growth makes most bonds, so it has the first claim.
    order = sorted(kinds, key=lambda r: not any(spec.reactions[r].maps))
    usual = kinds[order[0]]
    if spec.breaks_bonds:
        return KindRule(names, usual), {r for r in order if kinds[r] != usual}

    holders, noted = _holders(spec), set()
    claims: dict[int, dict[int, set[int]]] = {}  # by second species and by kind, the first ones
    for r in order:
        firsts, seconds = (holders.get(site, set()) for site in spec.reactions[r].sites)
        rivals = (
            taken for b in seconds for kind, taken in claims.get(b, {}).items() if kind != kinds[r]
        )
        if any(not taken.isdisjoint(firsts) for taken in rivals):
            noted.add(r)
            continue
        for b in seconds:
            own = claims.setdefault(b, {})
            own[kinds[r]] = own[kinds[r]] | firsts if kinds[r] in own else firsts
    pairs = []
    for b, by_kind in claims.items():
        for kind, firsts in by_kind.items():
            if kind != usual:
                pairs += [(a, b, kind) for a in (sorted(firsts) if len(by_kind) > 1 else [ANY])]
        if len(pairs) > _MOST_PAIRS:
            return KindRule(names, usual), {r for r in order if kinds[r] != usual}
    return KindRule(names, usual, tuple(pairs)), noted


def _holders(spec: Spec) -> dict[str, set[int]]:
    """By site type, the species whose units can come to have it. It errs towards "can"."""
    turns: dict[str, set[tuple[str, str]]] = {}  # once a unit has the key: old and new type
    for reaction in spec.reactions:
        for site, new in zip(reaction.sites, reaction.becomes or (), strict=False):
            turns.setdefault(site, set()).add((site, new))
        for site, table in zip(reaction.sites, reaction.maps, strict=True):
            turns.setdefault(site, set()).update(table.items())
    holders: dict[str, set[int]] = {}
    for number, species in enumerate(spec.species.values()):
        sites, size = set(species.all_sites), 0
        while size != (size := len(sites)):
            sites |= {new for s in sites for old, new in turns.get(s, ()) if old in sites}
        for site in sites:
            holders.setdefault(site, set()).add(number)
    return holders
