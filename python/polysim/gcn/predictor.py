"""From samples to numbers: what the members of a model give, alone and together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from polysim.arrays import Floats
from polysim.gcn.data.batches import Batcher
from polysim.gcn.data.columns import Column
from polysim.gcn.data.domain import Prints
from polysim.gcn.data.samples import Samples
from polysim.gcn.data.standardizer import Standardizer, UnitVectors
from polysim.gcn.description import Description
from polysim.gcn.nn.devices import checked_device, seeded
from polysim.gcn.nn.network import Network
from polysim.learning.targets import predicted
from polysim.progress import Report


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


@dataclass(repr=False)
class Predictor:
    description: Description
    standardizer: Standardizer
    prints: Prints
    networks: list[Network]
    vectors: UnitVectors

    def new_network(self, member: int) -> Network:
        about = self.description
        heads = [(target.classes and len(target.classes)) or None for target in about.targets]
        with seeded(about.settings.seed, member):
            context = sum(column.size for column in about.context)
            features = len(self.standardizer.unit_centre), about.featurizer.stereo_columns
            return Network(about.settings, *features, context, heads)

    def batcher(self, samples: Samples, device: str, merge: bool = True) -> Batcher:
        about = self.description
        inputs = self.standardizer.inputs(samples, self.vectors, about.unnamed, about.context)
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
        inputs = self.standardizer.inputs(samples, self.vectors, about.unnamed, about.context)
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


def combined(members: Floats) -> tuple[Floats, Floats]:
    """The mean, and a deviation from the members' variances and from their disagreement."""
    means, variances = members[..., 0], members[..., 1]
    disagreement = means.var(axis=0, ddof=1) if len(members) > 1 else 0
    return means.mean(axis=0), np.sqrt(variances.mean(axis=0) + disagreement)


def _natural(target: Column, raw: torch.Tensor) -> Any:
    if target.classes:
        return raw.softmax(1).numpy()
    mean, log_variance = raw.numpy().T
    return np.column_stack(
        [target.centre + target.scale * mean, target.scale**2 * np.exp(log_variance)]
    )
