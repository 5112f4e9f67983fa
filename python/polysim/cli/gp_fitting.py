"""Commands that fit and judge Gaussian processes."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from polysim.cli.common import (
    AsJson,
    FixedSeed,
    Folds,
    Force,
    KeepOutliers,
    ModelArgument,
    ModelOut,
    Spelling,
    TableOut,
    Targets,
    TargetScale,
    all_words,
    check_image_output,
    check_table_output,
    fold_choice,
    numbers,
    show,
    show_predictions,
    words,
)
from polysim.cli.learning import Sheet
from polysim.errors import PolysimError, needs_extra

TableArgument = Annotated[Path, typer.Argument(metavar="TABLE", help="A CSV file or a workbook.")]
Columns = list[str] | None
Categorical = Annotated[Columns, typer.Option(metavar="A,B", help="Unordered levels, or SMILES.")]
Ordinal = Annotated[Columns, typer.Option(metavar="A,B", help="Ordered levels.")]
Numeric = Annotated[
    Columns, typer.Option(metavar="A,B", help="Numbers. With no input named, all columns are used.")
]
Order = Annotated[Columns, typer.Option(metavar="A=low,high", help="The order of text levels.")]
Optional = Annotated[Columns, typer.Option(metavar="A,B", help="Inputs that only some rows have.")]
Kernel = Annotated[
    str,
    typer.Option(help="auto, multiplicative, additive, ezgp, lvgp, lmgp, sum-product or scaled."),
]
Proteins = Annotated[Path | None, typer.Option(metavar="FASTA", help="The proteins' sequences.")]
ProteinColumn = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="By default, the one with the FASTA's names.")
]
Descriptors = Annotated[str, typer.Option(help="vhse, esm2, or an encoder's name or folder.")]
Priors = Annotated[bool, typer.Option(help="Without them, plain maximum likelihood.")]
Calibrate = Annotated[bool, typer.Option(help="Set the intervals' width on inner folds.")]
Starts = Annotated[int, typer.Option(help="Random starts for each fit.")]
Chemistry = Annotated[bool, typer.Option(help="Read SMILES as molecules, and not as mere names.")]
Failed = Annotated[
    str | None,
    typer.Option(metavar="MARK", help="What a target's cell holds where an experiment failed."),
]
Dimensions = Annotated[int, typer.Option(help="Of the latent spaces.")]


def _inputs(
    numeric: Columns, categorical: Columns, ordinal: Columns, level_order: Columns
) -> tuple[Columns, Columns, Columns | dict[str, Columns]]:
    orders: dict[str, Columns] = dict.fromkeys(all_words(ordinal))
    for entry in level_order or ():
        name, _, levels = entry.partition("=")
        if not levels:
            raise PolysimError(f"--level-order: {entry!r} is not like size=small,medium,large")
        orders[name.strip()] = words(levels)
    return all_words(numeric) or None, all_words(categorical) or None, orders or None


def fit(
    table: TableArgument,
    target: Targets,
    out: ModelOut,
    categorical: Categorical = None,
    ordinal: Ordinal = None,
    numeric: Numeric = None,
    level_order: Order = None,
    optional: Optional = None,
    kernel: Kernel = "auto",
    proteins: Proteins = None,
    protein_column: ProteinColumn = None,
    descriptors: Descriptors = "vhse",
    priors: Priors = True,
    calibrate: Calibrate = True,
    starts: Starts = 3,
    dimensions: Dimensions = 2,
    spelling: Spelling = "refuse",
    target_scale: TargetScale = "auto",
    keep_outliers: KeepOutliers = False,
    chemistry: Chemistry = True,
    failed: Failed = None,
    sheet: Sheet = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the latent maps.")] = None,
    seed: FixedSeed = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Fit a Gaussian process to a table of measurements.

    Example: polysim gp fit panel.csv --target binding --out gp-model
    """
    from polysim import gp
    from polysim.gp.data.problems import read_problems
    from polysim.gp.settings import Settings
    from polysim.learning.model_files import check_model_folder

    check_model_folder(out, force)
    check_image_output(plot, force)
    inputs = _inputs(numeric, categorical, ordinal, level_order)
    described = (all_words(optional) or None, proteins, protein_column, descriptors)
    fitting = (priors, starts, calibrate, dimensions, spelling, target_scale, keep_outliers)
    settings = Settings(
        kernel.lower(), *(inputs + described + fitting), chemistry, failed, seed or 0
    )
    problems = read_problems(settings, table, target, sheet=sheet)
    model = gp.CategoricalGP(**settings._asdict()).fit_problems(problems, progress=True)
    model.save(out)
    show(as_json, {"out": str(out)} | model.to_dict(), [*model.facts(), ("Wrote", str(out))])
    if plot:
        from polysim import plots

        plots.save(plots.latent_maps(model), plot)


def predict(
    model: ModelArgument,
    table: TableArgument,
    out: TableOut,
    sheet: Sheet = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Predict for each row of a table, with 95% intervals of 1.96 standard deviations.

    Example: polysim gp predict gp-model new.csv --out predictions.csv
    """
    check_table_output(out, force)
    from polysim import gp
    from polysim.gp.description import FORMAT, read_for

    records, fitted = read_for(FORMAT.describe(model), table, sheet), gp.CategoricalGP.load(model)
    inputs = fitted.training.inputs.names
    show_predictions(
        fitted.predict_table(records), fitted.targets[0], records, inputs, out, as_json
    )


def evaluate(
    table: TableArgument,
    target: Targets,
    categorical: Categorical = None,
    ordinal: Ordinal = None,
    numeric: Numeric = None,
    kernel: Kernel = "auto",
    compare: Annotated[bool, typer.Option("--compare", help="Add the other kernels.")] = False,
    folds: Folds = "5",
    repeats: Annotated[int, typer.Option(help="How often to deal the folds anew.")] = 1,
    group: Annotated[Columns, typer.Option(metavar="A,B", help="Rows to keep in one fold.")] = None,
    level_order: Order = None,
    optional: Optional = None,
    proteins: Proteins = None,
    protein_column: ProteinColumn = None,
    descriptors: Descriptors = "vhse",
    priors: Priors = True,
    calibrate: Calibrate = True,
    starts: Starts = 3,
    dimensions: Dimensions = 2,
    spelling: Spelling = "refuse",
    target_scale: TargetScale = "auto",
    keep_outliers: KeepOutliers = False,
    chemistry: Chemistry = True,
    failed: Failed = None,
    sheet: Sheet = None,
    out: Annotated[Path | None, typer.Option(help="A table of the held-out predictions.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the first target's parity plot.")] = None,
    seed: FixedSeed = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Cross-validate one kernel, or all side by side.

    Example: polysim gp evaluate panel.csv --target binding --group polymer --compare
    """
    from polysim.gp.data.problems import deal, read_problems
    from polysim.gp.settings import Settings
    from polysim.tables.writing import write_table

    check_table_output(out, force)
    check_image_output(plot, force)
    inputs = _inputs(numeric, categorical, ordinal, level_order)
    described = (all_words(optional) or None, proteins, protein_column, descriptors)
    fitting = (priors, starts, calibrate, dimensions, spelling, target_scale, keep_outliers)
    settings = Settings(
        kernel.lower(), *(inputs + described + fitting), chemistry, failed, seed or 0
    )
    problems = read_problems(settings, table, target, [] if folds.isdecimal() else [folds], sheet)
    with needs_extra("learn"):
        deals = [
            deal(problem, fold_choice(folds), all_words(group), repeats) for problem in problems
        ]
        from polysim.gp.evaluation import cross_validate

    found = cross_validate(problems, deals, compare, progress=True)
    show(as_json, found.to_dict(), found.facts())
    if out:
        write_table(found.all_predictions(), out)
    if plot:
        from polysim import plots

        rows = found.predictions[found.predictions["kernel"] == found.kernel]
        plots.save(
            plots.parity(rows["measured"], rows["pred"], found.target, is_log=found.is_log), plot
        )


def proteins(
    fasta: Annotated[Path, typer.Argument(metavar="FASTA", help="The proteins' sequences.")],
    out: TableOut,
    descriptors: Descriptors = "vhse",
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write the descriptors of proteins to a table.

    Example: polysim gp proteins proteins.fasta --descriptors esm2 --out esm2.csv
    """
    check_table_output(out, force)
    from polysim.features import describe_proteins
    from polysim.tables.writing import write_table

    table = describe_proteins(fasta, descriptors)
    write_table(table.reset_index(), out)
    data = {"out": str(out), "proteins": table.to_dict("index")}
    show(as_json, data, [("Wrote", f"{out}: {len(table)} proteins, {table.shape[1]} descriptors")])


def study(
    out: Annotated[Path, typer.Option(help="The results' table. It is carried on if it exists.")],
    replications: Annotated[int, typer.Option(help="The paper has 50.")] = 1,
    rows: Annotated[str, typer.Option(help="The tables' sizes.")] = "100,500,1000",
    kernels: Annotated[str | None, typer.Option(help="By default the five published ones.")] = None,
    priors: Priors = False,
    minutes: Annotated[float | None, typer.Option(help="Start nothing new after this.")] = None,
    seed: FixedSeed = None,
    as_json: AsJson = False,
) -> None:
    """Compare kernels on simulated tables. One replication takes some minutes on one core.

    Example: polysim gp study --replications 50 --out study.csv
    """
    from polysim import gp
    from polysim.gp.settings import PUBLISHED

    sizes, names = numbers("--rows", rows), words(kernels) or PUBLISHED
    run = partial(gp.study, rows=sizes, kernels=names, priors=priors, seed=seed or 0)
    results = run(out, replications, minutes=minutes, progress=True)
    summary = gp.summarize(results)
    data = {"out": str(out), "results": json.loads(summary.to_json(orient="records"))}
    lines = []
    for (scenario, count), part in summary.groupby(["scenario", "rows"], sort=False):
        scores = (f"{k} {r2:.3f}" for k, r2 in zip(part["kernel"], part["r2"], strict=True))
        lines.append((f"{scenario}, {count} rows", "  ".join(scores)))
    show(as_json, data, [*lines, ("Wrote", str(out))])
