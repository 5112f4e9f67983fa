"""What a user asks for: `train`, `evaluate` and `tune`."""

from collections.abc import Sequence
from pathlib import Path

from polysim.errors import whole_number
from polysim.features.featurizers import FeatureSource
from polysim.files import PathLike
from polysim.gcn.data.table import SampleSource
from polysim.gcn.fit.evaluation import Evaluation, cross_validate, folds_of
from polysim.gcn.fit.members import train_on
from polysim.gcn.fit.problem import read_problem
from polysim.gcn.fit.tuning import Tuning, search
from polysim.gcn.model import Model
from polysim.gcn.options import Changes, Names, Start, Task
from polysim.learning.model_files import check_model_folder
from polysim.learning.targets import TargetScale
from polysim.progress import ProgressOption, reporting
from polysim.tables.levels import Spelling
from polysim.tables.records import as_list


def train(
    table: SampleSource,
    target: Names,
    out: PathLike | None = None,
    *,
    overwrite: bool = False,
    context: Names = (),
    classes: Names = (),
    spelling: Spelling = "refuse",
    target_scale: TargetScale = "auto",
    keep_outliers: bool = False,
    features: FeatureSource | None = None,
    base: Model | PathLike | None = None,
    rescale: bool = False,
    device: str = "cpu",
    width: int | None = None,
    depth: int | None = None,
    pooling: Sequence[str] | None = None,
    dropout: float | None = None,
    learning_rate: float | None = None,
    epochs: int | None = None,
    patience: int | None = None,
    members: int | None = None,
    graphs: int | None = None,
    by: str | None = None,
    seed: int | None = None,
    progress: ProgressOption = None,
) -> Model:
    task = Task(target, context, classes, spelling, target_scale, keep_outliers)
    start = Start(features, base, rescale, device)
    changes = Changes(
        width, depth, pooling, dropout, learning_rate, epochs, patience, members, graphs, by, seed
    )
    folder = None if out is None else Path(out)
    if folder:
        check_model_folder(folder, overwrite)
    problem = read_problem(table, task, start, changes, progress)
    with reporting(progress, "Training") as report:
        return train_on(problem, problem.samples, report, folder, overwrite)


def evaluate(
    table: SampleSource,
    target: Names,
    *,
    folds: int | str = 5,
    group: Names = (),
    context: Names = (),
    classes: Names = (),
    spelling: Spelling = "refuse",
    target_scale: TargetScale = "auto",
    keep_outliers: bool = False,
    features: FeatureSource | None = None,
    base: Model | PathLike | None = None,
    rescale: bool = False,
    device: str = "cpu",
    width: int | None = None,
    depth: int | None = None,
    pooling: Sequence[str] | None = None,
    dropout: float | None = None,
    learning_rate: float | None = None,
    epochs: int | None = None,
    patience: int | None = None,
    members: int | None = None,
    graphs: int | None = None,
    by: str | None = None,
    seed: int | None = None,
    progress: ProgressOption = None,
) -> Evaluation:
    task = Task(target, context, classes, spelling, target_scale, keep_outliers)
    start = Start(features, base, rescale, device)
    changes = Changes(
        width, depth, pooling, dropout, learning_rate, epochs, patience, members, graphs, by, seed
    )
    also = ([folds] if isinstance(folds, str) else []) + as_list(group)
    problem = read_problem(table, task, start, changes, progress, also)
    with reporting(progress, "Evaluating") as report:
        return cross_validate(problem, folds_of(problem, folds, as_list(group)), report)


def tune(
    table: SampleSource,
    target: Names,
    *,
    trials: int = 12,
    folds: int = 3,
    context: Names = (),
    classes: Names = (),
    spelling: Spelling = "refuse",
    target_scale: TargetScale = "auto",
    keep_outliers: bool = False,
    features: FeatureSource | None = None,
    base: Model | PathLike | None = None,
    rescale: bool = False,
    device: str = "cpu",
    width: int | None = None,
    depth: int | None = None,
    pooling: Sequence[str] | None = None,
    dropout: float | None = None,
    learning_rate: float | None = None,
    epochs: int | None = None,
    patience: int | None = None,
    members: int | None = None,
    graphs: int | None = None,
    by: str | None = None,
    seed: int | None = None,
    progress: ProgressOption = None,
) -> Tuning:
    task = Task(target, context, classes, spelling, target_scale, keep_outliers)
    start = Start(features, base, rescale, device)
    changes = Changes(
        width, depth, pooling, dropout, learning_rate, epochs, patience, members, graphs, by, seed
    )
    trials, folds = whole_number("trials", trials, 1, 1000), whole_number("folds", folds, 2)
    problem = read_problem(table, task, start, changes, progress)
    with reporting(progress, "Tuning") as report:
        return search(problem, changes, trials, folds, report)
