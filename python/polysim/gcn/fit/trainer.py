"""Training one network, in a way that can stop after any epoch and carry on."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from polysim.arrays import Floats, Integers
from polysim.errors import PolysimError
from polysim.gcn.data.batches import Batcher
from polysim.gcn.data.columns import Column
from polysim.gcn.nn.devices import seeded
from polysim.gcn.nn.losses import held_out_loss, losses
from polysim.gcn.nn.network import Network
from polysim.gcn.settings import Settings

_WEIGHT_DECAY = 0.05
_WARM_UP = 0.1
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
                held_out_loss(network(batch), truth[batcher.sample_of[items]], targets)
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
