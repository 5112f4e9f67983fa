"""What the file formats share: strict keys and numbers, and readable errors."""

import numbers
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from polysim.errors import PolysimError, unknown

_MAX_ERRORS_SHOWN = 10


class Schema(BaseModel):
    """A part of a file, in which an unknown key is an error."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, dict | Mapping):
            fields = cls.model_fields
            for key in data:
                if key not in fields:
                    raise ValueError(unknown("key", key, fields))
        return data


def _real(value: object) -> object:
    if isinstance(value, bool) or not isinstance(value, int | float | numbers.Real):
        raise ValueError(f"must be a number, not {value!r:.60}")
    return value


def _printable(name: str) -> str:
    if not name.isprintable() or name != name.strip():
        raise ValueError(f"the name {name!r} has a control character, or a space at one end")
    return name


Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_real)]
NonNegative = Annotated[float, Field(ge=0, le=1e100, allow_inf_nan=False), BeforeValidator(_real)]
Positive = Annotated[float, Field(gt=0, le=1e100, allow_inf_nan=False), BeforeValidator(_real)]
Fraction = Annotated[float, Field(gt=0, le=1, allow_inf_nan=False), BeforeValidator(_real)]
Count = Annotated[int, Field(ge=0, le=10**15), BeforeValidator(_real)]
PositiveCount = Annotated[int, Field(ge=1, le=10**15), BeforeValidator(_real)]
NameOrEmpty = Annotated[str, Field(max_length=200), AfterValidator(_printable)]
Name = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_printable)]

_PLAIN_WORDS = {
    "missing": "is missing",
    "missing_argument": "is missing",
    "tuple_type": "must be a list",
    "dict_type": "must be a table",
    "model_type": "must be a table",
    "int_from_float": "must be a whole number",
    "int_parsing_size": "is too large",
}


@contextmanager
def reworded(kind: type[PolysimError]) -> Iterator[None]:
    """Turns pydantic's error into one of ours.

    Args:
        kind: the class of error to raise.

    Yields:
        Nothing. The block does the validating.

    Raises:
        PolysimError: PolysimError: of that kind, with a line for each fault.
    """
    try:
        yield
    except ValidationError as error:
        raise kind(_describe(error)) from None


def _describe(error: ValidationError) -> str:
    """One line for each fault: its dotted path, then its cause."""
    lines: dict[str, str] = {}
    for fault in error.errors(include_url=False)[:_MAX_ERRORS_SHOWN]:
        # Parts in angle brackets name a union's branch, not a key.
        place = ".".join(str(part) for part in fault["loc"] if not str(part).startswith("<"))
        cause = _PLAIN_WORDS.get(fault["type"]) or fault["msg"].removeprefix("Value error, ")
        cause = cause.replace("Input should", "must").replace("Tuple should", "the list must")
        if fault["type"] != "value_error" and isinstance(fault["input"], str | numbers.Real):
            cause += f", not {fault['input']!r:.60}"
        # A list whose entry failed is also reported as too short.
        if not any(earlier.startswith(f"{place}.") for earlier in lines):
            lines.setdefault(place, f"{place}: {cause}" if place else cause)
    return "\n".join(lines.values())
