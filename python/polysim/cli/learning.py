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

Table = Annotated[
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

_PASSED = ("features", "base", "rescale", "spelling", "target_scale", "keep_outliers", "device")
_SETTINGS = ("width", "depth", "learning_rate", "epochs", "members", "graphs", "by", "seed")


def _options(given: dict[str, Any]) -> dict[str, Any]:
    """From a command's arguments to those of the Python functions."""
    from polysim.gcn.settings import read_settings

    changes = {name: given.get(name) for name in _SETTINGS}
    changes["pooling"] = words(given["pooling"]) or None
    stored = read_settings(given["settings"]) if given.get("settings") else {}
    return (
        stored
        | {name: value for name, value in changes.items() if value is not None}
        | {name: given[name] for name in _PASSED}
        | {name: all_words(given[name]) for name in ("context", "classes")}
        | {"progress": True}
    )


def train(
    table: Table,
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
    options = _options(locals())
    from polysim import gcn

    model = gcn.train(table, target, out, overwrite=force, **options)
    show(as_json, {"out": str(out)} | model.to_dict(), [*model.facts(), ("Wrote", str(out))])


def predict(
    model: ModelArgument,
    table: Table,
    out: TableOut,
    device: Device = "cpu",
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Predict for each row of a table, with 90% intervals of 1.645 standard deviations.

    Example: polysim predict model new.csv --out predictions.csv
    """
    check_table_output(out, force)
    from polysim import gcn

    trained = gcn.Model.load(model)
    about, samples = trained.description, trained.read(table, progress=True)
    found = trained.predict(samples, device=device, progress=True)
    inputs = [*samples.used, *(column.name for column in about.context)]
    show_predictions(found, about.targets[0].name, samples.records, inputs, out, as_json)


def evaluate(
    table: Table,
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
    options = _options(locals())
    check_table_output(out, force)
    if plot and plot.exists() and not (force and plot.is_dir()):
        raise PolysimError(f"{plot}: exists; choose another name, or add --force")
    from polysim import gcn

    groups = all_words(group)
    found = gcn.evaluate(table, target, folds=fold_choice(folds), group=groups, **options)
    show(as_json, found.to_dict(), found.facts())
    if out:
        found.samples.records.write(found.predictions(), out)
    if plot:
        from polysim.plots import networks, save

        plot.mkdir(parents=True, exist_ok=True)
        for name, figure in networks.all_of(found):
            save(figure, plot / f"{name}.png")


def tune(
    table: Table,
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
    options = _options(locals())
    check_output(out, force)
    if out.suffix.lower() != ".json":
        raise PolysimError(f"{out}: the name must end in .json")
    from polysim import gcn
    from polysim.gcn.settings import write_settings

    found = gcn.tune(table, target, trials=trials, folds=folds, **options)
    write_settings(found.best, out)
    show(as_json, {"out": str(out)} | found.to_dict(), [*found.facts(), ("Wrote", str(out))])
