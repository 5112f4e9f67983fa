"""What can be chosen about the network and its training."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from polysim.errors import PolysimError, located
from polysim.files import PathLike, replacing
from polysim.recipe.reading import parse
from polysim.schemas import Count, NonNegative, Positive, PositiveCount, Schema, reworded

Pooling = Literal["mean", "max", "sum"]
FIXED_BY_A_BASE = ("width", "depth", "pooling", "members")


class Settings(Schema):
    """The network's shape, its training, and how a row becomes graphs."""

    width: Annotated[PositiveCount, Field(ge=4, le=2048)] = 64
    depth: Annotated[Count, Field(le=16)] = 1
    """GraphSAGE blocks."""
    pooling: Annotated[tuple[Pooling, ...], Field(min_length=1, max_length=3)] = ("mean",)
    """A maximum sees only that a unit is there, so it takes a trace of comonomer for a lot. A sum
    lets each polymer have any curve of mass, out of reach of the trends that training keeps to."""
    dropout: Annotated[NonNegative, Field(lt=1)] = 0.05
    learning_rate: Annotated[Positive, Field(le=0.1)] = 3e-3
    epochs: Annotated[PositiveCount, Field(le=100_000)] = 50
    patience: PositiveCount = 25
    """Training stops after this many epochs in which the held-out rows did clearly worse."""
    members: Annotated[PositiveCount, Field(le=100)] = 4
    """Networks in the ensemble."""
    kernel_share: Annotated[NonNegative, Field(le=0.9)] | None = None
    """The largest part that the kernel regression may have in a prediction. By default it is 0.3
    for a number and 0.8 for a class."""
    graphs: Annotated[PositiveCount, Field(ge=2, le=1000)] = 8
    """For each row of a table."""
    by: Literal["number", "weight"] = "number"
    """Whether each of a sample's graphs stands for a molecule or for an equal weight."""
    seed: Count = 0

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """Changes some fields.

        Args:
            changes: new values by name. None keeps a field as it is.

        Returns:
            The new settings.
        """
        given = {name: value for name, value in changes.items() if value is not None}
        with reworded(PolysimError):
            return self.model_validate(dict(self) | given)


def read_settings(path: PathLike) -> dict[str, Any]:
    """Reads and checks a file of settings.

    Args:
        path: of JSON or TOML.

    Returns:
        The fields that it gives.
    """
    with located(path):
        changes = parse(Path(path))
        Settings().updated(changes)
    return changes


def write_settings(changes: Mapping[str, Any], path: PathLike) -> None:
    """Writes a file of settings.

    Args:
        changes: fields of `Settings`.
        path: of the JSON file.
    """
    with replacing(path) as draft:
        draft.write_text(json.dumps(changes, indent=1), encoding="utf-8")
