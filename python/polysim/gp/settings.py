"""What a user chooses about a process. It can be checked before torch is loaded."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from polysim.errors import PolysimError, unknown, whole_number
from polysim.files import PathLike
from polysim.learning.targets import TargetScale
from polysim.tables.levels import Spelling
from polysim.tables.records import as_list

Names = Sequence[str] | str | None
Orders = Mapping[str, Sequence[object] | None]

PUBLISHED = ("multiplicative", "additive", "ezgp", "lvgp", "lmgp")
KERNEL_NAMES = (*PUBLISHED, "sum-product", "scaled")
MAX_BATCH = 384
LEVEL = 0.95
"""The share of new measurements that an interval is to hold."""


class Settings(NamedTuple):
    """The arguments of `CategoricalGP`, which explains them."""

    kernel: str
    numeric: Names
    categorical: Names
    ordinal: Names | Orders
    optional: Names
    proteins: PathLike | None
    protein_column: str | None
    descriptors: str
    priors: bool
    starts: int
    calibrate: bool
    dimensions: int
    spelling: Spelling
    target_scale: TargetScale
    keep_outliers: bool
    chemistry: bool
    failed: str | None
    seed: int

    @property
    def named(self) -> list[str]:
        """The columns that are named as inputs."""
        return [*as_list(self.numeric), *as_list(self.categorical), *as_list(self.ordinal)]

    def check(self) -> None:
        """Checks what does not depend on the table.

        Raises:
            PolysimError: if the kernel is unknown, or a number is out of range.
        """
        if self.kernel not in ("auto", *KERNEL_NAMES):
            raise PolysimError(unknown("kernel", self.kernel, ["auto", *KERNEL_NAMES]))
        whole_number("starts", self.starts, 1, 1000)
        whole_number("dimensions", self.dimensions, 1, 100)
        whole_number("seed", self.seed, 0)
