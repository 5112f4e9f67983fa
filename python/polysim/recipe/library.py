"""Mixed libraries: recipes drawn from weighted entries, with one table of species."""

import bisect
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from polysim.errors import RecipeError, located, unknown
from polysim.files import PathLike
from polysim.recipe.masses import read_smiles
from polysim.recipe.ranges import Drawn, Parameter, Pick, Range
from polysim.recipe.reading import find, parse
from polysim.recipe.recipe import Recipe
from polysim.recipe.schema import MAX_SPECIES, Smiles
from polysim.recipe.templates import TEMPLATES
from polysim.recipe.validation import check_known
from polysim.schemas import Name, Positive, PositiveCount, Table, reworded

Identity = tuple[str, str | None, float]
"""A species' name, SMILES and mass."""


class Entry(Table):
    name: Name | None = None
    weight: Positive = 1.0
    template: str | None = None
    recipe: Any = None
    parameters: dict[str, Parameter] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.template is None) == (self.recipe is None):
            raise ValueError("give either template or recipe")
        if self.template is not None and self.template not in TEMPLATES:
            raise ValueError(unknown("template", self.template, TEMPLATES))
        if not isinstance(self.recipe, str | Mapping | None):
            raise ValueError("recipe must be a path, the name of an example or a table")
        return self


class LibrarySpec(Table):
    graphs_per_draw: PositiveCount | None = None
    monomers: dict[Name, Smiles] = Field(default_factory=dict)
    entries: Annotated[tuple[Entry, ...], Field(min_length=1, max_length=10_000)]


@dataclass(frozen=True)
class Draw:
    name: str
    recipe: Recipe
    parameters: dict[str, Any]
    labels: list[int]
    """Where the recipe's species stand in the library's table."""


class _Maker:
    """Makes the recipes of one entry."""

    def __init__(self, entry: Entry, monomers: dict[str, str], folder: Path) -> None:
        self._entry, self._monomers = entry, monomers
        self.parameters = dict(entry.parameters)
        self.base: Recipe | None = None
        self.name = entry.name
        if isinstance(entry.recipe, str):
            self.base = Recipe.load(find(entry.recipe, folder))
            self.name = entry.name or self.base.name
        elif entry.recipe is not None:
            self.base = Recipe.from_dict(entry.recipe)
        else:
            is_single = self.parameters.get("sequence", "homopolymer") == "homopolymer"
            is_single &= "+" not in str(self.parameters.get("kind"))
            self.parameters.setdefault("monomers", Pick(pick=1 if is_single else 2))
        for key, value in self.parameters.items():
            if isinstance(value, Range) and key.endswith(".mass"):
                raise RecipeError(f"{key}: a species table has fixed masses; use choices")
            if isinstance(value, Pick):
                among = tuple(dict.fromkeys(value.among or monomers))
                if value.pick > len(among):
                    raise RecipeError(f"{key}: cannot pick {value.pick} of {len(among)} [monomers]")
                self.parameters[key] = Pick(pick=value.pick, among=among)

    def make(self, values: dict[str, Any]) -> Recipe:
        if self.base is not None:
            return self.base.replace(values) if values else self.base
        names = values["monomers"]
        names = [str(name) for name in (names if isinstance(names, list | tuple) else [names])]
        check_known("monomers", "monomer", names, self._monomers)
        smiles = [self._monomers[name] for name in names]
        return TEMPLATES[str(self._entry.template)](
            **{**values, "monomers": smiles, "names": names}
        )

    def extremes(self) -> Iterator[dict[str, Any]]:
        """Values that between them show every choice, and both ends of every range."""
        options = {
            key: value.extremes() if isinstance(value, Drawn) else [value]
            for key, value in self.parameters.items()
        }
        for i in range(max(map(len, options.values()), default=1)):
            yield {key: values[i % len(values)] for key, values in options.items()}


class Library:
    """Weighted templates and recipes, with monomers and parameters to draw from."""

    def __init__(self, spec: LibrarySpec, name: str, folder: Path) -> None:
        self.spec, self.name = spec, name
        self.species: list[Identity] = []
        self._numbers: dict[Identity, int] = {}
        self._weights = list(itertools.accumulate(entry.weight for entry in spec.entries))
        self._makers: list[_Maker] = []
        for monomer, smiles in spec.monomers.items():
            with located(f"monomers.{monomer}"):
                self._numbers[monomer, smiles, read_smiles(smiles).mass] = len(self._numbers)
        for number, entry in enumerate(spec.entries):
            with located(f"entries.{number}"):
                self._makers.append(maker := _Maker(entry, spec.monomers, folder))
                for values in maker.extremes():
                    for identity in identities(maker.make(values)):
                        self._numbers.setdefault(identity, len(self._numbers))
        if len(self._numbers) > MAX_SPECIES:
            raise RecipeError(f"a library can have at most {MAX_SPECIES:,} species")
        taken: set[str] = set()
        for species, smiles_or_none, mass in self._numbers:
            numbered = (f"{species} ({i})" for i in itertools.count(2))
            unique = next(n for n in itertools.chain([species], numbered) if n not in taken)
            taken.add(unique)
            self.species.append((unique, smiles_or_none, mass))

    @classmethod
    def from_dict(
        cls, data: Mapping[str, Any], name: str = "library", folder: PathLike = "."
    ) -> Self:
        """Recipe files are looked for from `folder`."""
        with reworded(RecipeError):
            return cls(LibrarySpec.model_validate(data), name, Path(folder))

    @classmethod
    def load(cls, source: PathLike) -> Self:
        path = find(source)
        with located(source):
            return cls.from_dict(parse(path), path.stem, path.parent)

    def to_dict(self) -> dict[str, Any]:
        """With the recipe files written out, so that it stands alone."""
        data = self.spec.model_dump(mode="json", exclude_defaults=True)
        for entry, maker in zip(data["entries"], self._makers, strict=True):
            if maker.base is not None:
                entry.update(name=maker.name or maker.base.name, recipe=maker.base.to_dict())
        return data

    def draw(self, seed: int, number: int) -> Draw:
        """The recipe with that number, which depends on nothing but the seed."""
        random = Random(seed << 64 | number)
        entry = bisect.bisect_left(self._weights, random.random() * self._weights[-1])
        maker = self._makers[entry]
        values = {
            key: value.draw(random) if isinstance(value, Drawn) else value
            for key, value in maker.parameters.items()
        }
        with located(f"{self.name}: entries.{entry} with {values}"):
            recipe = maker.make(values)
            labels = [self._numbers.get(identity, -1) for identity in identities(recipe)]
            if -1 in labels:
                raise RecipeError("these choices together make a new species; split the entry")
        return Draw(maker.name or recipe.name, recipe, values, labels)

    def __repr__(self) -> str:
        return f"<Library {self.name}: {len(self._makers)} entries, {len(self.species)} species>"


def identities(recipe: Recipe) -> list[Identity]:
    rows = zip(recipe.spec.species.items(), recipe.tables.masses, strict=True)
    return [(name, species.smiles, mass) for (name, species), mass in rows]


def from_dict(data: Mapping[str, Any], name: str, folder: PathLike = ".") -> Recipe | Library:
    if "entries" in data or isinstance(data.get("monomers"), Mapping):
        return Library.from_dict(data, name, folder)
    return Recipe.from_dict(data, name)


def load(source: Recipe | Library | PathLike) -> Recipe | Library:
    """Whichever of the two a file or a built-in example holds."""
    if isinstance(source, Recipe | Library):
        return source
    path = find(source)
    with located(source):
        return from_dict(parse(path), path.stem, path.parent)
