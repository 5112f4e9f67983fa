"""Commands of the graph network."""

import re
import warnings
from collections.abc import Sequence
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
from polysim.gcn.options import Changes, Reading, Start, Task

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


Roles = Annotated[
    Columns,
    typer.Option(
        "--column",
        metavar="ROLE=HEADER",
        help="The column for a role such as psmiles, mn or volume_fraction_1. May repeat.",
    ),
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="Of a workbook.")]
Skip = Annotated[bool, typer.Option("--skip-bad-rows", help="Use the other rows, and list these.")]
Values = Annotated[
    Columns, typer.Option("--set", metavar="COLUMN=VALUE", help="Such as T=150. May repeat.")
]


def _pairs(flag: str, texts: Columns) -> dict[str, str]:
    """A SMILES may hold a =, so it is cut from its header at the last."""
    pairs = {}
    for text in texts or ():
        has_unit_first = flag == "--column" and "*" in text.rpartition("=")[0]
        name, equals, value = text.rpartition("=") if has_unit_first else text.partition("=")
        if not equals or name.strip() in pairs:
            raise PolysimError(f"{flag}: {text!r} {'repeats a name' if equals else 'has no ='}")
        pairs[name.strip()] = value.strip()
    return pairs


def _check_table(table: Path, names: list[str], reading: Reading) -> None:
    from polysim.gcn.data.headers import ColumnUse, open_table, role_of

    list(map(role_of, reading.columns or ()))
    if not table.is_dir():
        use = ColumnUse(names, chosen=reading.columns or {}, sheet=reading.sheet)
        open_table(table, use).require(*names).refuse_faults(in_rows=False)


def _checked(
    table: Path,
    groups: tuple[Task, Reading, Start, Changes],
    file: Path | None = None,
    also: Sequence[str] = (),
) -> dict[str, Any]:
    """The arguments for the Python function. What can be refused before torch loads, is."""
    from polysim.gcn.settings import Settings, read_settings
    from polysim.learning.model_files import check_is_model

    task, reading, start, changes = groups
    given = {name: value for name, value in changes._asdict().items() if value is not None}
    given = (read_settings(file) if file else {}) | given
    Settings().updated(given)
    if isinstance(start.base, Path):
        check_is_model(start.base)
    _check_table(table, [*task.target, *task.context, *task.classes, *also], reading)
    named = task._asdict() | reading._asdict() | start._asdict()
    return {"table": table, "progress": True} | named | given


def train(
    table: SampleTable,
    target: Targets,
    out: ModelOut,
    context: Context = None,
    classes: Classes = None,
    columns: Roles = None,
    sheet: Sheet = None,
    skip_bad_rows: Skip = False,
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
    reading = Reading(_pairs("--column", columns), sheet, skip_bad_rows)
    start, pools = Start(features, base, rescale, device), words(pooling) or None
    changes = Changes(
        width, depth, pools, None, learning_rate, epochs, None, members, graphs, by, seed
    )
    options = _checked(table, (task, reading, start, changes), settings)
    from polysim import gcn

    model = gcn.train(out=out, overwrite=force, **options)
    show(as_json, {"out": str(out)} | model.to_dict(), [*model.facts(), ("Wrote", str(out))])


def predict(
    model: ModelArgument,
    table: Annotated[
        str, typer.Argument(help="A sample table, a library's data set, or a repeat unit's SMILES.")
    ],
    out: Annotated[
        Path | None, typer.Option(help="The table to write: .csv, .tsv, .xlsx or .parquet.")
    ] = None,
    values: Values = None,
    columns: Roles = None,
    sheet: Sheet = None,
    skip_bad_rows: Annotated[
        bool, typer.Option("--skip-bad-rows", help="Leave them out, and do not just flag them.")
    ] = False,
    embeddings: Annotated[bool, typer.Option("--embeddings", help="Add those too.")] = False,
    device: Device = "cpu",
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Predict for each row of a table, with 90% intervals of 1.645 standard deviations.

    Example: polysim predict model new.csv --out predictions.csv

    For one polymer: polysim predict model '*CC(*)c1ccccc1' --set mn=20000
    """
    import pandas as pd

    from polysim.gcn.data.headers import is_smiles
    from polysim.learning.model_files import check_is_model

    check_table_output(out, force)
    check_is_model(model)
    reading, cells = Reading(_pairs("--column", columns), sheet), _pairs("--set", values)
    if not is_smiles(table):
        _check_table(Path(table), [], reading)
        if cells or not out:
            raise PolysimError("a table needs --out, and only a SMILES takes --set")
    from polysim import gcn

    trained = gcn.Model.load(model)
    about = trained.description
    source = pd.DataFrame([{"psmiles": table} | cells]) if is_smiles(table) else table
    for name in (column.name for column in about.context if is_smiles(table)):
        if name.casefold() not in map(str.casefold, cells):
            raise PolysimError(
                f"the model's predictions depend on {name}; add --set '{name}=VALUE'"
            )
    samples = trained.read(source, True, reading.columns, sheet)
    if is_smiles(table) and (
        fault := samples.records.reasons()[0] or "".join(map(_unused, samples.left_out))
    ):
        raise PolysimError(fault)
    found = trained.predict(samples, embeddings=embeddings, device=device, progress=True)
    if skip_bad_rows and len(samples):
        for line in samples.records.faults_by_line():
            warnings.warn(f"skipped {line}", stacklevel=1)
        found = found.iloc[samples.rows]
    if out:
        inputs = [*samples.used, *(column.name for column in about.context)]
        show_predictions(found, about.targets[0].name, samples.records, inputs, out, as_json)
        return
    row = found.to_dict("records")[0]
    lines = [(str(k), f"{v:.5g}" if isinstance(v, float) else v) for k, v in row.items() if v != ""]
    show(as_json, {str(name): value for name, value in row.items()}, lines)


def _unused(name: str) -> str:
    return f'--set: "{name}" is no input of the model. '


def evaluate(
    table: SampleTable,
    target: Targets,
    folds: Folds = "5",
    group: Annotated[Columns, typer.Option(metavar="A,B", help="Rows to keep in one fold.")] = None,
    out: Annotated[Path | None, typer.Option(help="A table of the held-out predictions.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="DIR", help="A folder for plots.")] = None,
    context: Context = None,
    classes: Classes = None,
    columns: Roles = None,
    sheet: Sheet = None,
    skip_bad_rows: Skip = False,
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
    reading = Reading(_pairs("--column", columns), sheet, skip_bad_rows)
    start, pools = Start(features, base, rescale, device), words(pooling) or None
    changes = Changes(
        width, depth, pools, None, learning_rate, epochs, None, members, graphs, by, seed
    )
    options = _checked(
        table,
        (task, reading, start, changes),
        settings,
        [*groups, *([deal] if isinstance(deal, str) else [])],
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
    columns: Roles = None,
    sheet: Sheet = None,
    skip_bad_rows: Skip = False,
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
    reading = Reading(_pairs("--column", columns), sheet, skip_bad_rows)
    start, pools = Start(features, base, rescale, device), words(pooling) or None
    changes = Changes(
        width, depth, pools, None, learning_rate, epochs, None, None, graphs, by, seed
    )
    options = _checked(table, (task, reading, start, changes))
    check_output(out, force)
    if out.suffix.lower() != ".json":
        raise PolysimError(f"{out}: the name must end in .json")
    from polysim import gcn
    from polysim.gcn.settings import write_settings

    found = gcn.tune(trials=trials, folds=folds, **options)
    write_settings(found.best, out)
    show(as_json, {"out": str(out)} | found.to_dict(), [*found.facts(), ("Wrote", str(out))])


def design(
    model: ModelArgument,
    want: Annotated[
        list[str],
        typer.Option(
            metavar="TARGET=VALUE",
            help="Such as tg_K=330, tg_K=320..340, 'tg_K>350' or phase=lamellar. May repeat.",
        ),
    ],
    monomers: Annotated[
        list[str], typer.Option(metavar="SMILES,SMILES", help="The repeat units on the shelf.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A folder for the table and recipes.")],
    values: Values = None,
    architecture: Annotated[
        Columns, typer.Option(metavar="A,B", help="By default those of the training rows.")
    ] = None,
    sequence: Annotated[
        Columns, typer.Option(metavar="A,B", help="By default those, homopolymer and random.")
    ] = None,
    mn: Annotated[
        str | None, typer.Option(metavar="LOW..HIGH", help="By default that of the training rows.")
    ] = None,
    most_monomers: Annotated[int, typer.Option(min=1, max=10, help="In one polymer.")] = 3,
    candidates: Annotated[int, typer.Option(min=1, max=100, help="How many to give.")] = 5,
    device: Device = "cpu",
    seed: FixedSeed = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Find polymers that are likely to have wanted properties, and write their recipes.

    Example: polysim design model --want tg_K=330 --monomers '*CC(*)c1ccccc1,*CC(*)C(=O)OC' --out d
    """
    from polysim.gcn.search.designs import check_design_folder
    from polysim.learning.model_files import check_is_model

    check_is_model(model)
    check_design_folder(out, force)
    wishes = _pairs("--want", [re.sub(r"^([^=<>]*)(?=[<>])", r"\1=", text) for text in want])
    context = _pairs("--set", values)
    from polysim import gcn

    found = gcn.design(
        model,
        wishes,
        all_words(monomers),
        context=context,
        architectures=all_words(architecture),
        sequences=all_words(sequence),
        mn=mn,
        most_monomers=most_monomers,
        candidates=candidates,
        seed=seed or 0,
        device=device,
        progress=True,
    )
    found.save(out, force)
    data: dict[str, Any] = found.to_dict() | {"out": str(out)}
    for candidate in data["candidates"]:
        candidate["recipe"] = str(out / candidate["recipe"])
    show(as_json, data, [*found.facts(), ("Wrote", str(out))])
