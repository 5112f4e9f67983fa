"""The plot command."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import polysim
from polysim import plots
from polysim.cli.common import (
    AsJson,
    BySite,
    Force,
    Seed,
    check_image_output,
    numbers,
    opened,
    show,
    with_site,
)
from polysim.errors import PolysimError, whole_number


class Kind(StrEnum):
    """What --kind takes."""

    DISTRIBUTION = "distribution"
    KINETICS = "kinetics"
    DRIFT = "drift"
    MOLECULE = "molecule"
    LEARNING = "learning"
    MN = "mn"


def plot(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...",
            help="A recipe, an example, a data set or a model. Several runs are overlaid.",
        ),
    ],
    out: Annotated[Path, typer.Option(help="The image: .png, .svg or .pdf.")],
    kind: Annotated[Kind, typer.Option(case_sensitive=False)] = Kind.DISTRIBUTION,
    seed: Seed = None,
    label: Annotated[
        list[str] | None, typer.Option(help="A source's name in the legend. Give one for each.")
    ] = None,
    times: Annotated[
        str | None, typer.Option(help="Overlay the distribution at these times, such as 60,600.")
    ] = None,
    conversions: Annotated[
        str | None, typer.Option(help="Likewise at these conversions, such as 0.2,0.8.")
    ] = None,
    bins: Annotated[
        int | None, typer.Option(help="Draw a histogram with so many bins, not a smooth curve.")
    ] = None,
    measured: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="Points for kinetics or drift, in a table as for fit."),
    ] = None,
    index: Annotated[
        int | None, typer.Option(help="The molecule to draw; by default, the one nearest Mw.")
    ] = None,
    unreacted: Annotated[
        bool, typer.Option("--unreacted", help="Count unreacted monomer in the distribution.")
    ] = False,
    by_site: BySite = None,
    monomers: Annotated[
        str | None, typer.Option(help="For --kind mn: the repeat unit's SMILES.")
    ] = None,
    dispersity: Annotated[float, typer.Option(help="For --kind mn.")] = 1.2,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Plot a mass distribution, kinetics, composition drift or one molecule; or a graph network's
    learning curves, or its predictions against Mn.

    Example: polysim plot diblock --kind molecule --out chain.png
    """
    from polysim.plots.runs import check_count

    check_image_output(out, force)
    curves = (Kind.DISTRIBUTION, Kind.KINETICS)
    for option, is_given, kinds in [
        ("more than one source", len(sources) > 1, curves),
        ("--label", label, curves),
        ("--times", times, [Kind.DISTRIBUTION]),
        ("--conversions", conversions, [Kind.DISTRIBUTION]),
        ("--bins", bins is not None, [Kind.DISTRIBUTION]),
        ("--by-site", by_site, [Kind.DISTRIBUTION]),
        ("--measured", measured, [Kind.KINETICS, Kind.DRIFT]),
    ]:
        if is_given and kind not in kinds:
            raise PolysimError(f"{option} goes with --kind {' or '.join(kinds)}")
    if kind in (Kind.LEARNING, Kind.MN):
        plots.save(_of_model(sources[0], kind, monomers, dispersity), out)
        show(as_json, {"out": str(out)}, [("Wrote", str(out))])
        return
    if label and not len(set(label)) == len(label) == len(sources):
        raise PolysimError(f"--label: give a different one for each source, {len(sources)} in all")
    check_count(len(sources))
    if measured:
        measured.stat()  # before the runs, which may be long
    moments = numbers("--times", times), numbers("--conversions", conversions)

    runs: list[Any] = [
        polysim.simulate(with_site(run, by_site), seed, progress=True)
        if isinstance(run, str)
        else run
        for run in map(opened, sources)
    ]
    shown = dict(zip(label, runs, strict=True)) if label else runs
    if kind is Kind.DISTRIBUTION:
        figure = plots.mass_distribution(
            shown,
            bins,
            unreacted=unreacted,
            by_site=by_site,
            times=moments[0],
            conversions=moments[1],
            progress=True,
        )
    elif kind is Kind.KINETICS:
        figure = plots.kinetics(shown, measured=measured, progress=True)
    elif kind is Kind.DRIFT:
        figure = plots.composition_drift(runs[0], measured=measured, progress=True)
    else:
        figure = _of_molecule(sources[0], runs[0], index)
    plots.save(figure, out)
    seeds = [run.seed for run in runs]
    told = f"{out}, seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds))}"
    show(as_json, {"out": str(out), "seed": seeds[0], "seeds": seeds}, [("Wrote", told)])


def _of_molecule(
    source: str, polymer: "polysim.Result | polysim.Dataset", index: int | None
) -> Any:
    graphs = polymer.graphs if isinstance(polymer, polysim.Result) else polymer
    if len(graphs) == 0:
        raise PolysimError(f"{source}: makes no graph")
    if index is None:
        index = int(abs(graphs.mass - polymer.summary().polymer.mw).argmin())
    return plots.molecule(graphs[whole_number("--index", index, 0, len(graphs) - 1)])


def _of_model(source: str, kind: Kind, monomer: str | None, dispersity: float) -> Any:
    from polysim.learning.model_files import check_is_model

    check_is_model(Path(source))
    if kind is Kind.MN and monomer is None:
        raise PolysimError("--kind mn needs --monomers")
    model = polysim.gcn.Model.load(source)
    if kind is Kind.LEARNING:
        return plots.learning_curves(model)
    context = dict.fromkeys(column.name for column in model.description.context)
    return plots.against_mn(model, {"psmiles": monomer} | context, dispersity)
