"""The manifest: what was asked for, and the shards that hold it."""

import json
from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self

from pydantic import Field, model_validator

from polysim import __version__, _core
from polysim.errors import DatasetError, located
from polysim.files import replacing
from polysim.graphs import SpeciesTable
from polysim.recipe import Library, Recipe
from polysim.recipe.kinds import KindRule
from polysim.recipe.ports import Group, Ports
from polysim.schemas import Count, Name, NonNegative, Positive, PositiveCount, Schema, reworded

FORMAT: Final = "polysim-dataset"
FORMAT_VERSION: Final = 3
FINISHED = "manifest.json"
UNFINISHED = "unfinished.json"
"""The manifest's name until the last shard is safe, so that no tool takes a part for the whole."""
_Number = Annotated[Count, Field(le=0xFFFF)]


def shard_name(number: int) -> str:
    """Names a shard.

    Args:
        number: from 0.

    Returns:
        The name of its file.
    """
    return f"shard-{number:06}.arrow"


class SpeciesRow(Schema):
    """A row of a `SpeciesTable`, as it is stored."""

    name: Name
    smiles: str | None
    mass: Positive


class BondRule(Schema):
    """A `KindRule`, as it is stored."""

    names: tuple[str, ...]
    usual: Count
    pairs: tuple[tuple[_Number, _Number, _Number], ...]
    known: tuple[str, ...]
    ports: tuple[tuple[_Number, Ports], ...]
    groups: tuple[Group, ...]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if max([self.usual, *(kind for _, _, kind in self.pairs)]) >= len(self.names):
            raise ValueError("it uses a kind that it has no name for")
        roles = {role for _, own in self.ports for port in own.ports for role in port.roles}
        if roles - {*range(2 * len(self.names)), *(g.role for g in self.groups if g.role < 0)}:
            raise ValueError("a port has a role that is neither a bond's nor a group's")
        return self

    @property
    def rule(self) -> KindRule:
        """The same, as graphs use it."""
        return KindRule(self.names, self.usual, self.pairs, self.known, self.ports, self.groups)


class Shard(Schema):
    """One shard's file and checksum, and the counts of what it took to make its graphs."""

    file: Annotated[str, Field(pattern=r"^shard-[0-9]{6,12}\.arrow$")]
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
    bytes: Count
    graphs: Count
    blocks: tuple[PositiveCount, ...]
    steps: PositiveCount
    events: Count
    work: PositiveCount
    engine_bytes: NonNegative
    unreacted: dict[Name, NonNegative]
    radical_scale: Annotated[Positive, Field(ge=1)] = 1
    """Version 1 has none, and was never scaled. It lacks the rest too, as does an ensemble."""
    examined: Count = 0
    stalled: Count = 0
    polymer_mass: NonNegative = 0
    gel_mass: NonNegative = 0
    unreacted_groups: dict[Name, NonNegative] = Field(default_factory=dict)
    carried_sites: tuple[str, ...] = ()
    bond_rules: tuple[BondRule, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(self.blocks) != self.graphs:
            raise ValueError("its blocks do not add up to its graphs")
        return self


class EnsembleRecord(Schema):
    """The target masses that an ensemble was asked for, and the report of its search."""

    distribution: dict[str, Any]
    by: Literal["number", "weight"]
    tolerance: Positive | None
    search: str
    report: dict[str, Any] = Field(default_factory=dict)


class Manifest(Schema):
    """A job, and the shards that have been written for it."""

    format: Literal["polysim-dataset"]
    format_version: Literal[1, 2, 3]
    polysim_version: str
    stream_version: int
    name: str
    recipe: dict[str, Any]
    seed: Annotated[int, Field(ge=0, lt=2**64)]
    graphs: PositiveCount
    species: Annotated[tuple[SpeciesRow, ...], Field(min_length=1)]
    site_types: tuple[str, ...] = ()
    ensemble: EnsembleRecord | None = None
    shards: tuple[Shard, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = {row.name for row in self.species}
        if any(not names.issuperset(shard.unreacted) for shard in self.shards):
            raise ValueError("a shard names a species that is not in the table")
        return self

    @property
    def species_table(self) -> SpeciesTable:
        """The species, as graphs use them."""
        return SpeciesTable.from_rows((row.name, row.smiles, row.mass) for row in self.species)

    @property
    def stored(self) -> int:
        """How many graphs its shards hold."""
        return sum(shard.graphs for shard in self.shards)

    @property
    def is_whole(self) -> bool:
        """Whether it lists all the job's shards, in order."""
        in_order = all(shard.file == shard_name(i) for i, shard in enumerate(self.shards))
        return in_order and self.stored == self.graphs

    @classmethod
    def begin(
        cls,
        origin: Recipe | Library,
        species: SpeciesTable,
        seed: int,
        graphs: int,
        ensemble: EnsembleRecord | None = None,
    ) -> Self:
        """Describes a new job.

        Args:
            origin: the recipe or the library.
            species: of its graphs.
            seed: of the job.
            graphs: how many are asked for.
            ensemble: the target masses, if there are any.

        Returns:
            A manifest with no shard yet.
        """
        rows = zip(*species, strict=True)
        return cls(
            format=FORMAT,
            format_version=FORMAT_VERSION,
            polysim_version=__version__,
            stream_version=_core.STREAM_VERSION,
            name=origin.name,
            recipe=origin.to_dict(),
            seed=seed,
            graphs=graphs,
            species=tuple(SpeciesRow(name=name, smiles=smiles, mass=m) for name, smiles, m in rows),
            site_types=tuple(
                origin.site_types if isinstance(origin, Library) else origin.spec.site_types
            ),
            ensemble=ensemble,
        )

    @classmethod
    def read(cls, path: Path) -> Self:
        """Reads a manifest of this format version or an earlier one.

        Args:
            path: its file.

        Returns:
            The manifest.

        Raises:
            DatasetError: if it is damaged, is not polysim's, or is of a newer version.
        """
        with located(path):
            try:
                data = json.loads(path.read_text(encoding="utf-8-sig"))
            except (ValueError, RecursionError) as error:
                raise DatasetError(f"is damaged, or is not polysim's: {error}") from None
            if not isinstance(data, dict) or data.get("format") != FORMAT:
                raise DatasetError("is not the manifest of a polysim data set")
            version = data.get("format_version")
            if isinstance(version, int) and version > FORMAT_VERSION:
                raise DatasetError(
                    f"has format version {version}, and this polysim reads up to "
                    f"{FORMAT_VERSION}; upgrade polysim"
                )
            with reworded(DatasetError):
                return cls.model_validate(data)

    def save(self, path: Path) -> None:
        """Writes it, whole or not at all.

        Args:
            path: its file.
        """
        with replacing(path) as draft:
            draft.write_text(self.model_dump_json(indent=1), encoding="utf-8")
