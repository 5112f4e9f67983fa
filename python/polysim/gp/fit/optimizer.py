"""Finding the parameters that make the measurements most likely."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from threadpoolctl import ThreadpoolController

from polysim.arrays import Floats
from polysim.gp.fit.likelihood import Likelihood
from polysim.gp.kernels.latent import LatentKernel
from polysim.progress import Report, part_of

_MOST_FOR_NEWTON = 400
"""With more parameters than this, their curvature costs more than it saves."""
_FEWEST_TO_HALVE = 500
_LONGEST_STEP = 2.0
"""In a parameter's own units, which are mostly logarithms."""
_REACH = {True: 6.0, False: 12.0}
"""How many prior standard deviations a parameter may stray, with priors and without."""


# SciPy's idle BLAS threads spin on the cores that torch needs, which triples a fit's time.
@ThreadpoolController().wrap(limits=1, user_api="blas")  # type: ignore[untyped-decorator]
def optimize(
    likelihood: Likelihood,
    starts: int,
    earlier: Sequence[Floats],
    random: np.random.Generator,
    report: Report,
) -> Floats:
    """Sets a kernel's parameters. Each start gets a few steps, and the best is carried on.

    A long table is first fitted on half of its rows, at a fifth of the cost for each step.

    Args:
        likelihood: is left at the result.
        starts: how many to try.
        earlier: results for parts of the same rows. They count as starts, and need no steps.
        random: the source of chance.
        report: takes the share that is done.

    Returns:
        The best scores.
    """
    size, rows = len(likelihood.spreads), len(likelihood.y)
    if starts > len(earlier) and rows >= _FEWEST_TO_HALVE:
        half = likelihood.of_rows(random.permutation(rows)[: rows // 2])
        earlier = [
            *earlier,
            optimize(half, starts - len(earlier), [], random, part_of(report, 0, 2)),
        ]
        return optimize(likelihood, 0, earlier, random, part_of(report, 1, 2))  # type: ignore[no-any-return]

    finish, many = (_newton, 30) if size <= _MOST_FOR_NEWTON else (_lbfgs, 100)
    # Newton's long first steps fold a latent map, and it then stays folded.
    is_rugged = finish is _lbfgs or isinstance(likelihood.kernel, LatentKernel)
    explore, few = (_lbfgs, 15) if is_rugged else (_newton, 3)
    # Never the centre itself: latent points that coincide sit on a stationary point.
    points, done = random.normal(0, 0.4, (max(starts - len(earlier), 0), size)), 0

    def count_step() -> None:
        nonlocal done
        done += 1
        report(done / (len(points) * few + many))

    tried = [(likelihood.loss(point), point) for point in earlier]
    tried += [explore(likelihood, point, few, count_step) for point in points]
    best = finish(likelihood, min(tried, key=lambda pair: pair[0])[1], many, count_step)[1]
    likelihood.loss(best)
    return best


def _newton(
    likelihood: Likelihood, point: Floats, steps: int, count_step: Callable[[], None]
) -> tuple[float, Floats]:
    # Levenberg and Marquardt's method: the damping rises where the quadratic proved wrong.
    reach, spreads = _REACH[likelihood.priors], likelihood.spreads.numpy()
    # Each parameter gains half a unit just by fitting noise, so a hundredth of that is no gain.
    loss, damping, enough = likelihood.loss(point), 1.0, 0.1 + len(point) / 200
    for _ in range(steps):
        count_step()
        gradient, curvature = likelihood.quadratic()
        is_free = (abs(point) < reach) | (point * gradient > 0)
        free, pull, gain = curvature * np.outer(is_free, is_free), -gradient * is_free, 0.0
        while gain <= 0:
            damping = max(damping, 0.01, 1e-12 * free.max())
            step = cho_solve(cho_factor(free + damping * np.eye(len(point))), pull)
            if step @ pull < enough / 2:
                return loss, point
            step /= max(1, abs(step * spreads).max() / _LONGEST_STEP)
            step = (point + step).clip(-reach, reach) - point
            promise = -step @ (gradient + curvature @ step / 2)
            gain = loss - likelihood.loss(point + step) if promise > 0 else 0
            damping *= max(1 / 3, 1 - (2 * gain / promise - 1) ** 3) if gain > 0 else 5
        point, loss = point + step, loss - gain
        if max(gain, promise) < enough:
            break
    return loss, point


def _lbfgs(
    likelihood: Likelihood, point: Floats, steps: int, count_step: Callable[[], None]
) -> tuple[float, Floats]:
    reach, rows = _REACH[likelihood.priors], len(likelihood.y)

    def per_row(scores: Floats) -> tuple[float, Floats]:
        # With bounds the first step is as long as the gradient, which grows with the rows.
        loss = likelihood.loss(scores, for_autograd=True)
        return (
            (loss / rows, likelihood.gradient() / rows) if loss < math.inf else (1e10, 0 * scores)
        )

    result = minimize(
        per_row,
        point,
        jac=True,
        method="L-BFGS-B",
        bounds=[(-reach, reach)] * len(point),
        callback=lambda _: count_step(),
        options={"maxiter": steps, "maxfun": 2 * steps, "ftol": 1e-5, "maxcor": 20},
    )
    return result.fun * rows, result.x
