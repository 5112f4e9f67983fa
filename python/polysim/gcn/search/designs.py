"""What a search found: candidates, their predictions and their recipes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from polysim.display import Facts, Rows
from polysim.errors import PolysimError, option
from polysim.files import PathLike
from polysim.learning.targets import known_target
from polysim.recipe import Recipe
from polysim.tables.writing import write_table

TABLE = "candidates.csv"


@dataclass(repr=False)
class Designs(Facts):
    """Distinct polymers that may meet a wish, the likeliest first."""

    wishes: dict[str, str]
    """For each target, what was wanted, in words."""
    table: pd.DataFrame
    """A sample table with each candidate's `chance`, predictions, 90% intervals and `flag`. Its
    masses are those that the candidate's recipe gives."""
    recipes: list[Recipe]
    searched: int
    """How many polymers were predicted."""

    def save(self, folder: PathLike, overwrite: bool = False) -> None:
        """Writes `candidates.csv`, and the recipes that its column `recipe` names.

        Args:
            folder: which is made if need be.
            overwrite: whether to replace the files of an earlier search.
        """
        check_design_folder(folder := Path(folder), overwrite)
        folder.mkdir(exist_ok=True)
        # No table may name a recipe that is another search's.
        (folder / TABLE).unlink(missing_ok=True)
        for stale in _recipe_files(folder):
            stale.unlink()
        for name, recipe in zip(self.table["recipe"], self.recipes, strict=True):
            recipe.save(folder / name)
        write_table(self.table, folder / TABLE)

    def to_dict(self) -> dict[str, Any]:
        """Sums the search up.

        Returns:
            What `polysim design --json` prints.
        """
        rows = self.table.astype(object).where(self.table.notna(), None).to_dict("records")
        return {"wishes": self.wishes, "searched": self.searched, "candidates": rows}

    def facts(self) -> Rows:
        """Sums the search up for a person.

        Returns:
            Pairs of a name and a value.
        """
        rows = [
            ("Wish", "; ".join(self.wishes.values())),
            ("Searched", f"{self.searched:,} polymers"),
        ]
        for row in self.to_dict()["candidates"]:
            places = [name.removeprefix("psmiles") for name in row if name.startswith("psmiles_")]
            units = [
                f"{row['fraction' + p]:.0%} {row['psmiles' + p]}"
                for p in places
                if row["psmiles" + p]
            ]
            found = [f"{name} {_prediction(row, name)}" for name in self.wishes]
            kind = f"{row['architecture']} {row['sequence']}, Mn {row['mn']:,.0f}"
            rows.append((row["recipe"], f"chance {row['chance']:.0%}; {'; '.join(found)}"))
            rows += [
                ("", f"{kind}: {' + '.join(units)}"),
                *[("", f"flag: {row['flag']}")] * bool(row["flag"]),
            ]
        return rows


def wanted_targets(names: Collection[str], targets: Sequence[str]) -> list[int]:
    """Finds the properties of a wish among a model's targets.

    Args:
        names: of the properties, in any case.
        targets: the names of the model's.

    Returns:
        The number of each property's target.

    Raises:
        PolysimError: if the model lacks one, or one comes twice.
    """
    numbers = [targets.index(known_target(targets, name)) for name in names]
    if not numbers or len(set(numbers)) < len(numbers):
        raise PolysimError("wish for at least one property, and for none twice")
    return numbers


def check_design_folder(folder: Path, overwrite: bool) -> None:
    """Checks where designs are to go, before the search.

    Args:
        folder: for them.
        overwrite: whether the files of an earlier search may be replaced.

    Raises:
        PolysimError: if they cannot go there.
    """
    if not folder.parent.is_dir():
        raise PolysimError(f"{folder}: there is no folder {folder.parent}")
    if folder.is_file():
        raise PolysimError(f"{folder}: is a file; choose another name")
    if not overwrite and ((folder / TABLE).exists() or _recipe_files(folder)):
        force = option("overwrite", True, "--force")
        raise PolysimError(f"{folder}: holds candidates; choose another name, or add {force}")


def _recipe_files(folder: Path) -> list[Path]:
    found = folder.glob("candidate-*.toml")
    return [path for path in found if path.stem.removeprefix("candidate-").isdecimal()]


def _prediction(row: dict[str, Any], name: str) -> str:
    pred, low, high = (row.get(f"{name}_{part}") for part in ("pred", "low", "high"))
    return str(pred) if low is None else f"{pred:.4g} ({low:.4g} to {high:.4g})"
