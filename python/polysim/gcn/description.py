"""What a stored model says of itself."""

from pydantic import Field

from polysim.features import Featurizer
from polysim.gcn.data.columns import Column
from polysim.gcn.data.domain import Domain
from polysim.gcn.migration import from_version_1
from polysim.gcn.settings import Settings
from polysim.learning.model_files import Format
from polysim.schemas import Schema


class Description(Schema):
    """All of a model but its arrays."""

    settings: Settings
    featurizer: Featurizer
    targets: list[Column]
    context: list[Column]
    unnamed: list[str]
    """The units that have a learned vector."""
    domain: Domain
    rows: int
    widening: list[float]
    """For each target, the factor that makes mean ± 1.645 std cover 90% of held-out rows."""
    caution: list[float]
    """For each target, how the log of that factor grows with a sample's novelty."""
    kernel_shares: list[float]
    """For each target, the kernel regression's part in a prediction."""
    trends: dict[str, dict[str, int]] = Field(default_factory=dict)
    """By target and input, 1 where training held the target to rising, and -1 to falling."""
    history: list[list[tuple[float, float | None]]]
    """For each member and epoch, the training loss, and the held-out loss while rows are held."""
    notes: list[str]
    ignored: list[str]
    """The roles that do not shape the graphs, since they would give a target away."""
    chosen: dict[str, str]
    """The headers that the user gave for roles."""
    used: list[str]
    left_out: list[str]
    """Of the training table's columns."""
    skipped: list[str] = Field(default_factory=list, exclude=True)
    """Each training row that was left out for a fault. It quotes cells, so it is not stored."""


FORMAT = Format("polysim graph network", Description, from_version_1)
