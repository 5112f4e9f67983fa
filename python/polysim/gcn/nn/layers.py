"""Layers that hold all the members of an ensemble, along the first axis of every tensor."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Linear(nn.Module):
    """A linear layer for each member.

    Args:
        members: how many.
        inputs: the width that it takes.
        outputs: the width that it gives.
        gain: on the usual size of the first weights; 0 starts the layer at zero.
    """

    def __init__(self, members: int, inputs: int, outputs: int, gain: float = 1) -> None:
        super().__init__()
        most = gain / max(inputs, 1) ** 0.5
        self.weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-most, most))
        self.bias = nn.Parameter(torch.empty(members, 1, outputs).uniform_(-most, most))

    def forward(self, rows: Tensor) -> Tensor:
        """Applies the layer.

        Args:
            rows: each member's own, or without the first axis the same for all.

        Returns:
            Each member's result.
        """
        return torch.baddbmm(self.bias, rows.expand(len(self.weight), -1, -1), self.weight)


class Norm(nn.Module):
    """A layer norm for each member.

    Args:
        members: how many.
        width: of a row.
    """

    def __init__(self, members: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(members, 1, width))
        self.bias = nn.Parameter(torch.zeros(members, 1, width))

    def forward(self, rows: Tensor) -> Tensor:
        """Applies the norm.

        Args:
            rows: each member's own.

        Returns:
            Each member's result.
        """
        return torch.addcmul(self.bias, functional.layer_norm(rows, rows.shape[-1:]), self.weight)


def take(rows: Tensor, chosen: Tensor) -> Tensor:
    """Picks rows.

    Args:
        rows: each member's own.
        chosen: their numbers.

    Returns:
        Each member's chosen rows.
    """
    members, count, width = rows.shape
    flat = rows.reshape(-1, width).index_select(0, _for_each(members, chosen, count))
    return flat.view(members, -1, width)


def pool(
    rows: Tensor, chosen: Tensor, starts: Tensor, how: str, weights: Tensor | None = None
) -> Tensor:
    """Pools groups of rows.

    Args:
        rows: each member's own.
        chosen: the numbers of each group's rows in turn.
        starts: where each group begins in `chosen`.
        how: "mean", "max" or "sum".
        weights: for a sum, one for each of `chosen`.

    Returns:
        Each member's row for each group; zeros for an empty one.
    """
    members, count, width = rows.shape
    return functional.embedding_bag(
        _for_each(members, chosen, count),
        rows.reshape(-1, width),
        _for_each(members, starts, len(chosen)),
        mode=how,
        per_sample_weights=None if weights is None else weights.repeat(members),
    ).view(members, -1, width)


def _for_each(members: int, numbers: Tensor, stride: int) -> Tensor:
    """In one flat table, torch gathers several times as fast as along a middle axis."""
    return (numbers + stride * torch.arange(members, device=numbers.device)[:, None]).ravel()
