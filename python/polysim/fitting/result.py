"""What a fit found."""

import dataclasses
import itertools
import math
import warnings
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
import tomlkit
from scipy.special import stdtrit
from tomlkit.items import Item, Table

from polysim.display import Facts, Rows, listed, rounded_to, with_error
from polysim.files import PathLike, read_text, replacing
from polysim.fitting.responses import Responses
from polysim.fitting.search import Endpoint
from polysim.progress import ProgressOption, reporting
from polysim.recipe.paths import locate
from polysim.recipe.reading import MAX_FILE_BYTES

_STRONG_CORRELATION = 0.99
_SHARE_IN_DIRECTION = 0.15
_CURVE_POINTS = 120


@dataclasses.dataclass(frozen=True)
class Estimate:
    """One fitted value. All but `value` and `start` are None if the data do not determine it."""

    value: float
    std: float | None
    """Its standard error, from the measurements' scatter and the simulation's."""
    low: float | None
    high: float | None
    """These two bound its 95% interval."""
    start: float


class Fit(Facts):
    """A fitted recipe, with the errors of its values. `fit` returns it.

    Args:
        responses: the recipe and the measurements.
        optimum: where the search ended.
        names: of the varied values, as they were given.
        seed: of the fit.
        source: the recipe's file, if it came from one.
    """

    def __init__(
        self,
        responses: Responses,
        optimum: Endpoint,
        names: list[str],
        seed: int,
        source: Path | None,
    ) -> None:
        self._responses, self._position, self._source = responses, optimum.position, source
        model, self.seed, self.runs = optimum.model, seed, responses.runner.runs
        shares = abs(model.open_directions) > _SHARE_IN_DIRECTION
        is_open = shares.any(axis=0)
        errors = np.where(is_open, np.nan, model.errors)
        reach = errors * stdtrit(max(model.degrees_of_freedom, 1), 0.975)
        values = responses.values_at(optimum.position).values()
        self.parameters: dict[str, Estimate] = {
            name: _estimate(*row)
            for name, *row in zip(names, values, errors, reach, responses.starts, strict=True)
        }
        """By the names that were given to vary."""
        with np.errstate(invalid="ignore"):
            correlations = model.covariance / np.outer(errors, errors)
        self.correlations = pd.DataFrame(correlations, names, names)
        """Between the estimates. NaN for one that is not determined."""
        self._values = {
            path: value if isinstance(value, int) else float(f"{value:.6g}")
            for path, value in zip(responses.paths, values, strict=True)
        }
        self.recipe = responses.recipe.replace(self._values)
        """The recipe as it was given, with the fitted values."""

        data = responses.data
        self.table = pd.DataFrame(
            {
                "row": data.lines,
                "experiment": [data.experiments[number].label for number in data.groups],
                "against": [data.experiments[number].against for number in data.groups],
                "at": data.places,
                "quantity": data.quantities,
                "measured": data.values,
                "fitted": np.where(data.is_mass, np.exp(model.fitted), model.fitted),
            }
        )
        """A row for each measured value."""
        squares = pd.Series((model.fitted - model.measured) ** 2).groupby(data.quantities).mean()
        self.rms: dict[str, float] = {str(name): math.sqrt(x) for name, x in squares.items()}
        """By quantity, the root mean square of the residuals; for masses, of their logs."""
        groups = dict.fromkeys(tuple(itertools.compress(names, row)) for row in shares)
        self.indistinct = [list(group) for group in groups]
        """Groups of parameters that the data cannot tell apart, or one that has no effect."""
        self.cautions = self._cautions(errors, optimum.has_settled)
        """In words, what the data leave open."""

    def _cautions(self, errors: Any, has_settled: bool) -> list[str]:
        cautions = [
            f"the data cannot tell {' and '.join(group)} apart: only a combination of them is "
            "determined. Fix one, or measure something else too"
            if len(group) > 1
            else f"the data do not determine {group[0]}: it has no effect beyond the runs' noise"
            for group in self.indistinct
        ]
        cautions += [
            f"the data can hardly tell {a} and {b} apart: their correlation is {r:.4f}"
            for (a, b), r in self._pairs().items()
            if abs(r) > _STRONG_CORRELATION
        ]
        cautions += [
            f"the data hardly determine {name}: its standard error is over half its value"
            for name, error in zip(self.parameters, errors, strict=True)
            if error > 0.5
        ]
        if not has_settled:
            cautions.append(
                "the search did not settle, so these values and errors are rough; fit again from "
                "them, with fewer parameters or a larger reactor"
            )
        return cautions

    def _pairs(self) -> dict[tuple[str, str], float]:
        matrix, places = self.correlations.to_numpy(), enumerate(self.parameters)
        return {(a, b): matrix[i, j] for (i, a), (j, b) in itertools.combinations(places, 2)}

    def curves(self, *, progress: ProgressOption = None) -> list[pd.DataFrame]:
        """Runs the fitted recipe once more for each experiment, up to its last measurement.

        Args:
            progress: True shows progress and False does not; None shows it in a terminal or a
                notebook. A function is called with the share that is done.

        Returns:
            A time series for each. Beside the usual columns it has `experiment`, `against`, and
            `F_NAME` and `f_NAME` for each monomer's share of the polymer and of the monomer that is
            left.
        """
        responses, experiments = self._responses, self._responses.data.experiments
        shares = np.linspace(0, 1, _CURVE_POINTS + 1)
        runs = [
            responses.run(tuple(self._position), number, self.seed, shares * one.points[-1])
            for number, one in enumerate(experiments)
        ]
        with reporting(progress, "Simulating") as report, warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            made = responses.runner.each(
                runs, lambda _, r: responses.columns(r, len(shares)), report
            )
        return [
            pd.DataFrame(columns | {"experiment": one.label, "against": one.against})
            for columns, one in zip(made, experiments, strict=True)
        ]

    def save(self, path: PathLike) -> None:
        """Writes the fitted recipe. From one TOML file to another, its comments are kept.

        Args:
            path: the file, as .toml or .json.
        """
        suffixes = {Path(file).suffix.lower() for file in (path, self._source or ".json")}
        if self._source is None or ".json" in suffixes:
            return self.recipe.save(path)
        document = tomlkit.parse(
            "\n".join([*read_text(self._source, MAX_FILE_BYTES).splitlines(), ""])
        )
        for (place, value), estimate in zip(
            self._values.items(), self.parameters.values(), strict=True
        ):
            holder, key = locate(document, place)
            holder[key] = value
            if isinstance(holder, Table):
                error = (
                    f"+- {estimate.std:.2g}" if estimate.std is not None else "but not determined"
                )
                cast(Item, holder.item(str(key))).comment(
                    f"fitted, {error}; it was {estimate.start:.6g}"
                )
        with replacing(path) as draft:
            draft.write_text(document.as_string(), encoding="utf-8")

    def to_dict(self) -> dict[str, Any]:
        """Describes it for scripts.

        Returns:
            The estimates, their correlations, the cautions and what was used, as JSON takes them.
        """
        data, correlations = self._responses.data, self.correlations
        return {
            "recipe": self.recipe.name,
            "seed": self.seed,
            "parameters": {name: dataclasses.asdict(x) for name, x in self.parameters.items()},
            "correlations": correlations.astype(object).where(correlations.notna(), None).to_dict(),
            "indistinct": self.indistinct,
            "warnings": self.cautions,
            "rms": self.rms,
            "values": len(self.table),
            "experiments": len(data.experiments),
            "runs": self.runs,
            "used": data.used,
            "left_out": data.left_out,
            "rows_left_out": list(map(str, data.rows_left_out)),
        }

    def facts(self) -> Rows:
        """Describes it for people.

        Returns:
            Pairs of a label and a text, as they are printed.
        """
        data = self._responses.data
        rows = [
            ("Recipe", f"{self.recipe.name}, seed {self.seed}, {self.runs:,} runs"),
            ("Data", f"{len(self.table):,} values in {len(data.experiments):,} experiments"),
            ("Columns", listed(data.used, 20)),
            *[("Left out", listed(data.left_out, 20))] * bool(data.left_out),
        ]
        if data.rows_left_out:
            lines = listed(list(map(str, data.rows_left_out)))
            rows.append(("Rows left out", f"{lines}: at the start, or with nothing measured"))
        rows += [(name, _in_words(estimate)) for name, estimate in self.parameters.items()]
        pairs = sorted(self._pairs().items(), key=lambda pair: -abs(pair[1]))
        if known := [f"{a} and {b} {r:.3f}" for (a, b), r in pairs if not math.isnan(r)]:
            rows.append(("Correlations", listed(known)))
        is_mass = dict(zip(data.quantities, data.is_mass, strict=True))
        gaps = [
            f"{q} {100 * x:.2g}%" if is_mass[q] else f"{q} {x:.2g}" for q, x in self.rms.items()
        ]
        return [*rows, ("Residuals, RMS", listed(gaps))]


def _estimate(value: float, error: float, reach: float, start: float) -> Estimate:
    """The `error` and the interval's `reach` are in logs."""
    if math.isnan(error):
        return Estimate(value, None, None, None, float(start))
    low, high = sorted(value * math.exp(sign * min(reach, 100)) for sign in (-1, 1))
    return Estimate(value, float(abs(value) * error), low, high, float(start))


def _in_words(estimate: Estimate) -> str:
    value, std, low, high, start = dataclasses.astuple(estimate)
    if std is None:
        return f"{value:.3g}, not determined; it was {start:.6g}"
    interval = " to ".join(rounded_to(end, min(std, abs(end))) for end in (low, high))
    return f"{with_error(value, std)} (95%: {interval}); it was {start:.6g}"
