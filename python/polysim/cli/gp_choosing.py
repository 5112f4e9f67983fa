"""Commands that rank polymers and choose the next ones."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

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
from polysim.cli.learning import Sheet
from polysim.display import with_error
from polysim.errors import PolysimError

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
    sheet: Sheet = None,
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
    from polysim.gp.description import FORMAT, read_for
    from polysim.learning.targets import known_target
    from polysim.tables.writing import write_table

    stored = FORMAT.describe(model).require(over, *(() if table else words(by)))
    if target:
        known_target(stored.outcomes, target)
    records = table and read_for(stored, table, sheet, words(by), over)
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
    model: Annotated[
        Path, typer.Argument(metavar="[MODEL]", help="A model's folder; none for a first batch.")
    ],
    candidates: Annotated[
        Path | None,
        typer.Argument(metavar="CANDIDATES", help="A table, or a search space in a .toml file."),
    ] = None,
    batch: Annotated[int, typer.Option(min=1, help="How many to choose.")] = 5,
    target: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[=min|=VALUE]", help="An objective. May repeat. By default, all targets."
        ),
    ] = None,
    require: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LIMIT", help="Such as 'tg>=350', tg=340..360 or gelled=no. May repeat."
        ),
    ] = None,
    min_chance: Annotated[
        float | None,
        typer.Option(min=0, max=0.99, help="Of meeting the limits, for each suggestion."),
    ] = None,
    pending: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Experiments that are under way.")
    ] = None,
    by: By = None,
    over: Over = None,
    objective: Objective = "mean",
    level: Level = None,
    standardize: Standardize = False,
    minimize: Minimize = False,
    sheet: Sheet = None,
    out: Out = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the batch beside the Pareto front.")
    ] = None,
    seed: FixedSeed = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Choose a batch of distinct, unmeasured candidates to make next.

    Example: polysim gp suggest gp-model space.toml --target strength --target cost=min --batch 8
    """
    check_table_output(out, force)
    check_image_output(plot, force)
    from polysim import gp
    from polysim.gp.description import FORMAT, read_for
    from polysim.gp.design.spaces import as_space
    from polysim.gp.design.wishes import read_wish
    from polysim.tables.records import Records
    from polysim.tables.writing import write_table

    if candidates is None and model.is_dir():
        raise PolysimError("give the candidates after the model: a table, or a search space")
    folder, source = (model, candidates) if candidates else (None, model)
    stored = FORMAT.describe(folder).require(over) if folder else None
    wish = read_wish(stored.outcomes, target, require, minimize) if stored else None
    if plot and len(wish.axes if wish else ()) < 2:
        raise PolysimError("--plot needs a model with two targets that are numbers")
    pool = as_space(source) or (
        read_for(stored, source, sheet, words(by), over) if stored else Records(source, sheet=sheet)
    )
    waiting = pending and Records(pending, stored.inputs.names if stored else (), may_be_empty=True)

    fitted = gp.CategoricalGP.load(folder) if folder else None
    chosen = gp.suggest(
        fitted,
        pool,
        batch,
        target=target,
        require=require,
        min_chance=min_chance,
        pending=waiting,
        by=words(by),
        over=over,
        objective=objective,
        level=level,
        standardize=standardize,
        minimize=minimize,
        seed=seed or 0,
        progress=True,
    )
    distinct = chosen.loc[:, ~chosen.columns.duplicated()]
    data, lines = {"suggestions": json.loads(distinct.to_json(orient="records"))}, []
    if fitted:
        front = gp.pareto_front(
            fitted,
            target=target,
            require=require,
            by=words(by),
            over=over,
            objective=objective,
            level=level,
            standardize=standardize,
            minimize=minimize,
        )
        data, lines = data | front.to_dict(), front.facts()
        if plot:
            from polysim import plots

            plots.save(plots.pareto_front(front, chosen), plot)
    if out:
        (pool.write if isinstance(pool, Records) else write_table)(chosen, out)
    lines += [(f"{number}.", _in_words(row)) for number, row in enumerate(data["suggestions"], 1)]
    show(as_json, data, lines + [("Wrote", str(path)) for path in (out, plot) if path])


def _in_words(row: dict[str, Any]) -> str:
    """The inputs, and then what is expected of them."""
    cells, expected = dict(row), []
    if "score_std" in cells:
        expected.append(f"score {with_error(cells.pop('score'), cells.pop('score_std'))}")
    if names := [key.removesuffix("_pred") for key in row if key.endswith("_pred")]:
        expected = [f"{n} {with_error(row[f'{n}_pred'], row.get(f'{n}_std') or 0)}" for n in names]
    if "limits_chance" in cells:
        expected.append(f"{cells.pop('limits_chance'):.0%} chance within the limits")
    told = {f"{name}_{end}" for name in names for end in ("pred", "std", "low", "high")}
    flag = cells.pop("score_flag", "")
    inputs = ", ".join(
        f"{k} {v}" for k, v in cells.items() if k not in told and v not in ("", None)
    )
    return inputs + f"  ->  {', '.join(expected)}" * bool(expected) + f"  ({flag})" * bool(flag)
