"""Molecules, arrays, answers and failed experiments."""

import numpy as np
import pandas as pd
import pytest
import torch
from rdkit import Chem
from rdkit.Chem import Crippen
from scipy.special import ndtr
from sklearn.utils.estimator_checks import check_estimator

from helpers import invoke
from polysim import PolysimError, gp
from polysim.gp import CategoricalGP
from polysim.gp.data.problems import read_problems
from polysim.gp.fit import optimizer
from polysim.gp.fit.likelihood import Likelihood
from polysim.gp.fit.predictor import new_kernel
from polysim.gp.settings import PUBLISHED

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SOLVENTS = ["C" * n + end for end in ("O", "Cl", "C(=O)C") for n in range(1, 7)]


def solvents(names, repeats, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"solvent": names * repeats})
    table["T"], table["grade"] = random.random(len(table)), random.choice(["a", "b"], len(table))
    log_p = [Crippen.MolLogP(Chem.MolFromSmiles(smiles)) for smiles in table["solvent"]]
    return table.assign(y=log_p + table["T"] + random.normal(0, 0.02, len(table)))


@pytest.mark.parametrize("repeats", [2, 5], ids=["chemistry alone", "levels too"])
@pytest.mark.parametrize("kernel", ["auto", *PUBLISHED])
def test_a_new_molecule_is_predicted(kernel, repeats):
    new = solvents(SOLVENTS[2::5], 2, 1)
    known = solvents([smiles for smiles in SOLVENTS if smiles not in SOLVENTS[2::5]], repeats)
    model = CategoricalGP(kernel, starts=1, calibrate=False).fit(known, "y")
    assert model.to_dict()["molecules"] == ["solvent"] and model.score(new, new["y"]) > 0.85
    if kernel == "lvgp":
        names = CategoricalGP(kernel, chemistry=False, calibrate=False).fit(known, "y")
        assert names.score(new, new["y"]) < 0.3


def test_molecules_are_stored_read_in_any_spelling_and_flagged(tmp_path):
    table = solvents(SOLVENTS[:8], 4).assign(
        name=lambda t: t["solvent"].map(SOLVENTS.index).map("s{}".format)
    )
    table["unit"] = ["*CC(*)" + "C" * (i % 11) for i in range(len(table))]
    (model := CategoricalGP(calibrate=False).fit(table, "y")).save(tmp_path / "m")
    assert model.to_dict()["left_out"] == {"name": "only names what solvent holds"}
    units = ["*CC(*)CC", "CCC(C[*])[*]", "*c1ccc(cc1)S(=O)(=O)c1ccc(cc1)O*", "C(C", ""]
    new = pd.DataFrame({"unit": units, "solvent": "CCO", "T": 0.5, "grade": "a"})
    found = CategoricalGP.load(tmp_path / "m").predict_table(new)
    np.testing.assert_allclose(found["y_pred"][:3], model.predict(new[:3]))
    assert found["y_pred"][0] == pytest.approx(found["y_pred"][1]) and found["y_flag"][0] == ""
    assert "unlike the molecules" in found["y_flag"][2] and "valid SMILES" in found["y_flag"][3]
    assert "missing" in found["y_flag"][4] and found["y_pred"][3:].isna().all()
    assert list(gp.latent_maps(model)["solvent"].index) == sorted(SOLVENTS[:8])
    ranking = gp.rank(model, new[:1].drop(columns="solvent"), over="solvent")
    assert list(ranking.predictions) == SOLVENTS[:8]


def test_a_name_among_smiles_is_refused_with_its_remedy():
    table = solvents(SOLVENTS[:6], 2).replace({"solvent": {"CO": "methanol"}})
    with pytest.raises(PolysimError, match=r"chemistry=False.*\n.*row 0: .*not a valid SMILES"):
        CategoricalGP().fit(table, "y")


def test_scikit_learns_contract():
    check_estimator(CategoricalGP())


def test_an_array_is_read_like_its_table():
    table = solvents(SOLVENTS[:3], 8)
    expected = CategoricalGP().fit(table, "y").predict(table)
    array = table.drop(columns="y").to_numpy()
    model = CategoricalGP(categorical=[0, 2]).fit(array, table["y"])
    np.testing.assert_allclose(model.predict(array), expected, rtol=1e-6)
    np.testing.assert_allclose(CategoricalGP().fit(table, "y").predict(array), expected)


def dissolving(rows, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.random((rows, 2)), columns=["grease", "other"])
    chance = ndtr((0.65 - table["grease"]) / 0.1)
    return table.assign(soluble=np.where(random.random(rows) < chance, "Yes", "no")), chance


def test_the_chance_of_a_yes_is_right_and_does_not_recover_beyond_the_data(tmp_path):
    CategoricalGP().fit(dissolving(200, 0)[0], "soluble").save(tmp_path / "m")
    model, (new, chance) = CategoricalGP.load(tmp_path / "m"), dissolving(300, 1)
    assert abs(model.predict(new) - chance).mean() < 0.04
    assert model.predict(pd.DataFrame({"grease": [1.4], "other": 0.5}))[0] < 0.1
    assert gp.evaluate(new, "soluble", folds=2).to_dict()["auc"] > 0.93
    assert gp.rank(model, new[:20]).table["score"].between(0, 1).all()


def test_marks_of_failed_experiments_become_an_outcome(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = dissolving(60, 0)[0]
    signal = (
        (10 * table["grease"] + np.random.default_rng(0).normal(0, 0.3, 60))
        .round(2)
        .astype(object)
        .where(table.pop("soluble") == "Yes", "X")
    )
    table["signal"] = signal.mask(table.index == 0, None)
    with pd.ExcelWriter("t.xlsx") as book:
        table[:5].to_excel(book, sheet_name="first", index=False)
        table.to_excel(book, sheet_name="all", index=False)
    with pytest.raises(PolysimError, match="marks failed experiments, add failed='X'"):
        CategoricalGP().fit(table, "signal")
    found = invoke(
        "gp", "fit", "t.xlsx", "--sheet", "all", "--target", "signal", "--failed", "x", "--out", "m"
    )
    rows = {name: own["rows"] for name, own in found["targets"].items()}
    assert rows == {"signal": (signal[1:] != "X").sum(), "success": 59}
    space = {"ranges": {"grease": [0, 1], "other": [0, 1]}}
    assert 0.55 < gp.suggest(CategoricalGP.load("m"), space, 1)["grease"][0] < 0.9


@pytest.mark.parametrize("kernel", ["multiplicative", "scaled", "ezgp"])
def test_newtons_method_ends_where_gradient_descent_does(kernel, monkeypatch):
    (problem,) = read_problems(
        CategoricalGP(chemistry=False).settings(), solvents(SOLVENTS[::5], 15), "y"
    )
    training = problem.training(problem.measured)
    x, y = torch.tensor(training.x), torch.tensor(training.standardized()[0])

    def fit():
        likelihood = Likelihood(new_kernel(kernel, training.inputs, 2), x, y, priors=True)
        return likelihood.loss(
            optimizer.optimize(likelihood, 3, [], np.random.default_rng(0), bool)
        )

    found = fit()
    monkeypatch.setattr(optimizer, "_FEWEST_TO_HALVE", 50)
    assert fit() == pytest.approx(found, abs=3)
    monkeypatch.setattr(optimizer, "_MOST_FOR_NEWTON", 0)
    assert fit() == pytest.approx(found, abs=3)
