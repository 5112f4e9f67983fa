"""A trained ensemble of networks, with all that prediction needs."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import torch

from polysim.arrays import Floats
from polysim.display import Facts, Rows, listed
from polysim.errors import PolysimError
from polysim.features import Featurizer
from polysim.files import PathLike
from polysim.gcn.batches import Batcher
from polysim.gcn.columns import Column
from polysim.gcn.domain import Domain, Prints, named_units
from polysim.gcn.encoding import Scaling, UnitVectors
from polysim.gcn.fitting import seeded
from polysim.gcn.headers import Layout
from polysim.gcn.migration import from_version_1
from polysim.gcn.network import Network
from polysim.gcn.reading import Source, read_samples
from polysim.gcn.samples import Samples
from polysim.gcn.settings import Settings
from polysim.learning.model_files import Format, prefixed, unprefixed
from polysim.learning.targets import predicted
from polysim.progress import ProgressOption, Report, reporting
from polysim.schemas import Schema
from polysim.tables.records import Records


class Description(Schema):
    settings: Settings
    featurizer: Featurizer
    targets: list[Column]
    context: list[Column]
    unnamed: list[str]
    """The units that have a learned vector."""
    domain: Domain
    rows: int
    widening: list[float]
    """For each target, the factor that makes mean ± 1.645 std cover 90% of held-out rows."""
    history: list[list[tuple[float, float]]]
    """For each member and epoch, the training loss and the held-out loss."""
    notes: list[str]
    ignored: list[str]
    """The roles that do not shape the graphs, since they would give a target away."""
    used: list[str]
    left_out: list[str]
    """Of the training table's columns."""


class Outputs(NamedTuple):
    """Lists run over the targets. Columns are class probabilities, or a mean and a variance;
    those of the logarithm, for a target that is learned in logs.
    """

    by_graph: list[Floats]
    """Members, graphs, columns."""
    by_sample: list[Floats]
    """Members, samples, columns."""
    embeddings: Floats
    """The first member's, by sample."""


_FORMAT = Format("polysim graph network", Description, from_version_1)


@dataclass(repr=False)
class Model(Facts):
    """Made by `train`, or by `Model.load`."""

    description: Description
    scaling: Scaling
    prints: Prints
    networks: list[Network]
    vectors: UnitVectors

    def predict(
        self, table: Source, *, device: str = "cpu", progress: ProgressOption = None
    ) -> pd.DataFrame:
        """Every row in its place, with TARGET_pred, TARGET_std or class probabilities, and a flag.

        The flag says what lies far from the training data. A row that cannot be read gets no
        prediction, and the reason as its flag.
        """
        about, samples = self.description, self.read(table, progress)
        for note in samples.notes:
            warnings.warn(note, stacklevel=2)
        with reporting(progress, "Predicting") as report:
            outputs = self.outputs(samples, device, report) if len(samples) else None
        columns = self.columns(outputs)
        frame = pd.DataFrame(columns, samples.rows).reindex(range(len(samples.records)))
        flags = np.array(samples.records.reasons(), dtype=object)
        flags[samples.rows] = self.flags(samples)
        added = {str(name): column.to_numpy() for name, column in frame.items()}
        return samples.records.with_columns(added | {f"{about.targets[0].name}_flag": flags})

    def read(self, table: Source, progress: ProgressOption = False) -> Samples:
        """The rows that can be read, as `outputs` takes them."""
        about = self.description
        names = [column.name for column in about.context]
        layout = Layout(names, names, about.ignored)

        def check(records: Records) -> None:
            for column in about.context:
                column.values(records.require(column.name))
                column.check_scale(records)

        return read_samples(
            table,
            about.featurizer,
            about.settings,
            layout,
            check,
            skip_faults=True,
            progress=progress,
        )

    def save(self, folder: PathLike) -> None:
        tensors = {name: torch.tensor(array) for name, array in self.scaling._asdict().items()}
        tensors["prints"] = torch.tensor(self.prints)
        for member, network in enumerate(self.networks):
            tensors |= prefixed(f"{member}.", network.state_dict())
        _FORMAT.save(folder, self.description, tensors)

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        about, tensors = _FORMAT.load(folder)
        scaling = Scaling(*(tensors[name].numpy() for name in Scaling._fields))
        model = cls(about, scaling, tensors["prints"].numpy(), [], UnitVectors(about.featurizer))
        for member in range(about.settings.members):
            model.networks.append(model.new_network(member).eval())
            model.networks[-1].load_state_dict(unprefixed(f"{member}.", tensors))
        return model

    def to_dict(self) -> dict[str, Any]:
        about = self.description
        return {
            "targets": [target.name for target in about.targets],
            "context": [column.name for column in about.context],
            "inputs": about.used,
            "left_out": about.left_out,
            "rows": about.rows,
            "features": about.featurizer.encoder or about.featurizer.kind,
            "settings": about.settings.model_dump(mode="json"),
            "epochs": [len(history) for history in about.history],
            "notes": about.notes,
        }

    def facts(self) -> Rows:
        about = self.to_dict()
        return [
            ("Targets", f"{listed(about['targets'])}, from {about['rows']:,} rows"),
            *([("Polymers from", listed(about["inputs"], 20))] * bool(about["inputs"])),
            ("Context", listed(about["context"])),
            ("Left out", listed(about["left_out"], 20)),
            ("Features", about["features"]),
            ("Epochs", f"{listed(list(map(str, about['epochs'])))}, one number for each member"),
        ]

    def new_network(self, member: int) -> Network:
        about = self.description
        heads = [(target.classes and len(target.classes)) or None for target in about.targets]
        with seeded(about.settings.seed, member):
            context = sum(column.size for column in about.context)
            features = len(self.scaling.unit_centre), about.featurizer.stereo_columns
            return Network(about.settings, *features, context, heads)

    def batcher(self, samples: Samples, device: str, merge: bool = True) -> Batcher:
        about = self.description
        inputs = self.scaling.inputs(samples, self.vectors, about.unnamed, about.context)
        return Batcher(samples, inputs, about.settings.depth, checked_device(device), merge)

    def outputs(
        self,
        samples: Samples,
        device: str = "cpu",
        report: Report = bool,
        members: Sequence[int] | None = None,
    ) -> Outputs:
        batcher, targets = self.batcher(samples, device), self.description.targets
        networks = [self.networks[m].to(device) for m in members or range(len(self.networks))]
        count = len(batcher.sample_of)
        by_graph = [np.empty((len(networks), count, target.size)) for target in targets]
        embeddings = np.zeros((len(samples), self.description.settings.width))
        with torch.inference_mode():
            for items in batcher.in_pieces(np.arange(count)):
                batch = batcher(items)
                for member, output in enumerate(network(batch) for network in networks):
                    for target, store, raw in zip(targets, by_graph, output.targets, strict=True):
                        store[member, items] = _natural(target, raw.cpu().double())
                    if member == 0:
                        weighted = output.embedding.cpu().numpy() * batcher.weights[items, None]
                        np.add.at(embeddings, batcher.sample_of[items], weighted)
                report(items[-1] / count)
        weights, starts = batcher.weights[:, None], batcher.offsets[:-1]
        by_sample = [np.add.reduceat(values * weights, starts, axis=1) for values in by_graph]
        return Outputs(by_graph, by_sample, embeddings)

    def mean_inputs(self, samples: Samples) -> Floats:
        """Each sample's standardized unit vectors, averaged by its composition."""
        about = self.description
        inputs = self.scaling.inputs(samples, self.vectors, about.unnamed, about.context)
        rows = [[inputs.number_of_unit[unit] for unit in s.monomers] for s in samples.items]
        shares = [sample.composition for sample in samples.items]
        return np.array([np.dot(own, inputs.units[r]) for own, r in zip(shares, rows, strict=True)])

    def consensus(self, number: int, members: Floats) -> Floats:
        """For one target: class probabilities, or a mean and a calibrated deviation."""
        if (target := self.description.targets[number]).classes:
            return np.asarray(members.mean(axis=0))
        mean, std = combined(members)
        return np.column_stack(
            predicted(mean, std * self.description.widening[number], target.is_log)
        )

    def columns(self, outputs: Outputs | None) -> dict[str, Any]:
        columns: dict[str, Any] = {}
        for number, target in enumerate(self.description.targets):
            members = outputs.by_sample[number] if outputs else np.ones((1, 0, target.size))
            columns |= target.as_predictions(self.consensus(number, members))
        return columns

    def flags(self, samples: Samples) -> list[str]:
        flags = self.description.domain.flags(samples, self.prints)
        misread = set(filter(self.description.featurizer.misreads, named_units(samples)))
        for own, item in zip(flags, samples.items, strict=True):
            if not misread.isdisjoint(item.units):
                own.append("the encoder ignores case, and cannot tell which rings are aromatic")
        for column in self.description.context:
            values, margin = (
                column.values(samples.records)[samples.rows],
                (column.high - column.low) / 10,
            )
            is_far = (values < column.low - margin) | (values > column.high + margin)
            for sample in np.flatnonzero(values == -1 if column.classes else is_far):
                flags[sample].append(f"{column.name} is outside the training rows' values")
            for sample in np.flatnonzero(np.isnan(values)):
                flags[sample].append(f"has no {column.name}")
        return ["; ".join(flag) for flag in flags]


def combined(members: Floats) -> tuple[Floats, Floats]:
    """The mean, and a deviation from the members' variances and from their disagreement."""
    means, variances = members[..., 0], members[..., 1]
    disagreement = means.var(axis=0, ddof=1) if len(members) > 1 else 0
    return means.mean(axis=0), np.sqrt(variances.mean(axis=0) + disagreement)


def checked_device(name: str) -> str:
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise PolysimError(
            f'device "{name}" cannot be used: {str(error).splitlines()[0]:.200}'
        ) from None
    return name


def _natural(target: Column, raw: torch.Tensor) -> Any:
    if target.classes:
        return raw.softmax(1).numpy()
    mean, log_variance = raw.numpy().T
    return np.column_stack(
        [target.centre + target.scale * mean, target.scale**2 * np.exp(log_variance)]
    )
