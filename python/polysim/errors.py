"""The errors that a user can mend, and the pieces that their messages share."""

import difflib
import operator
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import SupportsIndex


class PolysimError(ValueError):
    """Bad input. The message names the place and the cause."""


class RecipeError(PolysimError):
    """A recipe, a library or a template's arguments are wrong."""


class SimulationError(PolysimError):
    """A recipe cannot be run to its end."""


class DatasetError(PolysimError):
    """A data set cannot be read or written."""


class ModelError(PolysimError):
    """A trained model cannot be read, written or used in the way asked."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> str:
    """A message for a name that does not exist, with the nearest that does."""
    names = {known.casefold(): known for known in valid}
    message = f'unknown {kind} "{name}"'
    if nearest := difflib.get_close_matches(str(name).casefold(), names, n=1, cutoff=0.4):
        return f'{message}; did you mean "{names[nearest[0]]}"?'
    return f"{message}; there are: {', '.join(list(names.values())[:20]) or 'none'}"


def whole_number(name: str, value: SupportsIndex | float, low: int, high: int = 2**63 - 1) -> int:
    """An argument as an int. `1e6` is a whole number too."""
    try:
        is_whole_float = isinstance(value, float) and value.is_integer()
        number = int(value) if is_whole_float else operator.index(value)  # type: ignore[arg-type]
    except TypeError:
        raise PolysimError(f"{name} must be a whole number, not {value!r}") from None
    if not low <= number <= high:
        bound = f"at least {low:,}" if number < low else f"at most {high:,}"
        raise PolysimError(f"{name} must be {bound}, not {number:,}")
    return number


@contextmanager
def located(place: object) -> Iterator[None]:
    """Puts a file or a key in front of each line of an error's message."""
    try:
        yield
    except PolysimError as error:
        lines = (f"{place}: {line}" for line in str(error).splitlines())
        raise type(error)("\n".join(lines)) from None


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turns a failed import into the command that mends it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'this needs {error.name}, from the "{extra}" extra. '
            f'In your copy of polysim, run: pip install ".[{extra}]"',
            name=error.name,
        ) from None
