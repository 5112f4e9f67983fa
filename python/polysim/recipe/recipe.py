"""The Recipe type."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from polysim.errors import RecipeError, located
from polysim.files import PathLike, replacing
from polysim.recipe import explaining, polymcsim
from polysim.recipe.compiler import Compiled
from polysim.recipe.paths import locate
from polysim.recipe.reading import find, parse
from polysim.recipe.schema import Spec
from polysim.recipe.validation import validate
from polysim.schemas import reworded


class Recipe:
    """A checked and compiled recipe. It never changes: `replace` and `scaled` make new ones.

    Make one with `load`, `from_dict` or a template.

    Args:
        spec: the recipe, as its file describes it.
        name: for messages and labels.

    Raises:
        RecipeError: naming the key that is wrong.

    Examples:
        >>> recipe = Recipe.load("living")
        >>> recipe.species
        ('initiator', 'styrene')
        >>> recipe.scaled(10).molecules == 10 * recipe.molecules
        True
    """

    def __init__(self, spec: Spec, name: str) -> None:
        self.notes: dict[str, str] = {}
        """Comments for `to_toml`, by table or by parameter, such as where a constant comes from."""
        validate(spec)
        self.spec = spec
        self.name = name
        self.compiled = Compiled(spec)
        self.program = self.compiled.program()

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], name: str = "recipe") -> Self:
        """Builds a recipe in Python.

        Args:
            data: with the structure of a recipe file, or of polymcsim's JSON.
            name: for messages and labels.

        Returns:
            The checked recipe.

        Raises:
            RecipeError: naming the key that is wrong.
        """
        with reworded(RecipeError):
            if isinstance(data, Mapping) and "monomers" in data and "species" not in data:
                data = polymcsim.translate(data)
            return cls(Spec.model_validate(data), name)

    @classmethod
    def load(cls, source: "Recipe | PathLike") -> "Recipe":
        """Reads a recipe.

        Args:
            source: a TOML or JSON file, or the name of a built-in example. A recipe is returned as
                it is.

        Returns:
            The checked recipe.

        Raises:
            RecipeError: if the file is missing or wrong, or is a library.
        """
        if isinstance(source, Recipe):
            return source
        path = find(source)
        with located(source):
            data = parse(path)
            if "entries" in data:
                raise RecipeError("is a library of recipes, which only generate takes")
            return cls.from_dict(data, path.stem)

    def to_dict(self) -> dict[str, Any]:
        """Gives the structure of its file.

        Returns:
            What `from_dict` takes, without the values that are defaults.
        """
        data = self.spec.model_dump(mode="json", exclude_defaults=True)
        return {key: value for key, value in data.items() if value}

    def to_toml(self) -> str:
        """Writes it out.

        Returns:
            The text of a recipe file, with comments that explain it.
        """
        from polysim.recipe.writing import to_toml

        return to_toml(self.spec, self.to_dict(), self.notes)

    def save(self, path: PathLike) -> None:
        """Writes its file, whole or not at all.

        Args:
            path: it is JSON if the name ends in .json, and otherwise TOML.
        """
        is_json = Path(path).suffix.lower() == ".json"
        text = json.dumps(self.to_dict(), indent=1) if is_json else self.to_toml()
        with replacing(path) as draft:
            draft.write_text(text, encoding="utf-8")

    def replace(self, values: Mapping[str, Any]) -> Self:
        """Changes values.

        Args:
            values: by dotted path, as in `{"species.styrene.count": 5000}`.

        Returns:
            A new recipe.

        Raises:
            RecipeError: if a path leads nowhere, or the new recipe is wrong.
        """
        data = self.to_dict()
        for path, value in values.items():
            with located(path):
                holder, key = locate(data, path, must_exist=False)
            holder[key] = value
        return self.from_dict(data, self.name)

    def scaled(self, factor: float) -> Self:
        """Puts the same chemistry into a reactor of another size.

        Args:
            factor: the new size over the old.

        Returns:
            A new recipe, with no `[search]` table.

        Raises:
            RecipeError: if the factor is out of range, or a count rounds to nothing.
        """
        if not 0 < factor < 1e15:
            raise RecipeError(f"a reactor cannot be scaled by {factor:g}")

        def scale(place: str, count: float) -> int:
            if count and not round(count * factor):
                raise RecipeError(f"{place}: {count:g} times {factor:g} rounds to nothing")
            return round(count * factor)

        data = self.to_dict()
        data.pop("search", None)
        if self.spec.stop.events:
            data["stop"]["events"] = scale("stop.events", self.spec.stop.events)
        if sizing := self.compiled.sizing:
            data.setdefault("reactor", {})["molecules"] = scale(
                "reactor.molecules", sizing.molecules
            )
            return self.from_dict(data, self.name)
        for name, species in data["species"].items():
            species["count"] = scale(f"species.{name}", species["count"])
        for feed in data.get("feeds", ()):
            feed["add"] = {
                name: scale(f"feed of {name}", n) for name, n in feed.get("add", {}).items()
            }
        if inflow := self.spec.reactor.inflow:
            data["reactor"]["inflow"] = {name: n * factor for name, n in inflow.items()}
        if self.spec.has_formulas:
            # Second-order rates and c() both divide by the volume.
            volume = self.spec.reactor.volume
            larger = (
                f"{float(factor)!r} * ({volume})" if isinstance(volume, str) else factor * volume
            )
            data.setdefault("reactor", {})["volume"] = larger
            for feed in data.get("feeds", ()):
                feed["volume"] = factor * feed.get("volume", 0)
            return self.from_dict(data, self.name)
        for number, reaction in enumerate(self.spec.reactions):
            if reaction.is_second_order:
                data["reactions"][number]["rate"] = self.compiled.rates[number] / factor
        return self.from_dict(data, self.name)

    def large_enough(self) -> Self:
        """Mends a reactor that is refused for too few radicals.

        Returns:
            The same recipe at a size that will do, or this one if there is nothing to mend.
        """
        sizing = self.compiled.sizing
        return (
            self.replace({"reactor.molecules": sizing.advised})
            if sizing and sizing.advised
            else self
        )

    def explain(self) -> explaining.Explanation:
        """Says what the recipe means, as `polysim check` does.

        Returns:
            The recipe in words, and what in it can never react.
        """
        return explaining.explain(self.spec, self.compiled)

    @property
    def species(self) -> tuple[str, ...]:
        """The names, in the order of their numbers in the graphs."""
        return tuple(self.spec.species)

    @property
    def molecules(self) -> int:
        """How many the reactor is charged with, feeds included, or what fills an empty tank."""
        feeds = zip(self.spec.feeds, self.compiled.fed, strict=True)
        fed = sum(sum(amounts.values()) * feed.firings for feed, amounts in feeds)
        return (
            sum(self.compiled.counts) or self.compiled.units.rounded(self.spec.total_amount)
        ) + fed

    def __eq__(self, other: object) -> bool:
        # The order of species decides their numbers, and dicts compare without it.
        return isinstance(other, Recipe) and (self.spec, self.species) == (
            other.spec,
            other.species,
        )

    def __hash__(self) -> int:
        return hash(self.species)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_dict, (self.to_dict(), self.name)

    def __repr__(self) -> str:
        return (
            f"<Recipe {self.name}: {len(self.species)} species, "
            f"{len(self.spec.reactions)} reactions, {self.molecules:,} molecules>"
        )
