"""A recipe in words."""

from collections import Counter
from dataclasses import dataclass

from polysim.display import Rows, listed
from polysim.recipe.compiler import Compiled
from polysim.recipe.reach import reach
from polysim.recipe.schema import Arrhenius, Feed, Reaction, Spec, Trigger


@dataclass(frozen=True, repr=False)
class Explanation:
    """A recipe in words, with a line for each species, reaction and feed."""

    species: list[str]
    reactions: list[str]
    feeds: list[str]
    stop: str
    inert_sites: list[str]
    """The site types that can never react."""
    warnings: list[str]
    reactor: list[str]
    """With concentrations, its size and the scaling of its radicals."""

    def __repr__(self) -> str:
        sections = {
            "Reactor": self.reactor,
            "Species": self.species,
            "Reactions": self.reactions,
            "Feeds": self.feeds,
            "Stop": [self.stop],
            "Warnings": self.warnings,
        }
        return "\n".join("\n  ".join([title, *lines]) for title, lines in sections.items() if lines)


def explain(spec: Spec, compiled: Compiled) -> Explanation:
    """Puts a recipe into words.

    Args:
        spec: the recipe, as its file describes it.
        compiled: the same recipe in the engine's numbers.

    Returns:
        The lines, with warnings of what can never react.
    """
    species = []
    for (name, row), count, mass in zip(
        spec.species.items(), compiled.counts, compiled.masses, strict=True
    ):
        sites = ", ".join(f"{n} {site}" for site, n in Counter(row.all_sites).items())
        amount = f" ({row.amount:g} mol/L)" if spec.has_concentrations else ""
        species.append(
            f"{name}: {count:,} molecules{amount} of {mass:g} g/mol; sites: {sites or 'none'}"
        )

    species += [
        f"each free {site} carries {mass:g} g/mol" for site, mass in compiled.groups.items()
    ]

    possible = reach(spec)
    live = {id(reaction) for reaction in possible.live}
    reactions, warnings = [], []
    for number, reaction in enumerate(spec.reactions):
        title = reaction.name or f"reaction {number}"
        coefficient = compiled.formulas.coefficients[number]
        law = reaction.rate if isinstance(reaction.rate, str) else "Arrhenius' law"
        amount = f"{coefficient:.4g}" if isinstance(coefficient, float) else f"({law})"
        rate = f"{amount} {rate_unit(spec, reaction)}"
        reactions.append(f"{title}, at {rate}: {reaction_in_words(reaction)}")
        if id(reaction) not in live:
            absent = [site for site in reaction.sites if site not in possible.present]
            cause = f'no "{absent[0]}" site ever exists' if absent else "its rate is 0"
            if not absent and reaction.breaks and coefficient:
                cause = f'no "{reaction.breaks}" bond ever forms'
            warnings.append(f"{title} can never fire: {cause}")

    used = possible.used
    inert = [site for site in spec.site_types if site not in used]
    # What a cut leaves behind is there to mark the new ends.
    marks = {s for r in possible.live if r.breaks for s in (*(r.becomes or ()), *(r.ends or ()))}
    for site in (site for site in inert if site not in marks):
        cause = "no reaction that can fire uses it" if site in possible.present else "none is made"
        warnings.append(f'site "{site}" can never react: {cause}')
    if not any(reaction.bonds for reaction in possible.live):
        warnings.append("no bond can ever form, so there will be no graphs")
    feeds = [feed_in_words(feed) for feed in spec.feeds]
    if compiled.refusal:
        warnings.append(f"it will not run: {compiled.refusal}")
    reactor = [f"{name}: {fact}" for name, fact in reactor_facts(spec, compiled)]
    if isinstance(programme := spec.reactor.temperature, tuple):
        reactor.append(f"Temperature: {listed([f'{k:g} K at time {t:g}' for t, k in programme])}")
    if (stay := spec.reactor.residence_time) is not None:
        arriving = listed([f"{amount:g} {name}" for name, amount in spec.reactor.inflow.items()])
        time = f"{stay:g}{' s' * spec.has_concentrations}"
        reactor.append(
            f"Tank: a molecule stays for {time} on average; in that time arrive {arriving}"
        )
    if spec.reactor.volume != 1:
        reactor.append(f"Volume: {spec.reactor.volume}, relative to the start")
    return Explanation(species, reactions, feeds, stop_in_words(spec), inert, warnings, reactor)


def reactor_facts(spec: Spec, compiled: Compiled) -> Rows:
    """Says what polysim has decided about a reactor in concentrations.

    Args:
        spec: the recipe, as its file describes it.
        compiled: the same recipe in the engine's numbers.

    Returns:
        Its size and the scale of its radicals; nothing for a recipe of counts.
    """
    if not (sizing := compiled.sizing):
        return []
    origin = "as given" if spec.reactor.molecules else "chosen by polysim"
    rows = [("Size", f"{sizing.molecules:,} molecules, {origin}")]
    if sizing.radical_scale > 1:
        sites = listed(list(sizing.radicals))
        rows.append(("Radicals", f"{radical_scale_in_words(sizing.radical_scale)} ({sites})"))
    return rows


def radical_scale_in_words(scale: float) -> str:
    """Says what a scale of the radicals means.

    Args:
        scale: above 1.

    Returns:
        A phrase whose subject is the radicals.
    """
    return f"scaled to {scale:,.10g} times their number and their lifetime in bulk"


def rate_unit(spec: Spec, reaction: Reaction) -> str:
    """Names the unit of a rate.

    Args:
        spec: the recipe, as its file describes it.
        reaction: one of the recipe's.

    Returns:
        The unit, such as "L/(mol s)" or "per site".
    """
    if spec.has_concentrations:
        return "L/(mol s)" if reaction.is_second_order else "1/s"
    if reaction.breaks:
        return "per pair of site and bond" if reaction.sites else "per bond"
    return "per site" if len(reaction.sites) == 1 else "per pair of sites"


def reaction_in_words(reaction: Reaction) -> str:
    """Says what a reaction does, apart from its rate.

    Args:
        reaction: one of the recipe's.

    Returns:
        Clauses joined by semicolons.
    """
    changes = zip(reaction.sites, reaction.becomes or (), strict=False)
    turns = " and ".join(_change(old, new) for old, new in changes)
    if reaction.breaks:
        parts = [_breaking(reaction), *filter(None, [turns])]
    else:
        parts = [turns or " bonds to ".join(reaction.sites)]
    if reaction.distance is not None:
        apart = " to ".join(map(str, dict.fromkeys(reaction.distances)))
        nearer = f", the bond's {reaction.near} unit being the nearer" if reaction.near else ""
        parts.append(f"only {apart} bonds apart in one molecule{nearer}")
    for site, table in zip(reaction.sites, reaction.maps, strict=True):
        parts += [f"on the {site} unit, {_change(old, new)}" for old, new in table.items()]
    if reaction.mass_loss:
        parts.append(f"{reaction.mass_loss:g} g/mol leave")
    parts += [f"{count} {name} appear" for name, count in reaction.produces.items()]
    if reverse := reaction.reverse:
        law = "Arrhenius' law" if isinstance(reverse, Arrhenius) else reverse
        parts.append(f"the reverse has the rate {law}")
    return "; ".join(parts)


def _breaking(reaction: Reaction) -> str:
    gains = [
        (unit, end)
        for unit, end in zip(("first", "second"), reaction.ends or (), strict=True)
        if end
    ]
    if reaction.bonds:
        ((unit, end),) = gains
        return (
            f"{reaction.sites[0]} takes the place of the {unit} unit in a bond of the kind "
            f"{reaction.breaks}, and that unit leaves with {end}"
        )
    ends = "".join(f", and its {unit} unit gains {end}" for unit, end in gains)
    return f"a bond of the kind {reaction.breaks} breaks{ends}"


def feed_in_words(feed: Feed) -> str:
    """Says when a feed fires and what it does.

    Args:
        feed: one of the recipe's.

    Returns:
        A phrase such as "at time 60, add 100 styrene".
    """
    added = " and ".join(f"{amount:.10g} {name}" for name, amount in feed.add.items())
    spread = f", evenly over a time of {feed.duration:g}" if feed.duration else ""
    again = f" and then every {feed.every:g}, {feed.firings:,} times in all" if feed.every else ""
    deeds = [f"take out the unbonded {' and '.join(feed.remove)}"] * bool(feed.remove)
    deeds += [f"add {added}"] * bool(added) + [f"add a volume of {feed.volume:g}"] * bool(
        feed.volume
    )
    return f"{_moments(feed)[0]}{again}, {', and '.join(deeds)}{spread}"


def stop_in_words(spec: Spec) -> str:
    """Says when a run ends.

    Args:
        spec: the recipe, as its file describes it.

    Returns:
        A phrase such as "at time 60, or when nothing more can react".
    """
    events = [] if spec.stop.events is None else [f"after {spec.stop.events:,} events"]
    return ", or ".join([*_moments(spec.stop), *events, "when nothing more can react"])


def _moments(trigger: Trigger) -> list[str]:
    moments = [] if trigger.time is None else [f"at time {trigger.time:g}"]
    if trigger.conversion is not None:
        moments.append(f"at {100 * trigger.conversion:.6g}% conversion of {', '.join(trigger.of)}")
    return moments


def _change(old: str, new: str) -> str:
    return f"{old} becomes {new}" if new else f"{old} is removed"
