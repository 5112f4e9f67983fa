"""Commands for SEC files."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import polysim
from polysim.cli.common import (
    AsJson,
    Force,
    Seed,
    check_image_output,
    check_output,
    check_table_output,
    numbers,
    show,
    words,
)
from polysim.errors import PolysimError
from polysim.progress import reporting

if TYPE_CHECKING:
    from polysim.distributions.sec import Method

Text = str | None
CalibrationOption = Annotated[
    Text, typer.Option(help="The polynomial of log10 M, highest power first, with commas.")
]
Standards = Annotated[
    Path | None, typer.Option(help="A folder of their traces, or a table of times and masses.")
]
Order = Annotated[int | None, typer.Option(help="Of the fit to the standards.")]
Limits = Annotated[Text, typer.Option(metavar="START,END", help="Of the integration.")]
Baseline = Annotated[Text, typer.Option(metavar="START,END", help="Two times on it.")]
MarkHouwink = Annotated[
    Text, typer.Option(metavar="K,a,K,a", help="Of the standards, then of the sample.")
]
Detector = Annotated[Text, typer.Option(help="Part of its name; by default the RI.")]
Peak = Annotated[int | None, typer.Option(help="Its number in a Shimadzu export.")]
Columns = Annotated[Text, typer.Option(metavar="X,Y", help="Their headers, or numbers from 1.")]
XAxis = Annotated[Text, typer.Option("--x", help="time, volume, mass or log-mass.")]
YAxis = Annotated[Text, typer.Option("--y", help="dw/dlogM, dw/dM, dn/dM, slices or cumulative.")]
MethodOption = Annotated[Path | None, typer.Option(help="Saved settings to start from.")]
Skew = Annotated[float, typer.Option(help="The tail to low mass, in log10 M.")]
Broadening = Annotated[float, typer.Option(help="Symmetric, in log10 M.")]


def sec(
    path: Annotated[
        Path, typer.Argument(metavar="FILE", help="An export or a table, or a folder of them.")
    ],
    calibration: CalibrationOption = None,
    standards: Standards = None,
    order: Order = None,
    limits: Limits = None,
    baseline: Baseline = None,
    mark_houwink: MarkHouwink = None,
    detector: Detector = None,
    peak: Peak = None,
    columns: Columns = None,
    x: XAxis = None,
    y: YAxis = None,
    method: MethodOption = None,
    save_method: Annotated[Path | None, typer.Option(help="Save the settings as JSON.")] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw what was integrated. For a folder, a folder.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Compute Mn, Mw, Mz and dispersity from an SEC curve.

    Example: polysim sec trace.csv --calibration=-0.5,12 --plot trace.png
    """
    _check_method_output(save_method, force)
    check_image_output(None if path.is_dir() else plot, force)
    lists = {"calibration": calibration, "limits": limits, "baseline": baseline}
    lists["mark_houwink"] = mark_houwink
    choices = {"detector": detector, "peak": peak, "x": x, "y": y}
    settings = chosen_method(method, standards, order, lists, columns, choices)

    if path.is_dir():
        _read_folder(path, settings, plot, force, as_json)
    else:
        analysis = polysim.sec.read(path, settings)
        _draw(analysis, plot)
        show(as_json, analysis.to_dict(), analysis.facts())
    if save_method:
        settings.save(save_method)


def chosen_method(
    saved: Path | None,
    standards: Path | None,
    order: int | None,
    lists: dict[str, Text],
    columns: Text,
    others: dict[str, Any],
) -> "Method":
    """Builds an SEC method from a command's options.

    Args:
        saved: a method's file to start from.
        standards: to calibrate with.
        order: of the fit to them.
        lists: the options that hold numbers with commas, by field of `Method`.
        columns: two headers with a comma.
        others: the remaining fields of `Method`.

    Returns:
        The method.

    Raises:
        PolysimError: if the options contradict each other.
    """
    from polysim.distributions.sec import Method, calibrate

    if lists["calibration"] and standards:
        raise PolysimError("give either --calibration or --standards")
    if order is not None and not standards:
        raise PolysimError("--order goes with --standards")
    others = others | {
        name: numbers(f"--{name.replace('_', '-')}", lists[name]) or None for name in lists
    }
    method = Method.load(saved) if saved else Method()
    method = method.updated(columns=words(columns) or None, **others)
    return method.updated(calibration=calibrate(standards, order, method)) if standards else method


def _check_method_output(path: Path | None, force: bool) -> None:
    if path:
        check_output(path, force)
        if path.suffix.lower() != ".json":
            raise PolysimError(f"{path}: a method's file name must end in .json")


def _read_folder(folder: Path, method: Any, plots: Path | None, force: bool, as_json: bool) -> None:
    """A file that cannot be read keeps its row, and makes the command fail at the end."""
    from polysim.distributions.sec.standards import data_files

    (files, skipped), results, rows = data_files(folder), [], []
    images = {file: plots / f"{file.name}.png" for file in files} if plots else {}
    for image in images.values():
        image.parent.mkdir(exist_ok=True)
        check_output(image, force)
    with reporting(True, "Reading") as report:
        for file in files:
            try:
                analysis = polysim.sec.read(file, method)
                _draw(analysis, images.get(file))
                results.append(row := analysis.to_dict())
                text = (
                    f"Mn {row['mn']:,.0f}  Mw {row['mw']:,.0f}  dispersity {row['dispersity']:.3f}"
                )
                rows.append((file.name, f"{text}  left out {row['left_out']:.1%}"))
            except (PolysimError, OSError) as error:
                results.append({"file": str(file), "error": str(error)})
                rows.append((file.name, "not read"))
            report(len(results) / len(files))
    rows += [(name, "not read, for its ending") for name in skipped]
    show(as_json, {"files": results, "skipped": skipped}, rows)
    if errors := [row["error"] for row in results if "error" in row]:
        raise PolysimError("\n".join(errors))


def _draw(analysis: Any, path: Path | None) -> None:
    if path:
        polysim.plots.save(polysim.plots.sec(analysis), path)


def simulate_sec(
    mn: Annotated[float, typer.Option(help="What the trace is to read as, in g/mol.")],
    mw: Annotated[float, typer.Option()],
    out: Annotated[Path, typer.Option(help="The trace, as .csv, .tsv or .xlsx.")],
    distribution: Annotated[str, typer.Option(help="log-normal or schulz-zimm.")] = "log-normal",
    broadening: Broadening = 0.02,
    skew: Skew = 0.0,
    noise: Annotated[float, typer.Option(help="Over the peak's height.")] = 0.0,
    drift: Annotated[float, typer.Option(help="Of the baseline, over the peak's height.")] = 0.0,
    seed: Seed = None,
    save_method: Annotated[Path | None, typer.Option(help="The method that reads it.")] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write a simulated SEC trace that has a given Mn and Mw.

    Example: polysim simulate-sec --mn 30000 --mw 54000 --noise 0.002 --out trace.csv
    """
    check_table_output(out, force)
    _check_method_output(save_method, force)
    flaws = {"broadening": broadening, "skew": skew, "noise": noise, "drift": drift}
    run = polysim.sec.simulate(mn, mw, distribution, **flaws, seed=seed)
    if save_method:
        run.method.save(save_method)
    run.trace.save(out)
    method = run.method.model_dump(exclude_none=True)
    data = {"out": str(out), "seed": run.seed, "method": method, **run.distribution.to_dict()}
    rows = [("Wrote", f"{out}, seed {run.seed}"), ("Method", json.dumps(method))]
    show(as_json, data, rows + run.analysis.facts()[2:5])
