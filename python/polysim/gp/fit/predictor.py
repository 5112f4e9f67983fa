"""The fitted process of one target, with the rows that it learned from."""

from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import ndtr

from polysim.arrays import Floats
from polysim.errors import PolysimError
from polysim.gp.data.encoding import Encoding
from polysim.gp.data.problems import Training
from polysim.gp.description import StoredMember, StoredProcess, stored_table
from polysim.gp.fit.answers import fit_answers
from polysim.gp.fit.likelihood import NOISE_FLOOR, Fit, Likelihood
from polysim.gp.fit.optimizer import optimize
from polysim.gp.fit.process import Member, Process
from polysim.gp.fit.weights import INNER_FOLDS, weigh
from polysim.gp.kernels import KERNELS, CategoricalKernel, Factor
from polysim.gp.kernels.latent import LatentKernel
from polysim.gp.settings import LEVEL, Settings
from polysim.learning.model_files import Tensors, prefixed, unprefixed
from polysim.learning.targets import natural, predicted, prediction_columns
from polysim.progress import Report, part_of

MAX_JOINT_ROWS = 10_000
_ALONE = "sum-product"
"""What "auto" takes where it has only one kernel: for a yes or no, and for new molecules."""
_BY_CHEMISTRY = " by chemistry"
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
            The predictions and their standard deviations, in the target's units. For a yes or no,
            the prediction is the chance of a yes.
        """
        mean, std = self.process.marginals(torch.from_numpy(x), noise)
        return self._natural(mean.numpy(), std.numpy())

    def columns(self, x: Floats) -> dict[str, Any]:
        """Predicts new measurements, for a table.

        Args:
            x: encoded rows.

        Returns:
            TARGET_pred and TARGET_std. In logs also TARGET_low and TARGET_high.
        """
        training, (mean, std) = self.training, self.marginals(x, noise=True)
        return prediction_columns(training.target, mean, std, LEVEL, training.is_log)

    def values(self, draws: Floats) -> Floats:
        """Brings draws of the process into the target's units.

        Args:
            draws: on the process's own scale.

        Returns:
            The values, or for a yes or no the chances of a yes.
        """
        if not self.training.is_yes_no:
            return natural(draws, self.training.is_log)
        noise = self.process.scale * np.sqrt(self.process.members[0].fit.noise + NOISE_FLOOR)
        return np.asarray(ndtr((draws - 0.5) / noise))

    def joint(self, x: Floats, noise: bool) -> tuple[Floats, Floats]:
        """Predicts rows together.

        Args:
            x: encoded rows.
            noise: whether the covariance is of new measurements, or of the true values.

        Returns:
            The predictions and their covariance, in the target's units.
        """
        mean, covariance = self.moments(x, noise)
        mean, std = self._natural(mean, own := np.sqrt(covariance.diagonal()))
        slopes = std / own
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
            if member.stand_ins is not None:
                tensors["stand_ins"] = member.stand_ins
        described = StoredProcess(
            target=training.target,
            is_log=training.is_log,
            is_yes_no=training.is_yes_no,
            inputs=training.inputs,
            members=members,
            widening=process.widening,
            table=stored_table(training.records, training.inputs),
        )
        return described, {name: tensor.clone() for name, tensor in tensors.items()}

    def _natural(self, mean: Floats, std: Floats) -> tuple[Floats, Floats]:
        if not self.training.is_yes_no:
            return predicted(mean, std, self.training.is_log)
        chance = ndtr((mean - 0.5) / std).clip(1e-9, 1 - 1e-9)
        return chance, np.sqrt(chance * (1 - chance))


def fit_predictor(training: Training, settings: Settings, report: Report) -> Predictor:
    """Fits one kernel, or weighs and fits those of "auto".

    Args:
        training: the rows.
        settings: how to fit.
        report: takes the share that is done.

    Returns:
        The predictor.
    """
    names, inputs = [settings.kernel], training.inputs
    if settings.kernel == "auto":
        # With under two factors, the additive kernel is the multiplicative one.
        names = list(_AVERAGED[: 3 + (len(inputs.view(by_chemistry=False).factors) > 1)])
    random, (values, centre, scale) = np.random.default_rng(settings.seed), training.standardized()
    x, y = torch.tensor(training.x), torch.tensor(values)
    alone = _ALONE if settings.kernel == "auto" else settings.kernel
    for_new = [alone + _BY_CHEMISTRY] * bool(inputs.named_molecules)
    if training.is_yes_no:
        (name,) = for_new or [alone]
        kernel = new_kernel(name, inputs, settings.dimensions)
        member = fit_answers(kernel, x, torch.tensor(2 * training.y - 1), settings, random, report)
        return Predictor(training, [name], Process([member], [1.0], centre=0.5))

    names += for_new
    fits, done = len(names) * (1 + INNER_FOLDS * settings.calibrate), 0
    found: dict[str, list[Floats]] = {name: [] for name in names}

    def fit(name: str, x: torch.Tensor, y: torch.Tensor, is_final: bool = False) -> Member:
        nonlocal done
        kernel = new_kernel(name, inputs, settings.dimensions)
        likelihood = Likelihood(kernel, x, y, settings.priors)
        part, done = part_of(report, done, fits), done + 1
        # Only the final fit may start from the inner ones, since they saw each other's rows.
        starts, earlier = (settings.starts, found[name]) if is_final else (1, [])
        found[name].append(optimize(likelihood, starts, earlier, random, part))
        return Member(kernel, likelihood.fit, x, y)

    weights, widening = [1 / len(names)] * len(names), 1.0
    if settings.calibrate:
        weights, widening = weigh(names, fit, x, y, random)
    kept = {
        n: weight for n, weight in zip(names, weights, strict=True) if weight > 0 or n in for_new
    }
    members = [fit(name, x, y, is_final=True) for name in kept]
    process = Process(members, [*kept.values()], widening, centre, scale, inputs.named_molecules)
    return Predictor(training, [*kept], process)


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
    training = Training(
        stored.target, stored.records(), stored.inputs, x, y, stored.is_log, stored.is_yes_no
    )
    (values, centre, scale), members = training.standardized(), []
    measured = [torch.tensor(values)]
    if "stand_ins" in tensors:
        measured, centre, scale = list(tensors["stand_ins"]), 0.5, 1.0
    for member in stored.members:
        kernel = new_kernel(member.kernel, stored.inputs, dimensions)
        kernel.load_state_dict(unprefixed(f"{member.kernel}.", tensors))
        fit = Fit(member.mean, member.noise, member.log_likelihood)
        members.append(Member(kernel, fit, tensors["x"], *measured))
    process = Process(
        members,
        [m.weight for m in stored.members],
        stored.widening,
        centre,
        scale,
        stored.inputs.named_molecules,
    )
    return Predictor(training, [member.kernel for member in stored.members], process)


def new_kernel(name: str, inputs: Encoding, dimensions: int) -> CategoricalKernel:
    """Makes a kernel whose parameters are at the centres of their priors.

    Args:
        name: one of `KERNELS`, or a member's name.
        inputs: says what the encoded columns are.
        dimensions: of its latent spaces, if it has any.

    Returns:
        The kernel.
    """
    kind, view = (
        KERNELS[name.removesuffix(_BY_CHEMISTRY)],
        inputs.view(name.endswith(_BY_CHEMISTRY)),
    )
    shape = (view.numeric, [Factor(*own) for own in view.factors])
    if issubclass(kind, LatentKernel):
        kernel: CategoricalKernel = kind(*shape, dimensions, blocks=view.blocks)
    else:
        kernel = kind(*shape, blocks=view.blocks)
    if inputs.named_molecules:
        kernel.columns = torch.from_numpy(view.columns)
    return kernel
