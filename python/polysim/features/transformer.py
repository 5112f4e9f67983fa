"""The featurizer as a scikit-learn transformer. Needs the `learn` extra."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polysim.arrays import Vectors
from polysim.errors import needs_extra
from polysim.features.featurizers import FeatureSource, Featurizer, featurizer

with needs_extra("learn"):
    from sklearn.base import BaseEstimator, TransformerMixin


class UnitFeaturizer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns a column of SMILES into numbers, as a step of a scikit-learn pipeline.

    It learns nothing from the rows, so it leaks nothing between folds, and works unfitted too.

    Args:
        source: As for `featurizer`: "rdkit", "random", an encoder, or your own vectors.

    Examples:
        >>> table = UnitFeaturizer().set_output(transform="pandas").fit_transform(["*CCO*", "*CC*"])
        >>> table["element_8_per_atom"].gt(0).tolist()
        [True, False]
    """

    def __init__(self, source: FeatureSource = "rdkit") -> None:
        self.source = source

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Loads the source of the vectors.

        Args:
            X: The units, from which there is nothing to learn.
            y: Their labels, which are not read.

        Returns:
            This transformer, with its `featurizer_`.

        Raises:
            PolysimError: If the table of vectors or the encoder cannot be used.
        """
        self.featurizer_ = featurizer(self.source)
        self.n_features_in_ = 1
        return self

    def transform(self, X: ArrayLike) -> Vectors:
        """Makes the vectors of a column of units.

        Args:
            X: SMILES, as a list, a Series, or a table or an array with one column.

        Returns:
            A row for each unit, in an array or in the kind of table that `set_output` chose.

        Raises:
            PolysimError: If there are several columns, or a cell is not a unit's SMILES.
        """
        return self._featurizer().transform(X)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Names the columns that `transform` gives.

        Args:
            input_features: The name of the column of SMILES, which changes nothing.

        Returns:
            Names such as `aromatic_in_backbone_per_atom` and `morgan_17`.
        """
        return np.array(self._featurizer().names, dtype=object)

    def __sklearn_tags__(self) -> Any:
        return Featurizer(kind="rdkit").__sklearn_tags__()

    def _featurizer(self) -> Featurizer:
        return getattr(self, "featurizer_", None) or featurizer(self.source)
