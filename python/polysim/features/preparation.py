"""All the work on many units, done on all cores and ahead of its use."""

import signal
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from typing import Any

from polysim.errors import PolysimError
from polysim.features.descriptors import SUMS
from polysim.features.memory import Memory
from polysim.features.segments import Period, period_of
from polysim.features.stereo import CENTRES, describe_centres, unmarked, without_stereo
from polysim.features.units import KEYS, MASSES, PIECES, canonical, unit_mass
from polysim.progress import Report
from polysim.resources import thread_count

_MEMORIES: tuple[Memory[Any, Any], ...] = (KEYS, PIECES, MASSES, CENTRES, SUMS)
_CHUNK = 250
_UNITS_PER_PROCESS = 1000
"""Fewer take less time than a process needs to start and to learn the common kinds of atom."""


def prepare(smiles: Sequence[str], report: Report = bool) -> None:
    """Reads and describes many units at once, on all cores if there are thousands.

    Afterwards `canonical`, `unit_mass`, `fingerprints` and a featurizer only look these units up,
    as they are written or as they are canonical. The last 200,000 units are remembered.

    Args:
        smiles: The units. One that is not valid is skipped here, and refused where it is used.
        report: Called with the share that is done, from 0 to 1.

    Examples:
        >>> prepare(["*CCO*", "*CC(*)c1ccccc1", "not a unit"])
    """
    new = [text for text in dict.fromkeys(smiles) if not _is_known(text)]
    chunks = [new[start : start + _CHUNK] for start in range(0, len(new), _CHUNK)]
    processes = len(new) // _UNITS_PER_PROCESS
    if processes < 2 or (processes := min(processes, thread_count(None))) < 2:
        for done, chunk in enumerate(chunks, 1):
            _work_out(chunk)
            report(done / len(chunks))
    else:
        from joblib import Parallel, delayed

        pool = Parallel(processes, "loky", "generator", batch_size=1, initializer=_start_worker)
        with closing(pool(map(delayed(_findings), chunks))) as findings:
            for done, found in enumerate(findings, 1):
                for memory, values in zip(_MEMORIES, found, strict=True):
                    memory.keep(values)
                report(done / len(chunks))
    report(1.0)


def _is_known(text: str) -> bool:
    return text in KEYS and text in MASSES and PIECES.get(text, text) in SUMS


def _work_out(units: Iterable[str]) -> set[Period]:
    touched: set[Period] = set()
    for written in units:
        with suppress(PolysimError):
            key = canonical(written)
            for text in dict.fromkeys((written, key)):
                canonical(text), unit_mass(text), SUMS[period := period_of(text)]
                touched.update((text, period))
            if (bare := unmarked(key)) != key:
                without_stereo(key), describe_centres(key)
                touched.add(bare)
    return touched


def _findings(units: Iterable[str]) -> list[dict[Any, Any]]:
    touched = _work_out(units)
    return [{name: memory[name] for name in touched if name in memory} for memory in _MEMORIES]


def _start_worker() -> None:
    # Ctrl-C reaches every process. The caller alone answers it, and ends the workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for memory in _MEMORIES:
        memory.limit = 8 * _CHUNK
