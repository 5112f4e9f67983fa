"""Translates the JSON that polymcsim exports into a recipe."""

import math
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from polysim.errors import RecipeError
from polysim.recipe.validation import check_known
from polysim.schemas import Count, Fraction, Name, NonNegative, Positive, Table

# polymcsim's conversion counts molecules that have a bond. This marker site leaves with the first.
_UNREACTED = "(unreacted)"
_NO_EVENT_LIMIT = 1_000_000_000


class _Site(Table):
    type: Name
    status: Literal["ACTIVE", "DORMANT", "CONSUMED"] = "ACTIVE"


class _Monomer(Table):
    name: Name
    count: Count
    molar_mass: Positive = 100.0
    sites: tuple[_Site, ...]

    def types(self, status: str) -> list[str]:
        return [site.type for site in self.sites if site.status == status]


class _Reaction(Table):
    rate: NonNegative
    activation_map: dict[Name, Name] = Field(default_factory=dict)


class _Params(Table):
    name: str = ""
    max_time: float = Field(default=math.inf, ge=0)
    max_reactions: Count = _NO_EVENT_LIMIT
    chunk_size: int = 1
    max_conversion: Fraction = 1.0
    random_seed: int = 0


class _Input(Table):
    monomers: tuple[_Monomer, ...]
    reactions: dict[str, _Reaction]
    params: _Params = Field(default_factory=_Params)


def translate(data: Mapping[str, Any]) -> dict[str, Any]:
    given = _Input.model_validate(data)
    params = given.params
    marker = [_UNREACTED] if params.max_conversion < 1 else []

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
    return {
        "species": species,
        "reactions": [reactions[pair] for pair in sorted(reactions)],
        "stop": stop,
    }
