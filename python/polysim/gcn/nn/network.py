"""The graph network. One module holds all the members of the ensemble."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from polysim.gcn.data.batches import Batch
from polysim.gcn.data.colours import PATTERNS, RUNS
from polysim.gcn.data.columns import Column
from polysim.gcn.data.standardizer import AVERAGES, DETAILS, NUMBERS
from polysim.gcn.nn.heads import ClassHead, NormalHead
from polysim.gcn.nn.layers import Linear, Norm, pool, take
from polysim.gcn.settings import Settings

UNNAMED_UNITS = 256
_UNIT_WIDTH = 256
_GATES = 2
_GRAPH_GAIN = 0.3
"""Chemistry starts quieter than the conditions, or it would be used to tell the rows apart."""
_CONTRAST_GAIN, _SOFTENING = 10, 0.03
"""The gain lets the contrast grow from zero in time. The softening keeps a root's slope finite."""


class Output(NamedTuple):
    """By member and graph."""

    targets: list[Tensor]
    """For each target: its standardized mean and log variance, or its classes' logits."""
    embedding: Tensor


class Encoded(NamedTuple):
    """What the network makes of each graph before it reads any number, by member and graph."""

    state: Tensor
    conditions: Tensor
    """Those that come from the graph and from molecules in the context."""


class Network(nn.Module):
    """Encodes units, passes messages between them, pools each graph, and gates it by conditions.

    Args:
        settings: its shape.
        features: how many each unit has.
        context: the columns that are inputs too.
        targets: the columns to predict.
    """

    def __init__(
        self,
        settings: Settings,
        features: int,
        context: Sequence[Column],
        targets: Sequence[Column],
    ) -> None:
        super().__init__()
        members, width, hidden = settings.members, settings.width, _UNIT_WIDTH
        self.dropout = settings.dropout
        self.first, self.second = Linear(members, features, hidden), Linear(members, hidden, hidden)
        self.to_node = Linear(members, hidden, width)
        self.unnamed = nn.Parameter(torch.zeros(members, UNNAMED_UNITS + 1, width))
        self.patterns = Linear(members, PATTERNS, width, gain=0)
        self.blocks = nn.ModuleList(_Block(members, width) for _ in range(settings.depth))
        self.readout = _Readout(members, width, settings.pooling)
        # The readout's norms hide how large a unit's features are. This path keeps it, and
        # reads both layers of the encoder.
        self.bypass = Linear(members, hidden, 2 * width, _GRAPH_GAIN)
        self.contrast = nn.Parameter(torch.zeros(members, 1, 2 * width))
        self.runs = Linear(members, RUNS, 2 * width)
        numbers = NUMBERS + sum(column.inputs for column in context)
        self.numbers = Linear(members, numbers, 2 * width, gain=1.5)
        self.details = Linear(members, DETAILS, 2 * width, gain=1.5)
        self.averages = Linear(members, AVERAGES, 2 * width, gain=0)
        self.molecules = nn.ModuleList(
            Linear(members, hidden, 2 * width) for column in context if column.is_chemistry
        )
        self.gates = nn.ModuleList(_Gate(members, 2 * width) for _ in range(_GATES))
        self.last = Linear(members, 2 * width, width)
        self.heads = nn.ModuleList(
            ClassHead(members, width, t.outputs) if t.classes else NormalHead(members, width)
            for t in targets
        )

    def forward(self, batch: Batch) -> Output:
        """Runs every member on a batch.

        Args:
            batch: of graphs.

        Returns:
            What each member gives for each graph.
        """
        return self.finish(self.encode(batch), batch.numbers, batch.shortness)

    def encode(self, batch: Batch, may_hide: bool = False) -> Encoded:
        """Runs the part that reads chemistry and graphs, which takes most of the time.

        Args:
            batch: of graphs.
            may_hide: whether dropout hides all the chemistry of some graphs. The network then
                learns what the conditions do to any polymer, and leans on that for a new one.

        Returns:
            What `finish` needs.
        """
        shallow = self._dropped(self.first(self._dropped(batch.units, times=2)).relu())
        deep = self._dropped(self.second(shallow).relu())
        units = shallow + deep
        learned = take(self.unnamed, batch.unnamed) * (batch.unnamed > 0)[:, None]
        by_unit = self.to_node(deep) + learned + self.patterns.bias
        nodes: _Sum | Tensor = _Sum(by_unit, 3 * self.patterns.weight)
        for block in self.blocks:
            nodes = block(nodes, batch)
        if isinstance(nodes, _Sum):
            nodes = nodes.at(batch.node_unit, batch.patterns)
        conditions = self.runs(3 * batch.runs)
        is_shown = torch.ones_like(conditions[..., :1])
        if may_hide and self.training:
            is_shown.bernoulli_((1 - self.dropout) ** 3)
        # A solvent that stayed in sight would learn to stand in for the polymers measured in it.
        for layer, molecules in zip(self.molecules, batch.molecules.T, strict=True):
            conditions = conditions + is_shown * take(layer(units), molecules)
        state = self.readout(nodes, batch) + self._mixed(self.bypass(units), batch)
        return Encoded(is_shown * state, conditions)

    def finish(
        self, encoded: Encoded, numbers: Tensor, shortness: Tensor, may_drop: bool = True
    ) -> Output:
        """Runs the part that reads masses and context.

        Args:
            encoded: from `encode`.
            numbers: as in a batch.
            shortness: likewise.
            may_drop: False turns dropout off in training too.

        Returns:
            What each member gives for each graph.
        """
        details, averages, others = numbers.tensor_split([DETAILS, DETAILS + AVERAGES], 1)
        conditions = self.details(details) + self.averages(averages)
        conditions = conditions + self.numbers(others) + encoded.conditions
        state = encoded.state + conditions
        for gate in self.gates:
            state = gate(state, conditions)
        embedding = self.last(self._dropped(state.relu(), times=may_drop)).relu()
        return Output([head(embedding, shortness) for head in self.heads], embedding)

    def _mixed(self, units: Tensor, batch: Batch) -> Tensor:
        """Each graph's mean unit, moved by a learned part of how far its comonomers differ.

        Some properties follow the most extreme unit, as electron affinity does the best acceptor.
        With the evenness, a trace of that unit counts in proportion, and not as its root.
        """
        nodes = batch.node_unit, batch.first_node
        mean = pool(units, *nodes, "sum", batch.node_weight)
        if not batch.node_share.any():
            return mean
        first, second = (pool(own, *nodes, "sum", batch.node_share) for own in (units, units**2))
        deviation = ((second - first**2).relu() + _SOFTENING**2).sqrt() * batch.evenness[:, None]
        return mean + _CONTRAST_GAIN * self.contrast * deviation

    def _dropped(self, rows: Tensor, times: int = 1) -> Tensor:
        if not (self.training and self.dropout and times):
            return rows
        keep = (1 - self.dropout) ** times
        # Several times as fast on a CPU as torch's dropout.
        return rows * torch.rand_like(rows).lt_(keep).div_(keep)


class _Sum(NamedTuple):
    """Nodes before any message: each is its unit's row plus a linear map of its patterns."""

    by_unit: Tensor
    by_pattern: Tensor

    def at(self, units: Tensor, patterns: Tensor) -> Tensor:
        patterns = patterns.expand(len(self.by_pattern), -1, -1)
        return torch.baddbmm(take(self.by_unit, units), patterns, self.by_pattern)


class _Block(nn.Module):
    """A GraphSAGE layer and a feed-forward part.

    Args:
        members: of the ensemble.
        width: of its rows.
    """

    def __init__(self, members: int, width: int) -> None:
        super().__init__()
        self.convolution = Linear(members, 2 * width, width)
        self.first, self.second = Linear(members, width, width), Linear(members, width, width)
        self.first_norm, self.second_norm = Norm(members, width), Norm(members, width)

    def forward(self, nodes: _Sum | Tensor, batch: Batch) -> Tensor:
        nodes = self.first_norm(self._convolved(nodes, batch))
        change = self.second(functional.elu_(self.first(nodes)))
        result: Tensor = self.second_norm(change.add_(nodes))
        return result

    def _convolved(self, nodes: _Sum | Tensor, batch: Batch) -> Tensor:
        """A sum is mapped before it is spelled out, since units are far fewer than nodes."""
        starts = batch.first_neighbour
        if not isinstance(nodes, _Sum):
            around = pool(nodes, batch.neighbours, starts, "mean")
            result: Tensor = self.convolution(torch.cat([nodes, around], -1))
            return result.add_(nodes)
        (units, patterns), (own, theirs) = nodes, self.convolution.weight.chunk(2, 1)
        mapped = _Sum(
            units + units @ own + self.convolution.bias,
            torch.cat([patterns + patterns @ own, patterns @ theirs], 1),
        )
        nearby = pool(batch.patterns[None], batch.neighbours, starts, "mean")[0]
        around = pool(units @ theirs, batch.node_unit[batch.neighbours], starts, "mean")
        return mapped.at(batch.node_unit, torch.cat([batch.patterns, nearby], 1)).add_(around)


class _Readout(nn.Module):
    """Each node becomes own(h) + difference(h - the graph's mean), and the nodes are pooled.

    Args:
        members: of the ensemble.
        width: of its rows.
        pooling: the ways to do so.
    """

    def __init__(self, members: int, width: int, pooling: Sequence[str]) -> None:
        super().__init__()
        self.pooling = pooling
        self.own = Linear(members, width, width)
        self.difference = nn.Parameter(Linear(members, width, width).weight.detach())
        self.streams = nn.ModuleList(Linear(members, width, width) for _ in pooling)
        # A norm after the sum would erase the chain's length.
        self.norms = nn.ModuleList(
            nn.Identity() if kind == "sum" else Norm(members, width) for kind in pooling
        )
        self.fusion = Linear(members, len(pooling) * width, 2 * width, _GRAPH_GAIN)

    def forward(self, nodes: Tensor, batch: Batch) -> Tensor:
        everyone = torch.arange(nodes.shape[1], device=nodes.device)
        mean = pool(nodes, everyone, batch.first_node, "sum", batch.node_weight)
        pooled = {"mean": self.own(mean)}  # all is linear, and the differences cancel
        if "sum" in self.pooling:
            pooled["sum"] = torch.asinh(pooled["mean"] * batch.mass[:, None])
        if "max" in self.pooling:
            both = torch.baddbmm(self.own.bias, nodes, self.own.weight + self.difference)
            pooled["max"] = pool(both, everyone, batch.first_node, "max") - mean @ self.difference
        layers = zip(self.pooling, self.streams, self.norms, strict=True)
        streams = [functional.elu(norm(layer(pooled[kind]))) for kind, layer, norm in layers]
        fused: Tensor = self.fusion(torch.cat(streams, -1))
        return fused


class _Gate(nn.Module):
    """A residual layer whose units the conditions scale. It starts as no change.

    So a temperature or a solvent can act differently on each polymer.

    Args:
        members: of the ensemble.
        width: of its rows.
    """

    def __init__(self, members: int, width: int) -> None:
        super().__init__()
        self.inner, self.scale = Linear(members, width, width), Linear(members, width, width)
        self.outer = Linear(members, width, width, gain=0)

    def forward(self, state: Tensor, conditions: Tensor) -> Tensor:
        change: Tensor = self.outer(
            functional.silu(self.inner(state)) * (1 + self.scale(conditions))
        )
        return state + change
