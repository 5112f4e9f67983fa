"""What a reader finds in a file, and the choice between detectors."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from polysim.arrays import Floats
from polysim.display import listed
from polysim.distributions.measured import Measured
from polysim.distributions.sec.calibration import Span
from polysim.distributions.sec.method import Method
from polysim.distributions.sec.traces import Trace
from polysim.errors import PolysimError, option, unknown

_REFRACTOMETER = re.compile(r"(?i)(?<![a-z])d?ri[du]?(?![a-z])|refract")
_ANY_SIGNAL = re.compile(r"(signal|intensity|response|height|detector|y|)(m?v)?")


class Reading(NamedTuple):
    """A curve or a trace, with what the file says about it."""

    format: str
    data: Trace | Measured
    detector: str = ""
    others: Sequence[str] = ()
    """The detectors that were not read."""
    left_out: float = 0
    """The share of the signal in peaks or slices that a finished curve lacks."""
    limits: Span | None = None
    baseline: Floats | None = None
    """These two are the instrument's own, for a trace."""


def key(header: str) -> str:
    """Makes headers comparable.

    Args:
        header: as the file has it.

    Returns:
        Its letters and digits in lower case, with "percent" for %.
    """
    return re.sub(r"[^a-z0-9]", "", header.lower().replace("%", "percent"))


def choose_detector(names: Sequence[str], method: Method, or_first: bool = True) -> int:
    """Chooses the detector that is asked for, or else the refractive index.

    Args:
        names: of the file's detectors.
        method: its `detector` may be any part of a name.
        or_first: whether the first will do where there is no refractive index.

    Returns:
        Its place among the names.

    Raises:
        PolysimError: if there is none that fits, or the choice is in doubt.
    """
    if not names:
        raise PolysimError("has no detector's signal; export the slices or the chromatogram too")
    asked, numbers = method.detector, range(len(names))
    if asked is None or _REFRACTOMETER.fullmatch(asked):
        found = [i for i in numbers if _REFRACTOMETER.search(names[i])]
        found = [i for i in found if "absolute" not in key(names[i])] or found
        if len(names) == 1 and (asked is None or _ANY_SIGNAL.fullmatch(key(names[0]))):
            return 0
    else:
        found = [i for i in numbers if key(asked) == key(names[i])]
        found = found or [i for i in numbers if key(asked) in key(names[i])]
    if len(found) == 1 or (or_first and (found or asked is None)):
        return (found or [0])[0]
    if asked and not found:
        raise PolysimError(unknown("detector", asked, filter(None, names)))
    rivals = listed([names[i] for i in found or numbers], 12)
    choices = f"{option('detector')} or {option('columns', flag='--columns X,Y')}"
    raise PolysimError(f"has several signals ({rivals}); choose with {choices}")


def from_detector(kind: str, data: Trace | Measured, names: Sequence[str], chosen: int) -> Reading:
    """Records which detector was read.

    Args:
        kind: the name of the file's format.
        data: the detector's trace or curve.
        names: of all the file's detectors.
        chosen: its place among them.

    Returns:
        The reading.
    """
    return Reading(kind, data, names[chosen], [n for i, n in enumerate(names) if i != chosen])
