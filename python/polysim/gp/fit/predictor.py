"""The fitted process of one target, with the rows that it learned from."""

from typing import NamedTuple

import numpy as np
import torch

from polysim.arrays import Floats
from polysim.errors import PolysimError
from polysim.gp.data.encoding import Encoding
from polysim.gp.data.problems import Training
from polysim.gp.description import StoredMember, StoredProcess, stored_table
from polysim.gp.fit.likelihood import Fit, fit_kernel
from polysim.gp.fit.process import Member, Process
from polysim.gp.fit.weights import INNER_FOLDS, weigh
from polysim.gp.kernels import KERNELS, CategoricalKernel, Factor
from polysim.gp.kernels.latent import LatentKernel
from polysim.gp.settings import Settings
from polysim.learning.model_files import Tensors, prefixed, unprefixed
from polysim.learning.targets import predicted
from polysim.progress import Report, part_of

MAX_JOINT_ROWS = 10_000
_AVERAGED = ("multiplicative", "sum-product", "scaled", "additive")


class Predictor(NamedTuple):
    """Predicts one target for encoded rows."""

    training: Training
    kernels: list[str]
    """The name of each of the process's members."""
    process: Process

    def marginals(self, x: Floats, noise: bool) -> tuple[Floats, Floats]:
        """Predicts each row for itself.

        Args:
            x: encoded rows.
            noise: whether the deviations are of a new measurement, or of the true value.

        Returns:
            The predictions and their standard deviations, in the target's units.
        """
        mean, std = self.process.marginals(torch.from_numpy(x), noise)
        return predicted(mean.numpy(), std.numpy(), self.training.is_log)

    def joint(self, x: Floats, noise: bool) -> tuple[Floats, Floats]:
        """Predicts rows together.

        Args:
            x: encoded rows.
            noise: whether the covariance is of new measurements, or of the true values.

        Returns:
            The predictions and their covariance, in the target's units.
        """
        mean, covariance = self.moments(x, noise)
        mean, slopes = predicted(mean, np.ones(len(mean)), self.training.is_log)
        covariance *= slopes
        covariance *= slopes[:, None]
        return mean, covariance

    def moments(self, x: Floats, noise: bool) -> tuple[Floats, Floats]:
        """Predicts rows together, on the process's own scale, which may be a logarithm.

        Args:
            x: encoded rows.
            noise: whether the covariance is of new measurements, or of the true values.

        Returns:
            The mean and the covariance.

        Raises:
            PolysimError: if the rows are too many.
        """
        if len(x) > MAX_JOINT_ROWS:
            raise PolysimError(
                f"a joint prediction can have {MAX_JOINT_ROWS:,} rows, and this has {len(x):,}"
            )
        mean, covariance = self.process.moments(torch.from_numpy(x), noise)
        return mean.numpy(), covariance.numpy()

    def stored(self) -> tuple[StoredProcess, Tensors]:
        """Takes the predictor apart for saving.

        Returns:
            What `restore_predictor` needs.
        """
        training, process, members = self.training, self.process, []
        tensors = {"x": torch.tensor(training.x), "y": torch.tensor(training.y)}
        for name, weight, member in zip(
            self.kernels, process.weights, process.members, strict=True
        ):
            members.append(StoredMember(kernel=name, weight=weight, **member.fit._asdict()))
            tensors |= prefixed(f"{name}.", member.kernel.state_dict())
        described = StoredProcess(
            target=training.target,
            is_log=training.is_log,
            inputs=training.inputs,
            members=members,
            widening=process.widening,
            table=stored_table(training.records, training.inputs),
        )
        return described, {name: tensor.clone() for name, tensor in tensors.items()}


def fit_predictor(training: Training, settings: Settings, report: Report) -> Predictor:
    """Fits one kernel, or weighs and fits those of "auto".

    Args:
        training: the rows.
        settings: how to fit.
        report: takes the share that is done.

    Returns:
        The predictor.
    """
    names = [settings.kernel]
    if settings.kernel == "auto":
        # With under two factors, the additive kernel is the multiplicative one.
        names = list(_AVERAGED[: 3 + (len(training.inputs.factor_shapes) > 1)])
    random, (values, centre, scale) = np.random.default_rng(settings.seed), training.standardized()
    x, y = torch.tensor(training.x), torch.tensor(values)
    fits, done = len(names) * (1 + INNER_FOLDS * settings.calibrate), 0

    def fit(name: str, x: torch.Tensor, y: torch.Tensor, starts: int = 1) -> Member:
        nonlocal done
        kernel = _new_kernel(name, training.inputs, settings.dimensions)
        part, done = part_of(report, done, fits), done + 1
        return Member(kernel, fit_kernel(kernel, x, y, settings.priors, starts, random, part), x, y)

    weights, widening = [1 / len(names)] * len(names), 1.0
    if settings.calibrate:
        weights, widening = weigh(names, fit, x, y, random)
    kept = {name: weight for name, weight in zip(names, weights, strict=True) if weight > 0}
    members = [fit(name, x, y, settings.starts) for name in kept]
    return Predictor(training, [*kept], Process(members, [*kept.values()], widening, centre, scale))


def restore_predictor(stored: StoredProcess, tensors: Tensors, dimensions: int) -> Predictor:
    """Puts a saved predictor together again.

    Args:
        stored: its description.
        tensors: its rows and its kernels' parameters.
        dimensions: of its latent spaces.

    Returns:
        The predictor.
    """
    x, y = tensors["x"].numpy(), tensors["y"].numpy()
    training = Training(stored.target, stored.records(), stored.inputs, x, y, stored.is_log)
    (values, centre, scale), members = training.standardized(), []
    for member in stored.members:
        kernel = _new_kernel(member.kernel, stored.inputs, dimensions)
        kernel.load_state_dict(unprefixed(f"{member.kernel}.", tensors))
        fit = Fit(member.mean, member.noise, member.log_likelihood)
        members.append(Member(kernel, fit, tensors["x"], torch.tensor(values)))
    process = Process(members, [m.weight for m in stored.members], stored.widening, centre, scale)
    return Predictor(training, [member.kernel for member in stored.members], process)


def _new_kernel(name: str, inputs: Encoding, dimensions: int) -> CategoricalKernel:
    kind, numeric = KERNELS[name], len(inputs.numeric_columns)
    shape = (numeric, [Factor(*shape) for shape in inputs.factor_shapes])
    return kind(*shape, dimensions) if issubclass(kind, LatentKernel) else kind(*shape)
