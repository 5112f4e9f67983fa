"""A trained model, as its user sees it."""

import warnings
from collections.abc import Mapping, Sequence
from itertools import count, takewhile
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from polysim.display import Facts, Rows, listed
from polysim.files import PathLike
from polysim.gcn.data.domain import novelty
from polysim.gcn.data.headers import ColumnUse, is_smiles, open_table, role_of
from polysim.gcn.data.samples import Samples
from polysim.gcn.data.standardizer import Standardizer, UnitVectors
from polysim.gcn.data.table import SampleSource, is_table, read_samples
from polysim.gcn.description import FORMAT
from polysim.gcn.flags import flags_of
from polysim.gcn.kernel.regression import Regression
from polysim.gcn.nn.devices import seeded
from polysim.gcn.nn.network import Network
from polysim.gcn.predictor import Predictor
from polysim.learning.model_files import prefixed, unprefixed
from polysim.progress import ProgressOption, reporting
from polysim.tables.records import Records


class Model(Predictor, Facts):
    """A trained graph network. `train` makes one, and `Model.load` opens one."""

    def predict(
        self,
        table: SampleSource | Sequence[str],
        *,
        columns: Mapping[str, str] | None = None,
        sheet: str | None = None,
        embeddings: bool = False,
        device: str = "cpu",
        progress: ProgressOption = None,
    ) -> pd.DataFrame:
        """Predicts every target for each row.

        Args:
            table: a sample table, a library's graphs, or the SMILES of one repeat unit or several.
            columns: the header for each role that is in doubt, as in `{"mn": "Mn (GPC)"}`. Those
                that were given in training are remembered.
            sheet: of a workbook.
            embeddings: whether to add what the network's last layer holds of each sample, as the
                columns embedding_0, embedding_1 and so on.
            device: as torch names it.
            progress: whether to show it, or a function that takes the share that is done.

        Returns:
            Every row in its place, with TARGET_pred, TARGET_std or the classes' probabilities, and
            a flag that says what lies far from the training rows. A row that cannot be read gets
            no prediction, and the reason as its flag.
        """
        about, samples = self.description, self.read(table, progress, columns, sheet)
        for note in samples.notes:
            warnings.warn(note, stacklevel=2)
        with reporting(progress, "Predicting") as report:
            outputs, similarity = self.outputs(samples, device, report), self.similarities(samples)
        novel = novelty(samples, about.context, similarity)
        found: dict[str, Any] = {}
        for number, target in enumerate(about.targets):
            found |= target.as_predictions(self.consensus(number, outputs.by_sample[number], novel))
        flag = f"{about.targets[0].name}_flag"
        found[flag] = flags_of(samples, about, similarity)
        if embeddings:
            found |= {f"embedding_{i}": values for i, values in enumerate(outputs.embeddings.T)}
        frame = pd.DataFrame(found, samples.rows).reindex(range(len(samples.records)))
        added = {str(name): column.to_numpy() for name, column in frame.items()}
        added[flag] = np.where(frame[flag].isna(), samples.records.reasons(), added[flag])
        return samples.records.with_columns(added)

    def read(
        self,
        table: SampleSource | Sequence[str],
        progress: ProgressOption = False,
        columns: Mapping[str, str] | None = None,
        sheet: str | None = None,
    ) -> Samples:
        """Reads samples in the way that the training rows were read.

        Args:
            table: as for `predict`.
            progress: whether to show it.
            columns: as for `predict`.
            sheet: of a workbook.

        Returns:
            The samples of the rows that can be read, which `predict` and `outputs` take.
        """
        about, given = self.description, dict(columns or {})
        names, targets = ([c.name for c in own] for own in (about.context, about.targets))
        use = ColumnUse(names, names, about.ignored, given, sheet, targets)
        source: Any = [table] if is_smiles(table) else table
        if isinstance(source, list | tuple | pd.Series | np.ndarray):
            source = pd.DataFrame({"psmiles": source})
        if is_table(source):
            source = open_table(source, use, about.chosen.values())
            new = {role_of(role)[0] for role in given}
            kept = {
                r: h for r, h in about.chosen.items() if h in source and role_of(r)[0] not in new
            }
            use = use._replace(chosen=kept | given)

        def check(records: Records) -> None:
            for column in about.context:
                column.check(records, about.featurizer)

        return read_samples(
            source,
            about.featurizer,
            about.settings,
            use,
            check,
            skip_faults=True,
            progress=progress,
        )

    def save(self, folder: PathLike) -> None:
        """Stores the model. A model that is there is replaced whole, or not at all.

        Args:
            folder: which is made if need be.
        """
        arrays = self.standardizer._asdict() | {"prints": self.prints}
        tensors = {name: torch.tensor(array) for name, array in arrays.items()}
        tensors |= prefixed("network.", self.network.state_dict())
        for number, regression in enumerate(self.regressions):
            tensors |= prefixed(f"kernel.{number}.", regression.tensors())
        FORMAT.save(Path(folder), self.description, tensors)

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        """Opens a stored model, of this release or an earlier one. No code in it is run.

        Args:
            folder: that `train` or `save` wrote.

        Returns:
            The model.
        """
        about, tensors = FORMAT.load(folder)
        scales = Standardizer(*(tensors[name].numpy() for name in Standardizer._fields))
        with seeded(0):
            network = Network(about.settings, len(scales.used), about.context, about.targets)
        network.load_state_dict(unprefixed("network.", tensors))
        stored = takewhile(bool, (unprefixed(f"kernel.{number}.", tensors) for number in count()))
        prints, vectors = tensors["prints"].numpy(), UnitVectors(about.featurizer)
        return cls(about, scales, prints, network, vectors, [*map(Regression.from_tensors, stored)])

    def to_dict(self) -> dict[str, Any]:
        """Sums the model up.

        Returns:
            What `polysim train --json` prints.
        """
        about = self.description
        return {
            "targets": [target.name for target in about.targets],
            "context": [column.name for column in about.context],
            "inputs": about.used,
            "left_out": about.left_out,
            "rows": about.rows,
            "skipped": about.skipped,
            "features": about.featurizer.encoder or about.featurizer.kind,
            "settings": about.settings.model_dump(mode="json"),
            "epochs": [len(history) for history in about.history],
            "kernel_shares": about.kernel_shares,
            "trends": about.trends,
            "notes": about.notes,
        }

    def facts(self) -> Rows:
        """Sums the model up for a person.

        Returns:
            Pairs of a name and a value.
        """
        about = self.to_dict()
        context = [c.name + " (as chemistry)" * c.is_chemistry for c in self.description.context]
        shares = [f"{share:.0%}" for share in about["kernel_shares"]]
        trends = [
            ("Trend", f"{target} {'rises' if sign > 0 else 'falls'} with {name}")
            for target, own in about["trends"].items()
            for name, sign in own.items()
        ]
        return [
            ("Targets", f"{listed(about['targets'])}, from {about['rows']:,} rows"),
            *([("Skipped", f"{len(about['skipped']):,} bad rows")] * bool(about["skipped"])),
            *([("Polymers from", listed(about["inputs"], 20))] * bool(about["inputs"])),
            ("Context", listed(context)),
            ("Left out", listed(about["left_out"], 20)),
            ("Features", about["features"]),
            ("Trained", f"{len(about['epochs'])} members, for {max(about['epochs'])} epochs"),
            *([("Kernel's share", listed(shares))] * any(about["kernel_shares"])),
            *trends,
        ]
