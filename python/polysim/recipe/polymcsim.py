"""Translates the JSON that polymcsim exports into a recipe."""

import math
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from polysim.errors import RecipeError
from polysim.recipe.validation import check_known, likely_slips
from polysim.schemas import Count, Name, NonNegative, Positive, Schema

# polymcsim's conversion counts molecules that have a bond. This marker site leaves with the first.
_UNREACTED = "(unreacted)"
_NO_EVENT_LIMIT = 1_000_000_000


class _Site(Schema):
    type: Name
    status: Literal["ACTIVE", "DORMANT", "CONSUMED"] = "ACTIVE"


class _Monomer(Schema):
    name: Name
    count: Count
    molar_mass: Positive = 100.0
    sites: tuple[_Site, ...]

    def types(self, status: str) -> list[str]:
        return [site.type for site in self.sites if site.status == status]


class _Reaction(Schema):
    rate: NonNegative
    activation_map: dict[Name, Name] = Field(default_factory=dict)


class _Params(Schema):
    name: str = ""
    max_time: float = Field(default=math.inf, ge=0)
    max_reactions: Count = _NO_EVENT_LIMIT
    chunk_size: int = 1
    max_conversion: Annotated[NonNegative, Field(le=1)] = 1.0
    random_seed: int = 0


class _Input(Schema):
    monomers: tuple[_Monomer, ...]
    reactions: dict[str, _Reaction]
    params: _Params = Field(default_factory=_Params)


def translate(data: Mapping[str, Any]) -> dict[str, Any]:
    """Turns polymcsim's input into a recipe.

    Args:
        data: its JSON, parsed.

    Returns:
        The structure of a recipe file.

    Raises:
        RecipeError: if a monomer appears twice, or a reaction is not one that polymcsim allows.
    """
    given = _Input.model_validate(data)
    params = given.params
    marker = [_UNREACTED] if 0 < params.max_conversion < 1 else []

    species: dict[str, Any] = {}
    for number, monomer in enumerate(given.monomers):
        if monomer.name in species:
            raise RecipeError(f'monomers.{number}.name: "{monomer.name}" appears twice')
        species[monomer.name] = {
            "count": monomer.count,
            "mass": monomer.molar_mass,
            "sites": monomer.types("ACTIVE"),
            "dormant": monomer.types("DORMANT") + marker,
        }

    dormant = {site for monomer in given.monomers for site in monomer.types("DORMANT")}
    known = {site for row in species.values() for site in row["sites"]} | dormant
    known |= {new for row in given.reactions.values() for new in row.activation_map.values()}
    reactions: dict[tuple[str, ...], Any] = {}
    for key, reaction in given.reactions.items():
        place = f'reactions."{key}"'
        # Keys are unordered. The map goes to the dormant site's unit, or else to the later name's.
        sites = sorted(key.split("|"), key=lambda site: (site in dormant, site))
        check_known(place, "site type", [*sites, *reaction.activation_map], known)
        pair = (sites[0], sites[-1])
        if len(sites) > 2 or pair in reactions:
            raise RecipeError(f"{place}: each key must be a different pair of site types")
        if dormant & set(reaction.activation_map.values()):
            raise RecipeError(f"{place}.activation_map: the new type must not be a dormant one")
        spent = dict.fromkeys(marker, "")
        reactions[pair] = {"sites": pair, "rate": reaction.rate}
        if table := reaction.activation_map | spent:
            reactions[pair]["activation_map"] = [spent, table] if marker else table

    stop: dict[str, Any] = {"conversion": params.max_conversion, "of": marker} if marker else {}
    if params.max_time != math.inf:
        stop["time"] = params.max_time
    if params.max_reactions != _NO_EVENT_LIMIT:
        stop["events"] = params.max_reactions
    if params.max_conversion == 0:
        stop["events"] = 0
    _mark_unused(species, reactions.values())
    return {
        "species": species,
        "reactions": [reactions[pair] for pair in sorted(reactions)],
        "stop": stop,
    }


def _mark_unused(species: dict[str, Any], reactions: Collection[dict[str, Any]]) -> None:
    """polymcsim allows an unused type of any name, so one that looks like a slip is renamed."""
    maps = [reaction.get("activation_map", {}) for reaction in reactions]
    tables = [table for own in maps for table in (own if isinstance(own, list) else [own])]
    used = {site for row in reactions for site in row["sites"]}.union(*tables)
    lists = [row[kind] for row in species.values() for kind in ("sites", "dormant")]
    named = {site for sites in (*lists, *(table.values() for table in tables)) for site in sites}
    renamed = {site: f"unused {site}" for site in likely_slips(named - used, used)}
    for sites in lists:
        sites[:] = [renamed.get(site, site) for site in sites]
    for table in tables:
        table.update({old: renamed.get(new, new) for old, new in table.items()})
