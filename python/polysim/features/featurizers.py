"""Repeat units to vectors. A featurizer is called with SMILES, and gives one row for each."""

import hashlib
import re
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from rdkit import rdBase

from polysim.arrays import Vectors
from polysim.display import listed
from polysim.errors import ModelError, PolysimError, located
from polysim.features import stereo
from polysim.features.descriptors import BITS, NAMES, describe, describe_all
from polysim.features.encoders import Encoder
from polysim.features.preparation import prepare
from polysim.features.units import canonical
from polysim.files import PathLike
from polysim.progress import Report
from polysim.schemas import Schema
from polysim.tables.codes import is_identifier
from polysim.tables.records import Records

FeatureSource = PathLike | Mapping[str, ArrayLike] | pd.DataFrame

_PROBE = "*CC(*)c1ccccc1"
_PROBES = (
    _PROBE,
    r"*C/C(C)=C\CC/C=C/C*",
    "*O[C@@H](C)C(=O)O[C@H]1CC[C@@H](CC1)OC(=O)N*",
    "*O[Si](C)(CCC(F)(F)F)c1ccc(cc1)S(=O)(=O)c1nc2ccc(*)cc2s1",
    "*CC(Cl)CC(C#N)CC(*)C(=O)[O-].[Na+]",
)
_RANDOM_SIZE = 32
_TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".parquet")


class Featurizer(Schema):
    """Turns repeat units into vectors. `featurizer` makes one.

    A model stores these fields, which are all that is needed to make the same vectors again.
    """

    kind: Literal["rdkit", "random", "table", "encoder"]
    encoder: str | None = None
    vectors: dict[str, list[float]] | None = None
    probe: list[float] | None = None
    """What a few units gave in training, which shows if an encoder or RDKit has changed since."""

    @property
    def size(self) -> int:
        """How many numbers each vector has."""
        return int(self([next(iter(self.vectors or [_PROBE]))]).shape[1])

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each column. Only those of the "rdkit" kind say more than its place."""
        if self.kind == "rdkit":
            return NAMES
        return tuple(f"{self.kind}_{column}" for column in range(self.size))

    @property
    def counts(self) -> int:
        """How many of the last columns are mostly zero, and must not be scaled up."""
        return BITS + stereo.COLUMNS if self.kind == "rdkit" else 0

    @property
    def reads_chemistry(self) -> bool:
        """Whether a vector follows from a unit's atoms and bonds, and not just from its name."""
        return self.kind in ("rdkit", "encoder")

    def misreads(self, smiles: str) -> bool:
        """Whether an encoder that ignores case would misread a unit.

        Args:
            smiles: The unit, with a `*` at each end.

        Returns:
            True if its aromatic atoms may be taken for aliphatic ones.
        """
        return self.kind == "encoder" and "1" in smiles and self._loaded.ignores_case

    def check(self, smiles: str) -> None:
        """Refuses a unit that can have no vector.

        Args:
            smiles: The unit, with a `*` at each end.

        Raises:
            PolysimError: If the encoder cannot read it, or the given vectors lack it.
        """
        if self.kind == "encoder":
            self._loaded.check(_as_psmiles(canonical(smiles)))
        if self.vectors is not None and canonical(smiles) not in self.vectors:
            raise PolysimError(f"{smiles!r:.200} is not among the given vectors")

    def __call__(self, units: Sequence[str], report: Report = bool) -> Vectors:
        """Makes the vectors of some units.

        Args:
            units: Their SMILES.
            report: Called with the share that is done, from 0 to 1.

        Returns:
            A row of `size` numbers for each unit.

        Raises:
            PolysimError: If a SMILES is not valid, or its unit can have no vector.
            ModelError: If RDKit or the encoder has changed since the featurizer was made.
        """
        if self.kind == "encoder":
            return self._loaded([_as_psmiles(canonical(unit)) for unit in units], report)
        if self._has_drifted:
            raise ModelError(
                f"RDKit {rdBase.rdkitVersion} gives other features than the model learned from; "
                "install the version that it was trained with, or train it again"
            )
        if self.kind == "rdkit":
            prepare(units, report)
            return describe_all(units)
        rows = []
        for unit in units:
            rows.append(self._vector(unit))
            report(len(rows) / len(units))
        return np.array(rows, dtype=np.float32)

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Does nothing, so that a featurizer can be a step of a scikit-learn pipeline.

        Args:
            X: The units, from which there is nothing to learn.
            y: Their labels, which are not read.

        Returns:
            This featurizer.
        """
        return self

    def transform(self, X: ArrayLike) -> Vectors:
        """Makes the vectors of a column of units.

        Args:
            X: SMILES, as a list, a Series, or a table or an array with one column.

        Returns:
            A row of `size` numbers for each unit.

        Raises:
            PolysimError: If there are several columns, or a cell is not a unit's SMILES.
        """
        cells = np.asarray(X, dtype=object)
        if not cells.ndim or cells.shape[1:] not in ((), (1,)):
            raise PolysimError(f"give one column of SMILES, not the shape {cells.shape}")
        units = cells.ravel().tolist()
        for row, unit in enumerate(units):
            if not isinstance(unit, str):
                raise PolysimError(f"at position {row}, {unit!r:.200} is not a SMILES")
        return self(units)

    def __delattr__(self, name: str) -> None:
        # A pipeline marks each step while fitting it, and a frozen schema would keep the mark.
        (object if name.startswith("_") else Schema).__delattr__(self, name)

    def __sklearn_clone__(self) -> Self:
        return self.model_copy()

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=[]),
            input_tags=InputTags(one_d_array=True, string=True),
            requires_fit=False,
        )

    def _vector(self, smiles: str) -> Any:
        self.check(smiles)
        if self.kind == "random":
            seed = list(hashlib.sha256(canonical(smiles).encode()).digest())
            # RandomState, because NumPy promises never to change its stream.
            return np.random.RandomState(seed).normal(size=_RANDOM_SIZE)
        return self.vectors[canonical(smiles)] if self.vectors else describe(smiles)

    def _probed(self) -> list[float]:
        """A few sums for each unit, to which every column adds."""
        vectors = np.array([self._vector(unit) for unit in _PROBES], dtype=np.float64)
        waves = np.cos(np.outer(np.arange(vectors.shape[1]), [1, 2, 3]))
        return [*(vectors @ waves).round(5).ravel().tolist()]

    @cached_property
    def _has_drifted(self) -> bool:
        return bool(self.probe) and abs(np.subtract(self._probed(), self.probe or 0)).max() > 1e-2

    @cached_property
    def _loaded(self) -> Encoder:
        encoder = Encoder(str(self.encoder))
        now = encoder([_as_psmiles(_PROBE)])[0]
        if self.probe and (len(now) != len(self.probe) or abs(now - self.probe).max() > 1e-2):
            raise ModelError(
                f"{self.encoder}: is no longer the encoder that the model learned from"
            )
        return encoder


def featurizer(source: FeatureSource = "rdkit") -> Featurizer:
    """Chooses how repeat units are turned into vectors.

    Args:
        source: "rdkit" for descriptors and fingerprints, "random" for vectors that only
            tell units apart, a Hugging Face encoder's name or folder, or your own vectors.
            Those are a mapping from SMILES, or a table with `psmiles` and columns of
            numbers.

    Returns:
        A featurizer, which is called with a list of SMILES.

    Raises:
        PolysimError: If the table or the encoder cannot be used.

    Examples:
        >>> featurizer()(["*CCO*", "*CC(*)c1ccccc1"]).shape
        (2, 2566)
    """
    if isinstance(source, Mapping):
        rows = [np.ravel(vector) for vector in source.values()]
        source = pd.DataFrame(rows).assign(psmiles=list(source))
    if isinstance(source, pd.DataFrame) or Path(source).suffix.lower() in _TABLES:
        return Featurizer(kind="table", vectors=_read_vectors(Records(source, ["psmiles"])))
    if str(source).lower() in ("rdkit", "random"):
        plain = Featurizer.model_validate({"kind": str(source).lower()})
        return plain.model_copy(update={"probe": plain._probed()})
    name = str(Path(source).resolve() if Path(source).is_dir() else source)
    if (encoder := Encoder(name)).ignores_case:
        raise PolysimError(
            f"{source}: ignores case, so it cannot tell benzene, c1ccccc1, from cyclohexane; "
            "choose an encoder that keeps it"
        )
    with located(source):
        probe = encoder([_as_psmiles(_PROBE)])[0].tolist()
    return Featurizer(kind="encoder", encoder=name, probe=probe)


def _as_psmiles(key: str) -> str:
    """Polymer language models are trained on [*]."""
    return re.sub(r"\[[^\]]*\]|\*", lambda atom: "[*]" if atom[0] == "*" else atom[0], key)


def _read_vectors(records: Records) -> dict[str, list[float]]:
    records.require("psmiles").refuse_faults(in_rows=False)
    names = [name for name in records.headers if records.share_of_numbers(name)]
    names = [name for name in names if not is_identifier(name, records.quantities(name))]
    if others := set(records.headers) - {*names, records.header("psmiles")}:
        warnings.warn(f"{records.name}: not features: {listed(sorted(others))}", stacklevel=3)
    if not names:
        raise PolysimError(f"{records.name}: has no column of numbers beside psmiles")
    rows = np.column_stack([records.numbers(name, gaps=False) for name in names]).tolist()
    vectors: dict[str, list[float]] = {}
    for row, smiles in enumerate(records.text("psmiles")):
        with records.checking(row, "psmiles"):
            if vectors.setdefault(canonical(smiles), rows[row]) != rows[row]:
                raise PolysimError("the same polymer has another vector above")
    records.refuse_faults()
    return vectors
