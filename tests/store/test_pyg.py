import itertools
import json
import multiprocessing
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import SAGEConv
from torch_geometric.utils import is_undirected, to_undirected

from polysim import EndlessBatches, PolysimError, simulate
from polysim.graphs.pyg import CLASSES

# Such workers get their batches pickled, as spawned ones do, but need not each import torch.
multiprocessing.set_forkserver_preload(["polysim.store.pyg"])


def test_a_batch_is_what_pyg_would_collate(library_set):
    graphs = library_set[:600]
    features = np.random.default_rng(0).normal(size=(len(graphs.species), 16)).astype(np.float32)
    batch = graphs.to_pyg(features, labels=["architecture", "mass"])
    expected = Batch.from_data_list(
        [
            Data(
                x=torch.tensor(features[g.node_species]), edge_index=torch.tensor(g.edges).long().T
            )
            for g in graphs
        ]
    )
    assert batch.num_nodes > 46_340  # where int32 indices lose edges
    for name in ("x", "batch", "ptr"):
        assert torch.equal(batch[name], expected[name])
    assert is_undirected(batch.edge_index) and batch.num_edges == 2 * len(graphs.edges)
    assert torch.equal(to_undirected(batch.edge_index), to_undirected(expected.edge_index))
    assert [CLASSES["architecture"][y] for y in batch.y] == graphs.labels[
        "architecture"
    ].to_pylist()
    assert SAGEConv(16, 4)(batch.x, batch.edge_index).shape == (batch.num_nodes, 4)

    taken_apart = batch.to_data_list()[17]
    alone = library_set.to_pyg(features, ["architecture", "mass"])[17]
    assert all(torch.equal(taken_apart[key], value) for key, value in alone)


def test_tensors_share_no_memory_with_the_graphs(library_set):
    graphs = library_set[:5]
    for _, tensor in graphs.to_pyg(labels=["mass", "draw"]):
        assert not any(np.shares_memory(tensor.numpy(), column) for column in graphs.columns)


def test_the_dataset_works_in_pygs_own_loader(library_set):
    dataset = library_set.to_pyg(labels="sequence")[10:30]
    batch = next(iter(DataLoader(dataset, batch_size=20)))
    assert torch.equal(batch.edge_index, library_set[10:30].to_pyg().edge_index)
    assert dataset.num_node_features == len(library_set.species)


@pytest.mark.parametrize(("workers", "start"), [(0, None), (2, "fork"), (2, "forkserver")])
def test_workers_and_ranks_share_each_epoch_and_epochs_differ(workers, start, library_set):
    def loader(rank):
        batches = library_set.pyg_batches(128, labels="draw", shuffle=True, rank=rank, world_size=2)
        options = {"multiprocessing_context": start, "persistent_workers": start == "forkserver"}
        return torch.utils.data.DataLoader(batches, batch_size=None, num_workers=workers, **options)

    loaders = [loader(0), loader(1)]
    epochs = [[y for rank in loaders for batch in rank for y in batch.y.tolist()] for _ in range(2)]
    assert sorted(epochs[0]) == sorted(epochs[1]) == library_set.column("draw").tolist()
    assert epochs[0] != epochs[1]


@pytest.mark.parametrize("workers", [(0, 0), (2, 2), (0, 2)])
def test_a_rank_that_peeks_loses_no_graph(workers, library_set):
    def loader(rank):
        batches = library_set.pyg_batches(128, labels="draw", shuffle=True, rank=rank, world_size=2)
        return torch.utils.data.DataLoader(batches, batch_size=None, num_workers=workers[rank])

    loaders = [loader(0), loader(1)]
    next(iter(loaders[0]))
    draws = [y for rank in loaders for batch in rank for y in batch.y.tolist()]
    assert sorted(draws) == library_set.column("draw").tolist()


RANK = """
import json, sys, torch, polysim

if __name__ == "__main__":
    folder, meeting, rank = sys.argv[1:]
    batches = polysim.Dataset(folder).pyg_batches(128, labels="draw", shuffle=True)
    torch.distributed.init_process_group("gloo", meeting, rank=int(rank), world_size=2)
    options = {"num_workers": 1, "multiprocessing_context": "spawn"} if rank == "1" else {}
    loader = torch.utils.data.DataLoader(batches, batch_size=None, **options)
    print(json.dumps([y for batch in loader for y in batch.y.tolist()]))
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
"""


def test_batches_that_were_made_before_the_process_group_are_shared(
    library_set, tmp_path, monkeypatch
):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    (tmp_path / "rank.py").write_text(RANK)
    command = [sys.executable, tmp_path / "rank.py", library_set.path, (tmp_path / "f").as_uri()]
    ranks = [subprocess.Popen([*command, rank], stdout=subprocess.PIPE) for rank in "01"]
    shares = [json.loads(rank.communicate(timeout=120)[0].splitlines()[-1]) for rank in ranks]
    assert sorted(shares[0] + shares[1]) == library_set.column("draw").tolist()


def test_wrong_features_and_labels_are_refused(living_set):
    graphs = living_set[:2]
    with pytest.raises(PolysimError, match="a row for each of the 2 species"):
        graphs.to_pyg(np.ones((3, 4)))
    with pytest.raises(PolysimError, match='none for the species "initiator"'):
        graphs.to_pyg({"styrene": [1.0]})
    with pytest.raises(PolysimError, match="record their architecture"):
        graphs.to_pyg(labels="architecture")


@pytest.mark.parametrize(("workers", "start"), [(0, None), (2, "forkserver")])
def test_own_values_stay_with_their_graphs_in_a_shuffled_selection(workers, start, living_set):
    part = living_set.select(slice(1, None, 7))
    assert np.count_nonzero(part.block_lengths) > 2
    for whose in (living_set, part):
        y = np.column_stack([whose.column("units"), np.arange(len(whose))])
        batches = part.pyg_batches(500, y=y, labels="bonds", shuffle=True, max_nodes=40_000)
        options = {"num_workers": workers, "multiprocessing_context": start}
        seen = list(torch.utils.data.DataLoader(batches, batch_size=None, **options))
        assert all(torch.equal(batch.y[:, 0], batch.ptr.diff()) for batch in seen)
        assert all(torch.equal(batch.bonds + 1, batch.ptr.diff().float()) for batch in seen)
        rows = torch.cat([batch.y[:, 1] for batch in seen]).tolist()
        expected = range(len(part)) if whose is part else range(1, len(living_set), 7)
        assert rows != sorted(rows) == list(expected)
    assert "row" not in part.block(0).labels.column_names


def test_one_table_of_draws_serves_every_part_and_every_way(library_set):
    draws = np.unique(library_set.column("draw"))[::-1]
    table = pd.DataFrame({"tg": draws / 4, "draw": draws})
    for part in library_set.split({"train": 0.8, "test": 0.2}).values():
        for batch in part.pyg_batches(200, y=table, labels="draw", shuffle=True):
            assert torch.equal(batch.y, batch.draw / 4)
        expected = (part.column("draw")[5:9] / 4).tolist()
        assert part[5:9].to_pyg(y=table.groupby("draw")["tg"].mean()).y.tolist() == expected
        loader = DataLoader(part.to_pyg(y=table.assign(other=1))[5:9], batch_size=4)
        assert next(iter(loader)).y.tolist() == [[value, 1] for value in expected]


def test_own_values_keep_their_kind_and_their_gaps_and_are_copied(living_set):
    graphs, given = living_set[:3], np.array([1, np.nan, 3], np.float32)
    batch = graphs.to_pyg(y=given)
    given[0] = 9
    np.testing.assert_array_equal(batch.y, [1, np.nan, 3])
    assert batch.to_data_list()[2].y.tolist() == [3]
    assert graphs.to_pyg(y=pd.Series([True, False, True])).y.dtype == torch.long
    with_gap = graphs.to_pyg(y=pd.Series([1, None, 3], dtype="Int64"))
    np.testing.assert_array_equal(with_gap.y, [1, np.nan, 3])


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        ([1.0, 2.0], "has 2 rows for 3,000 graphs"),
        (["a"] * 3000, "number any classes"),
        (1.5, "must be an array"),
        ({"tg": [1.0]}, "must be an array"),
        (pd.DataFrame({"kind": ["a"] * 3000}), "unlike kind"),
        (pd.DataFrame({"draw": range(3000)}), "must be an array"),
        (pd.DataFrame({"draw": [0, 2], "tg": 1.0}), "no row for draw 1"),
        (pd.DataFrame({"draw": [0, 0], "tg": 1.0}), "several rows for draw 0"),
    ],
)
def test_own_values_that_do_not_fit_are_refused_at_once(y, cause, library_set):
    with pytest.raises(PolysimError, match=f"y: .*{cause}"):
        library_set.pyg_batches(y=y)


def test_values_by_draw_need_graphs_that_record_theirs():
    with pytest.raises(PolysimError, match="record none"):
        simulate("living", 1).graphs.to_pyg(y=pd.DataFrame({"draw": [0], "tg": 1.0}))


def first_masses(batches, count=3):
    return [mass for batch in itertools.islice(batches, count) for mass in batch.y.tolist()]


def test_endless_batches_are_seeded_and_leave_nothing_behind(tmp_path, monkeypatch):
    def endless(**options):
        return EndlessBatches("library", 64, labels=["mass", "sequence"], buffer=3000, **options)

    monkeypatch.chdir(tmp_path)
    threads, batches = threading.active_count(), endless(seed=1)
    first, second = first_masses(batches, 100), first_masses(batches, 100)
    assert len(first) == 6400 and first[:64] != second[:64]
    assert first == first_masses(endless(seed=1, threads=2), 100)
    assert first[:192] != first_masses(endless(seed=2))
    batches.set_epoch(1)
    assert first_masses(batches) == second[:192]

    batch = next(iter(batches))
    assert batch.x.shape[1] == len(batches.species) and len(set(batch.sequence.tolist())) == 4
    masses = batch.x.double() @ torch.tensor(batches.species_table.masses, dtype=torch.double)
    assert masses.sum() == pytest.approx(batch.y.double().sum())
    assert threading.active_count() == threads and not list(tmp_path.iterdir())


@pytest.mark.parametrize("start", ["fork", "forkserver"])
def test_each_worker_and_rank_makes_endless_graphs_of_its_own(start):
    def two_batches(rank):
        batches = EndlessBatches("living", 50, labels="mass", buffer=100, rank=rank, world_size=2)
        options = {"num_workers": 2, "multiprocessing_context": start} if rank else {}
        loader = torch.utils.data.DataLoader(batches, batch_size=None, **options)
        return [tuple(batch.y.tolist()) for batch in itertools.islice(loader, 2)]

    assert len({*two_batches(0), *two_batches(1)}) == 4


def test_endless_batches_keep_to_a_number_of_nodes():
    for batch in itertools.islice(EndlessBatches("living", 256, max_nodes=1000, buffer=50), 20):
        assert 850 < batch.num_nodes <= 1000
