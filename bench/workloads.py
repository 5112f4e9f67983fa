"""The work that is timed beside the last release. It uses only what both have.

`python workloads.py NAME FOLDER` prints the best time of a few, with whichever polysim it imports.
"""

import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import cases
import polysim
from cases import ACRYLATE, STYRENE
from polysim import Recipe, templates
from timing import timed

MILLION = 10**6
Work = Callable[[], object]
Setup = Callable[[Path], Work]


def generating(make: Callable[[], object], graphs: int) -> Setup:
    def setup(_: Path) -> Work:
        origin = make()
        return lambda: [len(batch.columns) for batch in polysim.generate(origin, graphs, 1, 2)]

    return setup


def one_reactor(make: Callable[[], Recipe]) -> Setup:
    def setup(_: Path) -> Work:
        recipe = make()
        return lambda: polysim.simulate(recipe, 1, progress=False).graphs.columns

    return setup


def living(architecture: str, sequence: str) -> Setup:
    monomers = [STYRENE] if sequence == "homopolymer" else [STYRENE, ACRYLATE]
    return generating(
        lambda: templates.living(monomers, architecture=architecture, sequence=sequence),
        40_000 if architecture == "crosslinked" else 400_000,
    )


def in_a_new_process(*arguments: str) -> Setup:
    def setup(folder: Path) -> Work:
        def work() -> None:
            command = [sys.executable, *["-S"] * sys.flags.no_site, *arguments]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            (folder / "out").mkdir(exist_ok=True)
            (folder / "out").rename(folder / f"out-{len(list(folder.iterdir()))}")

        return work

    return setup


def stored(name: str, use: Callable[[polysim.Dataset, Path], object]) -> Setup:
    def setup(folder: Path) -> Work:
        polysim.write(name, folder / name, MILLION, 1, progress=False)
        return lambda: use(polysim.open(folder / name), folder)

    return setup


def library_to_disk(folder: Path) -> Work:
    def work() -> None:
        shutil.rmtree(folder / "written", ignore_errors=True)
        polysim.write("library", folder / "written", MILLION, 1, 2, progress=False)

    return work


def example(name: str) -> Callable[[], Recipe]:
    return lambda: Recipe.load(name)


FIRST_CALL = "import polysim; polysim.simulate('living', 1).graphs.columns"
WORKLOADS: dict[str, Setup] = {
    **{
        f"`generate`, {architecture} {sequence}": living(architecture, sequence)
        for architecture in ("linear", "star", "branched", "crosslinked")
        for sequence in ("homopolymer", "random", "block", "gradient")
    },
    "`generate`, `raft` template": generating(lambda: templates.raft(STYRENE), 100_000),
    "`generate`, `raft` template with two monomers": generating(
        lambda: templates.raft([STYRENE, ACRYLATE], reactivity_ratios=[2, 0.5]), 100_000
    ),
    "`generate`, `atrp`": generating(example("atrp"), 100_000),
    "`generate`, `library`": generating(lambda: "library", MILLION),
    "`generate`, `free_radical`": generating(example("free_radical"), 50_000),
    "`generate`, `polyester`": generating(example("polyester"), 2 * MILLION),
    "`generate`, `network`": generating(example("network"), MILLION),
    "One reactor, `polyester` at 10^7": one_reactor(lambda: Recipe.load("polyester").scaled(1000)),
    "One reactor, `network` at 10^7": one_reactor(lambda: Recipe.load("network").scaled(1000)),
    "One reactor, `atrp` at 10^7": one_reactor(lambda: Recipe.load("atrp").scaled(500)),
    "One reactor, ATRP with laboratory rates": one_reactor(cases.stiff_atrp),
    "The command `polysim generate living --graphs 1e6`": in_a_new_process(
        "-m", "polysim", "generate", "living", "--graphs", "1e6", "--out", "out"
    ),
    "A new process that simulates `living`": in_a_new_process("-c", FIRST_CALL),
    "A million of `library`, written to disk": library_to_disk,
    "A million of `library`, `structure()`": stored(
        "library", lambda graphs, _: graphs.structure(progress=False)
    ),
    "A million of `library`, to Parquet": stored(
        "library", lambda graphs, folder: graphs.export(folder / "all.parquet", progress=False)
    ),
    "A million of `library`, a shuffled PyG pass": stored(
        "library", lambda graphs, _: sum(1 for _ in graphs.pyg_batches(256, shuffle=True))
    ),
}

if __name__ == "__main__":
    work = WORKLOADS[sys.argv[1]](Path(sys.argv[2]))
    times = [timed(work)()]
    while (sum(times) < 3 and len(times) < 4) or (len(times) < 2 and sum(times) < 10):
        times.append(timed(work)())
    print(min(times))
