"""The checks that span a recipe's tables."""

import difflib
import re
from collections.abc import Collection, Iterable
from typing import Any

from polysim.errors import RecipeError, located, unknown
from polysim.recipe.paths import locate
from polysim.recipe.reach import reach
from polysim.recipe.schema import Arrhenius, Feed, Spec


def validate(spec: Spec) -> None:
    """Checks that a recipe's tables agree with each other.

    Args:
        spec: the recipe, as its file describes it.

    Raises:
        RecipeError: naming the first key that is wrong.
    """
    _check_units(spec)
    _check_names(spec)
    _check_dormant(spec)
    _check_idle_names(spec)
    for number in range(len(spec.feeds)):
        with located(f"feeds.{number}"):
            _check_feed_can_fire(spec, number)
    if spec.search:
        _check_search(spec.search, spec.model_dump(mode="json", exclude_none=True))


def check_known(place: str, kind: str, names: Iterable[str], valid: Collection[str]) -> None:
    """Checks names against those that exist.

    Args:
        place: where they stand, for the message.
        kind: what sort of thing they name, such as "species".
        names: to check.
        valid: those that exist.

    Raises:
        RecipeError: with the nearest valid name.
    """
    for name in names:
        if name not in valid:
            raise RecipeError(f"{place}: {unknown(kind, name, valid)}")


def check_conversion_sites(place: str, of: Iterable[str], spec: Spec) -> None:
    """Checks that site types have a conversion.

    Args:
        place: where they stand, for the message.
        of: the site types.
        spec: the recipe, as its file describes it.

    Raises:
        RecipeError: if no species carries one of them.
    """
    carried = spec.carried
    for site in of:
        if site not in carried and site in spec.site_types:
            raise RecipeError(f'{place}: no species carries "{site}", so it has no conversion')
        check_known(place, "site type", [site], carried)


def _check_units(spec: Spec) -> None:
    first = next(iter(spec.species))
    for name, species in spec.species.items():
        if (species.concentration is not None) != spec.has_concentrations:
            raise RecipeError(
                f"species.{name}: mixed units, because one of {first} and {name} has a count and "
                "the other a concentration; use one kind for all species"
            )
    if spec.reactor.compartment and spec.has_concentrations and spec.reactor.molecules is None:
        raise RecipeError("reactor.molecules: is missing; a compartment needs its size")
    for key in ("radicals", "radical_sites"):
        if getattr(spec.reactor, key) is not None and not spec.has_concentrations:
            raise RecipeError(f"reactor.{key}: goes with concentrations; counts are never scaled")
    if not spec.has_concentrations and spec.reactor.molecules is not None:
        raise RecipeError(
            "reactor.molecules: goes with concentrations; with counts, they set the size"
        )
    for number, reaction in enumerate(spec.reactions):
        for key in ("rate", "reverse"):
            if isinstance(getattr(reaction, key), Arrhenius) and spec.reactor.temperature is None:
                raise RecipeError(
                    f"reactions.{number}.{key}: an Arrhenius rate needs reactor.temperature, in "
                    "kelvin"
                )


def _check_names(spec: Spec) -> None:
    sites = dict.fromkeys(spec.site_types)
    names, kinds = set[str](), dict.fromkeys(spec.bond_kinds.values())
    for number, reaction in enumerate(spec.reactions):
        place = f"reactions.{number}"
        check_known(f"{place}.sites", "site type", reaction.sites, sites)
        check_known(f"{place}.activation_map", "site type", reaction.used, sites)
        check_known(f"{place}.produces", "species", reaction.produces, spec.species)
        if reaction.breaks and reaction.breaks not in kinds:
            cause = unknown("kind of bond", reaction.breaks, kinds)
            raise RecipeError(f"{place}.breaks: no reaction makes it: {cause}")
        if reaction.name in names:
            raise RecipeError(f'{place}.name: another reaction is called "{reaction.name}"')
        names.update([reaction.name] if reaction.name else [])
    for number, feed in enumerate(spec.feeds):
        check_known(f"feeds.{number}.add", "species", feed.add, spec.species)
        check_known(f"feeds.{number}.remove", "species", feed.remove, spec.species)
        check_conversion_sites(f"feeds.{number}.of", feed.of, spec)
    check_known("reactor.inflow", "species", spec.reactor.inflow, spec.species)
    check_known("sites", "site type", spec.sites, sites)
    check_known("reactor.radical_sites", "site type", spec.reactor.radical_sites or (), sites)
    check_conversion_sites("stop.of", spec.stop.of, spec)


def _check_dormant(spec: Spec) -> None:
    dormant = {site: name for name, species in spec.species.items() for site in species.dormant}
    for name, species in spec.species.items():
        for site in species.sites:
            if site in dormant:
                raise RecipeError(
                    f'species.{name}.sites: "{site}" is dormant on {dormant[site]}; '
                    "a site type is either dormant everywhere or nowhere"
                )
    for number, reaction in enumerate(spec.reactions):
        if len(reaction.sites) == 2 and all(site in dormant for site in reaction.sites):
            raise RecipeError(
                f"reactions.{number}.sites: both are dormant, and dormant sites do not react "
                "with each other; list one of them under its species' sites"
            )


def _check_idle_names(spec: Spec) -> None:
    """A site type that nothing uses is allowed, unless it looks like a slip for one that is."""
    used = {site for reaction in spec.reactions for site in reaction.used} | set(spec.sites)
    places = {f"species.{name}": species.all_sites for name, species in spec.species.items()}
    places |= {f"reactions.{i}": (*reaction.made,) for i, reaction in enumerate(spec.reactions)}
    idle = {site: place for place, sites in places.items() for site in sites if site not in used}
    if not idle:
        return
    for site, meant in likely_slips(idle, used).items():
        raise RecipeError(
            f'{idle[site]}: no reaction uses the site type "{site}"; did you mean "{meant}"? '
            "If it is meant to be inert, give it a less similar name"
        )


def likely_slips(idle: Iterable[str], used: Collection[str]) -> dict[str, str]:
    """Looks for misspelt site types.

    Args:
        idle: those that nothing uses.
        used: the others.

    Returns:
        For each idle one that looks like a slip, the used one that was probably meant.
    """
    by_stem = {_stem(site).casefold(): site for site in sorted(used)}
    stems, slips = {_stem(site) for site in used}, {}
    for site in idle:
        stem = _stem(site).casefold()
        if len(stem) < 4 or _stem(site) in stems:
            continue
        alike = [other for other in by_stem if other[:1] == stem[0]]
        alike = [other for other in alike if abs(len(other) - len(stem)) <= 1]
        if nearest := difflib.get_close_matches(stem, alike, n=1, cutoff=0.75):
            slips[site] = by_stem[nearest[0]]
    return slips


def _stem(site: str) -> str:
    """Names that differ in a number or a short suffix, as in head_a, differ on purpose."""
    return re.sub(r"\d+", "", re.sub(r"([_-]\w{1,2}|\d+|(?<=[a-z])[A-Z]|[*']+)$", "", site))


def _check_feed_can_fire(spec: Spec, number: int) -> None:
    feed, stop = spec.feeds[number], spec.stop
    if feed.time is not None:
        if stop.time is not None and feed.time > stop.time:
            raise RecipeError(
                f"can never fire: its time, {feed.time:g}, is after stop.time, {stop.time:g}"
            )
        return
    before = reach(spec, without_feeds_from=number)
    sites = ", ".join(f'"{site}"' for site in feed.of)
    if before.present.isdisjoint(feed.of):
        raise RecipeError(f"can never fire: no {sites} site is charged before it")
    if before.used.isdisjoint(feed.of):
        raise RecipeError(f"can never fire: until then no reaction can use up {sites}")
    if _stop_comes_first(spec, feed):
        raise RecipeError(f"can never fire: stop.conversion of {sites} is reached first")


def _stop_comes_first(spec: Spec, feed: Feed) -> bool:
    if set(feed.of) != set(spec.stop.of) or not (feed.conversion and spec.stop.conversion):
        return False
    if spec.reactor.residence_time or any(other.remove for other in spec.feeds):
        return False
    sites = {
        name: sum(site in feed.of for site in species.all_sites)
        for name, species in spec.species.items()
    }
    at_start = sum(sites[name] * species.amount for name, species in spec.species.items())
    fed = sum(
        sites[name] * amount * other.firings
        for other in spec.feeds
        for name, amount in other.add.items()
    )
    return feed.conversion * at_start >= spec.stop.conversion * (at_start + fed)


def _check_search(search: dict[str, tuple[float, float]], data: dict[str, Any]) -> None:
    for path, (low, high) in search.items():
        with located(f'search."{path}"'):
            holder, key = locate(data, path)
            if not isinstance(holder[key], int | float):
                raise RecipeError("does not lead to a number")
            if not low < high:
                raise RecipeError(f"low, {low:g}, must be below high, {high:g}")
