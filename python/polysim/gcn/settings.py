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
    width: Annotated[PositiveCount, Field(ge=4, le=2048)] = 64
    depth: Annotated[Count, Field(le=16)] = 2
    """GraphSAGE blocks."""
    pooling: Annotated[tuple[Pooling, ...], Field(min_length=1, max_length=3)] = (
        "mean",
        "max",
        "sum",
    )
    dropout: Annotated[NonNegative, Field(lt=1)] = 0.05
    learning_rate: Annotated[Positive, Field(le=0.1)] = 1e-3
    epochs: Annotated[PositiveCount, Field(le=100_000)] = 50
    patience: PositiveCount = 25
    """Training stops after this many epochs in which the held-out rows did clearly worse."""
    members: Annotated[PositiveCount, Field(le=100)] = 4
    """Networks in the ensemble."""
    graphs: Annotated[PositiveCount, Field(ge=2, le=1000)] = 16
    """For each row of a table."""
    by: Literal["number", "weight"] = "number"
    """Whether each of a sample's graphs stands for a molecule or for an equal weight."""
    seed: Count = 0

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """With those changes that are not None."""
        given = {name: value for name, value in changes.items() if value is not None}
        with reworded(PolysimError):
            return self.model_validate(dict(self) | given)


def read_settings(path: PathLike) -> dict[str, Any]:
    with located(path):
        changes = parse(Path(path))
        Settings().updated(changes)
    return changes


def write_settings(changes: Mapping[str, Any], path: PathLike) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(changes, indent=1), encoding="utf-8")
