"""A fitted kernel regression, which is the mean of a Gaussian process."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from polysim.arrays import Booleans, Floats
from polysim.gcn.kernel.covariance import Pairs, covariance
from polysim.gcn.kernel.points import Points
from polysim.gcn.kernel.space import Space
from polysim.learning.model_files import Tensors, prefixed

_PAIRS_AT_ONCE = 1 << 19
_LEAST_SCORE = 1e-6


class Regression(NamedTuple):
    """Of one table. Fine-tuning adds another, which learns what the earlier ones miss."""

    space: Space
    points: Points
    """The training samples, in the space."""
    parameters: Tensor
    """Of the covariance, by target."""
    weights: list[Tensor]
    """For each target, by training sample and column; zeros if it does not predict that target.
    A number has one column, and each class has its own."""

    def __call__(self, points: Points) -> list[Tensor]:
        """Predicts.

        Args:
            points: as `Points.of` gives them.

        Returns:
            For each target, a row for each sample: a standardized value, or the classes' scores.
        """
        found = [own.new_zeros(len(points.shares), own.shape[1]) for own in self.weights]
        targets = [number for number, own in enumerate(self.weights) if own.any()]
        for rows, pairs in in_strips(self.space(points), self.points):
            for target in targets:
                found[target][rows] = (
                    covariance(pairs, self.parameters[target]) @ self.weights[target]
                )
        return found

    def only(self, is_kept: Booleans) -> Self:
        """Forgets some targets, so that their values are neither stored nor predicted.

        Args:
            is_kept: by target.

        Returns:
            The regression of the others.
        """
        pairs = zip(self.weights, is_kept.tolist(), strict=True)
        return self._replace(weights=[own * kept for own, kept in pairs])

    def tensors(self) -> Tensors:
        """Gives what is stored.

        Returns:
            The tensors that `from_tensors` takes.
        """
        own = {f"weights.{number}": weights for number, weights in enumerate(self.weights)}
        own["parameters"] = self.parameters
        return own | prefixed("space.", self.space._asdict()) | self.points._asdict()

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> Self:
        """Opens a stored regression.

        Args:
            tensors: from the method of that name.

        Returns:
            The regression.
        """
        space = Space(*(tensors[f"space.{name}"] for name in Space._fields))
        points = Points(*(tensors[name] for name in Points._fields))
        weights = [tensors[f"weights.{number}"] for number in range(len(tensors["parameters"]))]
        return cls(space, points, tensors["parameters"], weights)


def summed(regressions: Sequence[Regression], points: Points) -> list[Floats]:
    """Adds up what some regressions predict.

    Args:
        regressions: one or more.
        points: as `Points.of` gives them.

    Returns:
        The like of what each gives.
    """
    each = (regression(points) for regression in regressions)
    return [torch.stack(own).sum(0).numpy() for own in zip(*each, strict=True)]


def chances(scores: Floats) -> Floats:
    """Turns the classes' scores, which least squares keeps only near 0 to 1, into chances.

    Args:
        scores: by sample and class.

    Returns:
        Rows that add up to 1.
    """
    positive = scores.clip(min=_LEAST_SCORE)
    return np.asarray(positive / positive.sum(axis=1, keepdims=True))


def in_strips(rows: Points, columns: Points) -> Iterator[tuple[slice, Pairs]]:
    """Compares samples, a few rows at a time so that the pairs stay in the processor's cache.

    Args:
        rows: some, in a `Space`.
        columns: others, in the same.

    Yields:
        Which rows, and their pairs with all the columns.
    """
    step = _PAIRS_AT_ONCE // max(len(columns.shares), len(columns.units)) + 1
    for start in range(0, len(rows.shares), step):
        strip = slice(start, start + step)
        yield strip, Pairs.of(rows.take(strip), columns)
