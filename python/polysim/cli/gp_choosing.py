"""Commands that rank polymers and choose the next ones."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from polysim.cli.common import (
    AsJson,
    FixedSeed,
    Force,
    ModelArgument,
    check_image_output,
    check_table_output,
    show,
    words,
)

Target = Annotated[str | None, typer.Option(help="Which to go by, if the model has several.")]
By = Annotated[str | None, typer.Option(metavar="A,B", help="The columns that name a polymer.")]
Over = Annotated[str | None, typer.Option(metavar="COLUMN", help="The panel, such as protein.")]
Objective = Annotated[
    Literal["mean", "worst", "contrast"], typer.Option(case_sensitive=False, help="Over the panel.")
]
Level = Annotated[str | None, typer.Option(help="The protein to set against the rest.")]
Standardize = Annotated[
    bool, typer.Option("--standardize", help="Put each protein on its own scale first.")
]
Minimize = Annotated[bool, typer.Option("--minimize/--maximize", help="Which end is best.")]
Out = Annotated[
    Path | None, typer.Option(help="The table to write: .csv, .tsv, .xlsx or .parquet.")
]


def rank(
    model: ModelArgument,
    table: Annotated[
        Path | None, typer.Argument(metavar="[TABLE]", help="By default, the training rows.")
    ] = None,
    target: Target = None,
    by: By = None,
    over: Over = None,
    objective: Objective = "mean",
    level: Level = None,
    standardize: Standardize = False,
    minimize: Minimize = False,
    out: Out = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the ranking.")] = None,
    heat_map: Annotated[Path | None, typer.Option(help="Draw the sorted predictions.")] = None,
    seed: FixedSeed = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Rank polymers, with 95% intervals from the joint posterior.

    Example: polysim gp rank gp-model --by polymer --over protein --objective worst
    """
    check_table_output(out, force)
    check_image_output(plot, force)
    check_image_output(heat_map, force)
    from polysim import gp
    from polysim.gp.description import read_for
    from polysim.tables.writing import write_table

    records = table and read_for(model, table, words(by))
    ranking = gp.rank(
        gp.CategoricalGP.load(model),
        records,
        target=target,
        by=words(by),
        over=over,
        objective=objective,
        level=level,
        standardize=standardize,
        minimize=minimize,
        seed=seed or 0,
    )
    if out:
        write_table(ranking.table, out)
    if plot or heat_map:
        from polysim import plots

        for path, figure in ((plot, plots.intervals), (heat_map, plots.heat_map)):
            if path:
                plots.save(figure(ranking), path)
    show(as_json, ranking.to_dict(), ranking.facts())


def suggest(
    model: ModelArgument,
    candidates: Annotated[Path, typer.Argument(metavar="TABLE", help="What could be made.")],
    batch: Annotated[int, typer.Option(help="How many to choose.")] = 5,
    target: Target = None,
    by: By = None,
    over: Over = None,
    objective: Objective = "mean",
    level: Level = None,
    standardize: Standardize = False,
    minimize: Minimize = False,
    out: Out = None,
    seed: FixedSeed = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Choose a batch of distinct, unmeasured candidates to make next.

    Example: polysim gp suggest gp-model candidates.csv --by polymer --over protein --batch 8
    """
    check_table_output(out, force)
    from polysim import gp
    from polysim.gp.description import read_for

    records = read_for(model, candidates, words(by))
    chosen = gp.suggest(
        gp.CategoricalGP.load(model),
        records,
        batch,
        target=target,
        by=words(by),
        over=over,
        objective=objective,
        level=level,
        standardize=standardize,
        minimize=minimize,
        seed=seed or 0,
    )
    if out:
        records.write(chosen, out)
    rows = json.loads(chosen.loc[:, ~chosen.columns.duplicated()].to_json(orient="records"))
    lines = [(f"{number}.", _in_words(row)) for number, row in enumerate(rows, 1)]
    show(as_json, {"suggestions": rows}, lines)


def _in_words(row: dict[str, object]) -> str:
    cells = {k: f"{v:.4g}" if isinstance(v, float) else v for k, v in row.items()}
    return ", ".join(f"{name} {cell}" for name, cell in cells.items() if cell not in ("", None))
