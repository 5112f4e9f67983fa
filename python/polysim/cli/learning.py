"""Commands of the graph network."""

from pathlib import Path
from typing import Annotated, Any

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
    check_output,
    check_table_output,
    count_option,
    fold_choice,
    show,
    show_predictions,
    words,
)
from polysim.errors import PolysimError
from polysim.gcn.options import Changes, Start, Task

SampleTable = Annotated[
    Path, typer.Argument(metavar="TABLE", help="A sample table, or a library's data set.")
]
Columns = list[str] | None
Context = Annotated[Columns, typer.Option(metavar="A,B", help="Columns that are inputs too.")]
Classes = Annotated[Columns, typer.Option(metavar="A,B", help="Numbers to take as classes.")]
Features = Annotated[
    str | None,
    typer.Option(help="rdkit (the default), random, a table of vectors or an encoder's name."),
]
Base = Annotated[Path | None, typer.Option("--from", metavar="MODEL", help="Fine-tune this.")]
Rescale = Annotated[bool, typer.Option("--rescale", help="The target's scale is meant to differ.")]
SettingsFile = Annotated[Path | None, typer.Option(help="As polysim tune writes them.")]
Width = Annotated[int | None, typer.Option(help="Of the network.")]
Depth = Annotated[int | None, typer.Option(help="GraphSAGE blocks.")]
Pooling = Annotated[str | None, typer.Option(help="Any of mean,max,sum.")]
Rate = Annotated[float | None, typer.Option(help="At its peak.")]
Epochs = Annotated[int | None, typer.Option(help="At most.")]
Members = Annotated[int | None, typer.Option(help="Networks in the ensemble.")]
Graphs = Annotated[int | None, count_option("For each row.")]
By = Annotated[str | None, typer.Option(help="Sample graphs by number or by weight.")]
Device = Annotated[str, typer.Option(help="As torch names it, such as cuda.")]


def _checked(
    table: Path, task: Task, start: Start, changes: Changes, file: Path | None, also: list[str]
) -> dict[str, Any]:
    """The arguments for the Python function. What can be refused before torch loads, is."""
    from polysim.gcn.data.headers import open_table
    from polysim.gcn.settings import Settings, read_settings
    from polysim.learning.model_files import check_is_model

    given = {name: value for name, value in changes._asdict().items() if value is not None}
    given = (read_settings(file) if file else {}) | given
    Settings().updated(given)
    if isinstance(start.base, Path):
        check_is_model(start.base)
    if not table.is_dir():
        names = [*task.target, *task.context, *task.classes, *also]
        open_table(table, names).require(*names).refuse_faults(in_rows=False)
    return {"table": table, "progress": True} | task._asdict() | start._asdict() | given


def train(
    table: SampleTable,
    target: Targets,
    out: ModelOut,
    context: Context = None,
    classes: Classes = None,
    features: Features = None,
    base: Base = None,
    rescale: Rescale = False,
    settings: SettingsFile = None,
    width: Width = None,
    depth: Depth = None,
    pooling: Pooling = None,
    learning_rate: Rate = None,
    epochs: Epochs = None,
    members: Members = None,
    graphs: Graphs = None,
    by: By = None,
    spelling: Spelling = "refuse",
    target_scale: TargetScale = "auto",
    keep_outliers: KeepOutliers = False,
    device: Device = "cpu",
    seed: FixedSeed = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Train a graph network on measured properties. If interrupted, the same command carries on.

    Example: polysim train samples.csv --target tg_K --out model
    """
    from polysim.learning.model_files import check_model_folder

    check_model_folder(out, force)
    task = Task(
        target, all_words(context), all_words(classes), spelling, target_scale, keep_outliers
    )
    start, pools = Start(features, base, rescale, device), words(pooling) or None
    changes = Changes(
        width, depth, pools, None, learning_rate, epochs, None, members, graphs, by, seed
    )
    options = _checked(table, task, start, changes, settings, [])
    from polysim import gcn

    model = gcn.train(out=out, overwrite=force, **options)
    show(as_json, {"out": str(out)} | model.to_dict(), [*model.facts(), ("Wrote", str(out))])


def predict(
    model: ModelArgument,
    table: SampleTable,
    out: TableOut,
    device: Device = "cpu",
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Predict for each row of a table, with 90% intervals of 1.645 standard deviations.

    Example: polysim predict model new.csv --out predictions.csv
    """
    from polysim.learning.model_files import check_is_model

    check_table_output(out, force)
    check_is_model(model)
    table.stat()
    from polysim import gcn

    trained = gcn.Model.load(model)
    about, samples = trained.description, trained.read(table, progress=True)
    found = trained.predict(samples, device=device, progress=True)
    inputs = [*samples.used, *(column.name for column in about.context)]
    show_predictions(found, about.targets[0].name, samples.records, inputs, out, as_json)


def evaluate(
    table: SampleTable,
    target: Targets,
    folds: Folds = "5",
    group: Annotated[Columns, typer.Option(metavar="A,B", help="Rows to keep in one fold.")] = None,
    out: Annotated[Path | None, typer.Option(help="A table of the held-out predictions.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="DIR", help="A folder for plots.")] = None,
    context: Context = None,
    classes: Classes = None,
    features: Features = None,
    base: Base = None,
    rescale: Rescale = False,
    settings: SettingsFile = None,
    width: Width = None,
    depth: Depth = None,
    pooling: Pooling = None,
    learning_rate: Rate = None,
    epochs: Epochs = None,
    members: Members = None,
    graphs: Graphs = None,
    by: By = None,
    spelling: Spelling = "refuse",
    target_scale: TargetScale = "auto",
    keep_outliers: KeepOutliers = False,
    device: Device = "cpu",
    seed: FixedSeed = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Cross-validate the graph network. Folds that it makes are grouped by polymer.

    Example: polysim evaluate samples.csv --target tg_K --plot plots
    """
    deal, groups = fold_choice(folds), all_words(group)
    task = Task(
        target, all_words(context), all_words(classes), spelling, target_scale, keep_outliers
    )
    start, pools = Start(features, base, rescale, device), words(pooling) or None
    changes = Changes(
        width, depth, pools, None, learning_rate, epochs, None, members, graphs, by, seed
    )
    options = _checked(
        table, task, start, changes, settings, [*groups, *([deal] if isinstance(deal, str) else [])]
    )
    check_table_output(out, force)
    if plot and plot.exists() and not (force and plot.is_dir()):
        raise PolysimError(f"{plot}: exists; choose another name, or add --force")
    from polysim import gcn

    found = gcn.evaluate(folds=deal, group=groups, **options)
    show(as_json, found.to_dict(), found.facts())
    if out:
        found.samples.records.write(found.predictions(), out)
    if plot:
        from polysim.plots import networks, save

        plot.mkdir(parents=True, exist_ok=True)
        for name, figure in networks.all_of(found):
            save(figure, plot / f"{name}.png")


def tune(
    table: SampleTable,
    target: Targets,
    out: Annotated[Path, typer.Option(help="A .json file, for train --settings.")],
    trials: Annotated[int, typer.Option(help="How many settings to try.")] = 12,
    folds: Annotated[int, typer.Option(help="How many inner folds to make.")] = 3,
    context: Context = None,
    classes: Classes = None,
    features: Features = None,
    base: Base = None,
    rescale: Rescale = False,
    width: Width = None,
    depth: Depth = None,
    pooling: Pooling = None,
    learning_rate: Rate = None,
    epochs: Epochs = None,
    graphs: Graphs = None,
    by: By = None,
    spelling: Spelling = "refuse",
    target_scale: TargetScale = "auto",
    keep_outliers: KeepOutliers = False,
    device: Device = "cpu",
    seed: FixedSeed = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Search width, depth, pooling and learning rate on inner folds of the training rows.

    Example: polysim tune samples.csv --target tg_K --out settings.json
    """
    task = Task(
        target, all_words(context), all_words(classes), spelling, target_scale, keep_outliers
    )
    start, pools = Start(features, base, rescale, device), words(pooling) or None
    changes = Changes(
        width, depth, pools, None, learning_rate, epochs, None, None, graphs, by, seed
    )
    options = _checked(table, task, start, changes, None, [])
    check_output(out, force)
    if out.suffix.lower() != ".json":
        raise PolysimError(f"{out}: the name must end in .json")
    from polysim import gcn
    from polysim.gcn.settings import write_settings

    found = gcn.tune(trials=trials, folds=folds, **options)
    write_settings(found.best, out)
    show(as_json, {"out": str(out)} | found.to_dict(), [*found.facts(), ("Wrote", str(out))])
