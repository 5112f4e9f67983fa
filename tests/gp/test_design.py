"""Wishes, search spaces, and the batches that follow from them."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist

from helpers import invoke
from polysim import PolysimError, gp, plots, practice
from polysim.gp import CategoricalGP, Space
from polysim.gp.design.improvement import fronts, improvements, most_improving
from polysim.gp.design.wishes import read_wish

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SQUARE = {"ranges": {"a": [0, 1], "b": [0, 1]}}


def truth(table):
    """The front lies along b = 0.3. Nothing dissolves above a = 0.7."""
    a, miss = table["a"], (table["b"] - 0.3) ** 2
    return table.assign(strength=a - 2 * miss, cost=a**2 + 2 * miss, soluble=(a < 0.7).astype(int))


@pytest.fixture(scope="module")
def made():
    return truth(pd.DataFrame(np.random.default_rng(0).random((50, 2)), columns=["a", "b"]))


@pytest.fixture(scope="module")
def model(made):
    return CategoricalGP(calibrate=False).fit(made, ["strength", "cost", "soluble"])


@pytest.fixture(scope="module")
def grid():
    return pd.DataFrame(
        itertools.product(np.arange(21) / 20, np.arange(11) / 10), columns=["a", "b"]
    )


def volume(points):
    """Of the union of boxes from the origin, by inclusion and exclusion."""
    subsets = (s for n in range(len(points)) for s in itertools.combinations(points, n + 1))
    return sum((-1) ** (len(s) + 1) * np.min(s, axis=0).prod() for s in subsets)


@pytest.mark.parametrize("aims", [1, 2, 3])
def test_gains_are_the_expected_hypervolume_improvement_and_picks_are_greedy(aims):
    random = np.random.default_rng(0)
    made, new = random.random((8, 3, aims)), random.random((8, 70, aims))
    is_allowed, margins = random.random((8, 3)) < 0.7, random.choice([-1.0, 1, 1], (8, 70, 1))

    def expected(picks):
        each = zip(made, is_allowed, new[:, picks], margins[:, picks, 0], strict=True)
        return np.mean([volume([*old[ok], *own[fine > 0]]) for old, ok, own, fine in each])

    front = fronts(made, is_allowed)
    gains = np.exp(improvements(new, margins, front, False)(np.arange(70)))
    assert gains == pytest.approx([expected([i]) - expected([]) for i in range(70)], abs=0.01)
    first, second = most_improving(new, margins, front, False, 2, bool)
    assert expected([first, second]) > max(expected([first, i]) for i in range(70)) - 0.005


def test_a_batch_spreads_along_the_front_and_keeps_to_the_limits(model, grid):
    wish = {"target": ["strength", "cost=min"]}
    chosen = gp.suggest(model, grid, 4, **wish)
    assert chosen["b"].between(0.2, 0.4).all() and np.ptp(chosen["a"]) > 0.4
    assert chosen["a"].max() <= 0.75 and chosen["limits_chance"].mean() > 0.7
    assert chosen["cost_pred"].to_numpy() == pytest.approx(truth(chosen)["cost"], abs=0.03)
    assert gp.suggest(model, grid, 4, **wish, require="soluble=any")["a"].max() > 0.9
    assert gp.suggest(model, grid, 2, **wish, require="soluble=no")["a"].min() >= 0.7
    assert gp.suggest(model, grid, 4, **wish, min_chance=0.9)["a"].max() < 0.7


def test_a_value_is_aimed_at_and_a_number_limited_in_a_space(model):
    near = truth(gp.suggest(model, SQUARE, 1, target={"strength": 0.25}))
    assert near["strength"][0] == pytest.approx(0.25, abs=0.01)
    best = gp.suggest(model, SQUARE, 1, require="cost <= 0.25").iloc[0]
    assert (best["a"], best["b"]) == pytest.approx((0.5, 0.3), abs=0.03)


def test_pending_experiments_count_as_made(model, grid):
    wish = {"target": ["strength", "cost=min"]}
    first = gp.suggest(model, grid, 2, **wish)[["a", "b"]]
    moved = first.assign(a=first["a"] + 1e-3)
    for pending in (first, moved):
        later = gp.suggest(model, grid, 1, **wish, pending=pending)[["a", "b"]]
        assert cdist(later, first).min() > 0.04
    with pytest.raises(PolysimError, match="measured already, or is pending"):
        gp.suggest(model, first, pending=first)


@pytest.mark.parametrize(
    ("wish", "cause"),
    [
        ({"target": "strenght"}, 'does not predict it.*did you mean "strength"'),
        ({"require": "tg>300"}, 'unknown target "tg"'),
        ({"require": ["cost>2", "cost<1"]}, "nothing can have cost >= 2 and cost <= 1"),
        ({"require": "cost=2..1"}, "cost: the range from 2 to 1 is empty"),
        ({"require": "strength>5"}, "chance of strength >= 5; the nearest is expected at (0.9|1)"),
        ({"require": ["strength>0.6", "cost<0.1"]}, "strength >= 0.6 and cost <= 0.1 .*together"),
        ({"require": "cost<0", "min_chance": 0.9}, "no candidate has a chance of 90%"),
        ({"require": "cost"}, "cost: '' is no value or range"),
        ({"target": "cost=lots"}, "is not like cost=max"),
        ({"target": "cost<3"}, "is a limit; give it with require="),
    ],
)
def test_a_wish_that_cannot_be_met_names_its_cause(model, grid, wish, cause):
    with pytest.raises(PolysimError, match=cause):
        gp.suggest(model, grid, 1, **wish)


@pytest.mark.parametrize(
    ("space", "cause"),
    [
        ({}, "the search space is empty"),
        ({"ranges": {"a": [1, 0]}}, "ranges.a: is empty, since 1 is above 0"),
        ({"levels": {"a": []}}, "levels.a: is empty"),
        ({"fractions": {"columns": ["a", "b"], "step": 0.3}}, "steps of 0.3 do not add up to 1"),
        ({"fractions": {"columns": ["a", "b"], "limits": {"a": [0.6, 1], "b": [0.5, 1]}}}, "1.1"),
        ({"ranges": {"a": [0, 1]}, "levels": {"a": [1]}}, '"a" appears twice'),
        ({"range": {}}, 'did you mean "ranges"'),
        ({"ranges": {"a": [0, 1]}}, "does not set b"),
        ({"ranges": {"a": [0, 1], "bb": [0, 1]}}, 'unknown input "bb"'),
        ({"ranges": {"a": [0, 1]}, "levels": {"b": ["high"]}}, "^[^\n]*'high' is not a number$"),
    ],
)
def test_a_wrong_space_names_its_cause(model, space, cause):
    with pytest.raises(PolysimError, match=cause):
        gp.suggest(model, space)


def test_points_cover_a_space_and_never_leave_it():
    limits = {"A": [0.15, 0.5], "C": [0, 0.3]}
    space = Space.load(
        {
            "ranges": {"T": {"low": 0.1, "high": 0.35, "step": 0.1}},
            "levels": {"solvent": ["THF", "DMF"]},
            "fractions": {"columns": ["A", "B", "C"], "step": 0.1, "limits": limits},
        }
    )
    shares = [(a / 10, (10 - a - c) / 10, c / 10) for a in range(2, 6) for c in range(4)]
    expected = {(t, s, *own) for t in (0.1, 0.2, 0.3) for s in ("THF", "DMF") for own in shares}
    points = space.sample(4000, random := np.random.default_rng(0))
    for own in (points, space.near(points, 0.2, random)):
        assert set(space.table(own).itertuples(index=False, name=None)) == expected


def test_a_first_batch_needs_no_data_and_covers_better_than_chance(grid):
    first = gp.suggest(None, SQUARE, 9)
    random = np.random.default_rng(0)
    gaps = [cdist(grid, random.random((9, 2))).min(axis=1).mean() for _ in range(100)]
    assert cdist(grid, first).min(axis=1).mean() < np.quantile(gaps, 0.05)
    assert pdist(pd.concat([first[:4], gp.suggest(None, grid, 4, pending=first[:4])])).min() > 0.2
    mixed = gp.suggest(None, SQUARE | {"levels": {"solvent": ["THF", "DMF", "water"]}}, 9)
    assert list(mixed["solvent"].value_counts()) == [3, 3, 3]


def test_limits_hold_on_every_level_of_a_panel():
    rows = practice.panel(30).assign(fouling=lambda t: t["cationic"] * (t["protein"] == "basic"))
    model = CategoricalGP("sum-product", calibrate=False).fit(rows, ["binding", "fouling"])
    space = {"fractions": {"columns": [*rows][1:5], "total": 100, "step": 10}}
    chosen = gp.suggest(model, space, 2, require="fouling>=-5", over="protein")
    assert (chosen[[*rows][1:5]].sum(axis=1) == 100).all() and "protein" not in chosen
    front = gp.pareto_front(model, require="fouling<=25", by="polymer", over="protein").table
    shares = rows.groupby("polymer")["cationic"].first()
    assert list(front["meets_limits"]) == list(shares[front["polymer"]] <= 25)


def test_the_front_and_its_plot(model, made, tmp_path, monkeypatch):
    front = gp.pareto_front(model, target=["strength", "cost=min"])
    fine = made[made["soluble"] == 1]
    is_beaten = [
        ((fine["strength"] > s) & (fine["cost"] < c)).any()
        for s, c in fine[["strength", "cost"]].to_numpy()
    ]
    best = fine[~np.array(is_beaten)]
    assert list(front.table[front.table["on_front"]].index) == list(best.index)

    monkeypatch.chdir(tmp_path)
    model.save("m")
    Path("s.toml").write_text("[ranges]\na = { low = 0, high = 1, step = 0.1 }\nb = [0.2, 0.4]")
    wish = ["--target", "strength", "--target", "cost=min", "--batch", 2]
    found = invoke("gp", "suggest", "m", "s.toml", *wish, "--plot", "f.png", "--out", "next.csv")
    assert len(found["front"]) == len(best) and found["limits"] == ["soluble = yes"]
    chosen = pd.read_csv("next.csv")
    lines = {line.get_marker(): line for line in plots.pareto_front(front, chosen).axes[0].lines}
    np.testing.assert_allclose(lines["o"].get_xydata(), best[["strength", "cost"]])
    np.testing.assert_allclose(lines["D"].get_xydata(), chosen[["strength_pred", "cost_pred"]])
    first = invoke("gp", "suggest", "s.toml", "--batch", 3, "--pending", "next.csv")["suggestions"]
    assert len(first) == 3 and [*first[0]] == ["a", "b"]


def test_long_shots_fill_a_quarter_of_a_batch_at_most():
    random = np.random.default_rng(0)
    is_long_shot = np.arange(24) < 12
    gains = random.uniform(1, 2, (64, 24, 1)) * np.where(is_long_shot, 1000, 1)[:, None]
    margins = np.where(is_long_shot, 0.1, 0.9)[:, None] - random.random((64, 24, 1))
    for is_wary, expected in ((True, 2), (False, 8)):
        chosen = most_improving(gains, margins, np.zeros((64, 1, 1)), is_wary, 8, bool)
        assert len(set(chosen)) == 8 and is_long_shot[chosen].sum() == expected


@pytest.mark.parametrize(("sign", "ends"), [("≥", (2, np.inf)), ("≤", (-np.inf, 2))])
def test_a_limit_may_have_a_typeset_sign(sign, ends):
    wish = read_wish({"strength": False, "cost": False}, "strength", [f"cost {sign} 2"], False)
    assert [(limit.low, limit.high) for limit in wish.limits] == [ends]
