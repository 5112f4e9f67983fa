"""From an embedding to a target."""

import torch
from torch import Tensor, nn

from polysim.gcn.nn.layers import Linear


class ClassHead(nn.Module):
    """Gives a logit for each class.

    Args:
        members: of the ensemble.
        width: of the embedding.
        classes: how many.
    """

    def __init__(self, members: int, width: int, classes: int) -> None:
        super().__init__()
        self.logits = Linear(members, width, classes)

    def forward(self, embedding: Tensor, shortness: Tensor) -> Tensor:
        """Applies the head.

        Args:
            embedding: by member and graph.
            shortness: is not read.

        Returns:
            The logits, by member and graph.
        """
        logits: Tensor = self.logits(embedding)
        return logits


class NormalHead(nn.Module):
    """Gives a mean and a variance.

    The mean has a term for chain ends, since many properties near their limit as 1 / mass. The
    variance learns from the embedding without changing it: under a joint likelihood, the network
    gives up on hard rows and its means get worse.

    Args:
        members: of the ensemble.
        width: of the embedding.
    """

    def __init__(self, members: int, width: int) -> None:
        super().__init__()
        self.mean, self.log_variance = Linear(members, width, 1), Linear(members, width, 1)
        self.ends = Linear(members, width, 1, gain=0)

    def forward(self, embedding: Tensor, shortness: Tensor) -> Tensor:
        """Applies the head.

        Args:
            embedding: by member and graph.
            shortness: of each graph.

        Returns:
            The standardized mean and the log of the variance, by member and graph.
        """
        # The factors let the term grow from zero at the rate that fine-tuning uses.
        ends = shortness[:, None] * 50 * self.ends(embedding / 10)
        log_variance = self.log_variance(embedding.detach()) - 2
        return torch.cat([self.mean(embedding) + ends, 8 * torch.tanh(log_variance / 8)], -1)
