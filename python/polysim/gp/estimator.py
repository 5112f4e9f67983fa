"""The estimator, in scikit-learn's style."""

import warnings
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError

from polysim.display import Rows, listed
from polysim.errors import PolysimError, unknown, whole_number
from polysim.files import PathLike
from polysim.gp import stacking, storing
from polysim.gp.columns import Names, Orders
from polysim.gp.fitting import Floats, fit_kernel
from polysim.gp.inputs import Encoded
from polysim.gp.kernels import KERNELS
from polysim.gp.process import Member, Process
from polysim.gp.training import Training, read_training
from polysim.progress import ProgressOption, Report, part_of, reporting
from polysim.tables.levels import Spelling
from polysim.tables.records import Records, TableLike, as_list

MAX_JOINT_ROWS = 10_000
_AVERAGED = ("multiplicative", "sum-product", "scaled", "additive")


class CategoricalGP(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Exact Gaussian process regression on numeric, nominal and ordinal columns.

    Args:
        kernel: "multiplicative", "additive", "ezgp", "lvgp", "lmgp", "sum-product" or "scaled".
            "auto" averages several, weighted by how well they predict held-out training rows.
        numeric: columns of numbers. If no column is named here or in the next two, numbers are
            numeric and text is categorical. If any is named, only those are inputs.
        categorical: columns of unordered levels.
        ordinal: columns of ordered levels; for text, a mapping from the column to its order.
        optional: inputs that only some rows have. With "lmgp", any that has an empty cell.
        proteins: a FASTA file, whose sequences describe the proteins in `protein_column`.
        protein_column: by default the column that holds the FASTA file's names.
        descriptors: "vhse", "esm2", or another protein encoder's name or folder.
        priors: False gives plain maximum likelihood.
        starts: how many random starts each fit tries.
        calibrate: whether to set the width of intervals, and `auto`'s weights, on inner folds.
        dimensions: of the latent spaces of "lvgp" and "lmgp".
        spelling: whether to "refuse", "merge" or "keep" levels that differ only in case or spaces.
    """

    training_: Training
    model_: Process
    """A BoTorch model of the rows that `encode` gives."""
    kernels_: list[str]

    def __init__(
        self,
        kernel: str = "auto",
        *,
        numeric: Names = None,
        categorical: Names = None,
        ordinal: Names | Orders = None,
        optional: Names = None,
        proteins: PathLike | None = None,
        protein_column: str | None = None,
        descriptors: str = "vhse",
        priors: bool = True,
        starts: int = 3,
        calibrate: bool = True,
        dimensions: int = 2,
        spelling: Spelling = "refuse",
        seed: int = 0,
    ) -> None:
        self.kernel, self.numeric, self.categorical = kernel, numeric, categorical
        self.ordinal, self.optional, self.spelling = ordinal, optional, spelling
        self.proteins, self.protein_column, self.descriptors = proteins, protein_column, descriptors
        self.priors, self.starts, self.calibrate = priors, starts, calibrate
        self.dimensions, self.seed = dimensions, seed

    def fit(self, X: TableLike, y: Any, *, progress: ProgressOption = None) -> Self:
        """`X` is a DataFrame or a file, and `y` the measurements or the name of their column.

        Rows without a measurement are left out, with a warning.
        """
        self.check_settings()
        training = read_training(self, self.records(X, y), y)
        with reporting(progress, "Fitting") as report:
            return self.fit_training(training, report)

    def predict(
        self, X: TableLike, return_std: bool = False, return_cov: bool = False, noise: bool = True
    ) -> Any:
        """Means, and if asked their standard deviations or their covariance.

        These are of a new measurement. With `noise=False` they are of the true value.
        """
        if return_std and return_cov:
            raise PolysimError("ask for return_std or for return_cov, not for both")
        encoded = self._encoded(X)
        if flagged := sorted({flag for flag in encoded.flags if "not in the" in flag}):
            warnings.warn(listed(flagged), stacklevel=2)
        if return_cov:
            return self.joint(encoded.x, noise)
        mean, std = self.marginals(encoded.x, noise)
        return (mean, std) if return_std else mean

    def predict_table(self, table: TableLike) -> pd.DataFrame:
        """Every row in its place, with TARGET_pred, TARGET_std and a flag.

        A row that cannot be read gets no prediction, and the reason as its flag.
        """
        inputs, target = self.training.inputs, self.training.target
        records = Records.of(table, inputs.columns)
        encoded = inputs.encode(records)
        records.refuse_faults(in_rows=False)
        mean, std = self.marginals(encoded.x, noise=True)
        mean[list(records.faults)] = std[list(records.faults)] = np.nan
        flags = [a or b for a, b in zip(records.reasons(), encoded.flags, strict=True)]
        columns = {"pred": mean, "std": std, "flag": flags}
        return records.with_columns({f"{target}_{end}": part for end, part in columns.items()})

    def encode(self, X: TableLike) -> torch.Tensor:
        """The rows as `model_` takes them."""
        return torch.from_numpy(self._encoded(X).x)

    def save(self, folder: PathLike) -> None:
        storing.save(self, Path(folder))

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        return storing.load(cls, Path(folder))

    def to_dict(self) -> dict[str, Any]:
        inputs = self.training.inputs
        return {
            "target": self.training.target,
            "rows": len(self.training.y),
            "numeric": list(dict.fromkeys(inputs.numeric_columns)),
            "categorical": [f.column for f in inputs.factors if f.values is None],
            "ordinal": [f.column for f in inputs.factors if f.values is not None],
            "kernels": dict(zip(self.kernels_, self.model_.weights, strict=True)),
            "widening": self.model_.widening,
            "seed": self.seed,
        }

    def facts(self) -> Rows:
        about = self.to_dict()
        kernels = [f"{name} {weight:.0%}" for name, weight in about["kernels"].items()]
        return [
            ("Target", f"{about['target']}, {about['rows']:,} rows"),
            *((k.title(), listed(about[k], 20)) for k in ("numeric", "categorical", "ordinal")),
            ("Kernels", listed(kernels)),
        ]

    @property
    def training(self) -> Training:
        if not hasattr(self, "model_"):
            raise NotFittedError("call fit or load first")
        return self.training_

    def check_settings(self) -> None:
        if self.kernel != "auto" and self.kernel not in KERNELS:
            raise PolysimError(unknown("kernel", self.kernel, ["auto", *KERNELS]))
        whole_number("starts", self.starts, 1, 1000)
        whole_number("dimensions", self.dimensions, 1, 100)
        whole_number("seed", self.seed, 0)

    def records(self, table: TableLike, *names: Any) -> Records:
        """The table, whose header is known by the inputs' names and by these."""
        named = [*as_list(self.numeric), *as_list(self.categorical), *as_list(self.ordinal)]
        return Records.of(table, named + [name for name in names if isinstance(name, str)])

    def fit_training(self, training: Training, report: Report) -> Self:
        names = [self.kernel]
        if self.kernel == "auto":
            # With under two factors, the additive kernel is the multiplicative one.
            names = list(_AVERAGED[: 3 + (len(training.inputs.kernel_factors()) > 1)])
        random = np.random.default_rng(self.seed)
        x, y, centre, scale = training.standardized()
        fits, done = len(names) * (1 + stacking.INNER_FOLDS * self.calibrate), 0

        def fit(name: str, x: torch.Tensor, y: torch.Tensor, starts: int = 1) -> Member:
            nonlocal done
            kernel = training.new_kernel(name, self.dimensions)
            part, done = part_of(report, done, fits), done + 1
            best = fit_kernel(
                kernel, x, y, priors=self.priors, starts=starts, random=random, report=part
            )
            return Member(kernel, best, x, y)

        weights, widening = [1 / len(names)] * len(names), 1.0
        if self.calibrate:
            weights, widening = stacking.stack(names, fit, x, y, random)
        kept = {name: weight for name, weight in zip(names, weights, strict=True) if weight > 0}
        members = [fit(name, x, y, self.starts) for name in kept]
        self.training_, self.kernels_ = training, list(kept)
        self.model_ = Process(members, list(kept.values()), widening, centre, scale)
        return self

    def marginals(self, x: Floats, noise: bool) -> tuple[Floats, Floats]:
        mean, std = self.model_.marginals(torch.from_numpy(x), noise)
        return mean.numpy(), std.numpy()

    def joint(self, x: Floats, noise: bool) -> tuple[Floats, Floats]:
        if len(x) > MAX_JOINT_ROWS:
            raise PolysimError(
                f"a joint prediction can have {MAX_JOINT_ROWS:,} rows, and this has {len(x):,}"
            )
        mean, covariance = self.model_.moments(torch.from_numpy(x), noise)
        return mean.numpy(), covariance.numpy()

    def _encoded(self, table: TableLike) -> Encoded:
        records = Records.of(table, self.training.inputs.columns)
        encoded = self.training.inputs.encode(records)
        records.refuse_faults()
        return encoded
