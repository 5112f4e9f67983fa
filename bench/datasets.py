"""Writing and reading data sets."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from torch_geometric.data import Batch

import cases
import kills
import polysim
from polysim.graphs.pyg import Converter
from timing import Row, best_in_turns, median_in_turns, peak_megabytes, timed

MILLION = 10**6


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _writing(Path(folder))
        yield from _reading(polysim.open(Path(folder, "living")))
        outcome = kills.kill_and_resume(Path(folder, "kills"), kills=50, graphs=300_000)
    yield Row(
        "50 kills at random moments, each resumed",
        "the same graphs every time",
        f"in {outcome.data_sets} data sets; {outcome.with_shards} kills came after the first shard",
    )


def _events(recipe: str) -> int:
    stream = polysim.generate(recipe, MILLION, 1)
    sum(len(batch.columns) for batch in stream)
    return stream.events


def _writing(folder: Path) -> Iterator[Row]:
    def write() -> float:
        shutil.rmtree(folder / "living", ignore_errors=True)
        return timed(
            lambda: polysim.write("living", folder / "living", MILLION, 1, progress=False)
        )()

    stored, in_memory = median_in_turns(15, write, timed(lambda: _events("living")))
    yield Row(
        "A million graphs to disk, against in memory",
        f"{stored / in_memory:.2f} x the time",
        f"{stored:.2f} against {in_memory:.2f} s",
    )

    random = polysim.templates.living([cases.STYRENE, cases.ACRYLATE])
    for name, recipe in (
        ("`living`", "living"),
        ("`network`", "network"),
        ("a random copolymer", random),
    ):
        dataset = polysim.write(recipe, folder / name, 100_000, 1, progress=False)
        size, units = (
            sum(path.stat().st_size for path in dataset.path.iterdir()),
            dataset.summary().units,
        )
        yield Row(f"Size on disk, {name}", f"{size / units:.2f} bytes per unit", f"{units:,} units")

    events = _events("library")
    mixed, plain = best_in_turns(
        3, timed(lambda: _events("library")), timed(lambda: _events("living"), 4)
    )
    yield Row(
        "Events per second, a million graphs from `library` against `living`",
        f"{events / mixed / (1e8 / plain):.2f} of its speed",
        f"{events / mixed / 1e6:.0f} against {100 / plain:.0f} million",
    )

    one, ten = (
        peak_megabytes(f"polysim.write('living', {str(folder / str(n))!r}, {n}, 1).summary()")
        for n in (MILLION, 10 * MILLION)
    )
    yield Row(
        "Peak memory, writing ten million graphs against one million",
        f"{ten / one:.2f} x",
        f"{ten:.0f} against {one:.0f} MB",
    )


def _reading(dataset: polysim.Dataset) -> Iterator[Row]:
    graphs = dataset[: 256 * 40]
    converter = Converter(graphs.species, labels="mass")
    ready = [converter.data(graphs[i : i + 1]) for i in range(len(graphs))]
    starts = range(0, len(graphs), 256)
    theirs, ours = best_in_turns(
        15,
        timed(lambda: all(Batch.from_data_list(ready[i : i + 256]) for i in starts)),
        timed(lambda: all(converter.batch(graphs[i : i + 256]) for i in starts)),
    )
    yield Row(
        "PyG batches of 256, against `Batch.from_data_list`",
        f"{theirs / ours:.1f} x faster",
        f"{25 * ours:.2f} against {25 * theirs:.2f} ms each",
    )

    shuffled, in_order = best_in_turns(
        8,
        timed(lambda: sum(map(len, dataset.batches(shuffle=True, seed=1)))),
        timed(lambda: sum(map(len, dataset.batches()))),
    )
    yield Row(
        "A shuffled pass over a million graphs, against one in order",
        f"{shuffled / in_order:.2f} x the time",
        f"{shuffled:.2f} against {in_order:.2f} s",
    )
