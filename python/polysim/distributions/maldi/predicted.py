"""The MALDI spectrum that simulated molecules would give, beside a measured one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from polysim.arrays import Floats
from polysim.display import Facts, Rows
from polysim.distributions.maldi.ions import Ions, ions_of
from polysim.distributions.maldi.isotopes import patterns
from polysim.distributions.maldi.parts import adduct_name, adduct_of
from polysim.distributions.maldi.reading import Recording, checked_limits, read
from polysim.distributions.sol import Means, Sample, Sol, binned, check_ranges
from polysim.errors import PolysimError, unknown
from polysim.files import PathLike
from polysim.progress import ProgressOption

MASSES = ("isotopes", "monoisotopic", "average")
OTHERS = "other end groups"
_MOST_SERIES = 8
_POINTS_PER_SIGMA = 4
_MOST_POINTS = 4_000_000
_NEARBY = 0.03  # as a share of m/z
_SKIRT = 0.002  # of a series' tallest peak nearby
_FWHM = math.sqrt(8 * math.log(2))


@dataclass(frozen=True, repr=False, eq=False)
class Spectrum(Facts):
    """A simulated MALDI spectrum by end groups, with the measured one. `predict` returns it."""

    sol: Sol
    """The sample, with its `true` averages and the `gel_fraction` that was filtered out."""
    peaks: pd.DataFrame
    """A row for each distinct ion within the limits: its `end_groups`, its repeat `units`, the
    neutral molecule's `mass`, `monoisotopic_mz`, `average_mz` and its `share` of all molecules."""
    mz: Floats
    curves: dict[str, Floats]
    """By end groups, the commonest first, the intensity at each `mz`. Their sum peaks at 1."""
    measured: Recording | None
    adduct: str
    resolution: float
    masses: str
    notes: tuple[str, ...]
    """What was assumed about formulas and open ends."""

    @cached_property
    def intensity(self) -> Floats:
        """The whole spectrum.

        Returns:
            The sum of the `curves` at each `mz`.
        """
        return sum(self.curves.values(), np.zeros(len(self.mz)))

    @property
    def averages(self) -> Means:
        """Of the simulated spectrum, less the adduct."""
        return self._means(self.mz, self.intensity)

    @property
    def measured_averages(self) -> Means | None:
        """Of the measured spectrum, less the adduct. None without one."""
        return self._means(self.measured.mz, self.measured.ions) if self.measured else None

    @cached_property
    def series(self) -> pd.DataFrame:
        """The series of peaks that share their end groups.

        Returns:
            A row for each of the `curves`, with the `end_groups`, their `share` of the ions, their
            averages and the `tallest_mz`. With a file, `measured_share` is the share of its
            intensity that lies under these peaks.
        """
        table = pd.DataFrame(
            {"end_groups": name, "share": curve.sum() / self.intensity.sum()}
            | self._means(self.mz, curve).to_dict()
            | {"tallest_mz": _top(self.mz, curve)}
            for name, curve in self.curves.items()
        )
        if self.measured:
            at, ions = self.measured.mz, self.measured.ions
            # The faint skirts of an isotope pattern must not claim another series' peaks.
            nearby = 1 + int(_NEARBY / np.log(self.mz[1] / self.mz[0]))
            bodies = (c * (c > _SKIRT * maximum_filter1d(c, nearby)) for c in self.curves.values())
            heights = np.array([np.interp(at, self.mz, body, 0, 0) for body in bodies])
            under = heights.sum(axis=0)
            table["measured_share"] = heights @ (ions / np.where(under > 0, under, np.inf))
            table["measured_share"] /= ions.sum()
        return table

    @property
    def explained(self) -> float | None:
        """The share of the measured intensity that lies under simulated peaks, if there is any."""
        return float(self.series["measured_share"].sum()) if self.measured else None

    def table(self) -> pd.DataFrame:
        """Lists the spectrum point by point.

        The measured spectrum peaks at 1 too. Each peak of a list goes to its nearest row.

        Returns:
            `mz`, `intensity`, a column for each series, and with a file `measured`.
        """
        columns = {"mz": self.mz, "intensity": self.intensity}
        columns |= {f"series: {name}": curve for name, curve in self.curves.items()}
        if recording := self.measured:
            values: Any
            if recording.is_profile:
                values = np.interp(self.mz, recording.mz, recording.intensity, 0, 0)
            else:
                rows = np.interp(recording.mz, self.mz, np.arange(len(self.mz))).round()
                values = np.bincount(rows.astype(np.int64), recording.intensity, len(self.mz))
            columns["measured"] = values / recording.intensity.max()
        return pd.DataFrame(columns).round(8)

    def to_dict(self) -> dict[str, Any]:
        """Describes it for scripts.

        Returns:
            The settings, the averages and the series, as JSON takes them.
        """
        measured = None
        if self.measured and self.measured_averages:
            measured = self.measured_averages.to_dict() | {
                "file": self.measured.name,
                "is_profile": self.measured.is_profile,
                "baseline_share": self.measured.baseline_share,
                "tallest_mz": float(self.measured.mz[self.measured.intensity.argmax()]),
            }
        return self.sol.to_dict() | {
            "adduct": self.adduct,
            "resolution": self.resolution,
            "masses": self.masses,
            "limits": self.mz[[0, -1]].tolist(),
            "share_within_limits": float(self.peaks["share"].sum()),
            "simulated": self.averages.to_dict(),
            "measured": measured,
            "explained": self.explained,
            "series": self.series.to_dict("records"),
            "notes": list(self.notes),
        }

    def facts(self) -> Rows:
        """Describes it for people.

        Returns:
            Pairs of a label and a text, as they are printed.
        """
        rows = [*self.sol.facts(), ("Simulated", str(self.averages))]
        if recording := self.measured:
            kind = "a profile" if recording.is_profile else "a list of peaks"
            if recording.baseline_share > 5e-4:
                kind += f", of which {recording.baseline_share:.1%} was baseline"
            rows += [
                ("Measured", str(self.measured_averages)),
                ("File", f"{recording.name}, {kind}"),
                ("Explained", f"{self.explained:.1%} of its intensity lies under simulated peaks"),
            ]
        share = f"{self.peaks['share'].sum():.1%} of the molecules"
        rows += [
            ("Ions", f"{self.ion}, {self.masses}, resolution {self.resolution:,.0f}"),
            ("Range", f"m/z {self.mz[0]:,.0f} to {self.mz[-1]:,.0f}, with {share}"),
        ]
        for number, row in enumerate(self.series.to_dict("records")):
            measured = f" (measured {row['measured_share']:.1%})" if recording else ""
            text = f"Mn {row['mn']:,.0f}, tallest at m/z {row['tallest_mz']:,.2f}"
            share = f"{100 * row['share']:.3g}%{measured}"
            rows.append(("" if number else "Series", f"{row['end_groups']}: {share}, {text}"))
        return rows + [("Note", note) for note in self.notes]

    @property
    def ion(self) -> str:
        """As chemists write it, such as [M+Na]+."""
        return "[M-H]-" if self.adduct == "-H" else f"[M+{self.adduct}]+"

    def _means(self, mz: Floats, ions: Floats) -> Means:
        return Means.of(mz - adduct_of(self.adduct).mass, ions)


def predict(
    source: Sample,
    measured: Recording | PathLike | None = None,
    *,
    adduct: str = "Na",
    resolution: float = 10_000,
    masses: str = "isotopes",
    caps: Mapping[str, str] | None = None,
    limits: Sequence[float] | None = None,
    seed: int | None = None,
    progress: ProgressOption = None,
) -> Spectrum:
    """What MALDI would show of a sample's sol, if every molecule gave one singly charged ion.

    Args:
        source: a result, graphs, an opened data set, or a recipe to run.
        measured: a table of m/z and intensity to compare with, or what `read` made of one.
        adduct: H, Li, Na, K, Rb, Cs, Ag, Cu, NH4, or -H for the loss of a proton.
        resolution: m/z over a peak's full width at half its height.
        masses: "isotopes" gives each ion its whole pattern. "monoisotopic" and "average" give it
            one peak.
        caps: by site type, a SMILES with one * for what each such free site gains in the work-up.
            Other open ends gain a hydrogen, or a hydroxyl at an acyl group.
        limits: the lowest and the highest m/z. By default those of a measured profile, or else what
            holds all the peaks.
        seed: for a recipe.
        progress: True shows progress and False does not; None shows it in a terminal or a notebook.
            A function is called with the share that is done.

    Returns:
        The simulated spectrum by end groups, with the measured one if there is a file.

    Raises:
        PolysimError: if a setting or the file is wrong, or no ion lies within the limits.

    Examples:
        >>> spectrum = predict("living", adduct="Ag", resolution=1000, seed=1)
        >>> spectrum.ion, len(spectrum.series)
        ('[M+Ag]+', 1)
    """
    check_ranges({"resolution": (resolution, 10, 200_000)})
    if masses not in MASSES:
        raise PolysimError(f"masses: {unknown('kind', masses, MASSES)}")
    adduct, span = adduct_name(adduct), checked_limits(limits)
    if measured is not None and not isinstance(measured, Recording):
        measured = read(measured, limits=limits)
    if measured and measured.is_profile:
        span = span or (float(measured.mz[0]), float(measured.mz[-1]))
    sol = Sol.of(source, seed, progress)
    ions = ions_of(sol, adduct_of(adduct), caps or {}, progress)

    average = ions.table["average_mz"].to_numpy()
    low, high = span or (0, np.inf)
    inside = (average >= low) & (average <= high)
    if not inside.any():
        raise PolysimError(
            f"the simulated ions lie between m/z {average.min():,.0f} and {average.max():,.0f}, "
            f"and none between {low:,.0f} and {high:,.0f}; give wider limits to see both"
        )
    ions = ions._replace(table=ions.table[inside], atoms=ions.atoms[inside])
    ends = np.append(average[inside], measured.mz[[0, -1]] if measured else [])
    mz, curves = _curves(ions, ends, resolution, masses)
    peaks = ions.table.sort_values("average_mz", ignore_index=True)
    return Spectrum(sol, peaks, mz, curves, measured, adduct, resolution, masses, (*ions.notes,))


def _curves(
    ions: Ions, ends: Floats, resolution: float, masses: str
) -> tuple[Floats, dict[str, Floats]]:
    """On a grid that is even in log m/z, where all peaks have one width, and spans the `ends`."""
    sigma = 1 / (resolution * _FWHM)
    step = sigma / _POINTS_PER_SIGMA
    # The margins hold the isotopes, and a heavy ion's monoisotopic peak.
    low = math.log(max(ends.min() * 0.998 - 10, ends.min() / 2, 0.5)) - 6 * sigma
    length = int((math.log(ends.max() * 1.002 + 15) + 6 * sigma - low) / step)
    if length > _MOST_POINTS:
        raise PolysimError(
            f"m/z {ends.min():,.0f} to {ends.max():,.0f} at this resolution takes {length:,} "
            "points; give narrower limits, or a lower resolution"
        )
    table = ions.table
    shares = table.groupby("end_groups", observed=True)["share"].sum()
    names = list(shares.sort_values(ascending=False, kind="stable").index)
    if len(names) > _MOST_SERIES:
        names[_MOST_SERIES - 1 :] = [OTHERS]
    series = pd.Index(names).get_indexer(pd.Index(table["end_groups"])) % len(names)
    centres = table["average_mz" if masses == "average" else "monoisotopic_mz"].to_numpy()
    weights, count = table["share"].to_numpy(), len(table)
    single = [(np.arange(count), np.zeros(count), np.ones(count))]
    sticks = np.zeros(len(names) * length)
    for rows, shifts, parts in (
        patterns(ions.elements, ions.atoms) if masses == MASSES[0] else single
    ):
        places = ((np.log(centres[rows] + shifts) - low) / step).clip(0, length - 2)
        sticks += binned(places + series[rows] * length, weights[rows] * parts, len(sticks))
    # Sharing a peak between two bins has already widened it by a variance of 1/6.
    width = math.sqrt(_POINTS_PER_SIGMA**2 - 1 / 6)
    curves = gaussian_filter1d(sticks.reshape(-1, length), width, mode="constant", truncate=5)
    curves /= curves.sum(axis=0).max()
    return np.exp(low + step * np.arange(length)), dict(zip(names, curves, strict=True))


def _top(mz: Floats, curve: Floats) -> float:
    """Where the tallest peak lies, between the grid's points."""
    near = slice(max((top := int(curve.argmax())) - 1, 0), top + 2)
    a, b, _ = np.polyfit(mz[near] - mz[top], np.log(curve[near] + 1e-300), 2)
    return float(mz[top] - b / (2 * a))
