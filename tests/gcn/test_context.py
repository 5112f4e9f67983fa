"""Temperatures, solvents and novelty, and the ways to ask for a prediction."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from helpers import STYRENE, invoke
from polysim import PolysimError, gcn, practice
from polysim.gcn.fit.training import train_on
from problems import by_network, problem_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SMALL = {"width": 16, "members": 1, "graphs": 2}


def solutions(carbons, seed):
    """The two polymers answer to a solvent's length, and to the temperature, in opposite ways."""
    random = np.random.default_rng(seed)
    size, sign, heat = random.choice(carbons, 200), random.choice([-1, 1], 200), random.random(200)
    table = pd.DataFrame({"psmiles": np.where(sign > 0, STYRENE, "*CCO*"), "T": 300 + 100 * heat})
    solvents = [f"{'C' * n}O" for n in size]
    return table.assign(solvent=solvents, chi=sign * (np.log(size) + np.sin(6 * heat)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("context") / "model"
    rows = solutions([1, 2, 3, 5, 6, 8, 10], 0)
    # Much of the doubt about new chemistry is that members disagree.
    gcn.train(rows, "chi", out, context=["solvent", "T"], epochs=12, **SMALL | {"members": 4})
    return out


def test_a_new_solvent_is_predicted_from_its_chemistry(folder):
    new, model = solutions([4, 7, 9], 1), gcn.Model.load(folder)
    found = model.predict(new)
    assert abs(found["chi_pred"] - new["chi"]).mean() < 0.15
    tuned = gcn.train(
        new.assign(rate=1), "chi", base=model, context="rate", epochs=1, learning_rate=1e-9
    )
    np.testing.assert_allclose(
        by_network(tuned, new.assign(rate=1)), by_network(model, new), atol=1e-3
    )


def test_odd_solvents_are_flagged_and_get_wider_intervals(folder):
    rows = pd.DataFrame(
        {"psmiles": STYRENE, "T": 350, "solvent": ["CCO", "OCC", "ClC(Cl)Cl", "", "C("]}
    )
    found = gcn.Model.load(folder).predict(rows)
    assert found["chi_pred"][0] == pytest.approx(found["chi_pred"][1])
    assert found["chi_std"][2] > 1.3 * found["chi_std"][0]
    causes = ["", "", "solvent is outside", "has no solvent", "not a valid SMILES"]
    assert all(
        c in f and bool(c) == bool(f) for c, f in zip(causes, found["chi_flag"], strict=True)
    )


def test_the_shape_of_a_distribution_counts_beyond_its_averages():
    """Every sample has the same Mn and Mw, and the target is the share of a second peak."""
    shares = np.random.default_rng(0).uniform(0, 0.5, 80)
    table = pd.DataFrame({"psmiles": STYRENE, "mn": 2e4, "mw": 4e4, "y": shares})
    problem = problem_of(table, "y", kernel_share=0, **SMALL)
    samples = problem.samples
    samples.items = [
        own._replace(histogram=(1 - share) * own.histogram + share * np.roll(own.histogram, 20))
        for own, share in zip(samples.items, shares, strict=True)
    ]
    model = train_on(problem, samples.take(np.arange(60)), bool)
    found = model.outputs(samples.take(np.arange(60, 80))).by_sample[0][0, :, 0]
    assert abs(found - shares[60:]).mean() < 0.05 * shares.std()


def test_a_smiles_on_the_command_line_with_embeddings(folder):
    row = invoke(
        "predict", folder, STYRENE, "--set", "T=350", "--set", "solvent=CCO", "--embeddings"
    )
    table = pd.DataFrame({"psmiles": [STYRENE], "T": 350, "solvent": "CCO"})
    expected = gcn.Model.load(folder).predict(table, embeddings=True).iloc[0]
    assert all(row[name] == pytest.approx(expected[name]) for name in ("chi_pred", "embedding_15"))
    with pytest.raises(PolysimError, match="depend on solvent"):
        invoke("predict", folder, STYRENE, "--set", "T=350")
    with pytest.raises(PolysimError, match='"mm" is no input'):
        invoke("predict", folder, STYRENE, "--set", "T=350", "--set", "solvent=O", "--set", "mm=1")


def test_the_baseline_is_the_other_folds_mean_or_commonest_class():
    table = pd.DataFrame(
        {"psmiles": STYRENE, "fold": [0] * 4 + [1] * 4, "y": [1.0] * 4 + [3.0] * 4}
    )
    table["kind"] = [*"aaabbbba"]
    found = gcn.evaluate(table, ["y", "kind"], folds="fold", epochs=1, **SMALL)
    assert found.scores(0)["baseline"] == {"mae": 2, "rmse": 2, "r2": -3}
    assert found.scores(1)["baseline"] == {"accuracy": 0.25} and "baseline" in repr(found)


def test_scikit_learn_takes_the_regressor_and_the_classifier():
    X = practice.samples(90)
    y = X.pop("tg_K")
    regressor = gcn.GraphNetworkRegressor(epochs=8, **SMALL)
    assert cross_val_score(regressor, X, y, cv=2).min() > 0.8
    two = clone(regressor).fit(X, np.column_stack([y, -y]))
    mean, std = two.predict(X, return_std=True)
    assert (
        np.corrcoef(mean.T)[0, 1] < -0.95
        and std.shape == (90, 2)
        and two.transform(X).shape == (90, 16)
    )
    with pytest.raises(PolysimError, match="not a valid SMILES"):
        two.predict(["*CC(*"])

    units, labels = [STYRENE, "*CCO*", "*CC*"] * 8, [10, 2, -1] * 8
    classifier = gcn.GraphNetworkClassifier(epochs=15, **SMALL).fit(units, labels)
    assert list(classifier.predict(units)) == labels and list(classifier.classes_) == [-1, 2, 10]
    assert classifier.predict_proba([STYRENE])[0, 2] > 0.8
