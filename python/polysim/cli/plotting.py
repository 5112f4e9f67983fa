"""The plot command."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from polysim.cli.common import AsJson, BySite, Force, Seed, check_image_output, show
from polysim.errors import PolysimError, whole_number


class Kind(StrEnum):
    DISTRIBUTION = "distribution"
    KINETICS = "kinetics"
    DRIFT = "drift"
    MOLECULE = "molecule"
    LEARNING = "learning"
    MN = "mn"


def plot(
    source: Annotated[str, typer.Argument(help="A recipe, an example, a data set or a model.")],
    out: Annotated[Path, typer.Option(help="The image: .png, .svg or .pdf.")],
    kind: Annotated[Kind, typer.Option(case_sensitive=False)] = Kind.DISTRIBUTION,
    seed: Seed = None,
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
    from polysim import plots
    from polysim.simulation import Result, simulate
    from polysim.store import Dataset

    check_image_output(out, force)
    if by_site and kind is not Kind.DISTRIBUTION:
        raise PolysimError("--by-site goes with --kind distribution")
    if kind in (Kind.LEARNING, Kind.MN):
        plots.save(_of_model(source, kind, monomers, dispersity), out)
        show(as_json, {"out": str(out)}, [("Wrote", str(out))])
        return
    polymer = Dataset(source) if Path(source).is_dir() else simulate(source, seed, progress=True)
    if kind is Kind.DISTRIBUTION:
        figure = plots.mass_distribution(polymer, unreacted=unreacted, by_site=by_site)
    elif kind is Kind.MOLECULE:
        graphs = polymer.graphs if isinstance(polymer, Result) else polymer
        if len(graphs) == 0:
            raise PolysimError(f"{source}: makes no graph")
        if index is None:
            index = int(abs(graphs.mass - polymer.summary().polymer.mw).argmin())
        figure = plots.molecule(graphs[whole_number("--index", index, 0, len(graphs) - 1)])
    elif isinstance(polymer, Result):
        curve = plots.kinetics if kind is Kind.KINETICS else plots.composition_drift
        figure = curve(polymer, progress=True)
    else:
        raise PolysimError(f"{source}: a data set keeps no time series; plot its recipe instead")
    plots.save(figure, out)
    show(
        as_json, {"out": str(out), "seed": polymer.seed}, [("Wrote", f"{out}, seed {polymer.seed}")]
    )


def _of_model(source: str, kind: Kind, monomer: str | None, dispersity: float) -> Any:
    from polysim import gcn, plots

    model = gcn.Model.load(source)
    if kind is Kind.LEARNING:
        return plots.learning_curves(model)
    if monomer is None:
        raise PolysimError("--kind mn needs --monomers")
    context = dict.fromkeys(column.name for column in model.description.context)
    return plots.against_mn(model, {"psmiles": monomer} | context, dispersity)
