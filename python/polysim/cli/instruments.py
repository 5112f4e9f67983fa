"""Commands that show a simulation as an instrument would."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import polysim
from polysim.cli import measuring
from polysim.cli.common import (
    AsJson,
    Force,
    Seed,
    check_image_output,
    check_table_output,
    numbers,
    opened,
    show,
    words,
)
from polysim.errors import PolysimError

SourceArgument = Annotated[
    str, typer.Argument(metavar="SOURCE", help="A recipe, an example or a data set.")
]
MeasuredFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A measurement to compare with.")
]
Plot = Annotated[Path | None, typer.Option(help="Draw it, as .png, .svg or .pdf.")]
CurveOut = Annotated[Path | None, typer.Option(help="Write the curve as a table.")]


class Masses(StrEnum):
    """What --masses takes."""

    ISOTOPES = "isotopes"
    MONOISOTOPIC = "monoisotopic"
    AVERAGE = "average"


def sec(
    source: SourceArgument,
    measured: MeasuredFile = None,
    broadening: measuring.Broadening = 0.05,
    skew: measuring.Skew = 0.0,
    mark_houwink: measuring.MarkHouwink = None,
    universal: Annotated[
        bool, typer.Option("--universal", help="Show the sample's masses, not the standards'.")
    ] = False,
    branching_exponent: Annotated[
        float, typer.Option(help="Branches scale the viscosity by g to this power.")
    ] = 0.75,
    calibration: measuring.CalibrationOption = None,
    standards: measuring.Standards = None,
    order: measuring.Order = None,
    limits: measuring.Limits = None,
    baseline: measuring.Baseline = None,
    detector: measuring.Detector = None,
    peak: measuring.Peak = None,
    columns: measuring.Columns = None,
    x: measuring.XAxis = None,
    y: measuring.YAxis = None,
    method: measuring.MethodOption = None,
    seed: Seed = None,
    plot: Plot = None,
    out: CurveOut = None,
    trace: Annotated[
        Path | None, typer.Option(help="Write the signal against time. Needs a calibration.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """The SEC curve of a recipe or a data set, over a measured one.

    Example: polysim instrument sec free_radical --measured run.txt --plot both.png
    """
    _check_outputs(measured, plot, [out, trace], force)
    choices = {"detector": detector, "peak": peak, "x": x, "y": y}
    _need_file(measured, choices | {"limits": limits, "baseline": baseline, "columns": columns})
    lists = {"calibration": calibration, "limits": limits, "baseline": baseline}
    result = polysim.sec.predict(
        opened(source),
        measured,
        measuring.chosen_method(method, standards, order, lists, columns, choices),
        broadening=broadening,
        skew=skew,
        mark_houwink=numbers("--mark-houwink", mark_houwink) or None,
        universal=universal,
        branching_exponent=branching_exponent,
        seed=seed,
        progress=True,
    )
    if trace:
        result.trace().save(trace)
    _finish(result, "chromatogram", plot, out, trace, as_json)


def maldi(
    source: SourceArgument,
    measured: MeasuredFile = None,
    adduct: Annotated[str, typer.Option(help="H, Li, Na, K, Rb, Cs, Ag, Cu, NH4 or -H.")] = "Na",
    resolution: Annotated[
        float, typer.Option(help="m/z over a peak's width at half its height.")
    ] = 10_000,
    masses: Annotated[
        Masses, typer.Option(case_sensitive=False, help="Each ion's pattern, or one peak.")
    ] = Masses.ISOTOPES,
    cap: Annotated[
        list[str] | None,
        typer.Option(metavar="SITE=SMILES", help="What such a free site gains. May repeat."),
    ] = None,
    limits: Annotated[str | None, typer.Option(metavar="LOW,HIGH", help="Of m/z.")] = None,
    columns: measuring.Columns = None,
    no_baseline: Annotated[
        bool, typer.Option("--no-baseline", help="Take no baseline off the measured profile.")
    ] = False,
    seed: Seed = None,
    plot: Plot = None,
    out: CurveOut = None,
    peaks: Annotated[Path | None, typer.Option(help="Write a table of the ions.")] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """The MALDI spectrum of a recipe or a data set by end group, against a measured one.

    Example: polysim instrument maldi lactide --adduct K --measured spectrum.txt --plot both.png
    """
    from polysim.tables.writing import write_table

    _check_outputs(measured, plot, [out, peaks], force)
    _need_file(measured, {"columns": columns, "no-baseline": no_baseline or None})
    if faulty := [text for text in cap or () if "=" not in text.partition("*")[0]]:
        raise PolysimError(f"--cap: {faulty[0]!r} is not SITE=SMILES, such as 'anion=*C'")
    span = numbers("--limits", limits) or None
    result = polysim.maldi.predict(
        opened(source),
        measured
        and polysim.maldi.read(
            measured, columns=words(columns), limits=span, baseline=not no_baseline
        ),
        adduct=adduct,
        resolution=resolution,
        masses=masses.value,
        caps=dict(text.split("=", 1) for text in cap or ()),
        limits=span,
        seed=seed,
        progress=True,
    )
    if peaks:
        write_table(result.peaks, peaks)
    _finish(result, "spectrum", plot, out, peaks, as_json)


def _need_file(measured: Path | None, options: dict[str, Any]) -> None:
    if not measured and (given := [name for name, value in options.items() if value is not None]):
        raise PolysimError(f"--{given[0]} goes with --measured")


def _check_outputs(
    measured: Path | None, plot: Path | None, tables: list[Path | None], force: bool
) -> None:
    files = [path.resolve() for path in (measured, *tables) if path]
    if len(set(files)) < len(files):
        raise PolysimError("the measured file and each output need names of their own")
    check_image_output(plot, force)
    for table in tables:
        check_table_output(table, force)


def _finish(
    result: Any, kind: str, plot: Path | None, out: Path | None, other: Path | None, as_json: bool
) -> None:
    """Writes the curve and the plot of that `kind`, and prints. `other` is already written."""
    if out:
        from polysim.tables.writing import write_table

        write_table(result.table(), out)
    if plot:
        polysim.plots.save(getattr(polysim.plots, kind)(result), plot)
    wrote = [str(path) for path in (plot, out, other) if path]
    rows = result.facts() + [("Wrote", ", ".join(wrote))] * bool(wrote)
    show(as_json, result.to_dict() | {"wrote": wrote}, rows)
