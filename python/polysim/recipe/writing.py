"""A recipe as commented TOML."""

import textwrap
from collections.abc import Mapping
from typing import Any

import tomlkit

from polysim.recipe.explaining import feed_in_words, rate_unit, reaction_in_words, stop_in_words
from polysim.recipe.schema import Spec


def to_toml(spec: Spec, data: dict[str, Any], notes: Mapping[str, str]) -> str:
    """Writes a recipe out.

    Args:
        spec: the recipe, as its file describes it.
        data: the same as a dict, without its defaults.
        notes: further comments, by table or by parameter.

    Returns:
        The text of its file.
    """
    amounts = "concentration is in mol/L" if spec.has_concentrations else "count is in molecules"
    degree = spec.generate.min_degree
    parts = ["# A polysim recipe. After editing it, run: polysim check FILE\n"]

    def add(comment: str, header: str, table: dict[str, Any] | None) -> None:
        if table:
            place = header.strip("[]")
            body = "".join(
                _commented(notes.get(f"{place}.{key}", "")) + tomlkit.dumps({key: _inline(value)})
                for key, value in table.items()
            )
            parts.append(f"{_commented(comment)}{_commented(notes.get(place, ''))}{header}\n{body}")

    add("Labels for the graphs in a data set.", "[info]", data.get("info"))
    add(
        "molecules sets the size, which polysim can also choose; temperature is in kelvin.",
        "[reactor]",
        data.get("reactor"),
    )
    add("Names that a rate's expression may use.", "[parameters]", data.get("parameters"))
    for site, group in data.get("sites", {}).items():
        add(
            "The group that each free site of this type carries.",
            f"[sites.{tomlkit.key(site).as_string()}]",
            group,
        )
    comment = (
        f"What is in the reactor. {amounts}, and mass in g/mol (from smiles unless given).\n"
        "sites and dormant list one entry for each site; two dormant sites never react."
    )
    for name, species in data["species"].items():
        add(comment, f"[species.{tomlkit.key(name).as_string()}]", species)
        comment = ""
    for reaction, row in zip(spec.reactions, data.get("reactions", ()), strict=True):
        words = f"{reaction_in_words(reaction)}. The rate is {rate_unit(spec, reaction)}."
        add(words, "[[reactions]]", row)
    for feed, row in zip(spec.feeds, data.get("feeds", ()), strict=True):
        add(f"{'First' if feed.every else 'Once,'} {feed_in_words(feed)}.", "[[feeds]]", row)
    add(f"The run ends {stop_in_words(spec)}.", "[stop]", data.get("stop"))
    add(
        f"generate keeps only molecules in which a unit has {degree} bonds or more.\n"
        "Remove this table to get all that the reactor holds, as simulate does.",
        "[generate]",
        data.get("generate"),
    )
    add("What a search for a target mass may vary: [low, high].", "[search]", data.get("search"))
    return "\n".join(parts)


def _commented(text: str) -> str:
    lines = (part for line in text.splitlines() for part in textwrap.wrap(line, 100))
    return "".join(f"# {line}\n" for line in lines)


def _inline(value: Any) -> Any:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update(value)
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_inline, value))
        return array
    return value
