from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

_Columns: TypeAlias = tuple[
    NDArray[np.uint16], NDArray[np.int64], NDArray[np.int32], NDArray[np.int64], NDArray[np.float64]
]
_Pairs: TypeAlias = Sequence[tuple[int, int]]
_Conversion: TypeAlias = tuple[float, Sequence[int]] | None

GEL_CYCLE_RANK: int
STREAM_VERSION: int

class RunError(Exception): ...

class _Simulation(TypedDict):
    columns: _Columns
    stop_reason: Literal["exhausted", "time", "events", "conversion"]
    unfired_feeds: list[int]
    bytes: float
    # One row for each snapshot, and one for the end.
    time: NDArray[np.float64]
    conversion: NDArray[np.float64]
    events: NDArray[np.uint64]
    free_sites: NDArray[np.int64]
    unbonded: NDArray[np.int64]
    # One row for each snapshot.
    molecules: NDArray[np.float64]
    mass: NDArray[np.float64]
    mass_squared: NDArray[np.float64]
    gel_mass: NDArray[np.float64]
    units: NDArray[np.int64]

class _Batch(TypedDict):
    columns: _Columns
    copies: int
    events: int
    work: int
    unbonded: list[float]
    unfired_feeds: set[int]
    bytes: float

class Model:
    def __init__(
        self,
        site_types: int,
        species: Sequence[tuple[str, int, float, Sequence[int], int]],
        reactions: Sequence[tuple[Sequence[tuple[int, int, _Pairs]], float, bool, float, _Pairs]],
        feeds: Sequence[tuple[_Pairs, float | None, _Conversion, float]],
        stop: tuple[float | None, int | None, _Conversion],
    ) -> None: ...
    def simulate(
        self,
        seed: int,
        times: Sequence[float],
        conversions: Sequence[float],
        of: Sequence[int],
        memory_limit: Callable[[], float],
        poll: Callable[[float], object],
    ) -> _Simulation: ...
    def simulate_copies(
        self,
        seed: int,
        first_copy: int,
        max_copies: int,
        max_graphs: int,
        max_work: int,
        min_degree: int,
        memory_limit: Callable[[], float],
        poll: Callable[[float], object],
    ) -> _Batch: ...

def gather(parts: Sequence[_Columns], chosen: NDArray[np.int64]) -> _Columns: ...
def join_for_batch(columns: _Columns) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
def refine_colours(
    columns: _Columns, rounds: int, merge: bool
) -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.int32], NDArray[np.int64]]: ...
def match_nearest(
    targets: NDArray[np.float64], tolerances: NDArray[np.float64], masses: NDArray[np.float64]
) -> NDArray[np.int64]: ...
