"""The estimator, in scikit-learn's style."""

import copy
import json
import warnings
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError

from polysim.display import Rows, listed
from polysim.errors import PolysimError, option, unknown
from polysim.files import PathLike
from polysim.gp.data.columns import why_left_out
from polysim.gp.data.encoding import Encoded
from polysim.gp.data.problems import Problem, Training, read_problems
from polysim.gp.description import FORMAT, Description
from polysim.gp.fit.predictor import Predictor, fit_predictor, restore_predictor
from polysim.gp.fit.process import Process
from polysim.gp.settings import LEVEL, Names, Orders, Settings
from polysim.learning.model_files import prefixed, unprefixed
from polysim.learning.targets import TargetScale, prediction_columns
from polysim.progress import ProgressOption, part_of, reporting
from polysim.tables.levels import Spelling
from polysim.tables.records import Records, TableLike
from polysim.tables.rows import column_key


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
        seed: the same one gives the same fit.

    Examples:
        >>> import pandas as pd
        >>> table = pd.DataFrame({"x": [0, 1, 2, 3] * 2, "solvent": ["THF"] * 4 + ["DMF"] * 4})
        >>> model = CategoricalGP().fit(table, [0, 1, 2, 3, 1, 2, 3, 4])
        >>> model.predict(pd.DataFrame({"x": [1.5], "solvent": ["DMF"]})).round(1)
        array([2.5])
    """

    predictors_: list[Predictor]
    """One for each target."""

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

    def settings(self) -> Settings:
        """Gathers the arguments.

        Returns:
            Those that the estimator has now.
        """
        return Settings(**self.get_params())

    def fit(self, X: TableLike, y: Any, *, progress: ProgressOption = None) -> Self:
        """Learns from a table. Each target gets its own process.

        Rows without a measurement and columns that are not inputs are left out, with a warning.

        Args:
            X: a DataFrame or a file.
            y: the measurements, or the name of their column. For several targets, a list of names
                or a DataFrame.
            progress: whether to show it, or a function that takes the share that is done.

        Returns:
            This estimator.
        """
        return self.fit_problems(read_problems(self.settings(), X, y), progress)

    def fit_problems(self, problems: list[Problem], progress: ProgressOption = None) -> Self:
        """Does the part of `fit` that comes after the table is checked.

        Args:
            problems: one for each target.
            progress: as for `fit`.

        Returns:
            This estimator.
        """
        with reporting(progress, "Fitting") as report:
            self.predictors_ = [
                fit_predictor(p.training(p.measured), p.settings, part_of(report, i, len(problems)))
                for i, p in enumerate(problems)
            ]
        return self

    def of(self, target: str | None = None) -> Self:
        """Picks out the process of one target.

        Args:
            target: may be left out if there is only one.

        Returns:
            An estimator that predicts that target alone.

        Raises:
            PolysimError: if the model lacks it, or has several and none is named.
        """
        by_key = {column_key(own.training.target): own for own in self.predictors}
        if target is None and len(by_key) > 1:
            choices = f"{listed(self.targets)} with {option('target')}"
            raise PolysimError(f"the model has several targets; choose one of {choices}")
        if target is not None and column_key(target) not in by_key:
            raise PolysimError(unknown("target", target, self.targets))
        alone = copy.copy(self)
        alone.predictors_ = [by_key[column_key(target or self.training.target)]]
        return alone

    def predict(
        self, X: TableLike, return_std: bool = False, return_cov: bool = False, noise: bool = True
    ) -> Any:
        """Predicts for each row. Rows unlike the training rows get a warning.

        Args:
            X: a DataFrame or a file.
            return_std: whether to add the standard deviations.
            return_cov: whether to add the covariance.
            noise: whether those are of a new measurement, or of the true value.

        Returns:
            The predictions, or a pair. With several targets, a last axis runs over them.

        Raises:
            PolysimError: if a row cannot be read, or both kinds of spread are asked for.
        """
        if return_std and return_cov:
            raise PolysimError("ask for return_std or for return_cov, not for both")
        records, found = Records.of(X, self.training.inputs.columns), []
        flags: set[str] = set()
        for model in self.predictors:
            encoded = _encoded(model, records)
            flags.update(filter(None, encoded.flags))
            found.append((model.joint if return_cov else model.marginals)(encoded.x, noise))
        if flags:
            warnings.warn(listed(sorted(flags)), stacklevel=2)
        mean, spread = (
            np.stack(part, -1) if found[1:] else part[0] for part in zip(*found, strict=True)
        )
        return (mean, spread) if return_std or return_cov else mean

    def predict_table(self, table: TableLike) -> pd.DataFrame:
        """Adds predictions to a table. A row that cannot be read gets the reason as its flag.

        Args:
            table: a DataFrame or a file.

        Returns:
            Every row in its place, with TARGET_pred, TARGET_std and TARGET_flag for each target.
            One that is learned in logs also has TARGET_low and TARGET_high, its 95% interval.
        """
        records = Records.of(table, self.training.inputs.columns)
        columns: dict[str, Any] = {}
        for model in self.predictors:
            training = model.training
            encoded = training.inputs.encode(records)
            records.refuse_faults(in_rows=False)
            mean, std = model.marginals(encoded.x, noise=True)
            mean[list(records.faults)] = std[list(records.faults)] = np.nan
            columns |= prediction_columns(training.target, mean, std, LEVEL, training.is_log)
            flags = [a or b for a, b in zip(records.reasons(), encoded.flags, strict=True)]
            columns[f"{training.target}_flag"] = flags
        return records.with_columns(columns)

    def encode(self, X: TableLike) -> torch.Tensor:
        """Encodes rows for BoTorch.

        Args:
            X: a DataFrame or a file.

        Returns:
            The rows as `model_` takes them.
        """
        return torch.from_numpy(_encoded(self.predictors[0], X).x)

    def save(self, folder: PathLike) -> None:
        """Writes the model, with its training rows.

        Args:
            folder: a new one, or one that holds a model to replace.
        """
        processes, parts = zip(*(own.stored() for own in self.predictors), strict=True)
        tensors = {k: v for i, own in enumerate(parts) for k, v in prefixed(f"{i}.", own).items()}
        # The descriptors are stored, so the FASTA file's place on this machine need not be.
        settings = self.get_params() | {"proteins": self.proteins and Path(self.proteins).name}
        settings = json.loads(json.dumps(settings, default=lambda value: value.tolist()))
        FORMAT.save(folder, Description(settings=settings, processes=list(processes)), tensors)

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        """Reads a model that this or an earlier polysim saved.

        Args:
            folder: as it was given to `save`.

        Returns:
            The fitted estimator.
        """
        stored, tensors = FORMAT.load(folder)
        model = cls(**stored.settings)
        model.predictors_ = [
            restore_predictor(process, unprefixed(f"{number}.", tensors), model.dimensions)
            for number, process in enumerate(stored.processes)
        ]
        return model

    def to_dict(self) -> dict[str, Any]:
        """Describes the model for JSON.

        Returns:
            Its inputs and targets. What is said of the first target is also at the top level.
        """
        inputs = self.training.inputs
        targets = {
            model.training.target: {
                "rows": len(model.training.y),
                "target_scale": "log" if model.training.is_log else "linear",
                "kernels": dict(zip(model.kernels, model.process.weights, strict=True)),
                "widening": model.process.widening,
            }
            for model in self.predictors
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
        """Describes the model for a terminal.

        Returns:
            A label and a text for each line.
        """
        about = self.to_dict()
        rows = [(k.title(), listed(about[k], 20)) for k in ("numeric", "categorical", "ordinal")]
        rows.append(("Left out", why_left_out(about["left_out"])))
        for target, own in about["targets"].items():
            in_logs = ", in logs" * (own["target_scale"] == "log")
            kernels = [f"{name} {weight:.0%}" for name, weight in own["kernels"].items()]
            rows.append(("Target", f"{target}{in_logs}, {own['rows']:,} rows"))
            rows.append(("Kernels", listed(kernels)))
        return rows

    @property
    def predictors(self) -> list[Predictor]:
        """The fitted process of each target.

        Raises:
            NotFittedError: before `fit` or `load`.
        """
        if not hasattr(self, "predictors_"):
            raise NotFittedError("call fit or load first")
        return self.predictors_

    @property
    def targets(self) -> list[str]:
        """The names of what the model predicts."""
        return [model.training.target for model in self.predictors]

    @property
    def training(self) -> Training:
        """The rows that the first target was learned from."""
        return self.predictors[0].training

    @property
    def model_(self) -> Process:
        """A BoTorch model of the rows that `encode` gives: of the first target, or of its log."""
        return self.predictors[0].process


def _encoded(predictor: Predictor, table: TableLike) -> Encoded:
    records = Records.of(table, predictor.training.inputs.columns)
    encoded = predictor.training.inputs.encode(records)
    records.refuse_faults()
    return encoded
