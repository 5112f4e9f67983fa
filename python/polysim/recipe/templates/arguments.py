"""Checking the arguments that templates share."""

import functools
import inspect
import string
from collections.abc import Callable
from typing import Annotated, Any, ParamSpec, TypeVar, get_type_hints

import numpy as np
from pydantic import BeforeValidator, Field, TypeAdapter, create_model

from polysim.errors import RecipeError, located
from polysim.recipe.draft import Draft
from polysim.recipe.masses import read_smiles
from polysim.recipe.recipe import Recipe
from polysim.recipe.schema import Smiles
from polysim.recipe.templates.constants import MONOMERS, monomer_named
from polysim.schemas import Name, NonNegative, Positive, Schema, reworded

P = ParamSpec("P")
T = TypeVar("T")

MAX_MONOMERS = 100


def _as_list(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    return value if isinstance(value, list | tuple) else [value]


def _as_rows(value: Any) -> Any:
    return [_as_list(row) for row in _as_list(value)]


Several = Annotated[
    list[T], Field(min_length=1, max_length=MAX_MONOMERS), BeforeValidator(_as_list)
]
Monomers = Several[Smiles]
Names = Several[Name]
Composition = Several[Positive]
Ratio = Annotated[Positive, Field(ge=1e-6, le=1e6)]
Ratios = Annotated[list[list[Ratio]], BeforeValidator(_as_rows)]
Length = Annotated[Positive, Field(ge=2, le=1e8)]
Share = Annotated[NonNegative, Field(le=1)]


def template(function: Callable[P, Recipe | Draft]) -> Callable[..., Recipe]:
    """Checks a template's arguments against their annotations, and finishes its draft.

    The annotations describe the arguments once checked: a single value stands for a list of one.

    Args:
        function: takes the checked arguments, and makes a recipe or a draft.

    Returns:
        The template, as users call it.
    """

    @functools.wraps(function)
    def checked(monomers: Any = None, **arguments: Any) -> Recipe:
        made = function(**drafting(checked).checked({"monomers": monomers or [], **arguments}))  # type: ignore[call-arg]
        return made if isinstance(made, Recipe) else made.finish()

    checked.__signature__ = inspect.signature(function).replace(return_annotation=Recipe)  # type: ignore[attr-defined]
    return checked


class Drafting:
    """A template as a function of a table of arguments, which leaves a draft unfinished.

    Args:
        function: the template's own, without its checks.
    """

    def __init__(self, function: Callable[..., Recipe | Draft]) -> None:
        self.unchecked = function
        self._hints = get_type_hints(function, include_extras=True)
        fields: dict[str, Any] = {
            name: (self._hints[name], ... if given.default is given.empty else given.default)
            for name, given in inspect.signature(function).parameters.items()
        }
        self._schema = create_model(function.__name__, __base__=Schema, **fields)
        self.check_of = functools.cache(self._check_of)

    def checked(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Checks arguments against the template's annotations.

        Args:
            arguments: by name, as they were given.

        Returns:
            All the template's arguments, as `unchecked` takes them.
        """
        with reworded(RecipeError):
            return vars(self._schema.model_validate(arguments))

    def _check_of(self, name: str) -> Callable[[Any], Any]:
        """Does the same for one argument, but raises pydantic's own error."""
        return TypeAdapter(self._hints[name]).validator.validate_python


@functools.cache
def drafting(checked: Callable[..., Recipe]) -> Drafting:
    """Takes a template apart, for a library that draws from it.

    Args:
        checked: the template, as users call it.

    Returns:
        Its checks and its function.
    """
    return Drafting(checked.__wrapped__)  # type: ignore[attr-defined]


def species_names(monomers: list[str], names: list[str] | None) -> list[str]:
    """Names the monomers' species.

    Args:
        monomers: their SMILES.
        names: as they were given, or None.

    Returns:
        Those, or else A, B, C and so on. A SMILES that repeats keeps its name.

    Raises:
        RecipeError: if their number is wrong, or two different monomers share one.
    """
    if names is None:
        distinct = {smiles: i for i, smiles in enumerate(dict.fromkeys(monomers))}
        letters = string.ascii_uppercase
        return [letters[i] if (i := distinct[smiles]) < 26 else f"M{i + 1}" for smiles in monomers]
    if len(names) != len(monomers):
        raise RecipeError(f"names: give one for each of the {len(monomers)} monomers")
    if len(set(zip(names, monomers, strict=True))) != len(set(names)):
        raise RecipeError("names: two different monomers have the same name")
    return names


def check_attachment_points(monomers: list[str], bonds: list[int]) -> None:
    """Checks that a repeat unit has one * for each bond. A whole monomer, with none, will do too.

    Args:
        monomers: their SMILES.
        bonds: how many each makes.
    """
    for number, (smiles, expected) in enumerate(zip(monomers, bonds, strict=True)):
        _check_monomer(number, smiles, expected)


@functools.lru_cache(maxsize=65_536)
def _check_monomer(number: int, smiles: str, expected: int) -> None:
    with located(f"monomers.{number}"):
        if name := monomer_named(smiles):
            raise RecipeError(
                f'this template takes a SMILES, here "{MONOMERS[name].smiles}"; the template '
                "laboratory takes names, and has published rates"
            )
        found = read_smiles(smiles).attachment_points
        if found not in (0, expected):
            raise RecipeError(f'"{smiles}" has {found} *, but this unit makes {expected} bonds')


def merged(monomers: dict[str, Any], others: dict[str, Any]) -> dict[str, Any]:
    """Puts the species of a template together.

    Args:
        monomers: by name.
        others: the template's own, by name.

    Returns:
        All of them, the monomers last.

    Raises:
        RecipeError: if a monomer has the name of another species.
    """
    if taken := monomers.keys() & others.keys():
        raise RecipeError(f'names: "{taken.pop()}" is a species of the template itself')
    return others | monomers


def rounded(value: float) -> float:
    """Keeps a recipe's file readable.

    Args:
        value: a rate or an amount.

    Returns:
        The same to six digits.
    """
    return float(f"{value:.6g}")
