import numpy as np
import pytest
import scipy.stats

from helpers import AGREES
from polysim import PolysimError
from polysim.distributions import (
    Discrete,
    Flory,
    LogNormal,
    Measured,
    Mixture,
    Poisson,
    SchulzZimm,
    from_averages,
)

GRID = np.geomspace(100, 1e7, 300)
BIMODAL = Mixture([LogNormal(1e4, 1.05e4), LogNormal(1e5, 1.05e5)], [0.5, 0.5])
# Each with its Mn, Mw and Mz from the textbook formulas.
KNOWN = {
    "log-normal": (LogNormal(3e4, 5.4e4), 3e4, 5.4e4, 9.72e4),
    "narrow": (LogNormal(3e4, 3.03e4), 3e4, 3.03e4, 30_603),
    "schulz-zimm": (SchulzZimm(5e4, 1e5), 5e4, 1e5, 1.5e5),
    "flory": (Flory(1e4, 100), 1e4, 1.99e4, 100 * (1 + 4 * 0.99 + 0.99**2) / (1 - 0.99**2)),
    "poisson": (Poisson(1e4, 100), 1e4, 10_099, 100 * (1e6 + 3 * 99 * 100 + 99) / 10_099),
    "mixture": (
        BIMODAL,
        1 / (0.5 / 1e4 + 0.5 / 1e5),
        57_750,
        1.05 * (1.05e4**2 + 1.05e5**2) / 115_500,
    ),
    "measured": (Measured(GRID, 7 * LogNormal(3e4, 5.4e4).dw_dlogm(GRID)), 3e4, 5.4e4, 9.72e4),
}


@pytest.mark.parametrize("name", KNOWN)
def test_moments_and_all_three_forms_agree(name):
    distribution, *averages = KNOWN[name]
    assert [distribution.mn, distribution.mw, distribution.mz] == pytest.approx(averages, rel=1e-3)
    mass = np.geomspace(0.01, 1e8, 400_000)
    number, weight = distribution.number_density(mass), distribution.weight_density(mass)
    assert np.trapezoid(number, mass) == pytest.approx(1, rel=1e-3)
    assert np.trapezoid(number * mass, mass) == pytest.approx(averages[0], rel=1e-3)
    assert np.trapezoid(weight * mass, mass) == pytest.approx(averages[1], rel=1e-3)
    assert np.trapezoid(distribution.dw_dlogm(mass), np.log10(mass)) == pytest.approx(1, rel=1e-3)
    middles = np.logspace(2.025, 7.975, 120)
    assert distribution.histogram().sum() == pytest.approx(1)
    assert distribution.histogram() @ middles == pytest.approx(averages[1], rel=0.01)
    assert distribution.histogram("number") @ middles == pytest.approx(averages[0], rel=0.01)


@pytest.mark.parametrize("count", [20, 333])
@pytest.mark.parametrize("name", KNOWN)
def test_few_masses_have_the_right_averages(name, count):
    distribution, mn, mw, _ = KNOWN[name]
    for seed in range(5):
        masses = distribution.sample(count, seed)
        assert (masses.mean(), (masses**2).sum() / masses.sum()) == pytest.approx(
            (mn, mw), rel=1e-3
        )
        masses = distribution.sample(count, seed, "weight")
        assert (1 / (1 / masses).mean(), masses.mean()) == pytest.approx((mn, mw), rel=1e-3)


@pytest.mark.parametrize("stratified", [False, True])
@pytest.mark.parametrize(("by", "shape"), [("number", 1), ("weight", 2)])
def test_samples_follow_the_distribution_and_are_weighted_once(by, shape, stratified):
    masses = SchulzZimm(50_000, 100_000).sample(20_000, 1, by, stratified=stratified)
    assert masses.mean() == pytest.approx(50_000 * shape, rel=0.03)
    assert scipy.stats.kstest(masses, "gamma", (shape, 0, 50_000)).pvalue > AGREES


def test_samples_are_seeded_and_in_random_order():
    first, again, other = (BIMODAL.sample(500, seed) for seed in (1, 1, 2))
    assert (first == again).all() and not np.allclose(np.sort(first), np.sort(other))
    assert abs(scipy.stats.spearmanr(first, np.arange(500)).statistic) < 0.2
    assert not ((first > 27_000) & (first < 37_000)).any()


@pytest.mark.parametrize("family", [LogNormal, SchulzZimm])
def test_a_dispersity_of_one_is_one_mass(family):
    single = family(12_345, 12_345)
    assert single.dispersity == 1
    assert set(single.sample(20, 1)) == {12_345}
    assert np.count_nonzero(single.histogram()) == 1


def test_discrete_samples_are_its_masses():
    assert set(Discrete([300, 100], [1, 3]).sample(100, 1, stratified=False).round(6)) == {100, 300}


def test_noise_about_the_baseline_does_not_bias_the_tails():
    truth = LogNormal(3e4, 5.4e4)
    mass = np.geomspace(1000, 2e6, 4000)
    noises = np.random.default_rng(0).normal(0, 0.03, (40, len(mass)))
    curves = [Measured(mass, truth.dw_dlogm(mass) + noise) for noise in noises]
    assert np.mean([[c.mn, c.mw] for c in curves], axis=0) == pytest.approx([3e4, 5.4e4], rel=0.01)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: LogNormal(5e4, 3e4), "Mw, 30000, is below Mn"),
        (lambda: LogNormal(30, 54_000), "give both in g/mol"),
        (lambda: SchulzZimm(np.nan, 1), "Mn must lie between"),
        (lambda: from_averages("lognormal", 3e4), "needs Mw"),
        (lambda: from_averages("florry", 3e4), 'did you mean "flory"'),
        (lambda: from_averages("Flory", 3e4, 4e4, 100), "has Mw 59,900"),
        (lambda: Mixture([BIMODAL, BIMODAL], [50, 50]), "add up to 1"),
        (lambda: Measured(GRID, 0 * GRID), "no peak"),
        (lambda: LogNormal(1e4, 5e4).sample(3, 1), "too few"),
        (lambda: BIMODAL.sample(3, 1, by="mass"), "unknown basis"),
    ],
)
def test_wrong_input_is_refused(make, message):
    with pytest.raises(PolysimError, match=message):
        make()
