"""The errors that a user can mend, and the pieces that their messages share."""

import difflib
import operator
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import SupportsIndex

_command_lines: list[None] = []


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
    """Words the message for a name that does not exist.

    Args:
        kind: what sort of thing it should name, such as "column".
        name: as it was given.
        valid: the names that exist.

    Returns:
        A message with the nearest valid name, or else with up to 20 of them.

    Examples:
        >>> unknown("column", "Mnn", ["Mn", "Mw"])
        'unknown column "Mnn"; did you mean "Mn"?'
    """
    names = {known.casefold(): known for known in valid}
    message = f'unknown {kind} "{name}"'
    if nearest := difflib.get_close_matches(str(name).casefold(), names, n=1, cutoff=0.4):
        return f'{message}; did you mean "{names[nearest[0]]}"?'
    return f"{message}; there are: {', '.join(list(names.values())[:20]) or 'none'}"


def option(name: str, value: object = None, flag: str = "") -> str:
    """Spells an option for a message, in the way that its reader would type it.

    Args:
        name: of the Python argument.
        value: what to set it to, if the message says so.
        flag: all that is typed on the command line, where that does not follow from the others.

    Returns:
        `keep_outliers=True` in Python, and `--keep-outliers` within a command.
    """
    if not _command_lines:
        return f"{name}=" if value is None else f"{name}={value!r}"
    start = "--no-" if value is False else "--"
    end = "" if value is None or isinstance(value, bool) else f" {value}"
    return flag or start + name.replace("_", "-") + end


@contextmanager
def on_command_line() -> Iterator[None]:
    """Makes `option` spell flags.

    Yields:
        Nothing, for as long as the command runs.
    """
    _command_lines.append(None)
    try:
        yield
    finally:
        _command_lines.pop()


def whole_number(name: str, value: SupportsIndex | float, low: int, high: int = 2**63 - 1) -> int:
    """Checks an argument that counts something. `1e6` is a whole number too.

    Args:
        name: of the argument, for the message.
        value: as it was given.
        low: the least that is allowed.
        high: the most.

    Returns:
        The value as an int.

    Raises:
        PolysimError: if it is no whole number, or is out of range.
    """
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
    """Puts a file or a key in front of each line of an error's message.

    Args:
        place: the file or the key.

    Yields:
        Nothing. A `PolysimError` from the block is raised again, with its own type.
    """
    try:
        yield
    except PolysimError as error:
        lines = (f"{place}: {line}" for line in str(error).splitlines())
        raise type(error)("\n".join(lines)) from None


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turns a failed import into the command that mends it.

    Args:
        extra: the name of the extra that has the package.

    Yields:
        Nothing. The block does the importing.

    Raises:
        ModuleNotFoundError: if a package is missing.
    """
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'this needs {error.name}, from the "{extra}" extra. '
            f'In your copy of polysim, run: pip install ".[{extra}]"',
            name=error.name,
        ) from None
