"""What to learn, from which samples: read and checked before any training."""

import hashlib
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from polysim.arrays import Floats
from polysim.display import listed
from polysim.errors import ModelError, PolysimError
from polysim.features import featurizer
from polysim.features.featurizers import FeatureSource
from polysim.files import PathLike
from polysim.gcn import transfer
from polysim.gcn.columns import Column
from polysim.gcn.domain import Domain, fingerprints, named_units
from polysim.gcn.encoding import Scaling, UnitVectors
from polysim.gcn.model import Description, Model, checked_device
from polysim.gcn.named import NamedColumns
from polysim.gcn.network import UNNAMED_UNITS
from polysim.gcn.reading import Source, read_samples
from polysim.gcn.samples import UNNAMED, Samples
from polysim.gcn.settings import FIXED_BY_A_BASE, Settings
from polysim.learning.targets import TargetScale
from polysim.progress import ProgressOption, reporting
from polysim.tables.levels import Spelling
from polysim.tables.records import Records, as_list

FEWEST_ROWS = 4
_FINE_TUNING = {"learning_rate": 1.5e-4, "epochs": 30, "dropout": 0}
"""Gentle, so that what the base knows of rare chemistry survives."""


@dataclass
class Job:
    samples: Samples
    targets: list[Column]
    context: list[Column]
    settings: Settings
    vectors: UnitVectors
    base: Model | None
    rescale: bool
    device: str
    ignored: list[str]

    @classmethod
    def read(
        cls,
        table: Source,
        target: str | Sequence[str],
        *,
        context: str | Sequence[str] = (),
        classes: str | Sequence[str] = (),
        features: FeatureSource | None = None,
        base: Model | PathLike | None = None,
        rescale: bool = False,
        spelling: Spelling = "refuse",
        target_scale: TargetScale = "auto",
        keep_outliers: bool = False,
        device: str = "cpu",
        progress: ProgressOption = None,
        also: Sequence[str] = (),
        **changes: Any,
    ) -> Self:
        """The arguments are those of `train`. `also` are further columns that must be there."""
        base = base if base is None or isinstance(base, Model) else Model.load(base)
        settings = _settings(changes, base, rescale)
        checked_device(device)
        if base and features is not None:
            raise ModelError("fine-tuning keeps the features of the model that it starts from")
        vectors = (
            base.vectors
            if base
            else UnitVectors(featurizer("rdkit" if features is None else features))
        )
        named = NamedColumns(
            as_list(target),
            as_list(context),
            as_list(classes),
            spelling,
            target_scale,
            keep_outliers,
            base,
            rescale,
        )
        layout = named.layout(also)

        def check(records: Records) -> None:
            named.read(records)
            records.require(*also)

        samples = read_samples(
            table, vectors.featurizer, settings, layout, check, progress=progress
        )
        # A row whose only value is wild teaches nothing, but is still predicted when held out.
        untreated = [target.model_copy(update={"trusted": None}) for target in named.targets]
        is_gap = np.isnan([target.values(samples.records)[samples.rows] for target in untreated])
        samples = samples.take(np.flatnonzero(~is_gap.all(axis=0)))
        samples.notes = [*samples.notes, *named.notes]
        if gaps := is_gap.all(axis=0).sum():
            samples.notes.append(f"{gaps:,} rows have no target, and are left out")
        if unused := samples.left_out:
            samples.notes.append(f"not inputs, unless --context names them: {listed(unused, 50)}")
        job = cls(
            samples,
            named.targets,
            named.context,
            settings,
            vectors,
            base,
            rescale,
            device,
            [*layout.ignored],
        )
        if len(job.samples) < FEWEST_ROWS:
            raise PolysimError(
                f"{samples.records.name}: training needs {FEWEST_ROWS} rows with a target"
            )
        for note in job.samples.notes:
            warnings.warn(note, stacklevel=3)
        with reporting(progress, "Describing units") as report:
            vectors(named_units(job.samples), report)
        return job

    def values(self, samples: Samples) -> Floats:
        return np.column_stack([t.values(samples.records)[samples.rows] for t in self.targets])

    def untrained(self, samples: Samples) -> Model:
        """With every scale taken from these samples, or from the base, and no networks."""
        base, rows = self.base, samples.rows
        targets = [target.fitted(samples.records, rows, is_target=True) for target in self.targets]
        context = [column.fitted(samples.records, rows, is_target=False) for column in self.context]
        unnamed = sorted({u for s in samples.items for u in s.units if u.startswith(UNNAMED)})
        prints = fingerprints(named_units(samples))
        if base:
            if not self.rescale:
                transfer.check_scales(base, samples, targets, self.device)
            before = base.description
            targets = [
                new
                if old is None or (self.rescale and not new.classes)
                else transfer.inherited(new, before.targets[old])
                for new, old in zip(
                    targets, transfer.target_counterparts(targets, base), strict=True
                )
            ]
            context = [
                new if old is None else transfer.inherited(new, before.context[old])
                for new, old in zip(
                    context, transfer.counterparts(context, before.context), strict=True
                )
            ]
            unnamed, prints = [*before.unnamed, *unnamed], np.vstack([base.prints, prints])
        unnamed = list(dict.fromkeys(unnamed))
        if len(unnamed) > UNNAMED_UNITS:
            raise PolysimError(f"a model can learn {UNNAMED_UNITS} units that have no SMILES")
        description = Description(
            settings=self.settings,
            featurizer=self.vectors.featurizer,
            targets=targets,
            context=context,
            unnamed=unnamed,
            domain=(base.description.domain if base else Domain()).including(samples),
            rows=len(samples),
            widening=[],
            history=[],
            notes=samples.notes,
            ignored=self.ignored,
            used=samples.used,
            left_out=samples.left_out,
        )
        scaling = base.scaling if base else Scaling.fitted(samples, self.vectors)
        return Model(description, scaling, np.unique(prints, axis=0), [], self.vectors)

    def digest(self, model: Model) -> str:
        """Of all that training on every sample depends on."""
        digest = hashlib.sha256(model.description.model_dump_json().encode())
        digest.update(repr([(s.units, s.unit_masses) for s in self.samples.items]).encode())
        arrays: list[Any] = [column for column in self.samples.pool if column is not None]
        arrays.append(self.values(self.samples))
        arrays += [part for s in self.samples.items for part in (s.graphs, s.histogram)]
        arrays += [column.values(self.samples.records) for column in self.context]
        arrays += [p.detach().cpu().numpy() for n in model.networks for p in n.parameters()]
        for array in arrays:
            digest.update(array.tobytes())
        return digest.hexdigest()


def _settings(changes: Mapping[str, Any], base: Model | None, rescale: bool) -> Settings:
    if base is None:
        return Settings().updated(changes)
    earlier = base.description.settings
    kept = {name: getattr(earlier, name) for name in (*FIXED_BY_A_BASE, "graphs", "by")}
    settings = Settings().updated(kept | ({} if rescale else _FINE_TUNING)).updated(changes)
    for name in FIXED_BY_A_BASE:
        if getattr(settings, name) != kept[name]:
            raise ModelError(f"fine-tuning keeps the model's {name}, {kept[name]}")
    return settings
