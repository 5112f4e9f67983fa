"""One contract, for every kernel."""

import itertools
import math

import pytest
import torch

from polysim.gp.fit.likelihood import Likelihood
from polysim.gp.kernels import KERNELS, Factor
from polysim.gp.kernels.correlated import raw_angles

MIXES = {
    "mixed": (2, [Factor(3), Factor(4, (0, 0.2, 0.7, 1))]),
    "numeric": (3, []),
    "factors": (0, [Factor(3), Factor(2)]),
    "one level": (1, [Factor(1)]),
    "descriptors": (1, [Factor(3)], 4, 2),
}


@pytest.fixture(params=KERNELS)
def name(request):
    return request.param


@pytest.fixture(params=MIXES)
def case(request, name):
    numeric, factors, *blocks = MIXES[request.param]
    torch.manual_seed(0)
    kernel = KERNELS[name](numeric, factors, blocks=blocks)
    for parameter in kernel.parameters():
        parameter.data += 0.5 * torch.randn_like(parameter)
    codes = [torch.randint(factor.levels, (12, 1)).double() for factor in factors]
    return kernel, torch.cat(
        [torch.rand(12, numeric + sum(blocks), dtype=torch.float64), *codes], 1
    )


def first_code(kernel):
    return kernel.numeric + sum(kernel.blocks)


def correlation_by_hand(kernel, j, first, second):
    angles = iter((math.pi * kernel.of_factor("angles", j).sigmoid()).tolist())
    points = torch.zeros(kernel.factors[j].levels, kernel.factors[j].levels, dtype=torch.float64)
    for level, point in enumerate(points):
        rest = 1.0
        for axis, angle in enumerate(itertools.islice(angles, level)):
            point[axis], rest = rest * math.cos(angle), rest * math.sin(angle)
        point[level] = rest
    return points[first] @ points[second]


def by_hand(name, k, a, b):
    widths = [1] * k.numeric + k.blocks
    p = sum(widths)
    pairs = [(j, int(a[p + j]), int(b[p + j])) for j in range(len(k.factors))]

    def distance(log_theta):
        return (
            log_theta.exp().repeat_interleave(torch.tensor(widths, dtype=int))
            * (a[:p] - b[:p]) ** 2
        ).sum()

    def r(log_theta):
        return (-distance(log_theta)).exp()

    variance = k.log_variance.exp()
    if name == "multiplicative":
        return (
            variance * r(k.log_theta) * math.prod(correlation_by_hand(k, *pair) for pair in pairs)
        )
    if name == "additive":
        terms = [
            variance[j] * r(k.log_theta[j]) * correlation_by_hand(k, j, z, w) for j, z, w in pairs
        ]
        return sum(terms) if pairs else variance[0] * r(k.log_theta[0])
    if name == "ezgp":
        own = (variance[j + 1] * r(k.of_factor("log_theta", j)[z]) for j, z, w in pairs if z == w)
        return variance[0] * r(k.log_theta) + sum(own)
    if name in ("lvgp", "lmgp"):
        steps = [k.points(j)[z] - k.points(j)[w] for j, z, w in pairs]
        steps = [sum(steps)] if name == "lmgp" and steps else steps
        return variance * r(k.log_theta) * math.exp(-sum(step @ step for step in steps))

    squared = distance(k.log_theta) + sum(k.log_gaps[j].exp() for j, z, w in pairs if z != w)
    for j, z, w in pairs:
        if positions := k.factors[j].positions:
            squared = squared + k.log_steps[j].exp() * (positions[z] - positions[w]) ** 2
    effects = sum(k.log_effects[j].exp() for j, z, w in pairs if z == w)
    if name == "sum-product":
        return k.log_trend.exp() * r(k.log_theta_trend) + effects + variance * (-squared).exp()
    size = 1.0
    for j, z, w in pairs:
        squared = (
            squared + (k.of_factor("points", j)[z] - k.of_factor("points", j)[w]).square().sum()
        )
        size *= k.of_factor("log_amplitude", j)[[z, w]].sum().exp()
    d = (6 * squared).sqrt()
    return size * (effects + variance * (1 + d) * (-d).exp())


@torch.no_grad()
def test_equals_its_formula(name, case):
    kernel, x = case
    expected = torch.tensor([[by_hand(name, kernel, a, b) for b in x[:7]] for a in x])
    torch.testing.assert_close(kernel(x, x[:7]).to_dense(), expected)


@torch.no_grad()
@pytest.mark.parametrize("with_new_levels", [False, True])
def test_is_symmetric_and_positive_semidefinite(case, with_new_levels):
    kernel, x = case
    if with_new_levels:
        x[:6, first_code(kernel) :] = torch.tensor([7, 7, 8, 0.5, 0.25, -0.3])[:, None]
    matrix = kernel(x).to_dense()
    torch.testing.assert_close(matrix, matrix.T)
    assert torch.linalg.eigvalsh(matrix).min() > -1e-10
    torch.testing.assert_close(kernel(x, diag=True), matrix.diagonal())
    torch.testing.assert_close(kernel(x.reshape(3, 4, -1), x).to_dense().reshape(12, 12), matrix)
    torch.testing.assert_close(kernel(x[6:], x).to_dense(), matrix[6:])


@pytest.mark.parametrize("priors", [False, True])
def test_the_likelihood_and_its_gradient(case, priors):
    kernel, x = case
    y = torch.randn(12, dtype=torch.float64)
    likelihood = Likelihood(kernel, x, y, priors)
    point, direction = torch.randn(2, len(likelihood.spreads), dtype=torch.float64).numpy() / 2

    def covariance(scores):
        likelihood.loss(scores)
        noise = likelihood.fit.noise * kernel.noise_scale(kernel.rows(x)) + 1e-6
        return (kernel(x).to_dense() + noise.diag()).detach()

    ahead, behind = point + 1e-6 * direction, point - 1e-6 * direction
    slope = (likelihood.loss(ahead) - likelihood.loss(behind)) / 2e-6
    change, matrix = (covariance(ahead) - covariance(behind)) / 2e-6, covariance(point)
    likelihood.loss(point, for_autograd=True)
    gradient, curvature = likelihood.quadratic()
    assert gradient @ direction == pytest.approx(slope, rel=1e-4)
    assert gradient == pytest.approx(likelihood.gradient(), rel=1e-6, abs=1e-8)

    fit = likelihood.fit
    move = change @ torch.linalg.solve(matrix, y - fit.mean)
    information = move @ torch.linalg.solve(matrix, move) / 2 + priors * direction @ direction
    assert direction @ curvature @ direction == pytest.approx(information.item(), rel=1e-4)
    normal = torch.distributions.MultivariateNormal(fit.mean + 0 * y, matrix)
    assert fit.log_likelihood == pytest.approx(normal.log_prob(y).item())


def test_gradients_of_the_inputs(case):
    kernel, x = case
    numeric, codes = (
        x[:4, : first_code(kernel)].clone().requires_grad_(),
        x[:4, first_code(kernel) :],
    )

    def covariance(numeric):
        return kernel.forward(torch.cat([numeric, codes], 1).reshape(2, 2, -1), x[4:])

    assert torch.autograd.gradcheck(covariance, numeric)


@torch.no_grad()
def test_renaming_levels_changes_nothing(name):
    torch.manual_seed(1)
    kernel, order = KERNELS[name](1, [4]), torch.tensor([2, 0, 3, 1])
    for parameter in kernel.parameters():
        parameter += 0.5 * torch.randn_like(parameter)
    x = torch.column_stack([torch.rand(12, dtype=torch.float64), torch.arange(12) % 4])
    before = kernel(x).to_dense()
    for key, parameter in kernel.named_parameters():
        if key == "angles_0":
            parameter.copy_(raw_angles(kernel.correlation(0)[order][:, order]))
        elif key.endswith("_0"):
            parameter.copy_(parameter[order])
    x[:, 1] = order.argsort()[x[:, 1].long()]
    torch.testing.assert_close(kernel(x).to_dense(), before)
