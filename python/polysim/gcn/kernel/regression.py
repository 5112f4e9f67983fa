"""A fitted kernel regression, which is the mean of a Gaussian process."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from torch import Tensor

from polysim.arrays import Booleans
from polysim.gcn.kernel.covariance import Pairs, covariance
from polysim.gcn.kernel.points import Points
from polysim.gcn.kernel.space import Space
from polysim.learning.model_files import Tensors, prefixed

_PAIRS_AT_ONCE = 1 << 19


class Regression(NamedTuple):
    """Of one table. Fine-tuning adds another, which learns what the earlier ones miss."""

    space: Space
    points: Points
    """The training samples, in the space."""
    parameters: Tensor
    """Of the covariance, by target."""
    weights: Tensor
    """By target and training sample; zeros for a target that it does not predict."""

    def __call__(self, points: Points) -> Tensor:
        """Predicts.

        Args:
            points: as `Points.of` gives them.

        Returns:
            Standardized values, by target and sample.
        """
        found = self.weights.new_zeros(len(self.weights), len(points.shares))
        targets = self.weights.any(1).nonzero().ravel()
        for rows, pairs in in_strips(self.space(points), self.points):
            for target in targets:
                found[target, rows] = (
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
        return self._replace(weights=self.weights * self.weights.new_tensor(is_kept)[:, None])

    def tensors(self) -> Tensors:
        """Gives what is stored.

        Returns:
            The tensors that `from_tensors` takes.
        """
        own = {"parameters": self.parameters, "weights": self.weights}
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
        return cls(space, points, tensors["parameters"], tensors["weights"])


def summed(regressions: Sequence[Regression], points: Points, targets: int) -> Tensor:
    """Adds up what some regressions predict.

    Args:
        regressions: any number.
        points: as `Points.of` gives them.
        targets: how many each has.

    Returns:
        Standardized values, by target and sample.
    """
    none = points.shares.new_zeros(targets, len(points.shares))
    return sum((regression(points) for regression in regressions), none)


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
