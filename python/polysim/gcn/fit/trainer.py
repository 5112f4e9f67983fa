"""Training all the members at once, in a way that can stop after any epoch and carry on."""

import copy
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from polysim.arrays import Booleans, Floats
from polysim.errors import PolysimError
from polysim.gcn.data.batches import Batcher
from polysim.gcn.data.columns import Column
from polysim.gcn.fit.holdout import Calibration, Holdout
from polysim.gcn.fit.trends import Trends
from polysim.gcn.nn.devices import seeded
from polysim.gcn.nn.losses import losses
from polysim.gcn.nn.network import Network
from polysim.gcn.settings import Settings

_WEIGHT_DECAY = 0.1
_MOMENTA = (0.9, 0.98)
_WARM_UP = 0.1
_HELD_UNTIL = 0.75
"""After this share of the epochs, every member learns from every row."""
_GRAPHS_PER_DRAW = 16
_LEAST_STEPS, _USUAL_BATCH, _LARGEST_BATCH = (8, 32), (8, 64), 128
_CHECK_ITEMS = 200

Epoch = list[tuple[float, float | None]]
"""Each member's training loss and held-out loss."""


@dataclass
class Run:
    """All that a training has come to."""

    network: Network
    best: dict[str, Tensor] = field(default_factory=dict)
    moments: dict[int, dict[str, Tensor]] = field(default_factory=dict)
    history: list[Epoch] = field(default_factory=list)
    calibration: list[Calibration] = field(default_factory=list)
    """Empty while rows are still held out."""
    last_epochs: int = 0
    """How many the second stage has."""


class Trainer:
    """Trains a network in two stages.

    First each member holds some rows out, which show when to stop and how wide intervals must be.
    From the last good epoch, they then learn from all rows while the rate falls to zero.

    Args:
        run: which is carried on.
        batcher: of the training samples.
        targets: their columns.
        values: standardized, by sample and target.
        settings: of the training.
        paces: factors on the learning rate, by the names of the network's layers.
        trends: that the predictions should keep to.
    """

    def __init__(
        self,
        run: Run,
        batcher: Batcher,
        targets: Sequence[Column],
        values: Floats,
        settings: Settings,
        paces: Mapping[str, float],
        trends: Trends,
    ) -> None:
        self._run, self._batcher, self._targets, self._settings = run, batcher, targets, settings
        self._trends = trends
        self._may_hide = _repeats_chemistry(batcher)
        self._truth = torch.tensor(values, dtype=torch.float32, device=batcher.device)
        draws = np.ceil(batcher.sizes / _GRAPHS_PER_DRAW).astype(int)
        self._samples = np.repeat(np.arange(len(values)), draws)
        # A small table is gone through several times in an epoch, since it needs as many steps.
        count = len(self._samples)
        least = int(np.clip(count // 8, *_LEAST_STEPS))
        self._steps = max(math.ceil(count / _LARGEST_BATCH), least)
        self._items = max(count, self._steps * int(np.clip(count // 4, *_USUAL_BATCH)))
        by_pace = defaultdict(list)
        for name, weights in run.network.named_parameters():
            by_pace[paces.get(name.partition(".")[0], 1)].append(weights)
        groups = [{"params": weights, "pace": pace} for pace, weights in by_pace.items()]
        self._optimizer = torch.optim.AdamW(
            groups, betas=_MOMENTA, weight_decay=_WEIGHT_DECAY, fused=True
        )
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": run.moments})

    def fit(
        self,
        holdout: Holdout,
        calibrate: Callable[[], list[Calibration]],
        after_epoch: Callable[[], object],
    ) -> None:
        """Trains to the end.

        Args:
            holdout: the rows that each member leaves out at first.
            calibrate: is called between the stages, and its result is kept in the run.
            after_epoch: is called when the run can be saved.
        """
        run, settings = self._run, self._settings
        # About one standard error. Among few rows the lowest loss is often an early epoch's luck.
        margin = holdout.watched.any(axis=0).sum() ** -0.5
        held_out_loss = self._watcher(holdout.watched)
        most = math.ceil(_HELD_UNTIL * settings.epochs)
        while not run.calibration:
            epoch, since_best = len(run.history), _since_best(run.history, margin)
            if epoch < most and since_best < settings.patience:
                rates = self._rates(epoch / settings.epochs, (epoch + 1) / settings.epochs)
                run.history.append(
                    [*zip(self._epoch(rates, holdout.held), held_out_loss(), strict=True)]
                )
                if _since_best(run.history, margin) == 0:
                    run.best = copy.deepcopy(run.network.state_dict())
                after_epoch()
                continue
            run.last_epochs = settings.epochs - most
            if epoch < most or _since_best(run.history, 2 * margin):
                run.network.load_state_dict(run.best)
                run.last_epochs = math.ceil(run.last_epochs * (epoch - since_best) / most)
            run.calibration, run.best = calibrate(), {}
        marks = np.linspace(most / settings.epochs, 1, run.last_epochs + 1)
        for epoch in range(sum(own[0][1] is None for own in run.history), run.last_epochs):
            found = self._epoch(self._rates(marks[epoch], marks[epoch + 1]), None)
            run.history.append([(loss, None) for loss in found])
            after_epoch()

    def _rates(self, start: float, stop: float) -> Floats:
        """For each step of an epoch that spans this part of the schedule."""
        done = start + (stop - start) * (np.arange(self._steps) + 0.5) / self._steps
        return self._settings.learning_rate * np.minimum(
            done / _WARM_UP, (1 - done) / (1 - _WARM_UP)
        )

    def _epoch(self, rates: Floats, held: Booleans | None) -> list[float]:
        """Each member's mean loss. With no rows `held`, the variances stay as calibrated."""
        network, batcher, settings = self._run.network, self._batcher, self._settings
        # Without dropout at the end, the means settle on the inputs that predictions will have.
        network.train(held is not None)
        learns = np.ones((settings.members, len(self._truth))) if held is None else ~held
        weights = torch.tensor(learns, dtype=torch.float32, device=batcher.device)
        weights /= weights.mean(dim=1, keepdim=True).clamp(min=1e-9)
        epoch, total = len(self._run.history), weights.new_zeros(settings.members)
        with seeded(settings.seed, epoch, device=batcher.device) as random:
            passes = math.ceil(self._items / len(self._samples))
            order = np.concatenate([random.permutation(self._samples) for _ in range(passes)])
            drawn = batcher.draw(order[: self._items], random)
            for rate, items in zip(rates.tolist(), np.array_split(drawn, len(rates)), strict=True):
                for group in self._optimizer.param_groups:
                    group["lr"] = rate * group["pace"]
                samples = batcher.sample_of[items]
                batch = batcher(items)
                encoded = network.encode(batch, self._may_hide)
                output = network.finish(encoded, batch.numbers, batch.shortness)
                error, spread = losses(output, self._truth[samples], self._targets)
                off_trend = self._trends.loss(network, encoded, batch, samples)
                loss = weights[:, samples] * (error + spread)
                self._optimizer.zero_grad()
                (loss.sum() / len(items) + off_trend).backward()  # type: ignore[no-untyped-call]
                for name, parameter in network.heads.named_parameters() if held is None else ():
                    parameter.grad = None if "variance" in name else parameter.grad
                self._optimizer.step()
                total += (weights[:, samples] * error.detach()).sum(dim=1)
        if not total.isfinite().all():
            raise PolysimError("training diverged; lower the learning rate")
        self._run.moments = self._optimizer.state_dict()["state"]
        return list((total / self._items).tolist())

    def _watcher(self, watched: Booleans) -> Callable[[], list[float]]:
        """A function that gives each member's mean loss on the rows that it watches."""
        batcher, network, rows = (
            self._batcher,
            self._run.network,
            np.flatnonzero(watched.any(axis=0)),
        )
        repeated = np.repeat(rows, math.ceil(_CHECK_ITEMS / len(rows)))
        items = np.unique(batcher.draw(repeated, np.random.default_rng(self._settings.seed)))
        batches = [(batcher.sample_of[piece], batcher(piece)) for piece in batcher.in_pieces(items)]
        own = watched[:, batcher.sample_of[items]]

        def mean_loss() -> list[float]:
            network.eval()
            with torch.no_grad():
                errors = [
                    losses(network(batch), self._truth[samples], self._targets, True)[0]
                    for samples, batch in batches
                ]
            return list(((torch.cat(errors, 1).cpu().numpy() * own).sum(1) / own.sum(1)).tolist())

        return mean_loss


def _repeats_chemistry(batcher: Batcher) -> bool:
    """Whether few sets of monomers come under many conditions. Only then does hiding help."""
    sets = batcher.samples.groupings()["set of monomers"]
    return bool(sets.max() < len(sets) / 2 and np.ptp(batcher.inputs.numbers, axis=0).any())


def _since_best(history: list[Epoch], margin: float) -> int:
    """Epochs since the held-out loss was last within this share of its lowest so far."""
    held = np.array([sum(loss or 0 for _, loss in epoch) for epoch in history] or [0])
    return int((held <= np.minimum.accumulate(held) * (1 + margin))[::-1].argmax())
