"""What one reactor made."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from polysim import _core
from polysim.arrays import Floats
from polysim.display import Facts, Rows, listed
from polysim.graphs import Graphs, Population
from polysim.recipe import Recipe
from polysim.recipe.explaining import reactor_facts
from polysim.recipe.reach import reach

if TYPE_CHECKING:
    import pandas

_STOPS = {
    "exhausted": "nothing more can react",
    "time": "stop.time was reached",
    "events": "stop.events was reached",
    "conversion": "stop.conversion was reached",
}


class Result(Facts, Population):
    """What one reactor made, and the state in which it stopped. `simulate` returns it.

    Args:
        recipe: that was run.
        seed: which gives this run again.
        of: the site types whose conversion is meant.
        graphs: the molecules.
        run: the engine's counts.
    """

    def __init__(
        self, recipe: Recipe, seed: int, of: tuple[str, ...], graphs: Graphs, run: _core.Batch
    ) -> None:
        self._run = run
        self.recipe, self.seed = recipe, seed
        self.species_table = graphs.species_table
        self.graphs = graphs
        """Every molecule with at least one bond, in random order."""
        self.events = int(run.events_by_then[-1])
        self.time = float(run.times[-1])
        self.stop_reason = run.stop_reason
        self.of = of
        self.conversion = float(run.conversions[-1])
        """Of the site types in `of`."""
        self.conversion_of_fed = float(run.conversions_of_fed[-1])
        """The same, counting only what has been charged so far, and not the feeds still to come."""
        self.free_sites: dict[str, int] = dict(
            zip(recipe.compiled.site_types, run.free_sites[-1].tolist(), strict=True)
        )
        self.unfired_feeds = sorted(run.unfired_feeds)
        self.radical_scale = recipe.program.radical_scale
        """How many times the bulk's radicals the reactor held. 1 unless it was scaled."""
        self.engine_bytes = run.bytes
        """The engine's own reckoning of its peak memory."""
        self.unreacted = {self.species[label]: int(n) for label, n in run.unreacted.items()}
        self.unreacted_groups = {self.species[s]: mass for s, mass in run.unreacted_groups.items()}

    def __len__(self) -> int:
        return len(self.graphs)

    def __bool__(self) -> bool:
        return True

    def blocks(self) -> Iterator[Graphs]:
        """Goes through all the graphs in order.

        Returns:
            Parts of bounded size.
        """
        return self.graphs.blocks()

    @property
    def carried_sites(self) -> tuple[str, ...]:
        """The site types that a graph can have free; none if they were not recorded."""
        return self.graphs.carried_sites

    def split_by(self, site: str) -> tuple[Graphs, Graphs]:
        """Separates the graphs that have a free site of one type, such as the living chains.

        Args:
            site: the site type.

        Returns:
            The graphs that have one, and the others.
        """
        return self.graphs.split_by(site)

    @cached_property
    def ring_fraction(self) -> float:
        """How common plain rings are.

        Returns:
            The share of the graphs that are one cycle with nothing hanging from it.
        """
        return float(self.graphs.is_ring.sum() / max(len(self), 1))

    @property
    def shortfall(self) -> str | None:
        """How far the run fell short of `stop.conversion`, and why. None if it did not."""
        spec = self.recipe.spec
        if spec.stop.conversion is None or self.stop_reason == "conversion":
            return None
        cause = _STOPS[self.stop_reason]
        if self.stop_reason == "exhausted":
            used = (site for reaction in reach(spec).live for site in reaction.sites)
            spent = [site for site in dict.fromkeys(used) if not self.free_sites[site]]
            cause += f", with no {listed(spent)} left" * bool(spent)
        reached = f" at {100 * self.conversion:.4g}%," * (set(self.of) == set(spec.stop.of))
        return f"ended{reached} short of stop.conversion, {spec.stop.conversion:g}: {cause}"

    @cached_property
    def series(self) -> "pandas.DataFrame":
        """The time series that `simulate` was asked to record.

        `mn`, `mw` and `dispersity` are the sol's, and leave out unreacted monomer unless their name
        says otherwise. `gel_fraction` counts it as sol. `conversion` is of the whole charge, and
        `conversion_of_fed` of what has been fed so far.

        Returns:
            A row for each asked time or conversion that the run reached, in order of time.
        """
        import pandas

        return pandas.DataFrame(self._columns())

    def at_points(self, count: int) -> dict[str, Floats]:
        """Gives the columns of `series` in the order of the asked points.

        Args:
            count: how many distinct points were asked for.

        Returns:
            The columns by name. The times come first and then the conversions, both ascending. A
            point that the run did not reach has NaN.
        """
        columns = self._columns()
        table = np.full((len(columns), count), np.nan)
        table[:, self._run.points[:-1]] = list(columns.values())
        return dict(zip(columns, table, strict=True))

    def _columns(self) -> dict[str, Any]:
        run = self._run
        units = run.units.reshape(-1, len(self.species))
        columns: dict[str, Any] = {
            "time": run.times[:-1],
            "conversion": run.conversions[:-1],
            "events": run.events_by_then[:-1].astype(np.int64),
        }
        sums = np.array([run.molecules, run.mass, run.mass_squared])
        can_bond = np.isin(self.species, list(self.unreacted or ()))
        loose = (run.charged[:-1] - units) * can_bond
        masses = self.recipe.program.model.unit_masses + run.loose_groups[:-1] / np.maximum(
            loose, 1
        )
        all_sums = sums + [(loose * masses**power).sum(axis=1) for power in range(3)]
        for suffix, (molecules, mass, squares) in {"": sums, "_with_unreacted": all_sums}.items():
            mn = mass / np.where(molecules > 0, molecules, np.nan)
            mw = squares / np.where(molecules > 0, mass, np.nan)
            columns |= {f"mn{suffix}": mn, f"mw{suffix}": mw, f"dispersity{suffix}": mw / mn}
        gel = run.gel_mass
        columns["gel_fraction"] = gel / np.where(gel > 0, gel + all_sums[1], 1)
        sites = (f"free_{site}" for site in self.free_sites)
        columns |= dict(zip(sites, run.free_sites[:-1].T, strict=True))
        species = (f"bonded_{name}" for name in self.species)
        columns |= dict(zip(species, units.T, strict=True))
        columns["conversion_of_fed"] = run.conversions_of_fed[:-1]
        unbonded = zip(self.species, loose.T, can_bond, strict=True)
        columns |= {f"unreacted_{name}": counts for name, counts, can in unbonded if can}
        columns["molecules"] = run.molecules.astype(np.int64)
        if not isinstance(self.recipe.compiled.formulas.volume, float):
            columns["volume"] = run.volumes[:-1]
        return columns

    def to_dict(self) -> dict[str, Any]:
        """Describes it for scripts.

        Returns:
            Plain values by name, as JSON takes them.
        """
        return {
            "recipe": self.recipe.name,
            "seed": self.seed,
            "molecules": sum(self.recipe.compiled.counts),
            "radical_scale": self.radical_scale,
            "events": self.events,
            "time": self.time,
            "stop_reason": self.stop_reason,
            "shortfall": self.shortfall,
            "conversion": self.conversion,
            "conversion_of_fed": self.conversion_of_fed,
            "of": list(self.of),
            "free_sites": self.free_sites,
            "unreacted": self.unreacted,
            "unfired_feeds": self.unfired_feeds,
            "ring_fraction": self.ring_fraction,
            **self.summary().to_dict(),
        }

    def facts(self) -> Rows:
        """Describes it for people.

        Returns:
            Pairs of a label and a text, as they are printed.
        """
        seconds = " s" if self.recipe.spec.has_concentrations else ""
        # Unless it was asked for, one run gives the time to a few parts in a thousand at best.
        time = self.time if self.time == self.recipe.spec.stop.time else float(f"{self.time:.3g}")
        moment = f"after {self.events:,} events, at time {time:g}{seconds}"
        rings = self.ring_fraction
        return [
            ("Recipe", f"{self.recipe.name}, seed {self.seed}"),
            *reactor_facts(self.recipe.spec, self.recipe.compiled),
            ("Stopped", f"{moment}: {_STOPS[self.stop_reason]}"),
            *[("Shortfall", str(self.shortfall))] * bool(self.shortfall),
            ("Conversion", f"{100 * self.conversion:.4g}% of {listed(list(self.of))}"),
            ("Free sites", listed([f"{site} {n:,}" for site, n in self.free_sites.items()])),
            *self.summary().facts(),
            *[("Rings", f"{100 * rings:.3g}% of the graphs")] * bool(rings),
        ]
