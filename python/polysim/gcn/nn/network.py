"""The graph network."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch_geometric.nn import SAGEConv
from torch_geometric.utils import scatter

from polysim.distributions.base import HISTOGRAM_EDGES
from polysim.gcn.data.batches import PATTERNS, Batch
from polysim.gcn.nn.heads import ClassHead, NormalHead
from polysim.gcn.settings import Settings

UNNAMED_UNITS = 256
_UNIT_WIDTH = 256
_HISTOGRAM_WIDTH = 16


class Output(NamedTuple):
    targets: list[Tensor]
    """For each target: its standardized mean and log variance, or its classes' logits."""
    embedding: Tensor


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.convolution = SAGEConv(width, width)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, width), nn.ELU(), nn.Linear(width, width)
        )
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, nodes: Tensor, edge_index: Tensor, keep: Tensor | float) -> Tensor:
        nodes = self.first_norm(nodes + self.convolution(nodes, edge_index))
        result: Tensor = self.second_norm(nodes + keep * self.feed_forward(nodes))
        return result


class Network(nn.Module):
    """Weights on inputs that a first training may never vary start at zero, so that they add no
    noise when a later table does vary them.
    """

    def __init__(
        self,
        settings: Settings,
        features: int,
        stereo: int,
        context: int,
        targets: Sequence[int | None],
    ) -> None:
        """The last `stereo` of the `features` are for stereocentres. Each target is its number of
        classes, or None for a number.
        """
        super().__init__()
        width, self.pooling, self.dropout = settings.width, settings.pooling, settings.dropout
        first = nn.Linear(features - stereo, _UNIT_WIDTH)
        first.weight = nn.Parameter(nn.functional.pad(first.weight.detach(), (0, stereo)))
        self.unit_encoder = nn.Sequential(
            first,
            nn.ReLU(),
            nn.Dropout(self.dropout),
            nn.Linear(_UNIT_WIDTH, _UNIT_WIDTH),
            nn.ReLU(),
            nn.Dropout(self.dropout),
            nn.Linear(_UNIT_WIDTH, width),
        )
        self.unnamed = nn.Parameter(torch.zeros(UNNAMED_UNITS + 1, width))
        self.patterns = nn.Parameter(torch.zeros(PATTERNS, width))
        self.blocks = nn.ModuleList(Block(width) for _ in range(settings.depth))
        self.own, self.difference = nn.Linear(width, width), nn.Linear(width, width, bias=False)
        # A norm after the sum would erase the chain's length.
        self.pools = nn.ModuleList(
            nn.Sequential(
                nn.Linear(width, width),
                nn.Identity() if kind == "sum" else nn.LayerNorm(width),
                nn.ELU(),
            )
            for kind in self.pooling
        )
        self.histogram = nn.Parameter(torch.zeros(len(HISTOGRAM_EDGES), _HISTOGRAM_WIDTH))
        self.context = nn.Parameter(torch.zeros(context, 2 * width))
        self.fusion = nn.Linear(len(self.pooling) * width + _HISTOGRAM_WIDTH, 2 * width)
        self.hidden = nn.Sequential(
            nn.ReLU(), nn.Dropout(self.dropout), nn.Linear(2 * width, width), nn.ReLU()
        )
        self.heads = nn.ModuleList(
            ClassHead(width, classes) if classes else NormalHead(width) for classes in targets
        )

    def forward(self, batch: Batch) -> Output:
        graph, count = batch.node_graph, len(batch.mass)
        units = (
            self.unit_encoder(batch.units)
            + self.unnamed[batch.unnamed] * (batch.unnamed > 0)[:, None]
        )
        nodes = units.index_select(0, batch.node_unit) + batch.patterns @ self.patterns * 3
        for block in self.blocks:
            # One mask for a whole graph, so that units of one colour stay alike.
            keep = nn.functional.dropout(
                nodes.new_ones(count, nodes.shape[1]), self.dropout, self.training
            )
            nodes = block(
                nodes, batch.edge_index, keep.index_select(0, graph) if self.training else 1.0
            )

        # Each node becomes own(h) + difference(h - mean). That is linear, so its mean is own(mean).
        mean = scatter(nodes * batch.node_weight[:, None], graph, 0, count)
        pooled = {"mean": self.own(mean)}
        pooled["sum"] = torch.asinh(pooled["mean"] * batch.mass[:, None])
        if "max" in self.pooling:
            both = nn.functional.linear(
                nodes, self.own.weight + self.difference.weight, self.own.bias
            )
            pooled["max"] = scatter(both, graph, 0, count, "max") - self.difference(mean)
        streams = [pool(pooled[kind]) for kind, pool in zip(self.pooling, self.pools, strict=True)]
        fused = self.fusion(torch.cat([*streams, batch.histogram @ self.histogram], 1))
        embedding = self.hidden(fused + batch.context @ self.context * 3)
        return Output([head(embedding, batch.shortness) for head in self.heads], embedding)
