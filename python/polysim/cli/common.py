"""Options and output that the commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from polysim.display import Rows, as_text
from polysim.errors import PolysimError, whole_number


def _count(text: str | int) -> int:
    try:
        return whole_number("the number", float(text), 0)
    except ValueError:
        raise typer.BadParameter(f"{text} is not a whole number such as 1000 or 1e6") from None


def count_option(help: str) -> Any:
    return typer.Option(parser=_count, metavar="N", help=help)


RecipeArgument = Annotated[
    str, typer.Argument(metavar="RECIPE", help="A TOML or JSON file, or a built-in example.")
]
FolderArgument = Annotated[Path, typer.Argument(metavar="DIR", help="A data set's folder.")]
Seed = Annotated[int | None, typer.Option(help="By default one is drawn, and reported.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Force = Annotated[bool, typer.Option("--force", help="Overwrite the file if it exists.")]
WithStructure = Annotated[
    bool, typer.Option("--structure", help="Add composition, dyads, blocks, branches and cycles.")
]


def numbers(option: str, text: str | None) -> list[float]:
    try:
        return [float(part) for part in text.split(",")] if text else []
    except ValueError:
        raise PolysimError(f"{option}: {text!r} is not a list of numbers such as 0.2,0.8") from None


def words(text: str | None) -> list[str]:
    return [word.strip() for word in text.split(",")] if text else []


def check_output(path: Path, force: bool) -> None:
    """Before the work, so that none is wasted."""
    if not path.parent.is_dir():
        raise PolysimError(f"{path}: there is no folder {path.parent}")
    if path.is_dir():
        raise PolysimError(f"{path}: is a folder")
    if path.exists() and not force:
        raise PolysimError(f"{path}: exists; choose another name, or add --force")


def show(as_json: bool, data: dict[str, Any], rows: Rows) -> None:
    print(json.dumps(data, indent=1, allow_nan=False) if as_json else as_text(rows))
