"""Fits to closed forms and to published data, and means over replicates."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

import fits
import polysim
from helpers import invoke, run_command
from polysim import PolysimError, Recipe
from polysim.display import rounded_to, with_error

DYING = fits.dying_chains()
TABLE = DYING.measure(np.random.default_rng(1))


def values(found):
    return [estimate.value for estimate in found.parameters.values()]


def test_a_fit_agrees_with_least_squares_on_the_closed_form():
    def conversion(time, kp, kt):
        return -np.expm1(kp / kt * np.expm1(-kt * time))

    best, covariance = curve_fit(conversion, TABLE["time"], TABLE["conversion"], [1, 0.5])
    errors = np.sqrt(covariance.diagonal())
    found = polysim.fit(DYING.recipe, TABLE, ["kp", "parameters.kt"], 1)
    assert (abs(values(found) - best) < errors).all()
    assert [one.std for one in found.parameters.values()] == pytest.approx(errors, rel=0.25)
    assert found.correlations.iloc[0, 1] == pytest.approx(
        covariance[0, 1] / errors.prod(), abs=0.05
    )
    assert found.runs < 300 and not found.cautions
    assert found.recipe.spec.parameters["kp"] == pytest.approx(values(found)[0], rel=1e-5)
    assert values(polysim.fit(DYING.recipe, TABLE, ["kp", "kt"], 1)) == values(found)


def test_intervals_hold_the_truth_as_often_as_they_say():
    assert 0.88 <= fits.covered(DYING, 60).mean() <= 0.995


def test_conversion_and_mass_give_two_rates_of_a_scaled_reactor():
    problem = fits.free_radical()
    found = polysim.fit(problem.recipe, problem.measure(np.random.default_rng(0)), problem.truth, 0)
    for path, truth in problem.truth.items():
        assert (
            abs(found.parameters[path].value - truth) < 3 * found.parameters[path].std < truth / 5
        )
    assert found.rms == pytest.approx({"conversion": 0.01, "mn": 0.08}, rel=0.5)


def test_published_reactivity_ratios_are_found(shared):
    table = shared / "data" / "kinetics" / "copolymer_drift.csv"
    r1, r2 = polysim.fit(
        fits.drifting_copolymer().recipe, table, ["r1", "r2"], 1
    ).parameters.values()
    assert (r1.value, r2.value) == (
        pytest.approx(0.400, abs=0.049),
        pytest.approx(0.0213, abs=0.0055),
    )
    assert (r1.std, r2.std) == pytest.approx((0.049, 0.0055), rel=0.2)


@pytest.mark.parametrize("start", [1e-3, 1e3])
def test_a_start_that_is_wrong_by_decades_will_do(start):
    recipe = DYING.recipe.replace({"parameters.kp": start, "parameters.kt": 0.5})
    assert values(polysim.fit(recipe, TABLE, "kp", 1)) == [pytest.approx(1, rel=0.05)]


def test_what_the_data_cannot_tell_is_said():
    recipe = DYING.recipe.replace(
        {"parameters.twin": 2, "parameters.idle": 1, "reactions.0.rate": "kp * twin / 2000"}
    )
    with pytest.warns(UserWarning) as caught:
        found = polysim.fit(recipe, TABLE, ["kp", "twin", "kt", "idle"], 1)
    assert sorted(found.indistinct) == [["idle"], ["kp", "twin"]]
    assert "cannot tell kp and twin apart" in " ".join(str(one.message) for one in caught)
    kp, twin, kt, idle = found.parameters.values()
    assert kp.std is twin.std is idle.std is None and abs(kt.value - 0.5) < 3 * kt.std
    assert kp.value * twin.value == pytest.approx(1, rel=0.1)
    json.dumps(found.to_dict(), allow_nan=False)


def test_experiments_at_several_temperatures_give_an_activation_energy():
    recipe = (
        Recipe.load("living")
        .scaled(10)
        .replace({"reactor.temperature": 300, "reactions.0.rate": {"a": 3e3, "ea": 38}})
    )
    celsius, minutes = (
        grid.ravel() for grid in np.meshgrid([20, 45, 70], [0.005, 0.02, 0.08, 0.3])
    )
    rate = 1e4 * np.exp(-40 / (8.314462618e-3 * (celsius + 273.15)))
    noise = np.random.default_rng(0).normal(0, 0.5, 12)
    percent = -100 * np.expm1(-1000 * rate * 60 * minutes) + noise
    table = pd.DataFrame({"T (°C)": celsius, "Time (min)": minutes, "Conversion (%)": percent})
    with pytest.warns(UserWarning, match="can hardly tell"):
        found = polysim.fit(recipe, table, ["reactions.0.rate.a", "reactions.0.rate.ea"], 1)
    energy = found.parameters["reactions.0.rate.ea"]
    assert abs(energy.value - 40) < 3 * energy.std < 2
    assert found.to_dict()["experiments"] == 3


def test_masses_against_conversion_with_their_own_errors_give_a_count():
    conversion = np.array([0, 0.2, 0.5, 0.9, 0.9])
    mn = (58.12 + 104.152 * 10_000 * conversion / 150) * [0, 1.01, 0.99, 1.2, 1.0]
    table = pd.DataFrame({"conversion": conversion, "Mn (kDa)": mn / 1000, "note": "x"})
    table["Mn_sd"] = table["Mn (kDa)"] * [1, 0.01, 0.01, 0.5, 0.01]
    found = polysim.fit("living", table, "species.initiator.count", 1)
    assert values(found) == [pytest.approx(150, abs=2)] and isinstance(values(found)[0], int)
    assert (found.to_dict()["left_out"], found.to_dict()["rows_left_out"]) == (["note"], ["0"])


@pytest.mark.parametrize(
    ("table", "vary", "message"),
    [
        (TABLE, "parameters.kq", 'vary: parameters.kq: unknown name "kq"'),
        (TABLE, "reactions.0.rate", "is an expression"),
        (TABLE, "species.a", "is not a number"),
        (TABLE, ["kp", "parameters.kp"], "different dotted paths"),
        (TABLE.assign(kp=1), "kp", "is set by the table"),
        (TABLE[:2], ["kp", "kt"], "more values than parameters"),
        (TABLE[["time"]], "kp", "nothing to fit"),
        (
            TABLE.assign(conversion=50),
            "kp",
            r'row 0: conversion: 50 is no fraction.*"conversion \(%\)"',
        ),
        (TABLE.assign(time=-1), "kp", "row 0: time: -1 is negative"),
        (TABLE.assign(mn=0), "kp", "row 0: mn must be above 0"),
        (TABLE.assign(temperature=60), "kp", "temperature: has no unit"),
        (TABLE.assign(time_min=1), "kp", "time_min: means the same as time"),
        (TABLE.assign(F1=0.5), "kp", "fewer than two monomers"),
        (TABLE.assign(**{"species.b.count": 1}), "kp", 'species.b.count: unknown name "b"'),
        (TABLE.rename(columns={"time": "time (weeks)"}), "kp", "unit of time"),
        (
            pd.DataFrame({"conversion": [0.2, 0.5, 0.999], "mn": 900}),
            "kp",
            "row 2: the recipe gives no mn",
        ),
    ],
)
def test_bad_input_is_refused_with_its_place(table, vary, message):
    recipe = DYING.recipe.replace({"parameters.kt": 1})
    with pytest.raises(PolysimError, match=message):
        polysim.fit(recipe, table, vary, 1)


def test_the_command_keeps_the_recipes_comments_and_plots_the_fit(tmp_path):
    (source := tmp_path / "r.toml").write_text("# mine\n" + DYING.recipe.to_toml())
    TABLE.to_csv(table := tmp_path / "t.csv", sep=";", decimal=",", index=False)
    out, image = tmp_path / "out.toml", tmp_path / "fit.png"
    arguments = "fit", source, table, "--vary", "parameters.kp,parameters.kt", "--out", out
    printed = invoke(*arguments, "--seed", 1, "--plot", image)["parameters"]["parameters.kp"]
    found = polysim.fit(DYING.recipe, TABLE, ["kp", "kt"], 1)
    assert printed["value"] == pytest.approx(values(found)[0]) and printed["std"] > 0
    assert Recipe.load(out) == found.recipe and image.read_bytes().startswith(b"\x89PNG")
    assert out.read_text().startswith("# mine") and "# fitted, +- 0.0" in out.read_text()
    assert "exists" in run_command(*arguments).stderr

    curve, points = polysim.plots.fit(found).axes[0].lines
    np.testing.assert_allclose(points.get_xydata(), TABLE)
    assert abs(np.interp(TABLE["time"], *curve.get_data()) - TABLE["conversion"]).max() < 0.06


def test_replicates_give_the_mean_and_its_standard_error():
    found = polysim.replicate(
        "living", 400, 1, times=[0.005], conversions=[0.2, 0.9], measure=lambda r: {"n": len(r)}
    )
    assert polysim.simulate("living", found.seeds[7]).time == found.table()["time"][7]
    # The time to the last monomer is a sum of exponentials, and a conversion is binomial.
    waits = 1 / (100 * np.arange(1, 10_001))
    assert found.standard_error["time"] == pytest.approx(np.linalg.norm(waits) / 20, rel=0.15)
    assert abs(found.mean["time"] - waits.sum()) < 4 * found.standard_error["time"]
    assert (found.mean["n"], found.standard_error["n"]) == (100, 0)
    p, series = -np.expm1(-0.5), found.series
    assert series["conversion"].tolist() == pytest.approx([0.2, p, 0.9], abs=1e-3)
    assert series["conversion_se"][1] == pytest.approx(np.sqrt(p * (1 - p) / 4e6), rel=0.15)


def test_the_command_prints_errors_for_every_average():
    arguments = "simulate", "network", "--seed", 1, "--replicates", 6, "--by-site", "a"
    printed = invoke(*arguments, "--structure", "--conversions", "0.5")
    table = polysim.replicate("network", 6, 1).table()
    assert printed["mw"] == pytest.approx(table["mw"].mean())
    assert printed["standard_errors"]["mw"] == pytest.approx(table["mw"].sem())
    assert printed["standard_errors"]["by_site"]["with"]["mn"] > 0 < printed["series"][0]["mw_se"]
    assert printed["standard_errors"]["structure"]["branch_points"] > 0
    assert with_error(printed["mw"], table["mw"].sem()) in run_command(*arguments).stdout


def test_an_error_in_one_replicate_ends_them_all():
    large = Recipe.load("living").scaled(100)
    with pytest.raises(ZeroDivisionError):
        polysim.replicate(large, 10_000, 1, measure=lambda r: {"x": 1 / (r.seed == 1)})


def test_no_more_digits_are_printed_than_the_run_supports():
    assert with_error(12_345.678, 56) == "12,350 ± 60"
    assert with_error(1.23456, 0.0021) == "1.2346 ± 0.0021"
    assert with_error(5.4321e-9, 4e-11) == "5.43e-09 ± 4e-11"
    assert rounded_to(100.0, 0) == "100"
    runs = [polysim.simulate("polyester", seed).summary().polymer for seed in range(200)]
    assert runs[0].errors["mz"] == pytest.approx(np.std([run.mz for run in runs]), rel=0.5)
    assert runs[0].text("mz").endswith("0") and "." not in runs[0].text("mn")
