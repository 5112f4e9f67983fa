"""From an embedding to a target."""

import torch
from torch import Tensor, nn


class ClassHead(nn.Module):
    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.logits = nn.Linear(width, classes)

    def forward(self, embedding: Tensor, _: Tensor) -> Tensor:
        logits: Tensor = self.logits(embedding)
        return logits


class NormalHead(nn.Module):
    """The mean has a term for chain ends, since many properties near their limit as 1 / mass.

    The variance learns from the embedding without changing it: under a joint likelihood, the
    network gives up on hard rows and its means get worse.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mean, self.log_variance = nn.Linear(width, 1), nn.Linear(width, 1)
        self.ends = nn.Parameter(torch.zeros(width + 1))

    def forward(self, embedding: Tensor, shortness: Tensor) -> Tensor:
        # The factors let the term grow from zero at the rate that fine-tuning uses.
        ends = shortness * (50 * self.ends[0] + 5 * embedding @ self.ends[1:])
        log_variance = self.log_variance(embedding.detach()) - 2
        mean = self.mean(embedding) + ends[:, None]
        return torch.cat([mean, 8 * torch.tanh(log_variance / 8)], 1)
