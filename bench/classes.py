"""Telling architecture and sequence from a graph, beside a tree on degrees and dyads."""

import itertools
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.tree import DecisionTreeClassifier

import polysim
from polysim import gcn
from polysim.graphs import Graphs, SpeciesTable
from polysim.recipe.masses import read_smiles
from reporting import publish

LABELS = ["architecture", "sequence"]
ENSEMBLES = 800
MONOMERS = [
    f"*CC(*)({methyl}){link}{'C' * length}"
    for methyl, link, length in itertools.product(
        ["[H]", "C"], ["O", "S", "C(=O)O", "C(=O)N"], range(1, 5)
    )
]


def library() -> polysim.Library:
    shapes = {
        "linear": {},
        "star": {"arms": {"low": 3, "high": 8}},
        "branched": {"branching": {"low": 0.01, "high": 0.1}},
        "crosslinked": {},
    }
    mixed = {"composition": {"low": 0.2, "high": 0.8}}
    orders = {
        "homopolymer": {},
        "random": mixed,
        "block": mixed,
        "gradient": mixed | {"reactivity_ratios": {"low": 2.0, "high": 10.0}},
    }
    entries = []
    for (architecture, shape), (sequence, order) in itertools.product(
        shapes.items(), orders.items()
    ):
        # A cross-linked molecule joins two or more chains of this length.
        longest = 200 if architecture == "crosslinked" else 480
        parameters = {"architecture": architecture, "sequence": sequence, **shape, **order}
        parameters["length"] = {"low": 25, "high": longest}
        entries.append({"template": "living", "parameters": parameters})
    monomers = {"A": MONOMERS[0], "B": MONOMERS[1]}
    return polysim.Library.from_dict(
        {"graphs_per_draw": 100, "monomers": monomers, "entries": entries}
    )


def ensembles(count: int, seed: int) -> Graphs:
    """Each of 20 to 50 graphs, of 20 to 500 units.

    Every species of an ensemble, junctions and initiator too, becomes one of 32 units at random,
    so that no unit's identity gives a label away.
    """
    made = Graphs.gather(list(polysim.generate(library(), 100 * count, seed)))
    random, draws = np.random.default_rng(seed), made.labels["draw"].to_numpy()
    fits = (made.units >= 20) & (made.units <= 500)
    kept = [
        np.flatnonzero(fits & (draws == d))[: random.integers(20, 51)] for d in np.unique(draws)
    ]
    made = made[np.concatenate([rows for rows in kept if len(rows) >= 20])]
    draws = made.labels["draw"].to_numpy()
    names = np.array([random.permutation(len(MONOMERS)) for _ in range(draws.max() + 1)])
    species = names[draws[made.node_graph], made.node_species].astype(np.uint16)
    table = SpeciesTable.from_rows((s, s, read_smiles(s).mass) for s in MONOMERS)
    mass = np.bincount(made.node_graph, np.take(table.masses, species))
    return Graphs((species, *made.columns[1:4], mass), table, made.labels)


def degrees_and_dyads(graphs: Graphs) -> np.ndarray:
    """Species are numbered by their share of each graph, since their names mean nothing."""
    owner, count = graphs.node_graph, len(graphs)
    degrees = np.bincount(owner * 9 + graphs.degrees.clip(max=8), minlength=9 * count)
    degrees = degrees.reshape(count, 9)
    ranks = np.argsort(np.argsort(-graphs.composition, axis=1), axis=1).clip(max=3)
    first, last = np.sort(ranks[owner, graphs.node_species][graphs.global_edges], axis=1).T
    cells = np.repeat(np.arange(count), graphs.bonds) * 16 + first * 4 + last
    dyads = np.bincount(cells, minlength=16 * count).reshape(count, 16)
    shares = dyads / graphs.bonds[:, None]
    # Unlike dyads, against what chance would give.
    alternation = shares[:, 1] / (2 * np.sqrt(shares[:, 0] * shares[:, 5]) + 1e-3)
    return np.column_stack([degrees, degrees / graphs.units[:, None], dyads, shares, alternation])


def measure(count: int = ENSEMBLES, seed: int = 1, **options: object) -> Iterator[str]:
    graphs = ensembles(count, seed)
    draws = graphs.labels["draw"].to_numpy()
    is_test = draws % 5 == 0
    model = gcn.train(graphs[~is_test], LABELS, features="random", progress=True, **options)
    samples = model.read(graphs[is_test])
    outputs, features = model.outputs(samples), degrees_and_dyads(graphs)

    yield (
        f"{len(set(draws))} ensembles with {len(graphs):,} graphs, of which "
        f"{len(samples)} ensembles with {is_test.sum():,} graphs are held out."
    )
    yield from ("", "| Accuracy | Network, per graph | Per ensemble | Tree, per graph |")
    yield "|---|--:|--:|--:|"
    for number, target in enumerate(model.description.targets):
        truth = graphs.labels[target.name].cast(pa.string()).to_numpy()
        by_graph, by_sample = (
            np.take(target.classes, chances[number].mean(axis=0).argmax(axis=1))
            for chances in (outputs.by_graph, outputs.by_sample)
        )
        tree = GridSearchCV(
            DecisionTreeClassifier(random_state=0), {"max_depth": [4, 6, 8, 12]}, cv=GroupKFold(3)
        ).fit(features[~is_test], truth[~is_test], groups=draws[~is_test])
        shares = (
            np.mean(by_graph == truth[is_test]),
            np.mean(by_sample == samples.records.text(target.name)),
            tree.score(features[is_test], truth[is_test]),
        )
        yield f"| {target.name} | {' | '.join(f'{share:.1%}' for share in shares)} |"


if __name__ == "__main__":
    publish("accuracy", "classes", measure())
