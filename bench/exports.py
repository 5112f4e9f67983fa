"""Writing LAMMPS data: beside MDAnalysis reading it, and as the box grows."""

import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polysim
import rivals
from engine import versus
from timing import Row, best_in_turns, check_close, peak_megabytes, timed


def against_mdanalysis(folder: Path) -> Iterator[Row]:
    path = folder / "box.data"
    for name, example in ("melt", "living"), ("gel", "network"):
        result = polysim.simulate(polysim.Recipe.load(example).scaled(103), 1)
        write = partial(result.export, path, progress=False)
        with warnings.catch_warnings():
            # So large a gel is too crowded to relax, but it is the most work to write.
            warnings.filterwarnings("ignore", "a molecule of")
            written, ours = write(), timed(write, 2)()
        theirs = rivals.script("with_mdanalysis.py", path)
        for count in ("graphs", "beads", "bonds", "angles"):
            check_close(f"the number of {count}", theirs[count], written[count], 0)
        yield versus(
            f"Writing a {name} of 10^6 beads for LAMMPS, against MDAnalysis reading it",
            theirs["seconds"],
            ours,
            f", {written['beads']:,} beads",
        )


def against_size(folder: Path) -> Iterator[Row]:
    path = folder / "box.data"
    sets = [polysim.write("living", folder / str(n), n, 1) for n in (10**4, 10**5)]
    beads = [int(dataset.column("units").sum()) for dataset in sets]
    times = best_in_turns(2, *(timed(partial(s.export, path, progress=False)) for s in sets))
    costs = [1e9 * seconds / n for seconds, n in zip(times, beads, strict=True)]
    yield Row(
        "Cost for each bead of a melt, 10^7 beads against 10^6",
        f"{costs[1] / costs[0]:.2f} x",
        f"{costs[1]:,.0f} against {costs[0]:,.0f} ns",
    )
    peaks = [peak_megabytes(f"polysim.open({str(s.path)!r}).export({str(path)!r})") for s in sets]
    yield Row(
        "Peak memory, 10^7 beads against 10^6",
        f"{peaks[1] / peaks[0]:.2f} x",
        f"{peaks[1]:,.0f} against {peaks[0]:,.0f} MB",
    )


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield from against_mdanalysis(Path(folder))
        yield from against_size(Path(folder))
