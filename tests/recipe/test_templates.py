"""Each template's class is checked from its graphs."""

import itertools
import re

import networkx
import numpy as np
import pandas
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, dijkstra

import polysim
from helpers import ACRYLATE, ISOPRENE, STYRENE, assert_architecture, joined
from polysim import RecipeError, templates

ARCHITECTURES = ["linear", "star", "branched", "crosslinked"]
SEQUENCES = ["homopolymer", "random", "block", "gradient"]
TWO, THREE = [STYRENE, ISOPRENE], [STYRENE, ISOPRENE, ACRYLATE]


def sample(recipe, graphs=1500):
    return joined(polysim.generate(recipe, graphs, seed=1))


def monomer_numbers(graphs):
    """0 for A, 1 for B and so on, and -1 for other units."""
    return np.array(["ABC".find(name) for name in graphs.species])[graphs.node_species]


def primary_chains(graphs):
    """The graphs without their cross-linkers, as a directed matrix of runs of growth."""
    edges = graphs.global_edges
    edges = edges[(graphs.degrees[edges] < 4).all(axis=1) | ("crosslinker" not in graphs.species)]
    return coo_array((np.ones(len(edges)), edges.T), (len(graphs.node_species),) * 2).tocsr()


def drift(graphs):
    """The correlation of a unit's kind with its distance from the start of growth."""
    edges, kinds = graphs.global_edges, monomer_numbers(graphs)
    starts = np.setdiff1d(edges[:, 0], edges[:, 1])
    depth = dijkstra(primary_chains(graphs), indices=starts, min_only=True)
    known = (kinds >= 0) & np.isfinite(depth)
    return np.corrcoef(depth[known], kinds[known])[0, 1]


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("sequence", SEQUENCES)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_all_sixteen_classes(architecture, sequence, count):
    monomers = THREE[: 1 if sequence == "homopolymer" else count]
    graphs = sample(templates.living(monomers, architecture=architecture, sequence=sequence))
    assert_architecture(graphs, architecture)
    assert not graphs.is_gel.any()

    kinds = monomer_numbers(graphs)
    assert set(kinds[kinds >= 0]) == set(range(len(monomers)))
    pairs = kinds[graphs.global_edges]
    before, after = pairs[(pairs >= 0).all(axis=1)].T
    going_back = (after < before).mean()
    if sequence == "random":
        assert abs(drift(graphs)) < 0.02
        assert going_back == pytest.approx((1 - 1 / count) / 2, abs=0.01)
    elif sequence == "block":
        assert going_back == 0
        assert drift(graphs) > 0.5
    elif sequence == "gradient":
        assert going_back > 0.1
        assert drift(graphs) > 0.25


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_length_and_composition_are_as_asked_and_the_search_changes_only_length(architecture):
    recipe = templates.living(TWO, architecture=architecture, length=80, composition=[0.3, 0.7])
    ((path, (low, high)),) = recipe.spec.search.items()
    lengths = []
    for variant in (recipe.replace({path: high}), recipe, recipe.replace({path: low})):
        starters, *_, a, b = polysim.simulate(variant, 1).graphs.composition.sum(axis=0)
        assert a / (a + b) == pytest.approx(0.3, abs=1e-3)
        lengths.append((a + b) / starters)
    assert lengths[0] < 15
    assert lengths[1] == 80
    assert lengths[2] > 120


@pytest.mark.parametrize("ratios", [[0.05, 0.3], [4, 0.6]])
def test_a_random_copolymer_with_reactivity_ratios_keeps_their_product_and_does_not_drift(ratios):
    recipe = templates.living(TWO, reactivity_ratios=ratios, composition=0.4, chains=2000)
    graphs = sample(recipe, 4000)
    dyads = graphs.structure().dyads
    product = 4 * dyads["A", "A"] * dyads["B", "B"] / dyads["A", "B"] ** 2
    assert product == pytest.approx(np.prod(ratios), rel=0.05)
    assert abs(drift(graphs)) < 0.02


def test_a_block_may_repeat():
    recipe = templates.living(TWO * 2, sequence="block", composition=[0.2, 0.3, 0.2, 0.3])
    orders = {
        "".join(k for k, _ in itertools.groupby(g.sequence()[1:])) for g in sample(recipe, 50)
    }
    assert orders == {"ABAB"}


def test_stars_have_all_their_arms_and_branchers_their_share():
    stars = sample(templates.living(STYRENE, architecture="star", arms=7, length=20))
    assert set(stars.degrees) == {1, 2, 7}
    result = polysim.simulate(templates.living(STYRENE, architecture="branched", branching=0.08), 1)
    assert result.structure().composition["brancher"] == pytest.approx(0.08, rel=0.03)


def test_the_crosslinked_template_gels_where_flory_says():
    def run(share):
        recipe = templates.living(
            STYRENE, architecture="crosslinked", crosslinker=share, chains=5000
        )
        return polysim.simulate(recipe, 1)

    assert run(0.7 / 201).summary().gel_fraction == 0
    above = run(2 / 201)
    # Two cross-linked units for each chain: the sol is the root of s = exp(-2 (1 - s)).
    assert above.summary().gel_fraction == pytest.approx(1 - 0.2032, abs=0.03)
    gel = above.graphs[above.graphs.is_gel]
    assert gel.cycle_rank[0] > 100
    assert connected_components(primary_chains(gel))[0] > 1000


@pytest.mark.parametrize("template", [templates.free_radical, templates.atrp, templates.raft])
@pytest.mark.parametrize("ratios", [None, [0.5, 2]])
def test_radical_templates_give_linear_chains_of_the_asked_length(template, ratios):
    recipe = template(TWO, length=200, reactivity_ratios=ratios, chains=2000)
    graphs = polysim.simulate(recipe, 1).graphs
    assert_architecture(graphs, "linear")
    assert (monomer_numbers(graphs) >= 0).sum() / len(graphs) == pytest.approx(200, rel=0.1)
    assert recipe.explain().warnings == []
    ((path, bounds),) = recipe.spec.search.items()
    longer, shorter = (
        polysim.simulate(recipe.replace({path: x}).large_enough(), 1).graphs.units.mean()
        for x in bounds
    )
    assert shorter < 100 and longer > 400


@pytest.mark.parametrize(
    ("kind", "monomers", "degree", "length"),
    [
        ("AB", ["*NCCCCCC(=O)*"], 2, 20),
        ("A2+B2", ["*C(=O)CCCCC(=O)*", "*OCCO*"], 2, 20),
        ("AB2", ["*C(=O)C(C)(CO*)CO*"], 3, 20),
        ("Af+B2", ["*OCC(O*)CO*", "*C(=O)CCCCC(=O)*"], 3, 4),
    ],
)
def test_step_growth_follows_carothers(kind, monomers, degree, length):
    result = polysim.simulate(templates.step_growth(monomers, kind=kind, length=length), 1)
    assert result.graphs.degrees.max() == degree
    molecules = len(result.graphs) + sum(result.unreacted.values())
    assert 10_000 / molecules == pytest.approx(length, rel=0.02)
    default = polysim.simulate(templates.step_growth(monomers, kind=kind), 1)
    assert default.summary().gel_fraction == 0


@pytest.mark.parametrize(
    ("template", "monomers", "arguments", "message"),
    [
        ("living", STYRENE, {"length": 1}, "length: must be greater than or equal to 2"),
        ("living", STYRENE, {"lenght": 50}, 'did you mean "length"?'),
        ("living", STYRENE, {"architecture": "stars"}, "architecture: must be 'linear', 'star'"),
        ("living", STYRENE, {"architecture": "star", "arms": 2}, "arms: must be greater"),
        ("living", STYRENE, {"arms": 5}, 'arms: goes with the architecture "star"'),
        (
            "living",
            STYRENE,
            {"architecture": "crosslinked", "crosslinker": 5},
            "crosslinker: must be less",
        ),
        (
            "living",
            STYRENE,
            {"architecture": "branched", "branching": 1e-5},
            "branching: one ingredient",
        ),
        ("living", STYRENE, {"sequence": "block"}, "needs at least two"),
        ("living", TWO, {"sequence": "homopolymer"}, "a homopolymer has one"),
        ("living", TWO, {"composition": [30, 70]}, "must add up to 1, not 100"),
        ("living", THREE, {"composition": [0.5, 0.5]}, "for each of the 3 monomers"),
        ("living", TWO, {"sequence": "gradient", "reactivity_ratios": [0.2, 5]}, "for a gradient"),
        ("living", TWO, {"names": ["initiator", "b"]}, "a species of the template itself"),
        ("living", "*C(*)C*", {}, 'monomers.0: "*C(*)C*" has 3 *'),
        ("living", [], {}, "monomers: "),
        ("atrp", STYRENE, {"conversion": 50}, "conversion: must be less than or equal to 1"),
        ("free_radical", STYRENE, {"efficiency": 0}, "efficiency: must be greater than 0"),
        ("step_growth", STYRENE, {"kind": "A2+B2"}, "A2+B2 takes 2"),
        ("step_growth", TWO, {"ratio": 0.9, "length": 50}, "length: full conversion comes at 19"),
    ],
)
def test_wrong_arguments_are_named(template, monomers, arguments, message):
    with pytest.raises(RecipeError, match=re.escape(message)):
        templates.TEMPLATES[template](monomers, **arguments)


def assert_ring(graph):
    assert (graph.degrees == 2).all() and graph.cycle_rank == 1


def assert_comb(graph):
    """A tree in which one path passes through every branch point."""
    tree = networkx.Graph(graph.to_networkx())
    junctions = set(np.flatnonzero(graph.degrees > 2).tolist())
    while tips := [node for node, degree in tree.degree if degree == 1 and node not in junctions]:
        tree.remove_nodes_from(tips)
    assert junctions and graph.cycle_rank == 0 and max(dict(tree.degree).values()) <= 2


def assert_dendrimer(graph):
    """Every tip lies equally far from the core, and beyond equally many junctions."""
    core = int(np.flatnonzero(graph.node_species == 0)[0])
    paths = networkx.shortest_path(graph.to_networkx(), core)
    to_tips = [paths[tip] for tip in np.flatnonzero(graph.degrees == 1).tolist()]
    assert {(len(p), (graph.degrees[p] > 2).sum()) for p in to_tips} == {(len(to_tips[0]), 4)}
    assert len(to_tips) == 24 and graph.cycle_rank == 0


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("sequence", [*SEQUENCES, "alternating"])
@pytest.mark.parametrize("architecture", ["cyclic", "comb", "dendrimer"])
def test_rings_combs_and_dendrimers_with_every_sequence(architecture, sequence, count):
    monomers = THREE[: 1 if sequence == "homopolymer" else count]
    made = templates.living(monomers, architecture=architecture, sequence=sequence, length=180)
    graphs = sample(made, 200)
    check = {"cyclic": assert_ring, "comb": assert_comb, "dendrimer": assert_dendrimer}
    for graph in graphs[:15]:
        check[architecture](graph)
    kinds = monomer_numbers(graphs)
    shares = np.bincount(kinds[kinds >= 0]) / (kinds >= 0).sum()
    assert (kinds >= 0).sum() == pytest.approx(180 * 200, rel=0.02)
    layered = architecture == "dendrimer" and sequence in ("block", "alternating")
    assert shares == pytest.approx(
        [1 / len(monomers)] * len(monomers), abs=0.15 if layered else 0.03
    )
    pairs = kinds[graphs.global_edges]
    before, after = pairs[(pairs >= 0).all(axis=1)].T
    if sequence == "block":
        assert (after >= before).all()
    elif sequence == "alternating":
        # A graft starts with the first monomer, whichever unit it stands on.
        assert (after == (before + 1) % count).mean() > (0.9 if architecture == "comb" else 0.9999)
    elif sequence != "homopolymer":
        assert (after < before).mean() > 0.05
    if sequence == "gradient":
        assert (after == before).mean() > 1.15 / count


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_monomers_alternate_to_the_last(architecture, count):
    made = templates.living(THREE[:count], architecture=architecture, sequence="alternating")
    assert polysim.simulate(made, 1).conversion == 1
    assert_architecture(graphs := sample(made, 300), architecture)
    pairs = monomer_numbers(graphs)[graphs.global_edges]
    before, after = pairs[(pairs >= 0).all(axis=1)].T
    assert (after == (before + 1) % count).all()


def test_a_bottlebrush_has_a_graft_on_every_backbone_unit():
    brush = templates.living(
        TWO, architecture="comb", sequence="block", composition=0.05, grafting=1, length=1000
    )
    graphs = polysim.simulate(brush, 1).graphs
    np.testing.assert_array_equal(graphs.branch_points, graphs.composition[:, 1] - 1)
    assert graphs.composition.mean(axis=0)[1:3].tolist() == [50, 950]


def test_a_monomer_with_three_bonds_is_a_dendrimers_branch_unit():
    made = templates.living("*Cc1cc(O*)cc(O*)c1", architecture="dendrimer", generations=4, arms=4)
    graphs = polysim.simulate(made, 1).graphs
    assert set(graphs.units) == {1 + 4 * 15} and set(graphs.branch_points) == {1 + 4 * 7}


def test_ring_opening_comes_to_its_equilibrium_and_exchange_broadens_it():
    lactide = "*C(=O)C(C)OC(=O)C(C)O*"
    narrow, broad = (
        polysim.simulate(templates.ring_opening(lactide, equilibrium=0.1, exchange=k), 1)
        for k in (0, 0.02)
    )
    assert narrow.conversion == pytest.approx(0.9 * 0.99, abs=0.005)
    assert narrow.graphs.bonds.mean() == pytest.approx(99, abs=1)
    assert narrow.summary().polymer.dispersity < 1.05 < 1.7 < broad.summary().polymer.dispersity


@pytest.mark.parametrize(("mechanism", "gain"), [("scission", 0), ("hydrolysis", 18.015)])
def test_degradation_cuts_the_asked_share_of_bonds(mechanism, gain):
    made = templates.degradation("*OC(C)C(*)=O", length=500, conversion=0.004, mechanism=mechanism)
    everything = (result := polysim.simulate(made, 1)).summary().with_unreacted
    assert result.graphs.bonds.sum() == 500_000 - 2000
    assert 3000 * everything.mn == pytest.approx(500_000 * 72.063 + 1000 * 1.008 + 2000 * gain)


def test_backbiting_makes_short_branches_at_its_rate():
    made = templates.backbiting(ACRYLATE, scission=0, conversion=0.005, kd=1e-3)
    graphs = polysim.simulate(made, 1).graphs
    assert graphs.branch_points.sum() / graphs.total_units == pytest.approx(4 / 104, rel=0.1)


def test_a_library_and_a_sample_table_take_the_new_classes():
    from polysim import gcn

    classes = [(a, s) for a in ("cyclic", "comb", "dendrimer") for s in ("block", "alternating")]
    entries = [
        {
            "template": "living",
            "parameters": {"architecture": a, "sequence": s, "length": {"low": 80, "high": 120}},
        }
        for a, s in classes
    ]
    monomers = dict(zip("sia", THREE, strict=True))
    library = polysim.Library.from_dict(
        {"monomers": monomers, "entries": entries, "graphs_per_draw": 5}
    )
    graphs = joined(polysim.generate(library, 300, 1))
    assert (graphs.is_ring == (np.array(graphs.labels["architecture"]) == "cyclic")).all()

    rows = [
        (*pair, mn) for pair in [*classes, ("linear", "alternating")] for mn in (900, 8000, 60_000)
    ]
    table = pandas.DataFrame(rows, columns=["architecture", "sequence", "mn"])
    table = table.assign(psmiles_1=STYRENE, psmiles_2=ACRYLATE, dispersity=1.2, y=np.arange(21.0))
    table["fraction_1"] = table["fraction_2"] = np.where(table["sequence"] == "block", 0.5, np.nan)
    table["grafting"] = np.where(table["architecture"] == "comb", 1, np.nan)
    predicted = gcn.train(table, "y", epochs=1, members=1).predict(table)
    assert predicted["y_pred"].notna().all() and predicted["y_pred"].nunique() > 15
