from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Integers: TypeAlias = NDArray[np.int64]
_Floats: TypeAlias = NDArray[np.float64]
_Storage: TypeAlias = tuple[
    NDArray[np.uint16] | None,
    _Integers,
    NDArray[np.int32] | None,
    _Integers,
    _Floats,
    NDArray[np.int32] | None,
    _Integers | None,
]
_Pairs: TypeAlias = Sequence[tuple[int, int]]

GEL_CYCLE_RANK: int
LANES: int
MAX_FORMULA_DEPTH: int
STREAM_VERSION: int

class RunError(Exception): ...

# The structs of cpp/model/recipe.h.

class Formulas:
    def __init__(
        self,
        *,
        terms: Sequence[tuple[str, int, int, float]],
        conversions: Sequence[Sequence[int]],
        programme: Sequence[tuple[float, float]],
        names: Sequence[tuple[int, str]],
        volume: int,
    ) -> None: ...

def calculate(operation: str, a: float, b: float) -> float: ...

class Species:
    def __init__(
        self, *, name: str, count: int, mass: float, sites: Sequence[int], label: int
    ) -> None: ...

class Reactant:
    def __init__(self, *, site: int, becomes: int, activation_map: _Pairs) -> None: ...

class Reaction:
    def __init__(
        self,
        *,
        reactants: Sequence[Reactant],
        rate: float,
        bonds: bool,
        mass_loss: float,
        produces: _Pairs,
        law: int,
        name: str,
        kind: int,
        is_noted: bool,
        reverse: tuple[float, int],
        breaking: tuple[int, int, int] | None,
        distance: tuple[int, int, int] | None,
    ) -> None: ...

class Tank:
    def __init__(self, *, residence_time: float, inflow: Sequence[tuple[int, float]]) -> None: ...

class Conversion:
    def __init__(self, *, fraction: float, of: Sequence[int]) -> None: ...

class Feed:
    def __init__(
        self,
        *,
        add: _Pairs,
        time: float | None,
        conversion: Conversion | None,
        duration: float,
        every: float,
        repeat: int,
        volume: float,
        remove: Sequence[int],
    ) -> None: ...

class Stop:
    def __init__(
        self, *, time: float | None, events: int | None, conversion: Conversion | None
    ) -> None: ...

class Numbers:
    def __init__(
        self,
        *,
        counts: Sequence[int] = (),
        masses: Sequence[float] = (),
        labels: Sequence[int] = (),
        rates: Sequence[float] = (),
        fed: Sequence[int] = (),
        stop_time: float | None = None,
        stop_conversion: float | None = None,
    ) -> None: ...

class Recipe:
    def __init__(
        self,
        *,
        site_types: int,
        species: Sequence[Species],
        reactions: Sequence[Reaction],
        feeds: Sequence[Feed],
        stop: Stop,
        formulas: Formulas,
        group_masses: Sequence[float],
        tank: Tank | None,
    ) -> None: ...
    def with_scaled_radicals(self, radicals: Sequence[int], scale: float) -> Recipe: ...

class Model:
    is_live: bool
    can_bond: list[bool]
    unit_masses: list[float]
    def __init__(self, recipe: Recipe, *, max_pools: int = ..., max_listed: int = ...) -> None: ...

# cpp/bulk/forecast.h

class Forecast:
    time: float
    has_stopped: bool
    events: float
    growth: float
    chains: float
    squares: float
    early_radicals: float
    mean_sites: list[float]
    lifetimes: list[float]

def forecast(
    recipe: Recipe,
    radicals: Sequence[int],
    *,
    size: float,
    has_few_radicals: bool,
    until: float | None,
) -> Forecast: ...

# cpp/run/simulate.h

class Schedule:
    def __init__(
        self, *, times: Sequence[float], conversions: Sequence[float], of: Sequence[int]
    ) -> None: ...

class Request:
    def __init__(
        self,
        *,
        seed: int,
        series: int = 0,
        first_copy: int = 0,
        max_copies: int = 1,
        max_graphs: int = ...,
        max_work: int = ...,
        fills_lanes: bool = False,
        min_degree: int = 0,
        schedule: Schedule = ...,
        method: Literal["automatic", "alone", "steps", "picks", "leaps", "lanes"] = "automatic",
    ) -> None: ...

class Batch:
    copies: int
    events: int
    work: int
    yields: tuple[int, int, float, float]  # examined, stalled, polymer_mass and gel_mass
    unreacted: dict[int, float]
    unreacted_groups: dict[int, float]
    unfired_feeds: set[int]
    bytes: float
    paths: dict[str, int]
    # The rest is of the last copy.
    stop_reason: Literal["exhausted", "time", "events", "conversion"]
    # One row for each snapshot, and one for the end.
    times: _Floats
    conversions: _Floats
    conversions_of_fed: _Floats
    volumes: _Floats
    loose_groups: _Floats
    events_by_then: NDArray[np.uint64]
    points: NDArray[np.int64]
    free_sites: _Integers
    charged: _Integers
    # One row for each snapshot.
    molecules: _Floats
    mass: _Floats
    mass_squared: _Floats
    gel_mass: _Floats
    units: _Integers
    def take_graphs(
        self,
    ) -> tuple[
        _Storage, NDArray[np.int32], list[int], NDArray[np.int32] | None, NDArray[np.uint8] | None
    ]: ...

def simulate(
    jobs: Sequence[tuple[Model, Numbers | None, Request]],
    memory_limit: Callable[[], float],
    poll: Callable[[float], object] | None,
) -> list[Batch]: ...
def instruction_sets() -> list[str]: ...
def use_instruction_set(name: str) -> None: ...

# cpp/graphs and cpp/ensemble

class Shelf:
    def __init__(self, parts: Sequence[_Storage]) -> None: ...
    def take(self, chosen: _Integers) -> _Storage: ...

def spell_species(storage: _Storage) -> NDArray[np.uint16]: ...
def spell_edges(storage: _Storage) -> NDArray[np.int32]: ...
def composition(storage: _Storage, species: int) -> _Integers: ...
def gyration(storage: _Storage) -> NDArray[np.float64]: ...
def elastic(storage: _Storage, masses: NDArray[np.float64]) -> NDArray[np.float64]: ...

class Arc:
    def __init__(self, to: int, order: int, mark: int, is_aromatic: bool) -> None: ...

class Atom:
    def __init__(
        self, before: str, after: str, turn: int, is_aromatic: bool, arcs: list[Arc]
    ) -> None: ...

class Fragment:
    def __init__(self, atoms: list[Atom], twins: list[int]) -> None: ...

class Port:
    def __init__(self, roles: list[int], is_shuffled: bool, cap: Fragment | None) -> None: ...

class UnitPlan:
    def __init__(self, name: str, fragment: Fragment, ports: list[Port]) -> None: ...

def smiles(
    storage: _Storage,
    kinds: NDArray[np.uint16],
    rules: NDArray[np.int32],
    runs: NDArray[np.int32],
    first: int,
    unit: Callable[[int, int], UnitPlan],
    group: Callable[[int, int], Fragment],
) -> list[str]: ...
def branch_points(storage: _Storage) -> _Integers: ...
def arrangement(storage: _Storage) -> tuple[_Integers, _Integers, _Integers]: ...
def join_for_batch(
    storage: _Storage, features: NDArray[np.uint8]
) -> tuple[NDArray[np.uint8], _Integers, _Integers]: ...
def refine_colours(
    storage: _Storage, rounds: int, merge: bool
) -> tuple[NDArray[np.int32], _Integers, NDArray[np.int32], _Integers]: ...
def clustering(storage: _Storage) -> NDArray[np.float32]: ...
def match_nearest(targets: _Floats, tolerances: _Floats, masses: _Floats) -> _Integers: ...
def cut_backbone(smiles: str) -> list[str] | None: ...
def join_pieces(pieces: Sequence[str]) -> str | None: ...

class Skeleton:
    def __init__(
        self,
        atoms: Sequence[str],
        bonds: Sequence[tuple[int, int, int]],
        rings: Sequence[Sequence[int]],
        stars: Sequence[int],
    ) -> None: ...
    @staticmethod
    def read(smiles: str, rings: Sequence[Sequence[int]]) -> Skeleton | None: ...

class Segment:
    def __init__(self, skeleton: Skeleton, first: int, count: int) -> None: ...
    @staticmethod
    def of_pieces(pieces: Sequence[Skeleton], padding: int) -> Segment | None: ...
    @property
    def own(self) -> list[int]: ...
    @property
    def depth(self) -> list[int]: ...

class Describer:
    def __init__(self, names: Sequence[str], bits: int) -> None: ...
    def knows(self, segment: Segment) -> bool: ...
    def learn(
        self,
        segment: Segment,
        properties: Sequence[Sequence[float]],
        invariants: Sequence[int],
        electronegativities: Sequence[tuple[float, float, float]],
    ) -> None: ...
    def charges(self, segment: Segment) -> list[float] | None: ...
    def describe(
        self, segment: Segment, charges: Sequence[float], geometry: Sequence[int]
    ) -> _Floats: ...
