import csv
import itertools
import json
import pickle

import networkx
import numpy as np
import pandas
import polars
import pyarrow
import pytest
import scipy.sparse

import polysim
from helpers import assert_same_graphs, joined
from polysim import PolysimError, Recipe
from polysim.store import batching


def identities(batches):
    """Tells a library's graphs apart well enough to show a lost or a repeated one."""
    graphs = joined(batches)
    return list(zip(graphs.labels["draw"].to_pylist(), graphs.mass.tolist(), strict=True))


def test_plain_pyarrow_and_polars_read_a_row_for_each_graph(library_set):
    path = library_set.path / "shard-000000.arrow"
    table = pyarrow.ipc.open_file(path).read_all()
    assert len(table) == library_set.manifest.shards[0].graphs
    assert json.loads(table.schema.metadata[b"species"])[0]["name"] == "styrene"
    graph = library_set[5]
    for row in (table.to_pylist()[5], polars.read_ipc(path).row(5, named=True)):
        assert (row["node_species"], row["edges"]) == (
            graph.node_species.tolist(),
            graph.edges.tolist(),
        )
        assert (row["mass"], row["architecture"]) == (graph.mass, graph.labels["architecture"])


@pytest.mark.parametrize(
    "key", [slice(4990, 41_000), slice(None, None, -997), slice(5, 5), [70_049, 3, 3, -2, 35_000]]
)
def test_indexing_agrees_with_graphs_in_memory(key, living_set):
    everything = joined(living_set.blocks())
    assert_same_graphs(living_set[key], everything[key])
    assert living_set[-1].mass == everything.mass[-1]
    np.testing.assert_array_equal(living_set.mass, everything.mass)
    with pytest.raises(IndexError):
        living_set[70_050]


def test_only_what_is_asked_for_is_read(living_set, living_copy):
    (living_copy / "shard-000001.arrow").unlink()
    dataset = polysim.open(living_copy)
    assert len(dataset) == 70_050
    assert_same_graphs(dataset[[0, -1]], living_set[[0, -1]])


def test_selections_nest_and_are_analysed_like_graphs(library_set):
    part = pickle.loads(
        pickle.dumps(library_set.select(library_set.mass > 9000).select(slice(1, None, 2)))
    )
    graphs = library_set[library_set.mass > 9000][1::2]
    assert_same_graphs(part[:], graphs)
    assert part.summary().polymer.mw == pytest.approx(graphs.summary().polymer.mw)
    assert part.structure().block_lengths == graphs.structure().block_lengths
    assert list(part.column("recipe")) == graphs.labels["recipe"].to_pylist()


def test_a_split_shares_no_recipe_and_loses_no_graph(library_set, living_set):
    parts = library_set.split({"train": 0.8, "valid": 0.1, "test": 0.1}, seed=3)
    assert [len(part) for part in parts.values()] == pytest.approx([2400, 300, 300], abs=6)
    assert sum(map(len, parts.values())) == 3000
    recipes = [set(part.column("parameters")) for part in parts.values()]
    assert sum(map(len, recipes)) == len(set.union(*recipes))
    by_name = library_set.split({"a": 0.99, "b": 0.01}, by=["recipe"])
    assert len(by_name["b"].counts("recipe")) == 1
    with pytest.raises(PolysimError, match="by=None"):
        living_set.split({"a": 0.5, "b": 0.5})
    assert len(living_set.split({"a": 0.5, "b": 0.5}, by=None)["a"]) == 35_025


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize(("size", "world_size"), [(64, 1), (107, 7), (428, 7)])
def test_ranks_get_each_graph_once_in_equally_many_batches(size, world_size, shuffle, library_set):
    options = {"shuffle": shuffle, "seed": 5, "world_size": world_size}
    ranks = [list(library_set.batches(size, rank=rank, **options)) for rank in range(world_size)]
    assert len(set(map(len, ranks))) == 1
    batches = [batch for rank in ranks for batch in rank]
    assert max(map(len, batches)) == size
    seen, stored = identities(batches), identities(library_set.blocks())
    assert sorted(seen) == sorted(stored)
    assert (seen == stored) != shuffle
    graphs = joined(batches)
    assert graphs.mass == pytest.approx(graphs.composition @ library_set.species_table.masses)


def test_shuffling_is_seeded_and_mixes_the_whole_buffer(library_set, monkeypatch):
    def draws(seed):
        return np.array(identities(library_set.batches(100, shuffle=True, seed=seed)))[:, 0]

    assert (draws(1) == draws(1)).all() and (draws(1) != draws(2)).any()
    assert abs(np.corrcoef(draws(1)[1:], draws(1)[:-1])[0, 1]) < 0.1
    whole = draws(1)
    monkeypatch.setattr(batching, "SHUFFLE_BUFFER", 700)
    assert sorted(draws(1)) == sorted(whole) and (draws(1) != whole).any()
    with pytest.raises(PolysimError, match="need the same one"):
        library_set.batches(shuffle=True, world_size=2)


def test_a_node_budget_is_kept_and_filled(library_set):
    batches = list(library_set.batches(10**6, max_nodes=1000))
    assert identities(batches) == identities(library_set.blocks())
    assert all(len(batch.node_species) <= 1000 or len(batch) == 1 for batch in batches)
    pairs = itertools.pairwise(batches)
    assert all(len(batch.node_species) + after.units[0] > 1000 for batch, after in pairs)


def test_exports_hold_every_graph(library_set, tmp_path):
    part = library_set.select(slice(0, None, 50))
    graphs = part[:]
    for suffix in ("csv", "parquet", "graphml", "npz"):
        part.export(tmp_path / f"out.{suffix}")
    whole_here = ("dangling_share", "phantom_modulus", "affine_modulus")
    for table in (
        pandas.read_csv(tmp_path / "out.csv", dtype=dict.fromkeys(whole_here, float)),
        pandas.read_parquet(tmp_path / "out.parquet"),
    ):
        pandas.testing.assert_frame_equal(table, part.table())
    assert part.table()["n_styrene"].tolist() == graphs.composition[:, 0].tolist()
    matrix = scipy.sparse.load_npz(tmp_path / "out.npz")
    assert (matrix != graphs.to_scipy()).nnz == 0
    network = networkx.read_graphml(tmp_path / "out.graphml")
    assert (networkx.to_scipy_sparse_array(network) != matrix).nnz == 0
    assert [graph for _, graph in network.nodes("graph")] == graphs.node_graph.tolist()


def test_users_names_stay_text_in_exports(tmp_path):
    names = ['=cmd|"<a>&', "@é,;"]
    data = Recipe.load("living").to_dict()
    data["species"] = dict(zip(names, data["species"].values(), strict=True))
    dataset = polysim.write(Recipe.from_dict(data, "=1+1"), tmp_path / "set", 3)
    dataset.export(tmp_path / "out.csv")
    rows = list(csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert rows[0][-2:] == [f"n_{name}" for name in names]
    assert not any(cell.startswith(("=", "+", "-", "@")) for row in rows for cell in row)
    dataset.export(tmp_path / "out.graphml")
    assert {
        name for _, name in networkx.read_graphml(tmp_path / "out.graphml").nodes("species")
    } == set(names)


def test_a_failed_export_leaves_the_earlier_file_whole(living_copy, tmp_path):
    (living_copy / "shard-000002.arrow").unlink()
    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(PolysimError, match="is missing"):
        polysim.open(living_copy).export(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert not list(tmp_path.glob("*.tmp"))
