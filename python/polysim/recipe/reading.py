"""Finding and parsing recipe and library files."""

import json
import tomllib
from pathlib import Path
from typing import Any

from polysim.errors import PolysimError, RecipeError, unknown
from polysim.files import PathLike, read_text

MAX_FILE_BYTES = 16_000_000
_EXAMPLES = Path(__file__).parent / "examples"


def example_names() -> list[str]:
    """Lists the built-in examples.

    Returns:
        The names that stand for a recipe's file, in alphabetical order.
    """
    return sorted(path.stem for path in _EXAMPLES.glob("*.toml"))


def find(source: PathLike, folder: Path = Path()) -> Path:
    """Finds a recipe's file.

    Args:
        source: a path, or the name of a built-in example.
        folder: from which a path is followed.

    Returns:
        A file of that name if there is one, and otherwise the example's.

    Raises:
        RecipeError: if there is neither.
    """
    path = folder / source
    if path.exists() and not path.is_dir():
        return path
    if str(source) in example_names():
        return _EXAMPLES / f"{source}.toml"
    if path.is_dir():
        raise RecipeError(f"{path}: is a folder, not a recipe")
    raise RecipeError(f"{path}: no such file, and {unknown('example', source, example_names())}")


def parse(path: Path) -> dict[str, Any]:
    """Reads TOML, or JSON if the name ends in .json. Errors leave the file's name to the caller.

    Args:
        path: the file.

    Returns:
        Its contents.

    Raises:
        RecipeError: if it cannot be read, or is not valid.
    """
    is_json = path.suffix.lower() == ".json"
    try:
        text = read_text(path, MAX_FILE_BYTES)
        data = json.loads(text, object_pairs_hook=_table) if is_json else tomllib.loads(text)
    except OSError as error:
        raise RecipeError(error.strerror) from None
    except RecursionError:
        raise RecipeError("is nested too deeply") from None
    except PolysimError as error:
        raise RecipeError(str(error)) from None
    except ValueError as error:
        raise RecipeError(f"is not valid {'JSON' if is_json else 'TOML'}: {error}") from None
    if not isinstance(data, dict):
        raise RecipeError("must hold a table of species and reactions")
    return data


def _table(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise RecipeError(f'the key "{key}" appears twice in one table')
        table[key] = value
    return table
