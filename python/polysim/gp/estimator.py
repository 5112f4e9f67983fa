"""The estimator, in scikit-learn's style."""

import copy
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.exceptions import NotFittedError

from polysim.arrays import Floats
from polysim.display import Rows, listed
from polysim.errors import PolysimError, unknown, whole_number
from polysim.files import PathLike
from polysim.gp import stacking, storing
from polysim.gp.columns import Names, Orders, why_left_out
from polysim.gp.fitting import fit_kernel
from polysim.gp.inputs import Encoded
from polysim.gp.kernels import KERNELS
from polysim.gp.process import Member, Process
from polysim.gp.training import Training, read_problems, target_names
from polysim.learning.targets import TargetScale, predicted, prediction_columns
from polysim.progress import ProgressOption, Report, part_of, reporting
from polysim.tables.levels import Spelling
from polysim.tables.records import Records, TableLike, as_list
from polysim.tables.rows import column_key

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
        target_scale: "linear", "log", or "auto" for logs if a positive target spans decades.
        keep_outliers: whether to learn even from measurements that lie far from all others.
    """

    training_: Training
    model_: Process
    """A BoTorch model of the rows that `encode` gives: of the first target, or of its logarithm."""
    kernels_: list[str]
    further_: Sequence[Self] = ()
    """For the targets after the first."""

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
        target_scale: TargetScale = "auto",
        keep_outliers: bool = False,
        seed: int = 0,
    ) -> None:
        self.kernel, self.numeric, self.categorical = kernel, numeric, categorical
        self.ordinal, self.optional, self.spelling = ordinal, optional, spelling
        self.proteins, self.protein_column, self.descriptors = proteins, protein_column, descriptors
        self.priors, self.starts, self.calibrate = priors, starts, calibrate
        self.dimensions, self.seed = dimensions, seed
        self.target_scale, self.keep_outliers = target_scale, keep_outliers

    def fit(self, X: TableLike, y: Any, *, progress: ProgressOption = None) -> Self:
        """`X` is a DataFrame or a file, and `y` the measurements or the name of their column.

        For several targets, `y` is a list of names or a DataFrame, and each gets its own process.
        Rows without a measurement and columns that are not inputs are left out, with a warning.
        """
        self.check_settings()
        problems = read_problems(self, self.records(X, *target_names(y)), y)
        models = [self, *(clone(self) for _ in problems[1:])]
        with reporting(progress, "Fitting") as report:
            for number, (model, problem) in enumerate(zip(models, problems, strict=True)):
                model.fit_training(
                    problem.training(problem.measured), part_of(report, number, len(models))
                )
        self.further_ = models[1:]
        return self

    def of(self, target: str | None = None) -> Self:
        """The process of one `target`, which may be left out if there is only one."""
        models = {column_key(model.training.target): model for model in self.processes}
        if target is None and len(models) > 1:
            raise PolysimError(
                f"the model has several targets; choose one of {listed(self.targets)}"
            )
        if target is not None and column_key(target) not in models:
            raise PolysimError(unknown("target", target, self.targets))
        alone = copy.copy(self if target is None else models[column_key(target)])
        alone.further_ = []
        return alone

    def predict(
        self, X: TableLike, return_std: bool = False, return_cov: bool = False, noise: bool = True
    ) -> Any:
        """Predictions, and if asked their standard deviations or their covariance.

        These are of a new measurement. With `noise=False` they are of the true value. With several
        targets, a last axis runs over them. Rows unlike the training rows get a warning.
        """
        if return_std and return_cov:
            raise PolysimError("ask for return_std or for return_cov, not for both")
        records, found = Records.of(X, self.training.inputs.columns), []
        flags: set[str] = set()
        for model in self.processes:
            encoded = model._encoded(records)
            flags.update(filter(None, encoded.flags))
            found.append((model.joint if return_cov else model.marginals)(encoded.x, noise))
        if flags:
            warnings.warn(listed(sorted(flags)), stacklevel=2)
        mean, spread = (
            np.stack(part, -1) if self.further_ else part[0] for part in zip(*found, strict=True)
        )
        return (mean, spread) if return_std or return_cov else mean

    def predict_table(self, table: TableLike) -> pd.DataFrame:
        """Every row in its place, with TARGET_pred, TARGET_std and TARGET_flag for each target.

        One that is learned in logs also has TARGET_low and TARGET_high, its 95% interval. A row
        that cannot be read gets no prediction, and the reason as its flag.
        """
        records = Records.of(table, self.training.inputs.columns)
        columns: dict[str, Any] = {}
        for model in self.processes:
            training = model.training
            encoded = training.inputs.encode(records)
            records.refuse_faults(in_rows=False)
            mean, std = model.marginals(encoded.x, noise=True)
            mean[list(records.faults)] = std[list(records.faults)] = np.nan
            columns |= prediction_columns(
                training.target, mean, std, stacking.LEVEL, training.is_log
            )
            flags = [a or b for a, b in zip(records.reasons(), encoded.flags, strict=True)]
            columns[f"{training.target}_flag"] = flags
        return records.with_columns(columns)

    def encode(self, X: TableLike) -> torch.Tensor:
        """The rows as `model_` takes them."""
        return torch.from_numpy(self._encoded(X).x)

    def save(self, folder: PathLike) -> None:
        storing.save(self, Path(folder))

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        return storing.load(cls, Path(folder))

    def to_dict(self) -> dict[str, Any]:
        """What is said of the first target is also at the top level."""
        inputs = self.training.inputs
        targets = {
            model.training.target: {
                "rows": len(model.training.y),
                "target_scale": "log" if model.training.is_log else "linear",
                "kernels": dict(zip(model.kernels_, model.model_.weights, strict=True)),
                "widening": model.model_.widening,
            }
            for model in self.processes
        }
        return targets[self.training.target] | {
            "target": self.training.target,
            "targets": targets,
            "numeric": list(dict.fromkeys(inputs.numeric_columns)),
            "categorical": [f.column for f in inputs.factors if f.values is None],
            "ordinal": [f.column for f in inputs.factors if f.values is not None],
            "left_out": inputs.left_out,
            "seed": self.seed,
        }

    def facts(self) -> Rows:
        about = self.to_dict()
        rows = [(k.title(), listed(about[k], 20)) for k in ("numeric", "categorical", "ordinal")]
        rows.append(("Left out", why_left_out(about["left_out"])))
        for target, own in about["targets"].items():
            in_logs = ", in logs" * (own["target_scale"] == "log")
            kernels = [f"{name} {weight:.0%}" for name, weight in own["kernels"].items()]
            rows += [
                ("Target", f"{target}{in_logs}, {own['rows']:,} rows"),
                ("Kernels", listed(kernels)),
            ]
        return rows

    @property
    def processes(self) -> list[Self]:
        """For each target, an estimator whose `training` and `model_` are that target's."""
        return [self, *self.further_]

    @property
    def targets(self) -> list[str]:
        return [model.training.target for model in self.processes]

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
        """Predictions and their deviations for the encoded rows `x`, in the target's units."""
        mean, std = self.model_.marginals(torch.from_numpy(x), noise)
        return predicted(mean.numpy(), std.numpy(), self.training.is_log)

    def joint(self, x: Floats, noise: bool) -> tuple[Floats, Floats]:
        """Like `marginals`, with a covariance."""
        mean, covariance = self.moments(x, noise)
        mean, slopes = predicted(mean, np.ones(len(mean)), self.training.is_log)
        covariance *= slopes
        covariance *= slopes[:, None]
        return mean, covariance

    def moments(self, x: Floats, noise: bool) -> tuple[Floats, Floats]:
        """The process's own mean and covariance, which may be those of a logarithm."""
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
