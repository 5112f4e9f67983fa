"""Measured points from a table, for the plots of kinetics and of composition."""

import warnings
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from polysim.display import listed
from polysim.errors import PolysimError
from polysim.simulation import Result

if TYPE_CHECKING:
    from pandas import DataFrame

    from polysim.tables.records import TableLike

_MARKERS = "os^vD<>ph*"


class Points:
    """The measured values that a plot shows.

    Args:
        table: as `polysim.fit` takes it. Without one there are no points.
        result: the run that they are drawn over.
        shown: the quantities that the plot has room for.

    Raises:
        PolysimError: if the table has none of them, or too many experiments.
    """

    def __init__(self, table: "TableLike | None", result: Result, shown: Collection[str]) -> None:
        self._rows: DataFrame | None = None
        self._experiments: list[str] = []
        if table is None:
            return
        import pandas

        from polysim.fitting.measurements import Measurements

        data = Measurements(table, result.recipe, result.of, None)
        self._name = data.name
        is_timed = np.array([e.against == "time" for e in data.experiments])[data.groups]
        is_conversion = data.quantities == "conversion"
        by_row = np.full(data.rows.max() + 1, np.nan)
        by_row[data.rows[is_conversion]] = data.values[is_conversion]
        rows = pandas.DataFrame(
            {
                "quantity": data.quantities,
                "experiment": np.array([e.label for e in data.experiments])[data.groups],
                "time": np.where(is_timed, data.places, np.nan),
                "conversion": np.where(is_timed, by_row[data.rows], data.places),
                "value": data.values,
                "error": data.spreads * np.where(data.is_mass, data.values, 1),
            }
        )
        self._rows = rows[rows["quantity"].isin(shown)]
        if self._rows.empty:
            raise PolysimError(f"{data.name}: has nothing for this plot: {listed(list(shown))}")
        self._experiments = list(self._rows["experiment"].unique())
        if len(self._experiments) > len(_MARKERS):
            raise PolysimError(
                f"{data.name}: has {len(self._experiments)} experiments, and a plot can tell "
                f"{len(_MARKERS)} apart"
            )
        for key, end in {"time": result.time, "conversion": result.conversion}.items():
            if (last := data.places[is_timed == (key == "time")].max(initial=0)) > 1.1 * end:
                warnings.warn(
                    f"{data.name}: goes on to {key} {last:g}, but {result.recipe.name} ends at "
                    f"{end:.3g}; a later [stop] would give a curve there",
                    stacklevel=3,
                )
        if unused := [*data.left_out, *sorted(set(data.quantities) - {*shown, "conversion"})]:
            warnings.warn(f"{data.name}: not drawn: {listed(unused)}", stacklevel=3)

    def has(self, quantity: str) -> bool:
        """Looks for a quantity.

        Args:
            quantity: such as "mn" or "conversion".

        Returns:
            Whether any point is of it.
        """
        return self._rows is not None and bool((self._rows["quantity"] == quantity).any())

    def fit_on(self, against: str) -> bool:
        """Tries an x axis.

        Args:
            against: "time" or "conversion".

        Returns:
            Whether every point has a value on it.
        """
        return self._rows is None or bool(self._rows[against].notna().all())

    def draw(self, axes: Axes, quantity: str, against: str, shade: Any, form: Any = None) -> None:
        """Draws one quantity, with error bars if the table has them.

        Args:
            axes: the panel.
            quantity: such as "mn" or "conversion".
            against: "time", or "conversion", which is drawn in percent.
            shade: the colour.
            form: a function that gives y from the values.
        """
        if self._rows is None:
            return
        rows = self._rows[self._rows["quantity"] == quantity]
        if lacking := rows[against].isna().sum():
            message = f"{self._name}: {lacking} of {quantity} not drawn, for lack of a {against}"
            warnings.warn(message, stacklevel=3)
        for label, own in rows.dropna(subset=against).groupby("experiment"):
            x = own[against].to_numpy() * (100 if against == "conversion" else 1)
            values = own["value"].to_numpy() + np.outer([0, -1, 1], own["error"].fillna(0))
            y, low, high = form(values) if form else values
            if own["error"].notna().any():
                axes.vlines(x, low, high, color=shade, linewidth=1)
            axes.plot(x, y, **self._style(str(label), shade))

    def legend(self) -> list[tuple[Line2D, str]]:
        """Makes the legend's entries.

        Returns:
            A marker and a label for each experiment.
        """
        return [
            (Line2D([], [], **self._style(label, "black")), f"measured{', ' * bool(label)}{label}")
            for label in self._experiments
        ]

    def _style(self, experiment: str, shade: Any) -> dict[str, Any]:
        marker = _MARKERS[self._experiments.index(experiment)]
        return {"linestyle": "", "marker": marker, "color": shade, "mfc": "white", "zorder": 3}
