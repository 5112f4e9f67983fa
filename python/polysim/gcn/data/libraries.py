"""From graphs that exist already, such as a library's, to samples."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from polysim.arrays import Floats, Integers
from polysim.distributions.base import HISTOGRAM_EDGES
from polysim.errors import PolysimError
from polysim.features import Featurizer, canonical
from polysim.features.neighbours import Dyads, alternating, with_partners
from polysim.gcn.data.pools import rounded_fractions
from polysim.gcn.data.samples import UNNAMED, Sample, Samples
from polysim.gcn.settings import Settings
from polysim.graphs import SHAPES, Graphs, SpeciesTable
from polysim.graphs.structure import count_parts
from polysim.tables.records import Records

MAX_UNITS = 10**8


def samples_from_graphs(
    graphs: Graphs, name: str, featurizer: Featurizer, settings: Settings
) -> Samples:
    """Makes one sample for each draw of a library, or one for an ensemble fitted to a target.

    Args:
        graphs: with their labels.
        name: of their source, for messages.
        featurizer: checks the units. One that it cannot describe becomes a fault of its row.
        settings: say whether a sample's graphs count by weight or by number.

    Returns:
        The samples. Each one's labels and mean sizes are its row.

    Raises:
        PolysimError: if there are no graphs, or they have no labels.
    """
    if graphs.labels is None or not len(graphs):
        raise PolysimError(f"{name}: has no labelled graphs; generate them from a library")
    labels = graphs.labels.drop_columns(
        [column for column in ("parameters", "target") if column in graphs.labels.column_names]
    ).to_pandas()
    is_ensemble = "target" in graphs.labels.column_names and graphs.labels["target"].null_count == 0
    keys = (
        np.zeros(len(graphs))
        if is_ensemble
        else labels.groupby(["recipe", "draw"], sort=False).ngroup()
    )
    members = list(pd.Series(np.arange(len(graphs))).groupby(np.asarray(keys)).indices.values())
    measures = pd.DataFrame({name: graphs.measure(name) for name in SHAPES})
    means = measures.groupby(np.asarray(keys)).mean()
    firsts = labels.iloc[[own[0] for own in members]].reset_index(drop=True)
    records = Records(firsts.join(means.reset_index(drop=True)))
    records.name = name

    names, items = unit_names(graphs.species_table), []
    is_inner = [(smiles or "").count("*") > 1 for smiles in graphs.species_table.smiles]
    kinds = zip(records.text("architecture"), records.text("sequence"), strict=True)
    for row, (own, kind) in enumerate(zip(members, kinds, strict=True)):
        masses, numbers = graphs.mass[own], np.asarray(own, dtype=np.int64)
        molecules = 1 / masses if graphs.by_weight else np.ones(len(own))
        counts, smiles = graphs[numbers].composition.sum(axis=0), graphs.species_table.smiles
        may_alternate = featurizer.reads_chemistry and np.count_nonzero(counts[is_inner]) > 1
        dyads = alternating(smiles, bonds_of(graphs[numbers])) if may_alternate else {}
        sample = sample_of(
            row,
            between_neighbours(names, smiles, dyads),
            np.array(graphs.species_table.masses),
            counts,
            masses,
            molecules,
        )
        weights = molecules * masses if settings.by == "weight" else molecules
        with records.checking(row):
            for unit in sample.monomers:
                if not unit.startswith(UNNAMED):
                    featurizer.check(unit)
            items.append(
                sample._replace(
                    graphs=numbers, weights=weights / weights.sum(), kind=" ".join(kind)
                )
            )
    return Samples(records, items, graphs.storage, [])


def unit_names(species: SpeciesTable) -> list[str]:
    """Names species in the way that samples do.

    Args:
        species: the table of some graphs.

    Returns:
        For each, its canonical SMILES, or else its name after `UNNAMED`.
    """
    pairs = zip(species.names, species.smiles, strict=True)
    return [canonical(smiles) if smiles else UNNAMED + name for name, smiles in pairs]


def bonds_of(graphs: Graphs) -> list[list[int]]:
    """Counts bonds by the species that they join.

    Args:
        graphs: those to count in.

    Returns:
        Rows of two species' numbers and of how many bonds join them.
    """
    bonds: list[list[int]] = count_parts(graphs).dyads.tolist()
    return bonds


def between_neighbours(names: list[str], smiles: Sequence[str | None], dyads: Dyads) -> list[str]:
    """Renames the species that take turns with others.

    Args:
        names: of the species.
        smiles: each one's as it was written, if it has one.
        dyads: how often each two units that take turns are bonded.

    Returns:
        The names, in which one that takes turns with others has its polymer's.
    """
    polymers = with_partners(dyads)
    return [polymers.get(own or "", name) for name, own in zip(names, smiles, strict=True)]


def sample_of(
    row: int,
    names: list[str],
    unit_masses: Floats,
    counts: Integers,
    masses: Floats,
    molecules: Floats,
) -> Sample:
    """Starts a sample from some molecules.

    Args:
        row: its position in the table.
        names: of the species.
        unit_masses: of each species.
        counts: how many units there are of each species.
        masses: of each molecule.
        molecules: how many molecules each stands for, in proportion.

    Returns:
        A sample with the masses of these molecules, and as yet no graphs.
    """
    weight = molecules * masses
    histogram = np.histogram(
        masses.clip(*HISTOGRAM_EDGES[[0, -1]]), HISTOGRAM_EDGES, weights=weight
    )
    mn, present = weight.sum() / molecules.sum(), np.flatnonzero(counts)
    return Sample(
        row,
        tuple(name if count else UNNAMED for name, count in zip(names, counts, strict=True)),
        tuple(unit_masses.tolist()),
        np.zeros(0, dtype=np.int64),
        np.zeros(0),
        histogram[0] / weight.sum(),
        float(mn),
        float(weight @ masses / weight.sum() / mn),
        False,
        "",
        tuple(names[i] for i in present),
        rounded_fractions(tuple((counts[present] / counts.sum()).tolist())),
    )
