"""A trained ensemble of networks, with all that prediction needs."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from polysim.display import Facts, Rows, listed
from polysim.files import PathLike
from polysim.gcn.data.headers import ColumnUse
from polysim.gcn.data.samples import Samples
from polysim.gcn.data.standardizer import Standardizer, UnitVectors
from polysim.gcn.data.table import SampleSource, read_samples
from polysim.gcn.description import FORMAT
from polysim.gcn.flags import flags_of
from polysim.gcn.predictor import Predictor
from polysim.learning.model_files import prefixed, unprefixed
from polysim.progress import ProgressOption, reporting
from polysim.tables.records import Records


class Model(Predictor, Facts):
    """Made by `train`, or by `Model.load`."""

    def predict(
        self, table: SampleSource, *, device: str = "cpu", progress: ProgressOption = None
    ) -> pd.DataFrame:
        """Every row in its place, with TARGET_pred, TARGET_std or class probabilities, and a flag.

        The flag says what lies far from the training data. A row that cannot be read gets no
        prediction, and the reason as its flag.
        """
        about, samples = self.description, self.read(table, progress)
        for note in samples.notes:
            warnings.warn(note, stacklevel=2)
        with reporting(progress, "Predicting") as report:
            outputs = self.outputs(samples, device, report) if len(samples) else None
        columns = self.columns(outputs)
        frame = pd.DataFrame(columns, samples.rows).reindex(range(len(samples.records)))
        flags = np.array(samples.records.reasons(), dtype=object)
        flags[samples.rows] = flags_of(samples, about, self.prints)
        added = {str(name): column.to_numpy() for name, column in frame.items()}
        return samples.records.with_columns(added | {f"{about.targets[0].name}_flag": flags})

    def read(self, table: SampleSource, progress: ProgressOption = False) -> Samples:
        """The rows that can be read, as `outputs` takes them."""
        about = self.description
        names = [column.name for column in about.context]
        use = ColumnUse(names, names, about.ignored)

        def check(records: Records) -> None:
            for column in about.context:
                column.values(records.require(column.name))
                column.check_scale(records)

        return read_samples(
            table,
            about.featurizer,
            about.settings,
            use,
            check,
            skip_faults=True,
            progress=progress,
        )

    def save(self, folder: PathLike) -> None:
        tensors = {name: torch.tensor(array) for name, array in self.standardizer._asdict().items()}
        tensors["prints"] = torch.tensor(self.prints)
        for member, network in enumerate(self.networks):
            tensors |= prefixed(f"{member}.", network.state_dict())
        FORMAT.save(folder, self.description, tensors)

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        about, tensors = FORMAT.load(folder)
        scaling = Standardizer(*(tensors[name].numpy() for name in Standardizer._fields))
        model = cls(about, scaling, tensors["prints"].numpy(), [], UnitVectors(about.featurizer))
        for member in range(about.settings.members):
            model.networks.append(model.new_network(member).eval())
            model.networks[-1].load_state_dict(unprefixed(f"{member}.", tensors))
        return model

    def to_dict(self) -> dict[str, Any]:
        about = self.description
        return {
            "targets": [target.name for target in about.targets],
            "context": [column.name for column in about.context],
            "inputs": about.used,
            "left_out": about.left_out,
            "rows": about.rows,
            "features": about.featurizer.encoder or about.featurizer.kind,
            "settings": about.settings.model_dump(mode="json"),
            "epochs": [len(history) for history in about.history],
            "notes": about.notes,
        }

    def facts(self) -> Rows:
        about = self.to_dict()
        return [
            ("Targets", f"{listed(about['targets'])}, from {about['rows']:,} rows"),
            *([("Polymers from", listed(about["inputs"], 20))] * bool(about["inputs"])),
            ("Context", listed(about["context"])),
            ("Left out", listed(about["left_out"], 20)),
            ("Features", about["features"]),
            ("Epochs", f"{listed(list(map(str, about['epochs'])))}, one number for each member"),
        ]
