"""Reading the columns that a user names as targets and as context."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from polysim.errors import ModelError, PolysimError
from polysim.gcn import transfer
from polysim.gcn.columns import Column
from polysim.gcn.headers import Layout, leaking
from polysim.gcn.model import Model
from polysim.learning.targets import TargetScale, treat, wild_input
from polysim.tables.levels import Spelling
from polysim.tables.records import Records


@dataclass
class NamedColumns:
    """The first fields are the options of `train`. `read` fills the last three."""

    target_names: list[str]
    context_names: list[str]
    classes: list[str]
    spelling: Spelling
    target_scale: TargetScale
    keep_outliers: bool
    base: Model | None
    rescale: bool
    targets: list[Column] = field(default_factory=list)
    context: list[Column] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def layout(self, also: Sequence[str]) -> Layout:
        """`also` are further columns that must be there."""
        context = [*self.context_names, *(column.name for column in self._inherited)]
        ignored = [
            *leaking(self.target_names),
            *(self.base.description.ignored if self.base else ()),
        ]
        return Layout([*self.target_names, *context, *also], context, list(dict.fromkeys(ignored)))

    def read(self, records: Records) -> None:
        """Bad cells become faults of `records`."""
        targets, given = (
            [*map(records.header, n)] for n in (self.target_names, self.context_names)
        )
        if not targets or len({*targets, *given}) < len(targets) + len(given):
            raise PolysimError("name at least one target, and no column twice")
        for column in self._inherited:
            if (name := records.header(column.name)) in targets:
                raise ModelError(f'"{name}" is an input of the model, so it cannot be a target')
            column.check_scale(records)
            given += [name] * (name not in given)
        records.require(*self.classes)
        self.targets, self.context = (
            [Column.of(records, name, self.classes, self.spelling) for name in names]
            for names in (targets, given)
        )
        base = None if self.rescale else self.base
        scales = transfer.target_scales(self.targets, base, self.target_scale)
        for number, (target, scale) in enumerate(zip(self.targets, scales, strict=True)):
            if target.classes is None:
                how = treat(records, target.name, target.values(records), scale, self.keep_outliers)
                self.targets[number] = target.treated(records, how)
                self.notes += how.notes
            elif len(target.classes) == 1 and not self.base:
                records.fault(-1, f"{target.name}: has only one class")
        for column in self.context:
            self.notes += wild_input(records, column.name) if column.classes is None else []

    @property
    def _inherited(self) -> list[Column]:
        return self.base.description.context if self.base else []
