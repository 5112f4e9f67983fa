import numpy as np
import pandas as pd
import pytest

from helpers import invoke
from polysim import gcn
from polysim.gcn.fit import trends
from polysim.gcn.fit.directions import directions

pytestmark = pytest.mark.filterwarnings("ignore:.*rows have no")
UNITS = [f"*CC(*){link}{'C' * n}" for link in ("", "C(=O)O") for n in range(1, 7)]
NOISE = 0.3


def rows_of(law, count=300, groups=10):
    random = np.random.default_rng(0)
    levels, owners = random.random((count, 2)), np.arange(count) % groups
    return levels, law(*levels.T, owners) + 5 * owners + random.normal(0, NOISE, count), owners


@pytest.mark.parametrize(
    ("law", "signs"),
    [
        (lambda a, b, group: 2 * a - np.exp(2 * b), [1, -1]),
        (lambda a, b, group: -0.1 / (a + 0.05), [1, 0]),
        (lambda a, b, group: 0 * a, [0, 0]),
        (lambda a, b, group: 10 * (a - 0.3) ** 2 - 2 * b, [0, -1]),
        (lambda a, b, group: 20 * a * b, [0, 0]),
    ],
    ids=["steady", "levelling off", "flat", "a valley", "jointly"],
)
def test_only_a_steady_effect_of_its_own_is_a_trend(law, signs):
    assert (directions(*rows_of(law)) == signs).all()


def test_a_trend_is_taken_within_groups_and_outlasts_wild_values_and_gaps():
    levels, values, groups = rows_of(lambda a, b, group: -2 * a)
    levels[:, 0] += groups  # so that the values rise with it across the groups
    values[::37], values[5::41] = 500, np.nan
    assert np.corrcoef(levels[values < 500, 0], values[values < 500])[0, 1] > 0.9
    assert set(directions(levels, values, groups)[:, 0]) - {0} == {-1}


def test_a_group_that_goes_the_other_way_is_left_free():
    levels, values, groups = rows_of(lambda a, b, group: np.where(group == 3, -1, 4) * a)
    np.testing.assert_array_equal(directions(levels, values, groups)[:, 0], groups != 3)


@pytest.mark.parametrize(("count", "groups"), [(300, 300), (12, 1), (1, 1)])
def test_too_few_rows_of_one_group_show_no_trend(count, groups):
    assert not directions(*rows_of(lambda a, b, group: 9 * a, count, groups)).any()


@pytest.fixture(scope="module")
def melts():
    """Each is measured in a window above its own softening point, and most at one mass."""
    random, which = np.random.default_rng(0), np.arange(144) % len(UNITS)
    above = random.uniform(0, 40, len(which))
    mw = 10 ** np.where(which % 4, 4 + which / 12, random.uniform(4, 5, len(which)))
    eta = 3.4 * np.log10(mw) - above / 20 + which / 2 + random.normal(0, 0.1, len(which))
    hot = 20 * which + above
    return pd.DataFrame({"psmiles": np.take(UNITS, which), "mw": mw, "T": hot, "eta": eta})


def wrong_steps(model):
    """The shares of steps that go against the law: in temperature, and in mass."""
    which, above, mw = np.meshgrid(range(12), [-20, 0, 20, 40, 60], [1e4, 3e4, 1e5], indexing="ij")
    columns = {"psmiles": np.take(UNITS, which), "T": 20 * which + above, "mw": mw}
    found = model.predict(pd.DataFrame({name: own.ravel() for name, own in columns.items()}))
    eta = found["eta_pred"].to_numpy().reshape(mw.shape)
    return (np.diff(eta, axis=1) > 0.05).mean(), (np.diff(eta, axis=2) < 0).mean()


def test_curves_keep_to_the_trends_beyond_each_polymers_rows(melts, monkeypatch):
    quick = {"context": "T", "members": 1, "epochs": 25, "graphs": 2, "kernel_share": 0}
    model = gcn.train(melts, "eta", **quick)
    assert model.description.trends == {"eta": {"molar mass": 1, "T": -1}}
    assert ("Trend", "eta falls with T") in model.facts()
    monkeypatch.setattr(trends, "directions", lambda levels, *_: np.zeros(levels.shape, int))
    free = wrong_steps(gcn.train(melts, "eta", **quick))
    assert max(wrong_steps(model)) < 0.05 < 0.15 < free[0]


def test_each_target_has_its_own_trends_and_a_class_has_none(melts, tmp_path):
    table = melts.assign(flow=-melts["eta"], feel=np.where(melts["eta"] > 17, "thick", "thin"))
    table.loc[::7, "T"] = table.loc[3::9, "mw"] = np.nan
    table.to_csv(tmp_path / "melts.csv", index=False)
    options = "--target feel --target eta --target flow --context T --members 1 --epochs 1"
    about = invoke("train", tmp_path / "melts.csv", *options.split(), "--out", tmp_path / "model")
    expected = {"eta": {"molar mass": 1, "T": -1}, "flow": {"molar mass": -1, "T": 1}}
    assert about["trends"] == gcn.Model.load(tmp_path / "model").description.trends == expected
