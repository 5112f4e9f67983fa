"""A simulation study of the five published kernels, on test functions of our own."""

import itertools
import time
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from polysim.errors import PolysimError, whole_number
from polysim.files import PathLike
from polysim.gp.data.problems import MAX_ROWS
from polysim.gp.estimator import CategoricalGP
from polysim.gp.evaluation import evaluate
from polysim.gp.settings import PUBLISHED
from polysim.progress import ProgressOption, reporting
from polysim.tables.records import Records
from polysim.tables.writing import check_table_name, write_table

LEVELS = ((5,), (10,), (8, 6), (4, 6, 6, 8), (2, 3, 3, 5, 13, 10, 8, 6, 8, 3))
ROWS = (100, 500, 1000)
_CORRELATION = 0.7
_NOISE = 0.05
_KEYS = ["seed", "fit", "replication", "rows", "scenario", "kernel"]
_RESULTS = ["r2", "rmse", "seconds"]


class Scenario(NamedTuple):
    """A kind of simulated table: the number of levels of each factor, and how they relate."""

    levels: tuple[int, ...]
    is_ordinal: bool
    is_correlated: bool

    def __str__(self) -> str:
        kind = "ordinal" if self.is_ordinal else "nominal"
        return f"{kind} {'x'.join(map(str, self.levels))}{' correlated' * self.is_correlated}"

    def table(self, rows: int, seed: Sequence[int] | int) -> pd.DataFrame:
        """Draws a test function, and noisy measurements of it.

        Args:
            rows: how many.
            seed: decides the function too.

        Returns:
            Columns x1 to x4, z1 and so on, and y.
        """
        random, count = np.random.default_rng(seed), len(self.levels)
        x = random.random((4, rows))
        shared = _CORRELATION * self.is_correlated
        normal = np.sqrt(shared) * random.normal(size=rows)
        normal = normal + np.sqrt(1 - shared) * random.normal(size=(count, rows))
        z = (ndtr(normal) * np.array(self.levels)[:, None]).astype(int)

        # Each level has three hidden properties, which for an ordinal factor rise with the level.
        hidden = [random.uniform(-1, 1, (3, levels)) for levels in self.levels]
        hidden = [np.sort(values) if self.is_ordinal else values for values in hidden]
        a, b, c = np.stack([values[:, codes] for values, codes in zip(hidden, z, strict=True)], 1)
        u, v = a.sum(axis=0) / np.sqrt(count), b.sum(axis=0) / np.sqrt(count)
        slopes = (c * x[np.arange(count) % 4]).sum(axis=0) / np.sqrt(count)
        y = np.sin(np.pi * x[0] * x[1] + 2 * u) + 4 * (1 + v) * (x[2] - 0.5) ** 2 + x[3] + slopes
        columns = {f"x{i + 1}": values for i, values in enumerate(x)}
        columns |= {f"z{j + 1}": codes for j, codes in enumerate(z)}
        return pd.DataFrame(columns | {"y": y + random.normal(0, _NOISE * y.std(), rows)})


SCENARIOS = tuple(
    Scenario(levels, is_ordinal, is_correlated)
    for is_ordinal, levels, is_correlated in itertools.product((False, True), LEVELS, (False, True))
    if len(levels) > 1 or not is_correlated
)


def study(
    out: PathLike,
    replications: int = 1,
    *,
    rows: Sequence[float] = ROWS,
    kernels: Sequence[str] = PUBLISHED,
    scenarios: Sequence[Scenario] = SCENARIOS,
    priors: bool = False,
    minutes: float | None = None,
    seed: int = 0,
    progress: ProgressOption = None,
) -> pd.DataFrame:
    """Compares kernels on simulated tables, by five-fold cross-validation.

    Args:
        out: a table that takes each result at once. The same call carries on from there.
        replications: how many tables to draw of each size and scenario.
        rows: the sizes.
        kernels: their names.
        scenarios: the kinds of table.
        priors: by default the fits are plain maximum likelihood, as in the paper.
        minutes: start nothing new after this long.
        seed: the same one gives the same tables.
        progress: whether to show it, or a function that takes the share that is done.

    Returns:
        R² and RMSE for each replication, size, scenario and kernel.
    """
    check_table_name(out)
    replications = whole_number("replications", replications, 1, 1000)
    sizes = [whole_number("rows", count, 10, MAX_ROWS) for count in rows]
    for kernel in kernels:
        CategoricalGP(kernel, seed=seed).settings().check()
    done = _read(Path(out))
    write_table(done, out)
    fit = "priors" if priors else "likelihood"
    by_name = {str(scenario): scenario for scenario in scenarios}
    cells = list(itertools.product([seed], [fit], range(replications), sizes, by_name, kernels))
    finished = set(done[_KEYS].itertuples(index=False, name=None))
    todo = [cell for cell in cells if cell not in finished]
    deadline = time.monotonic() + 60 * (np.inf if minutes is None else minutes)

    with reporting(progress, "Studying") as report:
        for number, cell in enumerate(todo):
            if time.monotonic() > deadline:
                break
            _, _, replication, count, name, kernel = cell
            # Every kernel meets the same table and the same folds.
            table = by_name[name].table(
                count, [seed, replication, count, zlib.crc32(name.encode())]
            )
            factors = {"ordinal" if by_name[name].is_ordinal else "categorical": [*table][4:-1]}
            model = CategoricalGP(kernel, priors=priors, starts=2, calibrate=False, seed=seed)
            model.set_params(numeric=[*table][:4], **factors)
            result = evaluate(table, "y", model, progress=False).scores(kernel)
            row: list[Any] = [*cell, *(result[key] for key in _RESULTS)]
            done.loc[len(done)] = row
            write_table(done, out)
            report((number + 1) / len(todo))
    return done[pd.MultiIndex.from_frame(done[_KEYS]).isin(cells)].infer_objects()


def summarize(results: pd.DataFrame) -> pd.DataFrame:
    """Averages a study over its replications.

    Args:
        results: as `study` gives them.

    Returns:
        Mean R², its standard error and the number of replications.
    """
    groups = results.groupby(["scenario", "rows", "kernel"], sort=False)["r2"]
    return groups.agg(r2="mean", r2_se="sem", replications="count").reset_index()


def _read(path: Path) -> pd.DataFrame:
    empty = pd.DataFrame(columns=_KEYS + _RESULTS)
    if not path.exists():
        return empty
    records = Records(path, _KEYS, may_be_empty=True)
    if records.headers != _KEYS + _RESULTS:
        raise PolysimError(f"{path}: exists, and is not a study's table; choose another name")
    return records.to_frame() if len(records) else empty
