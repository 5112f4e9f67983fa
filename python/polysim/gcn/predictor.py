"""From samples to numbers: what the members of a model give, alone and together."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch

from polysim.arrays import Floats
from polysim.gcn.data.batches import Batcher
from polysim.gcn.data.columns import Column
from polysim.gcn.data.domain import Prints, similarities
from polysim.gcn.data.samples import Samples
from polysim.gcn.data.standardizer import Standardized, Standardizer, UnitVectors, named_units
from polysim.gcn.description import Description
from polysim.gcn.kernel.points import Points
from polysim.gcn.kernel.regression import Regression, chances, summed
from polysim.gcn.nn.devices import checked_device
from polysim.gcn.nn.network import Network
from polysim.learning.targets import predicted
from polysim.progress import Report

_GRAPHS_AT_ONCE = 16_000


class Outputs(NamedTuple):
    """Lists run over the targets.

    Columns are class probabilities, or a mean and a variance. For a target that is learned in
    logs, they are those of the logarithm.
    """

    by_graph: list[Floats]
    """Members, graphs, columns."""
    by_sample: list[Floats]
    """Members, samples, columns."""
    embeddings: Floats
    """The first member's, by sample."""


@dataclass(repr=False)
class Predictor:
    """A network, with all that turns samples into its inputs and its outputs into predictions."""

    description: Description
    standardizer: Standardizer
    prints: Prints
    """The fingerprints of the training units and molecules."""
    network: Network
    vectors: UnitVectors
    regressions: list[Regression] = field(default_factory=list)

    def inputs(self, samples: Samples) -> Standardized:
        """Standardizes samples as in training.

        Args:
            samples: any.

        Returns:
            Their inputs.
        """
        about = self.description
        return self.standardizer(samples, self.vectors, about.unnamed, about.context)

    def batcher(self, samples: Samples, device: str, merge: bool = True) -> Batcher:
        """Prepares samples for the network.

        Args:
            samples: any.
            device: for the batches.
            merge: False keeps a node for every unit.

        Returns:
            What makes their batches.
        """
        depth = self.description.settings.depth
        return Batcher(samples, self.inputs(samples), depth, checked_device(device), merge)

    def outputs(self, samples: Samples, device: str = "cpu", report: Report = bool) -> Outputs:
        """Runs every member, on some thousands of samples at a time.

        Args:
            samples: any.
            device: as torch names it.
            report: takes the share that is done.

        Returns:
            What the members give.
        """
        about, parts = self.description, []
        pieces = np.cumsum([len(sample.graphs) for sample in samples.items]) // _GRAPHS_AT_ONCE
        self.network.to(checked_device(device)).eval()
        for piece in np.unique(pieces):
            chosen = np.flatnonzero(pieces == piece)
            parts.append(self._outputs(self.batcher(samples.take(chosen), device)))
            report(chosen[-1] / len(samples))
        none = [np.zeros((about.settings.members, 0, target.outputs)) for target in about.targets]
        by_graph, by_sample, embeddings = zip(
            Outputs(none, none, np.zeros((0, about.settings.width))), *parts, strict=True
        )
        return Outputs(
            [np.concatenate(own, axis=1) for own in zip(*by_graph, strict=True)],
            [np.concatenate(own, axis=1) for own in zip(*by_sample, strict=True)],
            np.concatenate(embeddings),
        )

    def similarities(self, samples: Samples) -> dict[str, float]:
        """Compares the samples' chemistry with that of the training rows.

        Args:
            samples: any.

        Returns:
            For each of their units and molecules, Tanimoto's similarity to the nearest known one.
        """
        return similarities(named_units(samples, self.description.context), self.prints)

    def consensus(self, number: int, members: Floats, novelty: Floats | float = 0) -> Floats:
        """Combines what the members give for one target.

        Args:
            number: of the target.
            members: from `outputs`.
            novelty: of each row, which widens its interval.

        Returns:
            A row of class probabilities, or of a mean and a calibrated standard deviation.
        """
        about = self.description
        if (target := about.targets[number]).classes:
            return np.asarray(members.mean(axis=0))
        mean, std = combined(members)
        std *= about.widening[number] * np.exp(about.caution[number] * novelty)
        return np.column_stack(predicted(mean, std, target.is_log))

    def _outputs(self, batcher: Batcher) -> Outputs:
        raw, embeddings = [], []
        with torch.inference_mode():
            for items in batcher.in_pieces(np.arange(len(batcher.sample_of))):
                output = self.network(batcher(items))
                raw.append(output.targets)
                embeddings.append(output.embedding[0].cpu().numpy().copy())
        pairs = zip(self.description.targets, zip(*raw, strict=True), strict=True)
        by_graph = [_natural(target, torch.cat(own, 1).cpu().double()) for target, own in pairs]
        by_sample = [*map(batcher.averaged, by_graph)]
        if self.regressions:
            self._blend(by_graph, by_sample, batcher)
        return Outputs(by_graph, by_sample, batcher.averaged(np.concatenate(embeddings)))

    def _blend(self, by_graph: list[Floats], by_sample: list[Floats], batcher: Batcher) -> None:
        """Moves all of a sample's means alike, so members and graphs differ as much as before.

        A graph's class stays the network's, since the kernel knows its sample's other graphs.
        """
        about = self.description
        theirs = summed(self.regressions, Points.of(batcher, about.context))
        for number in np.flatnonzero(about.kernel_shares):
            target, share = about.targets[number], about.kernel_shares[number]
            if target.classes:
                by_sample[number] += share * (chances(theirs[number]) - by_sample[number])
                continue
            means = by_sample[number][..., 0]
            move = share * (
                target.centre + target.scale * theirs[number][:, 0] - means.mean(axis=0)
            )
            means += move
            by_graph[number][..., 0] += move[batcher.sample_of]


def combined(members: Floats) -> tuple[Floats, Floats]:
    """Combines the members' normal distributions.

    Args:
        members: their means and variances, by member and row.

    Returns:
        The mean, and a standard deviation from the members' variances and their disagreement.
    """
    means, variances = members[..., 0], members[..., 1]
    disagreement = means.var(axis=0, ddof=1) if len(members) > 1 else 0
    return means.mean(axis=0), np.sqrt(variances.mean(axis=0) + disagreement)


def _natural(target: Column, raw: torch.Tensor) -> Floats:
    if target.classes:
        return raw.softmax(-1).numpy()
    mean, log_variance = np.moveaxis(raw.numpy(), -1, 0)
    return np.stack(
        [target.centre + target.scale * mean, target.scale**2 * np.exp(log_variance)], -1
    )
