"""An ensemble: graphs whose masses follow a distribution."""

from collections.abc import Iterator
from typing import Any

from polysim.arrays import Floats
from polysim.display import Facts, Rows
from polysim.distributions import Distribution
from polysim.graphs import Graphs, Population
from polysim.recipe.explaining import radical_scale_in_words


class Ensemble(Facts, Population):
    """Graphs whose masses follow a distribution. `make_ensemble` returns it.

    Its `report` has the asked and the achieved averages, and what the search took.

    Args:
        graphs: one for each target.
        targets: the masses that were drawn, in g/mol.
        distribution: from which they were drawn.
        search: what goes into the report besides the averages.
    """

    def __init__(
        self, graphs: Graphs, targets: Floats, distribution: Distribution, search: dict[str, Any]
    ) -> None:
        self.graphs, self.targets = graphs, targets
        """Graph i was chosen for target i."""
        self.distribution = distribution
        self.species_table, self.by_weight = graphs.species_table, graphs.by_weight
        self.seed: int = search["seed"]
        achieved = graphs.summary(progress=False).polymer
        self.report = {
            "graphs": len(graphs),
            "asked": distribution.to_dict(),
            "achieved": {name: getattr(achieved, name) for name in distribution.to_dict()},
            **search,
        }

    def __len__(self) -> int:
        return len(self.graphs)

    def blocks(self) -> Iterator[Graphs]:
        """Goes through all the graphs in order.

        Returns:
            Parts of bounded size.
        """
        return self.graphs.blocks()

    def facts(self) -> Rows:
        """Describes it for people.

        Returns:
            Pairs of a label and a text, as they are printed.
        """
        report = self.report

        def averages(of: dict[str, float]) -> str:
            return (
                f"Mn {of['mn']:,.0f}  Mw {of['mw']:,.0f} g/mol  dispersity {of['dispersity']:.3f}"
            )

        basis = "weight" if self.by_weight else "number"
        rows = [
            (
                "Ensemble",
                f"{len(self):,} graphs by {basis}, from {report['recipe']}, seed {self.seed}",
            ),
            ("Asked", averages(report["asked"])),
            ("Achieved", averages(report["achieved"])),
            (
                "Search",
                f"trials {report['trials']:,}, fits {report['fits']}, events {report['events']:,}",
            ),
        ]
        if report["below_smallest"]:
            smallest = f"{self.graphs.mass.min():,.0f} g/mol"
            rows.append(
                (
                    "Too small",
                    f"{report['below_smallest']:,} targets took the smallest molecule, {smallest}",
                )
            )
        for path, (low, high) in report["ranges"].items():
            rows.append(
                ("Parameter", f"{path} from {low:.4g} to {high:.4g}, in the reactor as written")
            )
        if report["radical_scale"] > 1:
            rows.append(("Radicals", f"{radical_scale_in_words(report['radical_scale'])}, at most"))
        if (growth := max(run["reactor_scale"] for run in report["runs"])) > 1:
            rows.append(
                ("Reactor", f"up to {growth} times as large as written, to refine small counts")
            )
        return rows
