"""Mixed libraries: recipes drawn from weighted entries, with one table of species."""

import bisect
import itertools
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field

from polysim import _core
from polysim.errors import PolysimError, RecipeError, located
from polysim.files import PathLike
from polysim.recipe.compiler import Program
from polysim.recipe.draft import Draft, Identity, OutOfReachError, identities
from polysim.recipe.makers import Entry, Maker
from polysim.recipe.masses import read_smiles
from polysim.recipe.reading import find, parse
from polysim.recipe.recipe import Recipe
from polysim.recipe.schema import MAX_SPECIES, Smiles
from polysim.schemas import Name, PositiveCount, Schema, reworded


class LibrarySpec(Schema):
    """A library, as its file describes it."""

    graphs_per_draw: PositiveCount | None = None
    monomers: dict[Name, Smiles] = Field(default_factory=dict)
    entries: Annotated[tuple[Entry, ...], Field(min_length=1, max_length=10_000)]


class Draw(NamedTuple):
    """One of a library's recipes, with the parameters that were drawn for it, ready to run."""

    name: str
    parameters: dict[str, Any]
    program: Program
    alike: Recipe
    """A recipe that differs from it at most in its numbers and its names."""


class Library:
    """Weighted templates and recipes, with monomers and parameters to draw from.

    Make one with `load` or `from_dict`, and give it to `generate` or `write`.

    Args:
        spec: the library, as its file describes it.
        name: for messages and labels.
        folder: from which recipe files are looked for.

    Raises:
        RecipeError: if an entry is wrong for any of its choices, or at an end of a range.

    Examples:
        >>> library = Library.load("library")
        >>> library.draw(1, 0).parameters == library.draw(1, 0).parameters
        True
    """

    def __init__(self, spec: LibrarySpec, name: str, folder: Path) -> None:
        self.spec, self.name = spec, name
        self.species: list[Identity] = []
        self.site_types: dict[str, None] = {}
        """Those of the recipes at the ends of its ranges, as an ordered set."""
        kinds: dict[str, None] = {}
        self._numbers: dict[Identity, int] = {}
        self._weights = list(itertools.accumulate(entry.weight for entry in spec.entries))
        self._makers: list[Maker] = []
        self._shapes: dict[Hashable, Recipe] = {}
        for monomer, smiles in spec.monomers.items():
            with located(f"monomers.{monomer}"):
                self._numbers[monomer, smiles, read_smiles(smiles).mass] = len(self._numbers)
        for number, entry in enumerate(spec.entries):
            with located(f"entries.{number}"):
                self._makers.append(maker := Maker(entry, spec.monomers, folder))
                for values in maker.extremes():
                    try:
                        made = maker.make(values)
                    except OutOfReachError as error:
                        made = error.nearest()
                    # A recipe's own numbers have had no check, unlike a template's arguments.
                    made = made.finish() if maker.base and isinstance(made, Draft) else made
                    alike, species_of_it = self._alike(made)
                    self.site_types |= dict.fromkeys(_site_types(alike, species_of_it))
                    kinds |= dict.fromkeys(alike.compiled.kinds.names)
                    for identity in species_of_it:
                        self._numbers.setdefault(identity, len(self._numbers))
        self._kinds = tuple(kinds)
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
        """Builds a library in Python.

        Args:
            data: with the structure of a library file.
            name: for messages and labels.
            folder: from which recipe files are looked for.

        Returns:
            The checked library.

        Raises:
            RecipeError: naming the key that is wrong.
        """
        with reworded(RecipeError):
            return cls(LibrarySpec.model_validate(data), name, Path(folder))

    @classmethod
    def load(cls, source: PathLike) -> Self:
        """Reads a library.

        Args:
            source: a TOML or JSON file, or the name of a built-in example.

        Returns:
            The checked library.

        Raises:
            RecipeError: naming the file and the key that is wrong.
        """
        path = find(source)
        with located(source):
            return cls.from_dict(parse(path), path.stem, path.parent)

    def to_dict(self) -> dict[str, Any]:
        """Gives the structure of its file.

        Returns:
            What `from_dict` takes, with the recipe files written out, so that it stands alone.
        """
        data = self.spec.model_dump(mode="json", exclude_defaults=True)
        for entry, maker in zip(data["entries"], self._makers, strict=True):
            if maker.base is not None:
                entry.update(name=maker.name or maker.base.name, recipe=maker.base.to_dict())
        return data

    def draw(self, seed: int, number: int) -> Draw:
        """Draws a recipe, which depends on nothing but the seed and its number.

        Args:
            seed: of the job.
            number: of the draw, from 0.

        Returns:
            The recipe with its parameters.

        Raises:
            RecipeError: if the drawn values make a species that the library lacks.
            PolysimError: if they do not work together in any other way.
        """
        random = Random(seed << 64 | number)
        entry = bisect.bisect_left(self._weights, random.random() * self._weights[-1])
        maker = self._makers[entry]
        values = maker.parameters | {key: draw(random) for key, draw in maker.drawn}
        try:
            made = maker.make(values, is_drawn=True)
            alike, species = self._alike(made)
            labels = [self._numbers.get(identity, -1) for identity in species]
            if -1 in labels:
                raise RecipeError("these choices together make a new species; split the entry")
        except PolysimError:
            with located(f"{self.name}: entries.{entry} with {values}"):
                raise
        program = alike.program._replace(
            numbers=_numbers_of(made, labels),
            site_types=partial(_site_types, alike, species),
            kinds=lambda: alike.compiled.rule().in_library(labels, self._kinds),
        )
        return Draw(maker.name or alike.name, values, program, alike)

    def _alike(self, made: Recipe | Draft) -> tuple[Recipe, Sequence[Identity]]:
        """A finished recipe of the same shape, and the species of this one."""
        if isinstance(made, Recipe):
            return made, identities(made)
        if (alike := self._shapes.get(made.shape)) is None:
            alike = self._shapes[made.shape] = made.finish()
        return alike, made.species or identities(alike)

    def __repr__(self) -> str:
        return f"<Library {self.name}: {len(self._makers)} entries, {len(self.species)} species>"


def _site_types(alike: Recipe, species: Sequence[Identity]) -> list[str]:
    """A template names some after its monomers, as in end_styrene."""
    renamed = {old: new for old, (new, _, _) in zip(alike.species, species, strict=True)}
    parts = (site.partition("_") for site in alike.compiled.site_types)
    return [stem + bar + renamed.get(name, name) for stem, bar, name in parts]


def _numbers_of(made: Recipe | Draft, labels: list[int]) -> _core.Numbers:
    if isinstance(made, Recipe):
        return _core.Numbers(labels=labels)
    return _core.Numbers(
        counts=made.counts,
        masses=[mass for _, _, mass in made.species],
        labels=labels,
        rates=made.rates,
        fed=made.fed,
        stop_time=made.stop_time,
        stop_conversion=made.stop_conversion,
    )


def from_dict(data: Mapping[str, Any], name: str, folder: PathLike = ".") -> Recipe | Library:
    """Builds a recipe or a library, whichever the data describe.

    Args:
        data: with the structure of either file.
        name: for messages and labels.
        folder: from which recipe files are looked for.

    Returns:
        The checked recipe or library.
    """
    if "entries" in data or isinstance(data.get("monomers"), Mapping):
        return Library.from_dict(data, name, folder)
    return Recipe.from_dict(data, name)


def load(source: Recipe | Library | PathLike) -> Recipe | Library:
    """Reads a recipe or a library, whichever the file holds.

    Args:
        source: a file, the name of a built-in example, or one that is already loaded.

    Returns:
        The checked recipe or library.

    Raises:
        RecipeError: naming the file and the key that is wrong.
    """
    if isinstance(source, Recipe | Library):
        return source
    path = find(source)
    with located(source):
        return from_dict(parse(path), path.stem, path.parent)
