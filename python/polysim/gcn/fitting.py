"""Training one network, in a way that can stop after any epoch and carry on."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from polysim.arrays import Floats, Integers
from polysim.errors import PolysimError
from polysim.gcn.batches import Batcher
from polysim.gcn.columns import Column
from polysim.gcn.network import Network, Output
from polysim.gcn.settings import Settings

_WEIGHT_DECAY = 0.05
_WARM_UP = 0.1
_SMOOTH_BELOW = 0.05
"""Errors smaller than this many standard deviations count squared, and larger ones linearly."""
_GRAPHS_PER_DRAW = 16
_CHECK_ITEMS = 400


@dataclass
class Run:
    """All that a training has come to."""

    network: Network
    best: dict[str, Tensor] = field(default_factory=dict)
    moments: dict[int, dict[str, Tensor]] = field(default_factory=dict)
    history: list[tuple[float, float]] = field(default_factory=list)
    """The training loss and the held-out loss of each epoch."""

    def since_best(self, margin: float) -> int:
        """Epochs since the held-out loss was last within this share of its lowest so far."""
        held = np.array([held for _, held in self.history])
        return int((held <= np.minimum.accumulate(held) * (1 + margin))[::-1].argmax())

    def is_finished(self, settings: Settings, margin: float) -> bool:
        return len(self.history) >= settings.epochs or (
            bool(self.history) and self.since_best(margin) >= settings.patience
        )


@contextmanager
def seeded(*seed: int, device: str = "cpu") -> Iterator[np.random.Generator]:
    """Leaves torch's own random state as it was."""
    random = np.random.default_rng(seed)
    kind = torch.device(device).type
    with torch.random.fork_rng(
        [] if kind == "cpu" else [device], device_type="cuda" if kind == "cpu" else kind
    ):
        # torch.manual_seed would also reset GPUs that are not in use, and so not restored.
        (torch.default_generator if kind == "cpu" else torch).manual_seed(
            int(random.integers(2**62))
        )
        yield random


def fit(
    run: Run,
    member: int,
    batcher: Batcher,
    targets: Sequence[Column],
    values: Floats,
    held: Integers,
    settings: Settings,
    after_epoch: Callable[[], object],
) -> None:
    """`values` are standardized, with a row for each sample. Ends with the best weights."""
    network, truth = run.network, torch.tensor(values, dtype=torch.float32, device=batcher.device)
    samples = np.setdiff1d(np.arange(len(values)), held)
    samples = np.repeat(samples, np.ceil(batcher.sizes[samples] / _GRAPHS_PER_DRAW).astype(int))
    steps = math.ceil(len(samples) / np.clip(len(samples) // 24, 8, 128))
    repeats = math.ceil(_CHECK_ITEMS / len(held))
    checks = batcher.draw(np.repeat(held, repeats), np.random.default_rng([settings.seed, member]))
    check_batches = [(items, batcher(items)) for items in batcher.in_pieces(np.unique(checks))]

    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": run.moments})
    # About one standard error. Among few rows the lowest loss is often an untrained epoch's luck.
    margin = len(set(batcher.samples.take(held).groupings()["composition and mass"])) ** -0.5
    while not run.is_finished(settings, margin):
        epoch, total = len(run.history), truth.new_zeros(())
        network.train()
        with seeded(settings.seed, member, epoch, device=batcher.device) as random:
            drawn = batcher.draw(random.permutation(samples), random)
            for step, items in enumerate(np.array_split(drawn, steps)):
                done = (epoch + (step + 0.5) / steps) / settings.epochs
                rate = min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
                optimizer.param_groups[0]["lr"] = settings.learning_rate * rate
                error, spread = losses(
                    network(batcher(items)), truth[batcher.sample_of[items]], targets
                )
                optimizer.zero_grad()
                ((error + spread) / len(items)).backward()  # type: ignore[no-untyped-call]
                optimizer.step()
                total += error.detach()
        network.eval()
        with torch.no_grad():
            held_out = sum(
                _held_out_loss(network(batch), truth[batcher.sample_of[items]], targets)
                for items, batch in check_batches
            ) / len(np.unique(checks))
        if not math.isfinite(held_out):
            raise PolysimError("training diverged; lower the learning rate")
        run.history.append((float(total) / len(samples), held_out))
        if run.since_best(margin) == 0:
            run.best = copy.deepcopy(network.state_dict())
        run.moments = optimizer.state_dict()["state"]
        after_epoch()
    network.load_state_dict(run.best)
    network.eval()


def _held_out_loss(output: Output, truth: Tensor, targets: Sequence[Column]) -> float:
    """A class costs no more than a chance of 1 in 20 would, or one sure miss could stop it all."""
    capped = [
        (found.softmax(1) + 0.05).log() if target.classes else found
        for target, found in zip(targets, output.targets, strict=True)
    ]
    return float(losses(output._replace(targets=capped), truth, targets)[0])


def losses(output: Output, truth: Tensor, targets: Sequence[Column]) -> tuple[Tensor, Tensor]:
    """Summed over graphs and targets: that of the means or classes, and that of the variances."""
    error = spread = truth.new_zeros(())
    for target, predicted, values in zip(targets, output.targets, truth.T, strict=True):
        if target.classes:
            classes = values.nan_to_num(-1).long()
            error = error + functional.cross_entropy(
                predicted, classes, ignore_index=-1, reduction="sum"
            )
            continue
        (mean, log_variance), known = predicted.T, ~values.isnan()
        miss = (mean - values.nan_to_num()) * known
        error = error + functional.smooth_l1_loss(
            miss, torch.zeros_like(miss), reduction="sum", beta=_SMOOTH_BELOW
        )
        # Laplace's likelihood, which a few wild measurements do not dominate as they would Gauss's.
        log_scale = (log_variance - math.log(2)) / 2
        spread = spread + ((miss.detach().abs() * (-log_scale).exp() + log_scale) * known).sum()
    return error, spread
