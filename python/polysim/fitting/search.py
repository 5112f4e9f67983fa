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

from polysim.arrays import Floats
from polysim.errors import PolysimError
from polysim.fitting.linear import Linear, solve
from polysim.fitting.responses import Responses
from polysim.progress import Report

_NARROWEST, _WIDEST, _MOST_STRETCH = 1e-3, 0.5, 3
_LEAST_CHANGE, _MOST_CHANGE = 0.06, 0.15
_MOST_TRIALS, _MOST_CENTRES = 40, 6
_RUNS_FOR_EACH_PARAMETER = 90
"""Repeats that only lower the noise end here."""
_PULL = 0.002
"""Towards the start, so that the search does not wander along a valley that has no floor."""


class Endpoint(NamedTuple):
    """Where the search ended, and the linear model there."""

    position: Floats
    model: Linear
    has_settled: bool


class _NearEnoughError(Exception):
    """Ends SciPy's search, which would go on to chase the noise."""


class LeastSquares:
    """One search for the values that fit best.

    Args:
        responses: the recipe and the measurements.
        seeds: for the runs, without end.
        report: is called with the share that is done.
    """

    def __init__(self, responses: Responses, seeds: Iterator[int], report: Report) -> None:
        self._responses, self._seeds, self._report = responses, seeds, report
        self._seed = next(seeds)
        self._steps = np.full(len(responses.paths), 0.1)
        self._change, self._noise = _LEAST_CHANGE, 0.0
        self._trials, self._are_stretched = 0, False

    def run(self) -> Endpoint:
        """Searches from the recipe's own values.

        Returns:
            Where it ended.
        """
        start = np.zeros(len(self._steps))
        first, second = self._at([start, start], [self._seed, next(self._seeds)])
        self._note_noise(np.array([first, second]))
        centre = self._approach(*self._off_the_plateau(start, first))
        place, sides = centre, self._sides_at(centre)
        for left in reversed(range(_MOST_CENTRES)):
            model = self._model_at(centre, place, sides)
            # A step this short has an error from curvature well below the standard error.
            reach = np.maximum(np.sqrt(model.errors * self._steps), 3 * model.simulation_errors)
            has_settled = bool((abs(model.step) <= np.minimum(reach, 1) + 1e-9).all())
            if has_settled or not left:
                break
            centre = self._moved(centre, model)
            if (abs(centre - place) > self._steps / 2).any():
                place, sides = centre, self._sides_at(centre)
        return Endpoint(centre + has_settled * model.step, model, has_settled)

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
        self._change = float(np.clip(20 * self._noise, _LEAST_CHANGE, _MOST_CHANGE))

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
        scales = 5 * self._steps
        pull = _PULL * np.diag(1 / scales)

        def residuals(offset: Floats) -> Floats:
            nonlocal best, best_values
            if offset.any() and (abs(start + offset - best) < self._steps / 6).all():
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

    def _side(self, centre: Floats, shift: Floats) -> tuple[Floats, int]:
        """Two runs there, and 1; or where the recipe does not work, two at the centre, and 0."""
        try:
            return self._repeats(centre + shift, 2), 1
        except PolysimError:
            return self._repeats(centre, 2), 0

    def _change_along(self, centre: Floats, shift: Floats) -> Floats:
        """Two independent estimates, by central differences."""
        (high, up), (low, down) = self._side(centre, shift), self._side(centre, -shift)
        return (high - low) / ((up + down) or 1)

    def _sides_at(self, centre: Floats) -> list[Floats]:
        """The first two estimates of all slopes, with steps that suit this place."""
        columns, self._are_stretched = [], False
        for number, axis in enumerate(np.eye(len(centre))):
            change = self._change_along(centre, (step := self._steps[number]) * axis)
            if not 0.4 < (better := self._step_for(step, change.mean(axis=0))) / step < 2.5:
                self._steps[number] = better
                change = self._change_along(centre, better * axis)
            columns.append(change / self._steps[number])
        return list(np.stack(columns, axis=-1))

    def _more_sides(self, centre: Floats, sides: list[Floats]) -> list[Floats]:
        """Two more, along the principal axes. A valley shows its slope only over a longer step."""
        _, singular, axes = np.linalg.svd(np.mean(sides, axis=0) * self._steps, full_matrices=False)
        stretch = np.minimum(singular[0] / np.maximum(singular, 1e-300), _MOST_STRETCH).clip(1)
        shifts = stretch[:, None] * axes * self._steps
        changes = np.stack([self._change_along(centre, shift) for shift in shifts], axis=-1)
        return list(changes @ np.linalg.inv(shifts.T))

    def _model_at(self, centre: Floats, place: Floats, sides: list[Floats]) -> Linear:
        """Adds runs at the `centre`, and `sides` around their `place`, while noise matters."""
        data, count = self._responses.data, len(centre)
        self._note_noise(repeats := self._repeats(centre, 4))
        while True:
            model = solve(
                self._responses.measured, data.quantities, data.spreads, repeats, np.array(sides)
            )
            runs = self._responses.runner.runs + 4 * len(data.experiments)
            level = (model.simulation_errors / np.maximum(model.errors, 1e-300)).max() / 0.25
            slope = model.slope_noise / 0.07
            is_spent = runs > _RUNS_FOR_EACH_PARAMETER * max(count, 2)
            is_due = slope > 2 and not self._are_stretched
            if max(level, slope) < 1 or (is_spent and not is_due):
                return model
            if not is_due and (level > slope or len(repeats) < len(sides)):
                repeats = np.vstack([repeats, self._repeats(centre, 4)])
            else:
                # The first two are so much noisier along a valley that they would only harm.
                sides[:] = sides[: len(sides) * self._are_stretched] + self._more_sides(
                    place, sides
                )
                self._are_stretched = True

    def _moved(self, centre: Floats, model: Linear) -> Floats:
        """As far along the model's step as the recipe works and the fit does not get much worse."""
        step = model.step / max(1, abs(model.step / (5 * self._steps)).max())
        now = model.misfit(model.fitted - model.shift)
        for share in (1, 0.5, 0.25):
            if model.misfit(self._tried(centre + share * step)) < 1.2 * now:
                return centre + share * step
        return centre
