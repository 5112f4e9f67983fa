"""The recipes of one entry of a library."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator

from polysim.errors import RecipeError, unknown
from polysim.recipe.draft import Draft
from polysim.recipe.paths import locate
from polysim.recipe.ranges import Drawn, Parameter, Pick, Range
from polysim.recipe.reading import find
from polysim.recipe.recipe import Recipe
from polysim.recipe.templates import TEMPLATES
from polysim.recipe.templates.arguments import drafting
from polysim.recipe.templates.bonded import MOST_ARMS, core
from polysim.recipe.validation import check_known
from polysim.schemas import Name, Positive, Schema

Values = dict[str, Any]


class Entry(Schema):
    """One of the `[[entries]]` of a library file."""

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


class Maker:
    """Turns values of an entry's parameters into a recipe, or into the draft of one.

    Args:
        entry: of the library.
        monomers: the library's SMILES, by name.
        folder: from which a recipe file is looked for.
    """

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
            self.parameters |= _shared_core(self.parameters)
        for key, value in self.parameters.items():
            if isinstance(value, Range) and key.endswith(".mass") and not key.startswith("sites."):
                raise RecipeError(f"{key}: a species table has fixed masses; use choices")
            if isinstance(value, Pick):
                among = tuple(dict.fromkeys(value.among or monomers))
                if value.pick > len(among):
                    raise RecipeError(f"{key}: cannot pick {value.pick} of {len(among)} [monomers]")
                self.parameters[key] = Pick(pick=value.pick, among=among)
        self.drawn = [
            (key, value.draw) for key, value in self.parameters.items() if isinstance(value, Drawn)
        ]
        """The parameters that are not fixed, each with its function of a random generator."""
        self._checked: Values = {}
        self._places = _places_of_ranges(self.base, self.parameters) if self.base else {}

    def make(self, values: Values, is_drawn: bool = False) -> Recipe | Draft:
        """Makes the recipe for some values.

        Args:
            values: one for each parameter.
            is_drawn: whether they were drawn. Those come after the extremes, so less of them needs
                checking.

        Returns:
            The recipe, or its draft.
        """
        if self.base is not None:
            return self._varied(self.base, values)
        names = values["monomers"]
        names = [str(name) for name in (names if isinstance(names, list | tuple) else [names])]
        if not is_drawn:
            check_known("monomers", "monomer", names, self._monomers)
        monomers = {"monomers": [self._monomers[name] for name in names], "names": names}
        template = drafting(TEMPLATES[str(self._entry.template)])
        if is_drawn:
            arguments = self._checked | monomers
            try:
                for key, _ in self.drawn:
                    if key != "monomers":
                        arguments[key] = template.check_of(key)(values[key])
            except ValidationError:
                arguments = template.checked(values | monomers)  # words the error
        else:
            arguments = self._checked = template.checked(values | monomers)
        return template.unchecked(**arguments)

    def extremes(self) -> Iterator[Values]:
        """Lists the values with which an entry is checked.

        Yields:
            Values that between them show every choice, and both ends of every range.
        """
        options = {
            key: value.extremes() if isinstance(value, Drawn) else [value]
            for key, value in self.parameters.items()
        }
        for i in range(max(map(len, options.values()), default=1)):
            yield {key: values[i % len(values)] for key, values in options.items()}

    def _varied(self, base: Recipe, values: Values) -> Recipe | Draft:
        finish = partial(base.replace, values)
        if self._places is None:
            return finish()
        numbers: dict[str, Any] = {
            "counts": [*base.compiled.counts],
            "rates": [*base.compiled.rates],
        }
        for path, (field, number) in self._places.items():
            if number is None:
                numbers[field] = values[path]
            else:
                numbers[field][number] = values[path]
        return Draft(finish, self, **numbers)


def _shared_core(parameters: Values) -> Values:
    """Where `arms` is drawn, one core with room for the most, which gives nothing away."""
    arms = parameters.get("arms")
    if "initiator" in parameters or not isinstance(arms, Drawn):
        return {}
    counts = [n for n in arms.extremes() if isinstance(n, int | float) and 3 <= n <= MOST_ARMS]
    return {"initiator": core(int(max(counts)))} if counts else {}


def _places_of_ranges(base: Recipe, parameters: Values) -> dict[str, tuple[str, int | None]] | None:
    """For each path, its field of a Draft and its place there. None unless all have one."""
    data, places = base.to_dict(), dict[str, tuple[str, int | None]]()
    for path, value in parameters.items():
        if base.spec.has_concentrations or base.spec.has_formulas or not isinstance(value, Range):
            return None
        try:
            holder, key = locate(data, path)
        except RecipeError:
            return None
        rows = [*data["species"].values()] if key == "count" else data.get("reactions", [])
        number = next((i for i, row in enumerate(rows) if row is holder), None)
        if number is not None and (key == "rate" or (key == "count" and value.is_whole)):
            places[path] = f"{key}s", number
        elif holder is data.get("stop") and key in ("time", "conversion"):
            places[path] = f"stop_{key}", None
        else:
            return None
    return places
