"""Files for molecular dynamics, read back by the field's own tools."""

import json
import re
import shutil
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import gsd.hoomd
import lammpsio
import networkx
import numpy as np
import pytest

import polysim
from helpers import invoke, reaction, recipe, species
from polysim import Graphs, PolysimError, Recipe
from polysim.graphs import exports
from polysim.graphs.species import SpeciesTable

ROOT = Path(__file__).parents[2]
AWKWARD = ['1 # "Bonds" é', "Atoms 苯 & $x " + "é" * 150]


def made(example, scale=1):
    return polysim.simulate(Recipe.load(example).scaled(scale), 1).graphs


def drawn(*edge_lists, names=("a",)):
    """Graphs with these edges, whose units take the species in turn."""
    nodes = np.cumsum([0, *(np.max(edges, initial=0) + 1 for edges in edge_lists)])
    columns = (
        (np.arange(nodes[-1]) % len(names)).astype(np.uint16),
        nodes.astype(np.int64),
        np.array([edge for edges in edge_lists for edge in edges], np.int32).reshape(-1, 2),
        np.cumsum([0, *map(len, edge_lists)]),
        np.diff(nodes) * 50.0,
    )
    return Graphs(columns, SpeciesTable.from_rows((name, None, 50.0) for name in names))


def ring(units):
    return [(n, (n + 1) % units) for n in range(units)]


def rings():
    return drawn(*map(ring, [*range(2, 40), 300]), [(0, 1), (0, 1), (1, 2), (2, 3), (3, 1)])


def two_kinds():
    units = {"a": species(200, "x", "y", mass=72.5)}
    links = reaction("x", "x", bond="heads"), reaction("y", "y", bond="tails")
    graphs = polysim.simulate(recipe(units, *links, stop={"events": 170}), 1).graphs
    assert set(graphs.edge_kind) == {0, 1}
    return graphs


SYSTEMS = {
    "melt": lambda: made("polyester", 0.1),
    "gel": lambda: made("network", 0.1),
    "gel with loops": lambda: made("tetra_peg", 0.003),
    "rings": rings,
    "two kinds of bond": two_kinds,
}


def read(path):
    return lammpsio.DataFile(str(path)).read()


def unwrapped(box):
    return box.position + box.image * (box.box.high - box.box.low)


def lengths(places, pairs):
    return np.linalg.norm(places[pairs[:, 0]] - places[pairs[:, 1]], axis=1)


@pytest.mark.parametrize("system", SYSTEMS)
def test_lammps_and_gsd_files_hold_the_same_molecules(system, tmp_path, monkeypatch):
    monkeypatch.setattr(exports, "_UNITS_AT_ONCE", 300)
    graphs = SYSTEMS[system]()
    about = graphs.export(tmp_path / "a.data", density=0.6, seed=3)
    box = read(tmp_path / "a.data")
    masses = np.array(graphs.species_table.masses)[graphs.node_species]
    assert np.array_equal(box.molecule - 1, graphs.node_graph)
    assert np.array_equal(box.typeid - 1, graphs.node_species)
    assert np.array_equal(box.mass, masses)
    assert np.array_equal(box.bonds.members - 1, graphs.global_edges)
    if system != "rings":
        assert about["bond_types"] == graphs.bond_kinds
        assert np.array_equal(box.bonds.typeid - 1, graphs.edge_kind)

    network = networkx.Graph(graphs.global_edges.tolist())
    expected = [
        (a, b, c, "triangle" if c in network[a] else ["chain", "branch"][len(network[b]) > 2])
        for b in sorted(network)
        for a, c in combinations(sorted(network[b]), 2)
    ]
    types = np.array(about["angle_types"])[box.angles.typeid - 1]
    assert list(zip(*(box.angles.members - 1).T, types, strict=True)) == expected

    assert box.N / np.prod(box.box.high - box.box.low) == pytest.approx(0.6, rel=1e-3)
    assert ((box.box.low <= box.position) & (box.position < box.box.high)).all()
    assert box.image.any()
    bonds = lengths(unwrapped(box), graphs.global_edges)
    assert bonds.min() > 0.7 and bonds.max() < 1.301
    assert np.median(bonds) == pytest.approx(0.97, abs=0.01)

    graphs.export(tmp_path / "a.gsd", density=0.6, seed=3)
    with gsd.hoomd.open(tmp_path / "a.gsd") as file:
        (frame,) = file
    assert frame.particles.types == list(graphs.species)
    assert frame.bonds.types == list(about["bond_types"])
    assert frame.angles.types == list(about["angle_types"])
    assert frame.configuration.box == pytest.approx([about["box"]] * 3 + [0] * 3)
    assert np.allclose(frame.particles.position, box.position, atol=1e-5)
    assert np.allclose(frame.particles.mass, masses)
    assert np.array_equal(frame.particles.image, box.image)
    assert np.array_equal(frame.particles.typeid, graphs.node_species)
    assert np.array_equal(frame.log["particles/molecule"], graphs.node_graph)
    for ours, theirs in (frame.bonds, box.bonds), (frame.angles, box.angles):
        assert np.array_equal(ours.group, theirs.members - 1)
        assert np.array_equal(ours.typeid, theirs.typeid - 1)


def test_chains_start_as_stiff_as_in_a_melt_and_fill_the_box(tmp_path):
    drawn(*[ring(60)[:-1]] * 400).export(tmp_path / "a.data", angles=False)
    box = read(tmp_path / "a.data")
    places = unwrapped(box).reshape(400, 60, 3)
    assert 1.4 < ((places[:, 0] - places[:, -1]) ** 2).sum(1).mean() / (59 * 0.97**2) < 1.9
    assert np.abs((box.position > 0).mean(0) - 0.5).max() < 0.1
    assert not box.has_angles()


def test_a_seed_fixes_the_coordinates(tmp_path):
    def text(seed):
        rings().export(tmp_path / "a.data", seed=seed)
        return (tmp_path / "a.data").read_text().partition("Atoms")[2]

    assert text(1) == text(1) != text(2)


def test_lone_beads_and_bonds_to_the_same_unit(tmp_path):
    graphs = drawn([], [(0, 0)], [(0, 1), (1, 1)])
    assert graphs.export(tmp_path / "a.gsd", density=0.01)["angles"] == 0
    graphs.export(tmp_path / "a.data", density=0.01)
    assert read(tmp_path / "a.data").bonds.members.tolist() == [[3, 4]]


def test_a_gel_too_dense_to_relax_is_warned_of(tmp_path):
    with pytest.warns(UserWarning, match="too tightly linked"):
        made("tetra_peg", 0.03).export(tmp_path / "a.data")


@pytest.mark.skipif(not shutil.which("lmp"), reason="needs LAMMPS, as lmp")
@pytest.mark.parametrize("system", ["melt", "gel", "rings"])
def test_lammps_relaxes_and_runs_with_the_script_in_the_docs(system, tmp_path):
    graphs = SYSTEMS[system]()
    graphs.export(tmp_path / "a.data", names=dict(zip(graphs.species, AWKWARD, strict=False)))
    script = re.search(r"```text\n(units.*?)```", (ROOT / "docs/exports.md").read_text(), re.S)[1]
    command = ["lmp", "-var", "data", "a.data"]
    done = subprocess.run(command, input=script, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "WARNING" not in done.stdout, done.stdout
    assert f"for 1000 steps with {graphs.total_units} atoms" in done.stdout
    box = read(tmp_path / "relaxed.data")
    bonds = lengths(unwrapped(box)[np.argsort(box.id)], graphs.global_edges)
    assert bonds.mean() == pytest.approx(0.97, abs=0.02) and bonds.max() < 1.3


def test_polyply_reads_the_same_molecules(tmp_path, monkeypatch):
    from polyply import MetaMolecule

    monkeypatch.setattr(exports, "_UNITS_AT_ONCE", 40)
    graphs = made("network", 0.01)
    with pytest.warns(UserWarning, match="one molecule"):
        graphs.export(path := tmp_path / "a.polyply.json")
    residues = MetaMolecule.from_sequence_file(None, path, "a")
    molecules = sorted(networkx.connected_components(residues), key=min)
    for number, (graph, nodes) in enumerate(zip(graphs, molecules, strict=True)):
        ours = networkx.Graph(graph.edges.tolist())
        names = {n: graphs.species[s] for n, s in enumerate(graph.node_species)}
        networkx.set_node_attributes(ours, names, "resname")
        theirs = networkx.Graph(residues).subgraph(nodes)
        assert networkx.vf2pp_is_isomorphic(ours, theirs, "resname")
        assert {owner for _, owner in theirs.nodes("graph")} == {number}


def test_polyply_links_a_step_grown_chain_from_end_to_end(tmp_path):
    from polyply import gen_params

    graphs = made("polyester", 0.1)
    chain = graphs[[graphs.units.argmax()]]
    assert np.abs(np.diff(chain.edges)).max() > 1
    chain.export(path := tmp_path / "a.polyply.json", names=dict.fromkeys(chain.species, "PEO"))
    gen_params(name="a", outpath=tmp_path / "a.itp", lib=["martini3"], seq_file=path)
    section = (tmp_path / "a.itp").read_text().split("[ bonds ]")[1].split("[")[0]
    bonds = {tuple(map(int, pair)) for pair in re.findall(r"^ *(\d+) +(\d+)", section, re.M)}
    assert bonds == {(n, n + 1) for n in range(1, chain.total_units)}


def test_names_stay_text(tmp_path):
    graphs = drawn(ring(50), names=AWKWARD)
    for ending in ("data", "gsd", "polyply.json"):
        graphs.export(tmp_path / f"a.{ending}")
    assert read(tmp_path / "a.data").bonds.N == 50
    comments = re.findall(r"^\d 50.0 # (.*)", (tmp_path / "a.data").read_text(), re.M)
    assert list(map(json.loads, comments)) == AWKWARD
    with gsd.hoomd.open(tmp_path / "a.gsd") as file:
        assert file[0].particles.types == AWKWARD
    residues = json.loads((tmp_path / "a.polyply.json").read_text())
    assert [node["resname"] for node in residues["nodes"][:2]] == AWKWARD
    assert residues["links"] == residues["edges"] and len(residues["edges"]) == 50


def test_smiles_come_a_line_for_each_graph(tmp_path, monkeypatch):
    monkeypatch.setattr(exports, "_UNITS_AT_ONCE", 300)
    graphs = made("lactide", 0.01)
    graphs.export(tmp_path / "a.smi")
    assert (tmp_path / "a.smi").read_text().splitlines() == graphs.to_smiles()


def test_the_command_takes_recipes_and_data_sets(tmp_path):
    assert {".csv", ".smi", ".gsd"} < set(invoke("export", "--formats")["formats"])
    out = ["--out", tmp_path / "a.data", "--force"]
    about = invoke("export", "network", "--scale", 0.1, *out)
    result = polysim.simulate(Recipe.load("network").scaled(0.1), about["seed"])
    result.export(tmp_path / "b.data", seed=about["seed"])
    assert (tmp_path / "a.data").read_bytes() == (tmp_path / "b.data").read_bytes()

    dataset = polysim.write("living", tmp_path / "set", 30, 1)
    for source in ([tmp_path / "set"], ["living", "--graphs", 30, "--seed", 1]):
        about = invoke("export", *source, "--skip", 5, "--first", 3, "--names", "styrene=S", *out)
        assert about["bead_types"] == ["initiator", "S"]
        assert np.array_equal(read(tmp_path / "a.data").typeid - 1, dataset[5:8].node_species)

    about = invoke("export", ROOT / "tests/data/dataset-v1", "--first", 5, "--no-angles", *out)
    assert (about["bond_types"], about["angles"]) == (["bond"], 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("living", "--out FILE"),
        ("living --out a.json", 'did you mean ".polyply.json"'),
        ("living --out a.csv --density 1", "a.csv: the option density is only for .data, .gsd"),
        ("living --out a.data --density 0", "a.data: density must be a number above 0"),
        ("living --out a.data --density nan", "density must be a number above 0"),
        ("living --out a.gsd --density 1e4", "lower it, or export more graphs"),
        ("living --out a.gsd --first 0", "no graphs"),
        ("living --out a.gsd --skip 1000", "leaves no graphs"),
        ("living --out a.data --names styren=PS", 'did you mean "styrene"'),
        ("living --out a.data --names styrene", "is not a pair"),
        ("living --out a.data --names styrene=", "printable text"),
        ("living --out a.gsd --names styrene=initiator", "a name of its own"),
        ("living --out a.data --scale -1", "--scale: "),
        ("library --out a.data", "--graphs"),
    ],
)
def test_bad_input_is_named_and_leaves_no_file(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(PolysimError, match=re.escape(message)):
        invoke("export", *arguments.split())
    assert not list(tmp_path.iterdir())


def test_a_data_set_takes_no_option_of_a_recipe(living_set, tmp_path):
    with pytest.raises(PolysimError, match="are for a recipe"):
        invoke("export", living_set.path, "--out", tmp_path / "a.data", "--graphs", 5)
    assert not list(tmp_path.iterdir())


def test_a_missing_gsd_is_named_with_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "gsd.hoomd", None)
    with pytest.raises(ModuleNotFoundError, match=r"\[hoomd\]"):
        rings().export(tmp_path / "a.gsd")
