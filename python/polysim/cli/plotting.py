"""The plot command."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from polysim.cli.common import AsJson, Force, Seed, check_output, show
from polysim.errors import PolysimError, whole_number


class Kind(StrEnum):
    DISTRIBUTION = "distribution"
    KINETICS = "kinetics"
    DRIFT = "drift"
    MOLECULE = "molecule"


def plot(
    source: Annotated[str, typer.Argument(help="A recipe, an example or a data set's folder.")],
    out: Annotated[Path, typer.Option(help="The image: .png, .svg or .pdf.")],
    kind: Annotated[Kind, typer.Option(case_sensitive=False)] = Kind.DISTRIBUTION,
    seed: Seed = None,
    index: Annotated[
        int | None, typer.Option(help="The molecule to draw; by default, the one nearest Mw.")
    ] = None,
    unreacted: Annotated[
        bool, typer.Option("--unreacted", help="Count unreacted monomer in the distribution.")
    ] = False,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Plot a mass distribution, kinetics, composition drift or one molecule.

    Example: polysim plot diblock --kind molecule --out chain.png
    """
    from polysim import plots
    from polysim.simulation import Result, simulate
    from polysim.store import Dataset

    check_output(out, force)
    polymer = Dataset(source) if Path(source).is_dir() else simulate(source, seed, progress=True)
    if kind is Kind.DISTRIBUTION:
        figure = plots.mass_distribution(polymer, unreacted=unreacted)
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
