from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from helpers import ACRYLATE, STYRENE, invoke
from polysim import gcn, practice
from polysim.gcn.fit import training
from polysim.gcn.fit.holdout import Calibration, calibrate, hold_out
from polysim.gcn.kernel import fitting
from polysim.gcn.kernel.covariance import Pairs, covariance
from polysim.gcn.kernel.points import Points
from polysim.gcn.nn.devices import seeded
from problems import by_network

pytestmark = pytest.mark.filterwarnings("ignore:.*rows have no")
QUICK = {"width": 16, "epochs": 2, "members": 1, "graphs": 4}
SILOXANE = "*O[Si](*)(C)CCC(F)(F)F"


@pytest.fixture(scope="module")
def rows():
    return practice.samples(120)


@pytest.fixture(scope="module")
def model(rows):
    return gcn.train(rows, "tg_K", **QUICK)


def by_kernel(model, table):
    about = model.description
    whole = about.model_copy(update={"kernel_shares": [1] * len(about.targets)})
    return replace(model, description=whole).predict(table)[f"{about.targets[0].name}_pred"]


def points_of(model, table):
    return Points.of(model.batcher(model.read(table), "cpu"), model.description.context)


def test_a_prediction_is_the_blend_and_the_kernel_knows_chemistry_and_mass(model):
    new = practice.samples(100, seed=1)
    (share,), theirs = model.description.kernel_shares, by_kernel(model, new)
    assert share == 0.3
    blend = share * theirs + (1 - share) * by_network(model, new)
    np.testing.assert_allclose(model.predict(new)["tg_K_pred"], blend)
    assert abs(theirs - new["tg_K"]).mean() < 0.15 * new["tg_K"].std()
    series = pd.DataFrame({"psmiles": STYRENE, "mn": [4e3, 1e4, 8e4], "dispersity": 1.2})
    assert list(by_kernel(model, series)) == pytest.approx(375 - 1e5 / series["mn"], abs=6)


def test_held_out_values_are_those_of_a_fit_without_the_part(model, rows, monkeypatch):
    parameters = model.regressions[0].parameters[0]
    monkeypatch.setattr(fitting, "_likeliest", lambda *_: (parameters, torch.tensor(0.25)))
    values = np.random.default_rng(0).normal(size=(len(rows), 3))
    values[[3, 50]] = np.nan
    with seeded(0):
        found, (unseen,) = fitting.fit_regression(
            points_of(model, rows), 0, [values], [np.arange(10)], [[]]
        )
    matrix = covariance(Pairs.of(found.points, found.points), parameters).numpy()
    assert np.linalg.eigvalsh(matrix).min() > -1e-9
    rest = np.setdiff1d(np.arange(10, len(rows)), [50])
    weights = np.linalg.solve(matrix[np.ix_(rest, rest)] + np.eye(len(rest)) / 4, values[rest])
    expected = np.where(np.isnan(values[:10]), np.nan, matrix[:10, rest] @ weights)
    np.testing.assert_allclose(unseen[:10], expected)
    assert np.isnan(unseen[10:]).all() and not found.weights[0][[3, 50]].any()


@pytest.mark.parametrize(("error", "share"), [(0, 0.3), (1e3, 0), (np.nan, 0)])
def test_the_share_follows_the_held_out_errors(model, rows, error, share):
    samples, count = model.read(rows), len(rows)
    holdout = hold_out(samples, np.zeros((count, 0)), np.zeros((count, 1), bool), 1, 0)
    alone = replace(model, regressions=[])
    theirs = [model.description.targets[0].as_columns(samples.records) + error]
    assert calibrate(alone, samples, holdout, theirs, model.prints, "cpu")[0].kernel_share == share


def test_a_batch_keeps_its_offset_and_lends_none_to_a_nearby_mass():
    random = np.random.default_rng(0)
    batches = pd.DataFrame({"psmiles": STYRENE, "mn": np.geomspace(1e4, 1e5, 40).round()})
    batches["y"] = random.normal(size=40)
    table = pd.concat([batches] * 2, ignore_index=True)
    table["y"] += random.normal(0, 0.05, 80)
    found = gcn.train(table, "y", **QUICK)
    with seeded(0):
        values = [table[["y"]].to_numpy(copy=True)]
        regression, _ = fitting.fit_regression(points_of(found, table), 0, values, [], [[]])
    same, near = (batches.assign(mn=batches["mn"] * factor) for factor in (1, 1.01))
    np.testing.assert_allclose(regression(points_of(found, same))[0], batches[["y"]], atol=0.15)
    assert regression(points_of(found, near))[0].std() < batches["y"].std() / 2


def test_a_row_gets_the_same_value_stored_alone_and_with_its_monomers_swapped(model, tmp_path):
    first = {"psmiles_1": STYRENE, "psmiles_2": ACRYLATE, "fraction_1": 0.3}
    second = {"psmiles_1": ACRYLATE, "psmiles_2": STYRENE, "fraction_1": 0.7}
    found = by_kernel(model, pd.DataFrame([first, second, {"psmiles_1": SILOXANE}]))
    model.save(tmp_path / "model")
    alone = by_kernel(gcn.Model.load(tmp_path / "model"), pd.DataFrame([first]))
    assert found[0] == pytest.approx(alone[0], abs=1e-3)
    assert found[0] == pytest.approx(found[1], abs=1e-3)


def test_fine_tuning_learns_new_rows_and_keeps_what_only_the_base_knew(model, rows):
    new = pd.DataFrame({"psmiles": SILOXANE, "mn": np.geomspace(1e4, 1e5, 20), "dispersity": 1.5})
    new["tg_K"] = by_kernel(model, new) - 15
    table = pd.concat([new, rows[:40].assign(tg_K=by_kernel(model, rows[:40]))], ignore_index=True)
    table["psmiles_1"] = table["psmiles_1"].fillna(table.pop("psmiles"))
    tuned = gcn.train(table.assign(rate=1), "tg_K", base=model, context="rate", epochs=1)
    assert len(tuned.standardizer.used) > len(model.standardizer.used)
    np.testing.assert_allclose(by_kernel(tuned, new.assign(rate=1)), new["tg_K"], atol=2)
    kept = by_kernel(tuned, rows[40:].assign(rate=1)) - by_kernel(model, rows[40:])
    assert abs(kept).mean() < 2


def test_no_rows_are_stored_without_a_share(rows, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows.to_csv("rows.csv", index=False)
    options = "--target tg_K --epochs 1 --members 1 --kernel-share 0 --out alone"
    assert invoke("train", "rows.csv", *options.split())["kernel_shares"] == [0]
    assert not gcn.Model.load("alone").regressions
    assert not gcn.train(rows, "tg_K", base="alone", epochs=1).regressions
    monkeypatch.setattr(training, "MOST_ROWS", len(rows) - 1)
    assert not gcn.train(rows, "tg_K", **QUICK).regressions


def test_a_target_without_a_share_leaves_no_values_in_the_kernel(rows, monkeypatch):
    found = [Calibration(1, 0, 0), Calibration(1, 0, 0.3)]
    monkeypatch.setattr(training, "calibrate", lambda *_: found)
    model = gcn.train(rows.assign(twice=2 * rows["tg_K"]), ["tg_K", "twice"], **QUICK)
    assert [own.any() for own in model.regressions[0].weights] == [False, True]


def test_masses_that_differ_by_a_hair_give_a_true_covariance(model):
    masses = 2e4 * (1 + np.cumsum(np.geomspace(1e-6, 1e-4, 60)))
    table = pd.DataFrame({"psmiles": STYRENE, "mn": masses, "dispersity": 1.2})
    (regression,) = model.regressions
    points = regression.space(points_of(model, table))
    matrix = covariance(Pairs.of(points, points), torch.ones_like(regression.parameters[0]))
    assert torch.linalg.eigvalsh(matrix).min() > -1e-5


def test_context_with_a_trend_bends_only_gently_and_other_context_freely(monkeypatch):
    monkeypatch.setattr(training, "calibrate", lambda *_: [Calibration(1, 0, 0.3)])
    random, count = np.random.default_rng(0), 200
    table = pd.DataFrame(
        {
            "psmiles": random.choice([STYRENE, ACRYLATE], count),
            "lab": random.choice(["north", "south"], count),
            "load": random.uniform(-1, 1, count),
            "T": random.choice(np.arange(150, 260, 10), count),
        }
    )
    one_study_is_off = 2 * (table["T"] == 200)
    table["y"] = 3 * table["load"] ** 2 - table["T"] / 20 + one_study_is_off
    table["y"] += random.normal(0, 0.1, count)
    found = gcn.train(table, "y", context=["lab", "load", "T"], **QUICK)
    assert found.description.trends == {"y": {"T": -1}}
    row = {"psmiles": STYRENE, "lab": "north", "load": 0, "T": 220}
    heated = by_kernel(found, pd.DataFrame(row | {"T": range(150, 260, 10)}))
    np.testing.assert_allclose(np.diff(heated), -0.5, atol=0.25)
    loaded = by_kernel(found, pd.DataFrame(row | {"load": [-0.8, 0, 0.8]}))
    np.testing.assert_allclose(np.diff(loaded), [-1.92, 1.92], atol=0.6)


def diblocks(count, seed):
    """The smaller block sets the phase, whichever monomer it is of."""
    random = np.random.default_rng(seed)
    units = np.array([STYRENE, ACRYLATE, SILOXANE, "*CCO*", "*CC=CC*", "*CC(*)C"])
    pairs = units[random.random((count, len(units))).argsort()[:, :2]]
    table = pd.DataFrame(pairs, columns=["psmiles_1", "psmiles_2"]).assign(sequence="block", mn=2e4)
    table["wt_1"] = random.uniform(0.05, 0.95, count)
    smaller = np.minimum(table["wt_1"], 1 - table["wt_1"])
    return table.assign(
        phase=np.take(["sphere", "rod", "sheet"], np.digitize(smaller, [0.2, 0.35]))
    )


@pytest.fixture(scope="module")
def phases():
    return gcn.train(diblocks(120, 0), "phase", **QUICK)


def test_the_kernel_tells_the_phase_of_new_diblocks_and_chances_are_the_blend(phases, tmp_path):
    phases.save(tmp_path / "model")
    model, new = gcn.Model.load(tmp_path / "model"), diblocks(100, 1)
    assert (by_kernel(model, new) == new["phase"]).mean() > 0.85
    (share,) = model.description.kernel_shares
    whole = replace(model, description=model.description.model_copy(update={"kernel_shares": [1]}))
    blend, theirs, ours = (
        own.outputs(model.read(new)) for own in (model, whole, replace(model, regressions=[]))
    )
    assert share > 0.3 and theirs.by_sample[0].min() > 0
    np.testing.assert_allclose(blend.by_sample[0].sum(axis=-1), 1)
    expected = share * theirs.by_sample[0] + (1 - share) * ours.by_sample[0]
    np.testing.assert_allclose(blend.by_sample[0], expected)
    np.testing.assert_array_equal(blend.by_graph[0], ours.by_graph[0])


def test_fine_tuning_gives_the_kernel_a_new_class_and_keeps_the_old_ones(phases):
    table = diblocks(60, 2)
    table.loc[::2, ["psmiles_1", "psmiles_2", "phase"]] = "*CC(*)Cl", "*CC(*)F", "mixed"
    tuned = gcn.train(table, "phase", base=phases, epochs=1)
    assert (by_kernel(tuned, table) == table["phase"]).all()
    new = diblocks(100, 1)
    assert (by_kernel(tuned, new) == new["phase"]).mean() > 0.8
