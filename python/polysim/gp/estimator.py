"""The estimator, in scikit-learn's style."""

import copy
import json
import os
import warnings
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_X_y
from sklearn.utils.validation import validate_data

from polysim.display import Rows, listed
from polysim.errors import PolysimError, option
from polysim.files import PathLike
from polysim.gp.data.columns import why_left_out
from polysim.gp.data.encoding import Encoded
from polysim.gp.data.problems import Problem, Training, read_problems
from polysim.gp.description import FORMAT, Description
from polysim.gp.fit.predictor import Predictor, fit_predictor, restore_predictor
from polysim.gp.fit.process import Process
from polysim.gp.settings import Names, Orders, Settings
from polysim.learning.model_files import prefixed, unprefixed
from polysim.learning.targets import TargetScale, known_target
from polysim.progress import ProgressOption, part_of, reporting
from polysim.tables.levels import Spelling
from polysim.tables.records import Records, TableLike

_TABLES = (str, os.PathLike, pd.DataFrame, Records)


class CategoricalGP(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Exact Gaussian process regression on numbers, levels and molecules.

    Args:
        kernel: "multiplicative", "additive", "ezgp", "lvgp", "lmgp", "sum-product" or "scaled".
            "auto" averages several, weighted by how well they predict held-out training rows.
        numeric: columns of numbers. If no column is named here or in the next two, numbers are
            numeric and text is categorical. If any is named, only those are inputs.
            Columns of an array are named by their positions, and are numeric unless named.
        categorical: columns of unordered levels, or of SMILES.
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
        chemistry: False takes a column of SMILES for mere names.
        failed: what stands in a target's cell where the experiment failed, such as "X". The model
            then also learns the yes-or-no target "success", which `suggest` requires.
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
        chemistry: bool = True,
        failed: str | None = None,
        seed: int = 0,
    ) -> None:
        self.kernel, self.numeric, self.categorical = kernel, numeric, categorical
        self.ordinal, self.optional, self.spelling = ordinal, optional, spelling
        self.proteins, self.protein_column, self.descriptors = proteins, protein_column, descriptors
        self.priors, self.starts, self.calibrate = priors, starts, calibrate
        self.dimensions, self.chemistry, self.failed, self.seed = (
            dimensions,
            chemistry,
            failed,
            seed,
        )
        self.target_scale, self.keep_outliers = target_scale, keep_outliers

    def settings(self) -> Settings:
        """Gathers the arguments.

        Returns:
            Those that the estimator has now.
        """
        return Settings(**self.get_params())

    def fit(self, X: TableLike | ArrayLike, y: Any, *, progress: ProgressOption = None) -> Self:
        """Learns from a table. Each target gets its own process.

        Rows without a measurement and columns that are not inputs are left out, with a warning.

        Args:
            X: a DataFrame, a file or an array.
            y: the measurements, or the name of their column. For several targets, a list of names
                or a DataFrame.
            progress: whether to show it, or a function that takes the share that is done.

        Returns:
            This estimator.
        """
        settings = self.settings()
        if not isinstance(X, _TABLES):
            checks = self._array_checks() | {"ensure_min_samples": 2}
            array, y = check_X_y(X, y, multi_output=True, y_numeric=True, estimator=self, **checks)
            X = pd.DataFrame(array)
            if self.numeric is None:
                others = [name for name in map(str, X) if name not in settings.named]
                settings = settings._replace(numeric=others)
        problems = read_problems(settings, X, y)
        return self.fit_problems(problems, progress)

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
        if target is None and len(self.targets) > 1:
            choices = f"{listed(self.targets)} with {option('target')}"
            raise PolysimError(f"the model has several targets; choose one of {choices}")
        number = 0 if target is None else self.targets.index(known_target(self.targets, target))
        alone = copy.copy(self)
        alone.predictors_ = [self.predictors[number]]
        return alone

    def predict(
        self,
        X: TableLike | ArrayLike,
        return_std: bool = False,
        return_cov: bool = False,
        noise: bool = True,
    ) -> Any:
        """Predicts for each row. Rows unlike the training rows get a warning.

        Args:
            X: a DataFrame, a file or an array.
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
        records, found = self._records(X), []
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
            For a yes or no, TARGET_pred is the chance of a yes.
        """
        records = self._records(table)
        columns: dict[str, Any] = {}
        for model in self.predictors:
            training = model.training
            encoded = training.inputs.encode(records)
            records.refuse_faults(in_rows=False)
            is_faulty = np.isin(np.arange(len(records)), list(records.faults))
            columns |= {
                k: np.where(is_faulty, np.nan, v) for k, v in model.columns(encoded.x).items()
            }
            flags = [a or b for a, b in zip(records.reasons(), encoded.flags, strict=True)]
            columns[f"{training.target}_flag"] = flags
        return records.with_columns(columns)

    def encode(self, X: TableLike | ArrayLike) -> torch.Tensor:
        """Encodes rows for BoTorch.

        Args:
            X: a DataFrame, a file or an array.

        Returns:
            The rows as `model_` takes them.
        """
        return torch.from_numpy(_encoded(self.predictors[0], self._records(X)).x)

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
        molecules = [own.column for own in inputs.molecules]
        targets = {
            model.training.target: {
                "rows": len(model.training.y),
                "target_scale": "log" if model.training.is_log else "linear",
                "yes_or_no": model.training.is_yes_no,
                "kernels": dict(zip(model.kernels, model.process.weights, strict=True)),
                "widening": model.process.widening,
            }
            for model in self.predictors
        }
        return targets[self.training.target] | {
            "target": self.training.target,
            "targets": targets,
            "numeric": [n for n in dict.fromkeys(inputs.numeric_columns) if n not in molecules],
            "molecules": molecules,
            "categorical": [
                f.column for f in inputs.factors if f.values is None and f.column not in molecules
            ],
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
        kinds = ("numeric", "molecules", "categorical", "ordinal")
        rows = [(kind.title(), listed(about[kind], 20)) for kind in kinds if about[kind]]
        rows.append(("Left out", why_left_out(about["left_out"])))
        for target, own in about["targets"].items():
            kind = ", in logs" * (own["target_scale"] == "log") + ", yes or no" * own["yes_or_no"]
            kernels = [f"{name} {weight:.0%}" for name, weight in own["kernels"].items()]
            rows.append(("Target", f"{target}{kind}, {own['rows']:,} rows"))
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

    @property
    def outcomes(self) -> dict[str, bool]:
        """For each target, whether it is a yes or no."""
        return {own.training.target: own.training.is_yes_no for own in self.predictors}

    @property
    def n_features_in_(self) -> int:
        """How many columns an array must have: those of the training table, without the targets."""
        return len(self._array_columns())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "predictors_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _array_columns(self) -> list[str]:
        return [name for name in self.training.records.headers if name not in self.targets]

    def _array_checks(self) -> dict[str, Any]:
        has_texts = self.categorical is not None or self.ordinal is not None
        may_have_gaps = self.optional is not None
        return {"dtype": None if has_texts else np.float64, "ensure_all_finite": not may_have_gaps}

    def _records(self, X: TableLike | ArrayLike) -> Records:
        inputs = self.training.inputs
        if isinstance(X, _TABLES):
            return Records.of(X, inputs.names)
        checks = self._array_checks() | (
            {"dtype": None} if inputs.factors or inputs.molecules else {}
        )
        array = validate_data(self, X, reset=False, **checks)
        return Records(pd.DataFrame(array, columns=self._array_columns()))


def _encoded(predictor: Predictor, records: Records) -> Encoded:
    encoded = predictor.training.inputs.encode(records)
    records.refuse_faults()
    return encoded
