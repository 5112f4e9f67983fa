"""The recipe language, table by table. Checks that span tables are in `validation`."""

import itertools
from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    StrictBool,
    Tag,
    model_validator,
)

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
    Schema,
)

MAX_SPECIES = MAX_REACTIONS = 32_768
MAX_SITES = 10_000
MAX_FEEDS = 2_000
MAX_DISTANCE = 100_000
MAX_REPEATS = 10**7
_MOST_AT_ONCE = 100
MAX_PARAMETERS = MAX_PROGRAMME = 10_000

Architecture = Literal["linear", "star", "branched", "crosslinked", "cyclic", "comb", "dendrimer"]
SequenceKind = Literal["homopolymer", "random", "block", "gradient", "alternating"]
Smiles = Annotated[str, Field(min_length=1, max_length=MAX_SMILES)]
ActivationMap = dict[Name, NameOrEmpty]


def _shape(value: object) -> str:
    return "<table>" if isinstance(value, Mapping | Schema) else "<other>"


def _kind(value: object) -> str:
    return "<text>" if isinstance(value, str) else "<other>"


def _shape_or_kind(value: object) -> str:
    return "<text>" if isinstance(value, str) else _shape(value)


Expression = Annotated[str, Tag("<text>")]


class Group(Schema):
    """What each free site of one type carries."""

    smiles: Smiles | None = None
    mass: Annotated[NonNegative, Field(le=1e12)] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.smiles is None and self.mass is None:
            raise ValueError("give smiles or mass (g/mol)")
        return self


class Species(Schema):
    """One of `[species]`: its amount, its mass or SMILES, and its sites."""

    count: Count | None = None
    concentration: NonNegative | None = None
    smiles: Smiles | None = None
    bonded_smiles: Smiles | None = None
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
        """Its count or its concentration, whichever it has."""
        return self.count or self.concentration or 0

    @property
    def all_sites(self) -> tuple[str, ...]:
        """Its sites, and then its dormant ones."""
        return self.sites + self.dormant


class Arrhenius(Schema):
    """The rate a exp(-ea / RT), with `ea` in kJ/mol."""

    a: NonNegative
    ea: Number


Rate = Annotated[
    Annotated[Arrhenius, Tag("<table>")] | Annotated[NonNegative, Tag("<other>")] | Expression,
    Discriminator(_shape_or_kind),
]
Bonds = Annotated[Count, Field(le=MAX_DISTANCE)]


def _is_list(value: object) -> str:
    return "<list>" if isinstance(value, list | tuple) else "<other>"


class Reaction(Schema):
    """One of `[[reactions]]`: it bonds two sites, changes sites, or breaks a bond."""

    name: Name | None = None
    bond: Name | None = None
    sites: Annotated[tuple[Name, ...], Field(max_length=2)] = ()
    rate: Rate
    reverse: Rate = 0.0
    becomes: tuple[NameOrEmpty, ...] | None = None
    activation_map: Annotated[
        Annotated[ActivationMap, Tag("<table>")]
        | Annotated[tuple[ActivationMap, ...], Tag("<other>")],
        Discriminator(_shape),
    ] = ()
    mass_loss: NonNegative = 0.0
    produces: dict[Name, Count] = Field(default_factory=dict)
    breaks: Name | None = None
    ends: tuple[NameOrEmpty, ...] | None = None
    distance: Annotated[
        Annotated[tuple[Bonds, Bonds], Tag("<list>")] | Annotated[Bonds | None, Tag("<other>")],
        Discriminator(_is_list),
    ] = None
    near: Literal["first", "second"] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        order = len(self.sites)
        self._check_breaking() if self.breaks else self._check_joining()
        if self.becomes is not None and len(self.becomes) != order:
            raise ValueError(f"becomes needs one entry for each of the {order} in sites")
        for key in ("mass_loss", "bond", "reverse"):
            if getattr(self, key) and not self.makes_bond:
                cause = "breaks" if self.breaks else "becomes"
                verb = "leaves" if key == "mass_loss" else "goes"
                raise ValueError(f"{key} {verb} with a bond, and with {cause} no bond forms")
        if len(self.maps) != order:
            raise ValueError(
                f"activation_map as a list needs one table for each of the {order} in sites"
            )
        if self.reverse and (self.produces or any("" in table.values() for table in self.maps)):
            raise ValueError('reverse cannot undo produces, or a site that the map turns into ""')
        if self.distance is not None:
            self._check_distance()
        if self.near and not (self.breaks and self.distance is not None):
            raise ValueError("near goes with breaks and distance")
        return self

    def _check_joining(self) -> None:
        if not self.sites:
            raise ValueError("give sites, or the kind of bond that it breaks")
        if self.ends is not None:
            raise ValueError("ends goes with breaks, which names the kind of bond")
        if self.bonds and len(self.sites) == 1:
            raise ValueError(
                'one site cannot bond: add becomes (becomes = [""] removes the site), '
                "or list the type twice for a bond between two such sites"
            )

    def _check_breaking(self) -> None:
        if self.ends is None or len(self.ends) != 2:
            raise ValueError(
                'breaks needs ends: the two site types that the bond\'s units gain, or "" for none'
            )
        if len(self.sites) == 2:
            raise ValueError("with breaks, sites has one type at most: the bond is the other")
        if self.bonds and sum(map(bool, self.ends)) != 1:
            raise ValueError(
                'in an exchange, ends has one type, for the unit that leaves, and one ""; for a '
                "site that only helps the bond to break, add becomes"
            )

    def _check_distance(self) -> None:
        low, high = self.reach
        if self.reactants < 2:
            raise ValueError("a distance lies between two sites, or between a site and a bond")
        if low > high:
            raise ValueError(f"distance is [low, high], and {low} is above {high}")
        if self.distances[0] > high:
            raise ValueError("distance must reach 1, because here a site needs another unit")

    @property
    def bonds(self) -> bool:
        """Whether its site's unit gains a bond, be it a new one or by exchange."""
        return self.becomes is None and bool(self.sites)

    @property
    def makes_bond(self) -> bool:
        """Whether there is one more bond afterwards."""
        return self.bonds and not self.breaks

    @property
    def reactants(self) -> int:
        """Its sites, and any bond that it breaks."""
        return len(self.sites) + bool(self.breaks)

    @property
    def is_second_order(self) -> bool:
        """Whether two reactants must meet, so that its rate depends on the volume."""
        return self.reactants == 2 and self.distance is None

    @property
    def reach(self) -> tuple[int, int]:
        """Its `distance` as low and high."""
        return self.distance if isinstance(self.distance, tuple) else (self.distance or 0,) * 2

    @property
    def distances(self) -> tuple[int, int]:
        """Likewise, as far as it can react. Only a helper acts on its own unit."""
        low, high = self.reach
        return max(low, int(self.bonds or not self.breaks)), high

    @property
    def maps(self) -> tuple[ActivationMap, ...]:
        """One for each reacting site."""
        if isinstance(self.activation_map, dict):
            return (*[{}] * (len(self.sites) - 1), self.activation_map)
        return self.activation_map or ({},) * len(self.sites)

    @property
    def used(self) -> list[str]:
        """The site types that this reaction takes away or changes."""
        undone = (new for table in self.maps for new in table.values() if self.reverse)
        return [*self.sites, *(old for table in self.maps for old in table), *undone]

    @property
    def made(self) -> list[str]:
        """The site types that other sites, or bonds, turn into."""
        mapped = (new for table in self.maps for new in table.values())
        return [site for site in (*(self.becomes or ()), *mapped, *(self.ends or ())) if site]


class Trigger(Schema):
    """A moment in a run: a time, or a conversion of some site types."""

    time: NonNegative | None = None
    conversion: Fraction | None = None
    of: tuple[Name, ...] = ()

    @model_validator(mode="after")
    def _check_conversion(self) -> Self:
        if (self.conversion is None) == bool(self.of):
            raise ValueError('conversion and of go together, as in conversion = 0.9, of = ["head"]')
        return self


class Feed(Trigger):
    """One of `[[feeds]]`: what is added or taken out, and when."""

    add: dict[Name, NonNegative] = Field(default_factory=dict)
    duration: NonNegative = 0.0
    every: Positive | None = None
    repeat: Annotated[PositiveCount, Field(le=MAX_REPEATS)] | None = None
    volume: NonNegative = 0.0
    remove: tuple[Name, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.time is None) == (self.conversion is None):
            raise ValueError("say when it fires: either time, or conversion with of")
        if not (self.add or self.remove or self.volume):
            raise ValueError("does nothing; give add, remove or volume")
        if (self.every is None) != (self.repeat is None):
            raise ValueError("every and repeat go together, as in every = 0.1, repeat = 50")
        if self.every and self.time is None:
            raise ValueError("only a timed feed can repeat")
        if self.every and min(self.firings, self.duration / self.every) > _MOST_AT_ONCE:
            raise ValueError(f"its duration can overlap at most {_MOST_AT_ONCE} of its repeats")
        return self

    @property
    def firings(self) -> int:
        """How many times it fires."""
        return self.repeat or 1


class Stop(Trigger):
    """`[stop]`: the run ends at the first of a time, a conversion and a number of events."""

    events: Count | None = None


def _in_kelvin(value: object) -> object:
    if isinstance(value, int | float) and value <= 0:
        raise ValueError(f"is in kelvin; for {value:g} °C write {value + 273.15:g}")
    return value


Kelvin = Annotated[Positive, BeforeValidator(_in_kelvin)]


def _in_order(points: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    if any(later[0] < earlier[0] for earlier, later in itertools.pairwise(points)):
        raise ValueError("the times of [time, kelvin] must not fall")
    return points


Programme = Annotated[
    tuple[tuple[NonNegative, Kelvin], ...],
    Field(min_length=1, max_length=MAX_PROGRAMME),
    AfterValidator(_in_order),
]


class Reactor(Schema):
    """`[reactor]`: its size, temperature and volume, its radicals, and a tank's flow."""

    molecules: PositiveCount | None = None
    temperature: Annotated[
        Annotated[Programme, Tag("<list>")] | Annotated[Kelvin | None, Tag("<other>")],
        Discriminator(_is_list),
    ] = None
    volume: Annotated[Annotated[Positive, Tag("<other>")] | Expression, Discriminator(_kind)] = 1.0
    radicals: Annotated[Count, Field(ge=2, le=10**9)] | None = None
    radical_sites: tuple[Name, ...] | None = None
    compartment: StrictBool = False
    residence_time: Annotated[Positive, Field(ge=1e-100, le=1e100)] | None = None
    inflow: dict[Name, NonNegative] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.inflow and self.residence_time is None:
            raise ValueError("inflow needs residence_time: it is what arrives in that time")
        return self

    @property
    def temperatures(self) -> list[float]:
        """The lowest and the highest, in kelvin; none if there is no temperature."""
        given = self.temperature
        kelvins = [point[1] for point in given] if isinstance(given, tuple) else [given or 0]
        return [min(kelvins), max(kelvins)] if given else []


class Generate(Schema):
    """`[generate]`: which molecules a data set keeps."""

    min_degree: Annotated[Count, Field(le=MAX_SITES)] = 0


class Info(Schema):
    """`[info]`: labels for the graphs in a data set."""

    architecture: Architecture | None = None
    sequence: SequenceKind | None = None


class Spec(Schema):
    """A recipe, as its file describes it."""

    info: Info = Field(default_factory=Info)
    reactor: Reactor = Field(default_factory=Reactor)
    parameters: Annotated[
        dict[Name, Annotated[Annotated[Number, Tag("<other>")] | Expression, Discriminator(_kind)]],
        Field(max_length=MAX_PARAMETERS),
    ] = Field(default_factory=dict)
    sites: dict[Name, Group] = Field(default_factory=dict)
    species: Annotated[dict[Name, Species], Field(min_length=1, max_length=MAX_SPECIES)]
    reactions: Annotated[tuple[Reaction, ...], Field(max_length=MAX_REACTIONS)] = ()
    feeds: Annotated[tuple[Feed, ...], Field(max_length=MAX_FEEDS)] = ()
    stop: Stop = Field(default_factory=Stop)
    generate: Generate = Field(default_factory=Generate)
    search: dict[str, tuple[Number, Number]] = Field(default_factory=dict)

    @property
    def has_concentrations(self) -> bool:
        """Whether it is in mol/L and seconds, and not in counts."""
        return next(iter(self.species.values())).concentration is not None

    @property
    def has_formulas(self) -> bool:
        """Whether a rate follows from more than its own number and a constant temperature."""
        return (
            self.reactor.volume != 1
            or isinstance(self.reactor.temperature, tuple)
            or any(feed.volume for feed in self.feeds)
            or any(isinstance(r.rate, str) or isinstance(r.reverse, str) for r in self.reactions)
        )

    @property
    def breaks_bonds(self) -> bool:
        """Whether any reaction breaks a bond, or has a reverse."""
        return any(reaction.reverse or reaction.breaks for reaction in self.reactions)

    @property
    def bond_kinds(self) -> dict[int, str]:
        """By the number of each reaction that makes a bond, its kind."""
        return {
            number: reaction.bond or reaction.name or f"reactions.{number}"
            for number, reaction in enumerate(self.reactions)
            if reaction.makes_bond
        }

    @property
    def total_amount(self) -> float:
        """What sets the volume: the charge or, for a tank that starts empty, its inflow."""
        return sum(row.amount for row in self.species.values()) or sum(self.reactor.inflow.values())

    @property
    def arrivals(self) -> list[tuple[str, float]]:
        """The species and the amounts of all feeds, and of a tank's inflow."""
        fed = [pair for feed in self.feeds for pair in feed.add.items()]
        return [*fed, *self.reactor.inflow.items()]

    @property
    def carried(self) -> dict[str, None]:
        """The site types on species, as an ordered set."""
        return {site: None for species in self.species.values() for site in species.all_sites}

    @property
    def site_types(self) -> tuple[str, ...]:
        """Those on species and then those that reactions make, in the engine's order."""
        return (*self.carried | {site: None for step in self.reactions for site in step.made},)
