"""Least squares on responses that are noisy.

Slopes come from steps so wide that they change the responses well beyond their noise. A search by
trust regions gets near the optimum with one run for each point. Repeated runs around it then give
a linear model, from which come the last step and the covariance.
"""

import contextlib
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from polysim.errors import PolysimError
from polysim.fitting.linear import Linear, solve
from polysim.fitting.measurements import Floats
from polysim.fitting.responses import Responses
from polysim.progress import Report

_NARROWEST, _WIDEST = 1e-3, 0.4
_LEAST_CHANGE, _MOST_CHANGE = 0.03, 0.12
_MOST_TRIALS, _MOST_CENTRES, _MOST_REPEATS = 40, 6, 16
_PULL = 0.002
"""Towards the start, so that the search does not wander along a valley that has no floor."""


class Optimum(NamedTuple):
    """Where the search ended, and the linear model there."""

    position: Floats
    model: Linear
    has_settled: bool


class _NearEnoughError(Exception):
    """Ends SciPy's search, which would go on to chase the noise."""


class Search:
    def __init__(self, responses: Responses, seeds: Iterator[int], report: Report) -> None:
        self._responses, self._seeds, self._report = responses, seeds, report
        self._seed = next(seeds)
        self._steps = np.full(len(responses.paths), 0.1)
        self._change, self._noise = _LEAST_CHANGE, 0.0
        self._trials = 0

    def run(self) -> Optimum:
        """From the recipe's own values."""
        start = np.zeros(len(self._steps))
        first, second = self._at([start, start], [self._seed, next(self._seeds)])
        self._note_noise(np.array([first, second]))
        centre = self._approach(*self._off_the_plateau(start, first))
        for _ in range(_MOST_CENTRES):
            model = self._model_at(centre)
            # Within its own scatter, a further step would be no better.
            reach = np.maximum(self._steps / 2, np.minimum(model.simulation_errors * 3, 1))
            if (abs(model.step) <= reach).all():
                return Optimum(centre + model.step, model, True)
            centre = self._moved(centre, model)
        return Optimum(centre, self._model_at(centre), False)

    def _at(self, positions: list[Floats], seeds: list[int] | None = None) -> Floats:
        """With the search's one seed, unless others are given."""
        trials = list(zip(positions, seeds or itertools.repeat(self._seed), strict=False))
        usual = 12 + 12 * len(self._steps)

        def report(share: float) -> None:
            done = (self._trials + share * len(trials)) / usual
            self._report(0.8 * done if done < 1 else 1 - 0.2 / done)

        table = self._responses.at(trials, report)
        self._trials += len(trials)
        return table

    def _tried(self, position: Floats) -> Floats:
        """Infinite where the recipe does not work."""
        with contextlib.suppress(PolysimError):
            row: Floats = self._at([position])[0]
            return row
        return np.full(len(self._responses.measured), np.inf)

    def _misfit(self, values: Floats) -> float:
        return float(np.linalg.norm(values - self._responses.measured))

    def _note_noise(self, repeats: Floats) -> None:
        self._noise = float(np.sqrt(repeats.var(axis=0, ddof=1).mean()))
        self._change = float(np.clip(10 * self._noise, _LEAST_CHANGE, _MOST_CHANGE))

    def _slopes(self, position: Floats, values: Floats) -> Floats:
        """By steps to one side. Each is widened or narrowed until its effect is about right."""
        slopes = np.zeros((len(values), len(position)))
        for number, axis in enumerate(np.eye(len(position))):
            for _ in range(3):
                step = self._steps[number]
                change = self._tried(position + step * axis) - values
                if not np.isfinite(change).all():
                    change = values - self._tried(position - step * axis)
                if np.isfinite(change).all():
                    slopes[:, number] = change / step
                self._steps[number] = self._step_for(step, change)
                if 1 / 3 < self._steps[number] / step < 3:
                    break
        return slopes

    def _step_for(self, step: float, change: Floats) -> float:
        effect = max(float(abs(change).max()), 1e-9)
        return float(np.clip(step * max(self._change / effect, 0.1), _NARROWEST, _WIDEST))

    def _off_the_plateau(self, position: Floats, values: Floats) -> tuple[Floats, Floats, Floats]:
        """A rate that is wrong by decades has no slope, so decades are tried until one helps."""
        slopes = self._slopes(position, values)
        effects = np.sqrt(((slopes * self._steps) ** 2).mean(axis=0))
        start = position
        for axis in np.eye(len(position))[effects < 2 * self._noise + 1e-3]:
            for decades in (-1, 1, -2, 2, -3, 3, -5, 5):
                if (gap := self._misfit(values)) < 0.1 * np.sqrt(len(values)):
                    break
                other = self._tried(start + decades * np.log(10) * axis)
                if self._misfit(other) < 0.9 * gap:
                    position, values = start + decades * np.log(10) * axis, other
                    break
        return position, values, slopes if position is start else self._slopes(position, values)

    def _approach(self, start: Floats, values: Floats, slopes: Floats) -> Floats:
        best, best_values = start, values
        scales = 10 * self._steps
        pull = _PULL * np.diag(1 / scales)

        def residuals(offset: Floats) -> Floats:
            nonlocal best, best_values
            if offset.any() and (abs(start + offset - best) < self._steps / 3).all():
                raise _NearEnoughError
            tried = self._tried(start + offset) if offset.any() else values
            made = np.append(tried - self._responses.measured, pull @ offset)
            if np.linalg.norm(made) < np.hypot(
                self._misfit(best_values), np.linalg.norm(pull @ (best - start))
            ):
                best, best_values = start + offset, tried
            return made

        def jacobian(offset: Floats) -> Floats:
            own = self._slopes(best, best_values) if offset.any() else slopes
            return np.vstack([own, pull])

        with contextlib.suppress(_NearEnoughError):
            least_squares(residuals, 0 * start, jacobian, x_scale=scales, max_nfev=_MOST_TRIALS)
        return best

    def _repeats(self, position: Floats, count: int) -> Floats:
        return self._at([position] * count, list(itertools.islice(self._seeds, count)))

    def _side(self, centre: Floats, shift: Floats, repeats: Floats) -> tuple[Floats, float]:
        """Two runs there, and how far it is; or where the recipe does not work, the centre's."""
        try:
            return self._repeats(centre + shift, 2), float(shift.sum())
        except PolysimError:
            return repeats[:2], 0.0

    def _model_at(self, centre: Floats) -> Linear:
        self._note_noise(repeats := self._repeats(centre, 4))
        slopes = np.zeros((2, repeats.shape[1], len(centre)))
        for number, axis in enumerate(np.eye(len(centre))):
            for _ in range(3):
                step = self._steps[number]
                (high, up), (low, down) = (
                    self._side(centre, s * axis, repeats) for s in (step, -step)
                )
                slopes[:, :, number] = (high - low) / ((up - down) or 1)
                better = self._step_for(step, step * slopes[:, :, number].mean(axis=0))
                if 0.4 < better / step < 2.5:
                    break
                self._steps[number] = better
        data = self._responses.data
        while True:
            model = solve(self._responses.measured, data.quantities, data.spreads, repeats, slopes)
            if (
                len(repeats) >= _MOST_REPEATS
                or not (model.simulation_errors > 0.3 * model.errors).any()
            ):
                return model
            repeats = np.vstack([repeats, self._repeats(centre, len(repeats))])

    def _moved(self, centre: Floats, model: Linear) -> Floats:
        """As far along the model's step as the recipe works and the fit does not get much worse."""
        step = model.step / max(1, abs(model.step / (10 * self._steps)).max())
        now = model.misfit(model.fitted - model.shift)
        for share in (1, 0.5, 0.25):
            if model.misfit(self._tried(centre + share * step)) < 1.2 * now:
                return centre + share * step
        return centre
