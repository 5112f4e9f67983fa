"""Options and output that the commands share."""

import json
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import polysim
from polysim.display import Rows, as_text, listed
from polysim.errors import PolysimError, unknown, whole_number

if TYPE_CHECKING:
    import pandas as pd

    from polysim.graphs import Population
    from polysim.tables.records import Records


def _count(text: str | int) -> int:
    try:
        return whole_number("the number", float(text), 0)
    except ValueError:
        raise typer.BadParameter(f"{text} is not a whole number such as 1000 or 1e6") from None


def count_option(help: str) -> Any:
    """Declares an option that takes a count, such as 1000 or 1e6.

    Args:
        help: its text in --help.

    Returns:
        Typer's description of the option.
    """
    return typer.Option(parser=_count, metavar="N", help=help)


RecipeArgument = Annotated[
    str, typer.Argument(metavar="RECIPE", help="A TOML or JSON file, or a built-in example.")
]
FolderArgument = Annotated[Path, typer.Argument(metavar="DIR", help="A data set's folder.")]
Seed = Annotated[int | None, typer.Option(help="By default one is drawn, and reported.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Force = Annotated[bool, typer.Option("--force", help="Overwrite the output if it exists.")]
FixedSeed = Annotated[int | None, typer.Option(min=0, max=10**15, help="0 by default.")]
ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="A model's folder.")]
ModelOut = Annotated[Path, typer.Option(metavar="MODEL", help="The folder for the model.")]
TableOut = Annotated[Path, typer.Option(help="The table to write: .csv, .tsv, .xlsx or .parquet.")]
Folds = Annotated[str, typer.Option(help="How many folds to make, or the column that gives them.")]
Spelling = Annotated[
    Literal["refuse", "merge", "keep"],
    typer.Option(help="For levels that differ only in case or spaces."),
]
Targets = Annotated[
    list[str], typer.Option("--target", metavar="COLUMN", help="What to predict. May repeat.")
]
TargetScale = Annotated[
    Literal["auto", "linear", "log"],
    typer.Option(help="auto takes logs of a positive target that spans decades."),
]
KeepOutliers = Annotated[
    bool, typer.Option("--keep-outliers", help="Learn even from values far from all others.")
]
BySite = Annotated[
    str | None,
    typer.Option(metavar="SITE", help="Split into the graphs with such a free site and the rest."),
]
WithStructure = Annotated[
    bool, typer.Option("--structure", help="Add composition, dyads, blocks, branches and cycles.")
]


def numbers(option: str, text: str | None) -> list[float]:
    """Reads an option that lists numbers.

    Args:
        option: its flag, for the message.
        text: numbers with commas, or None.

    Returns:
        The numbers; none if the option was not given.

    Raises:
        PolysimError: if a part is no number.
    """
    try:
        return [float(part) for part in text.split(",")] if text else []
    except ValueError:
        raise PolysimError(f"{option}: {text!r} is not a list of numbers such as 0.2,0.8") from None


def words(text: str | None) -> list[str]:
    """Reads an option that lists names.

    Args:
        text: names with commas, or None.

    Returns:
        The names, without the spaces around them.
    """
    return [word.strip() for word in text.split(",")] if text else []


def all_words(texts: list[str] | None) -> list[str]:
    """Reads an option that lists names and may repeat.

    Args:
        texts: each with commas, or None.

    Returns:
        All the names in turn.
    """
    return words(",".join(texts or ()))


def pairs(flag: str, texts: list[str] | None) -> dict[str, str]:
    """Reads an option of the form NAME=VALUE that may repeat.

    Args:
        flag: the option, for a message.
        texts: its values, or None.

    Returns:
        The value for each name.

    Raises:
        PolysimError: if one has no =, or a name comes twice.
    """
    found = {}
    for text in texts or ():
        # A SMILES may hold a =, so it is cut from its header at the last.
        has_unit_first = flag == "--column" and "*" in text.rpartition("=")[0]
        name, equals, value = text.rpartition("=") if has_unit_first else text.partition("=")
        if not equals or name.strip() in found:
            raise PolysimError(f"{flag}: {text!r} {'repeats a name' if equals else 'has no ='}")
        found[name.strip()] = value.strip()
    return found


def opened(source: str) -> "polysim.Dataset | str":
    """Decides whether an argument is a data set or a recipe.

    Args:
        source: a folder, a recipe's file or the name of an example.

    Returns:
        The opened data set for a folder, and otherwise the argument as it is.
    """
    return polysim.open(source) if Path(source).is_dir() else source


def with_site(source: str, site: str | None) -> "polysim.Recipe":
    """Loads a recipe, and checks --by-site before any time is spent on running it.

    Args:
        source: a recipe's file, or the name of an example.
        site: the option's value, if it was given.

    Returns:
        The recipe.

    Raises:
        PolysimError: if it has no such site type.
    """
    recipe = polysim.Recipe.load(source)
    if site and site not in recipe.compiled.site_types:
        raise PolysimError(unknown("site type", site, recipe.compiled.site_types))
    return recipe


def check_output(path: Path, force: bool) -> None:
    """Checks an output's path before the work, so that none is wasted.

    Args:
        path: the file to be written.
        force: whether it may be overwritten.

    Raises:
        PolysimError: if it has no folder to lie in, is a folder, or exists and may not be
            overwritten.
    """
    if not path.parent.is_dir():
        raise PolysimError(f"{path}: there is no folder {path.parent}")
    if path.is_dir():
        raise PolysimError(f"{path}: is a folder")
    if path.exists() and not force:
        raise PolysimError(f"{path}: exists; choose another name, or add --force")


def check_table_output(path: Path | None, force: bool) -> None:
    """Does `check_output`, and checks that the ending is a table's.

    Args:
        path: the table to be written, or None for none.
        force: whether it may be overwritten.
    """
    if path:
        from polysim.tables.writing import check_table_name

        check_output(path, force)
        check_table_name(path)


def check_image_output(path: Path | None, force: bool) -> None:
    """Does `check_output`, and checks that the ending is an image's.

    Args:
        path: the image to be written, or None for none.
        force: whether it may be overwritten.
    """
    if path:
        from polysim.plots.figure import image_format

        check_output(path, force)
        image_format(path)


def fold_choice(text: str) -> int | str:
    """Reads --folds.

    Args:
        text: its value.

    Returns:
        A number of folds, or the name of the column that gives them.
    """
    return int(text) if text.isdecimal() else text


def show_predictions(
    table: "pd.DataFrame",
    target: str,
    source: "Records",
    inputs: list[str],
    out: Path,
    as_json: bool,
) -> None:
    """Writes predictions, and prints how many rows were read and flagged.

    Args:
        table: the input's rows with their predictions and flags.
        target: whose columns are counted.
        source: the input, as it was read.
        inputs: the columns that the model uses.
        out: the table to write.
        as_json: whether to print JSON, and not text.

    Raises:
        PolysimError: only if no row at all could be read.
    """
    unread, flags = table[f"{target}_pred"].isna(), table[f"{target}_flag"]
    if unread.all():
        raise PolysimError(f"{source.name}: no row could be read; the first has: {flags.iloc[0]}")
    source.write(table, out)
    counts = {"rows": len(table), "unreadable": int(unread.sum())}
    counts["flagged"] = int((flags[~unread] != "").sum())
    if unread.any():
        warnings.warn(f"{unread.sum():,} rows could not be read; see {target}_flag", stacklevel=1)
    rows = [(name.title(), f"{count:,}") for name, count in counts.items()]
    used = list(dict.fromkeys(source.header(name) for name in inputs if name in source))
    columns = {"inputs": used, "left_out": [name for name in source.headers if name not in used]}
    rows += [("Inputs", listed(used, 20)), ("Not inputs", listed(columns["left_out"], 20))]
    show(as_json, {"out": str(out)} | counts | columns, [*rows, ("Wrote", str(out))])


def analyses(graphs: "Population", by_site: str | None, structure: bool) -> dict[str, Any]:
    """Does the analyses that --by-site and --structure ask for.

    Args:
        graphs: a result or a data set.
        by_site: the site type to split by, if any.
        structure: whether to analyze the arrangement of the units.

    Returns:
        Each analysis under its key in the JSON.
    """
    found: dict[str, Any] = {"by_site": graphs.summary_by(by_site)} if by_site else {}
    return found | ({"structure": graphs.structure(progress=True)} if structure else {})


def show(as_json: bool, data: dict[str, Any], rows: Rows) -> None:
    """Prints a command's result.

    Args:
        as_json: whether to print JSON, and not text.
        data: what scripts get.
        rows: what people get.
    """
    print(json.dumps(data, indent=1, allow_nan=False) if as_json else as_text(rows))
