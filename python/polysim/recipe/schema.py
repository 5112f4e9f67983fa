"""The recipe language, table by table. Checks that span tables are in `validation`."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, StrictBool, Tag, model_validator

from polysim.recipe.masses import MAX_SMILES
from polysim.schemas import (
    Count,
    Fraction,
    Name,
    NameOrEmpty,
    NonNegative,
    Number,
    Positive,
    PositiveCount,
    Table,
)

MAX_SPECIES = MAX_REACTIONS = 32_768
MAX_SITES = 10_000
MAX_FEEDS = 2_000

Architecture = Literal["linear", "star", "branched", "crosslinked"]
SequenceKind = Literal["homopolymer", "random", "block", "gradient"]
Smiles = Annotated[str, Field(min_length=1, max_length=MAX_SMILES)]
ActivationMap = dict[Name, NameOrEmpty]


def _shape(value: object) -> str:
    return "<table>" if isinstance(value, Mapping | Table) else "<other>"


class Species(Table):
    count: Count | None = None
    concentration: NonNegative | None = None
    smiles: Smiles | None = None
    mass: Annotated[Positive, Field(le=1e12)] | None = None
    sites: tuple[Name, ...] = ()
    dormant: tuple[Name, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.count is None) == (self.concentration is None):
            raise ValueError("give either count (molecules) or concentration (mol/L)")
        if self.smiles is None and self.mass is None:
            raise ValueError("give smiles or mass (g/mol)")
        if len(self.all_sites) > MAX_SITES:
            raise ValueError(f"a species can have at most {MAX_SITES:,} sites")
        return self

    @property
    def amount(self) -> float:
        return self.count or self.concentration or 0

    @property
    def all_sites(self) -> tuple[str, ...]:
        return self.sites + self.dormant


class Arrhenius(Table):
    a: NonNegative
    ea: Number


class Reaction(Table):
    name: Name | None = None
    sites: Annotated[tuple[Name, ...], Field(min_length=1, max_length=2)]
    rate: Annotated[
        Annotated[Arrhenius, Tag("<table>")] | Annotated[NonNegative, Tag("<other>")],
        Discriminator(_shape),
    ]
    becomes: tuple[NameOrEmpty, ...] | None = None
    activation_map: Annotated[
        Annotated[ActivationMap, Tag("<table>")]
        | Annotated[tuple[ActivationMap, ...], Tag("<other>")],
        Discriminator(_shape),
    ] = ()
    mass_loss: NonNegative = 0.0
    produces: dict[Name, Count] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check(self) -> Self:
        order = len(self.sites)
        if self.bonds and order == 1:
            raise ValueError(
                'one site cannot bond: add becomes (becomes = [""] removes the site), '
                "or list the type twice for a bond between two such sites"
            )
        if self.becomes is not None and len(self.becomes) != order:
            raise ValueError(f"becomes needs one entry for each of the {order} in sites")
        if self.mass_loss and not self.bonds:
            raise ValueError("mass_loss leaves with a bond, and with becomes no bond forms")
        if len(self.maps) != order:
            raise ValueError(
                f"activation_map as a list needs one table for each of the {order} in sites"
            )
        return self

    @property
    def bonds(self) -> bool:
        return self.becomes is None

    @property
    def maps(self) -> tuple[ActivationMap, ...]:
        """One for each reacting site."""
        if isinstance(self.activation_map, dict):
            return (*[{}] * (len(self.sites) - 1), self.activation_map)
        return self.activation_map or ({},) * len(self.sites)

    @property
    def used(self) -> list[str]:
        """The site types that this reaction takes away or changes."""
        return [*self.sites, *(old for table in self.maps for old in table)]

    @property
    def made(self) -> list[str]:
        """The site types that other sites turn into."""
        mapped = (new for table in self.maps for new in table.values())
        return [site for site in (*(self.becomes or ()), *mapped) if site]


class Trigger(Table):
    time: NonNegative | None = None
    conversion: Fraction | None = None
    of: tuple[Name, ...] = ()

    @model_validator(mode="after")
    def _check_conversion(self) -> Self:
        if (self.conversion is None) == bool(self.of):
            raise ValueError('conversion and of go together, as in conversion = 0.9, of = ["head"]')
        return self


class Feed(Trigger):
    add: Annotated[dict[Name, NonNegative], Field(min_length=1)]
    duration: NonNegative = 0.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.time is None) == (self.conversion is None):
            raise ValueError("say when it fires: either time, or conversion with of")
        return self


class Stop(Trigger):
    events: Count | None = None


def _in_kelvin(value: object) -> object:
    if isinstance(value, int | float) and value <= 0:
        raise ValueError(f"is in kelvin; for {value:g} °C write {value + 273.15:g}")
    return value


class Reactor(Table):
    molecules: PositiveCount | None = None
    temperature: Annotated[Positive, BeforeValidator(_in_kelvin)] | None = None
    radicals: Annotated[Count, Field(ge=2, le=10**9)] | None = None
    radical_sites: tuple[Name, ...] | None = None
    compartment: StrictBool = False


class Generate(Table):
    min_degree: Annotated[Count, Field(le=MAX_SITES)] = 0


class Info(Table):
    architecture: Architecture | None = None
    sequence: SequenceKind | None = None


class Spec(Table):
    info: Info = Field(default_factory=Info)
    reactor: Reactor = Field(default_factory=Reactor)
    species: Annotated[dict[Name, Species], Field(min_length=1, max_length=MAX_SPECIES)]
    reactions: Annotated[tuple[Reaction, ...], Field(max_length=MAX_REACTIONS)] = ()
    feeds: Annotated[tuple[Feed, ...], Field(max_length=MAX_FEEDS)] = ()
    stop: Stop = Field(default_factory=Stop)
    generate: Generate = Field(default_factory=Generate)
    search: dict[str, tuple[Number, Number]] = Field(default_factory=dict)

    @property
    def has_concentrations(self) -> bool:
        return next(iter(self.species.values())).concentration is not None

    @property
    def carried(self) -> dict[str, None]:
        """The site types on species, as an ordered set."""
        return {site: None for species in self.species.values() for site in species.all_sites}

    @property
    def site_types(self) -> tuple[str, ...]:
        return (*self.carried | {site: None for step in self.reactions for site in step.made},)
