"""Repeat units to vectors. A featurizer is called with SMILES, and gives one row for each."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from polysim.errors import ModelError, PolysimError
from polysim.features.descriptors import BITS, describe
from polysim.features.encoders import Encoder
from polysim.features.units import canonical
from polysim.files import PathLike
from polysim.progress import Report
from polysim.schemas import Table
from polysim.tables.records import Records

Vectors = NDArray[np.float32]
FeatureSource = PathLike | Mapping[str, ArrayLike] | pd.DataFrame

_PROBE = "*CC(*)c1ccccc1"
_RANDOM_SIZE = 32
_TABLES = (".csv", ".tsv", ".txt", ".xlsx")


class Featurizer(Table):
    """All that is needed to make the same vectors again."""

    kind: Literal["rdkit", "random", "table", "encoder"]
    encoder: str | None = None
    vectors: dict[str, list[float]] | None = None
    probe: list[float] | None = None
    """Polystyrene's embedding, which shows if the encoder has changed since training."""

    @property
    def size(self) -> int:
        return int(self([next(iter(self.vectors or [_PROBE]))]).shape[1])

    @property
    def counts(self) -> int:
        """How many of the last columns are sparse counts, which must not be scaled up."""
        return BITS if self.kind == "rdkit" else 0

    def check(self, smiles: str) -> None:
        if self.vectors is not None and canonical(smiles) not in self.vectors:
            raise PolysimError(f"{smiles!r:.200} is not among the given vectors")

    def __call__(self, units: Sequence[str], report: Report = bool) -> Vectors:
        if self.kind == "encoder":
            return self._loaded([_as_psmiles(canonical(unit)) for unit in units], report)
        rows = []
        for unit in units:
            rows.append(self._vector(unit))
            report(len(rows) / len(units))
        return np.array(rows, dtype=np.float32)

    def _vector(self, smiles: str) -> Any:
        self.check(smiles)
        if self.kind == "random":
            seed = list(hashlib.sha256(canonical(smiles).encode()).digest())
            # RandomState, because NumPy promises never to change its stream.
            return np.random.RandomState(seed).normal(size=_RANDOM_SIZE)
        return self.vectors[canonical(smiles)] if self.vectors else describe(smiles)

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
    """From "rdkit", "random", a Hugging Face encoder's name or folder, or your own vectors.

    Vectors are a mapping from SMILES, or a table with `psmiles` and columns of numbers.
    """
    if isinstance(source, Mapping):
        rows = [np.ravel(vector) for vector in source.values()]
        source = pd.DataFrame(rows).assign(psmiles=list(source))
    if isinstance(source, pd.DataFrame) or Path(source).suffix.lower() in _TABLES:
        return Featurizer(kind="table", vectors=_read_vectors(Records(source, ["psmiles"])))
    if str(source).lower() in ("rdkit", "random"):
        return Featurizer.model_validate({"kind": str(source).lower()})
    name = str(Path(source).resolve() if Path(source).is_dir() else source)
    return Featurizer(
        kind="encoder", encoder=name, probe=Encoder(name)([_as_psmiles(_PROBE)])[0].tolist()
    )


def _as_psmiles(key: str) -> str:
    """Polymer language models are trained on [*]."""
    return key.replace("*", "[*]")


def _read_vectors(records: Records) -> dict[str, list[float]]:
    records.require("psmiles").refuse_faults(in_rows=False)
    names = [name for name in records.headers if records.share_of_numbers(name)]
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
