import time
from pathlib import Path

import gpytorch
import numpy as np
import pandas as pd
import pytest
import torch
from botorch.acquisition.logei import qLogNoisyExpectedImprovement
from botorch.optim import optimize_acqf_mixed
from matplotlib.image import imread
from sklearn.model_selection import cross_val_score

from helpers import invoke, run_command
from polysim import ModelError, PolysimError, gp, plots, practice
from polysim.gp import CategoricalGP
from polysim.gp.kernels import KERNELS
from polysim.gp.scenarios import SCENARIOS

SHIFTS = {"a": 0.0, "b": 0.2, "c": 2.0, "d": 2.2}


def table(rows, seed=0, noise=0.1):
    random = np.random.default_rng(seed)
    made = pd.DataFrame({"x": random.random(rows), "kind": random.choice([*SHIFTS], rows)})
    return made.assign(
        y=np.sin(5 * made["x"] + made["kind"].map(SHIFTS)) + random.normal(0, noise, rows)
    )


def quick(kernel="lvgp", **options):
    return CategoricalGP(kernel, **{"starts": 1, "calibrate": False} | options)


@pytest.fixture(scope="module")
def fitted():
    return CategoricalGP().fit(table(90), "y")


@pytest.fixture(scope="module")
def panel():
    return quick("scaled").fit(practice.panel(30), "binding")


@pytest.mark.parametrize("kernel", KERNELS)
def test_each_kernel_learns_and_ignores_the_names_of_levels(kernel):
    rows, new = table(70), table(100, 1)
    mean = quick(kernel).fit(rows, "y").predict(new)
    assert np.sqrt(np.mean((mean - new["y"]) ** 2)) < 0.2
    names = {"kind": {"a": "z", "b": "y", "c": "x", "d": "w"}}
    np.testing.assert_array_equal(
        quick(kernel).fit(rows.replace(names), "y").predict(new.replace(names)), mean
    )


def test_intervals_are_honest(fitted):
    new = table(2000, 1)
    mean, std = fitted.predict(new, return_std=True)
    assert 0.92 < np.mean(abs(mean - new["y"]) < 1.96 * std) < 0.995
    assert std.mean() < 0.18
    np.testing.assert_allclose(fitted.predict(new[:9], return_cov=True)[1].diagonal(), std[:9] ** 2)


def test_agrees_with_gpytorch_and_stays_exact_above_800_rows():
    model = quick(priors=False).fit(table(60), "y")
    member = model.model_.members[0]
    rows, new = table(900), model.encode(table(5, 1))
    x, y = model.encode(rows), torch.tensor(rows["y"].to_numpy())

    class Reference(gpytorch.models.ExactGP):
        def forward(self, x):
            mean = torch.full((len(x),), member.fit.mean, dtype=torch.float64)
            return gpytorch.distributions.MultivariateNormal(mean, member.kernel(x))

    noise = gpytorch.likelihoods.FixedNoiseGaussianLikelihood(member.noise(x))
    with gpytorch.settings.max_cholesky_size(10_000), torch.no_grad():
        expected = Reference(x, y, noise).eval()(new)
    with (
        gpytorch.settings.max_cholesky_size(1),
        gpytorch.settings.fast_computations(True, True, True),
    ):
        mean, covariance = type(member)(member.kernel, member.fit, x, y).moments(new, False)
    torch.testing.assert_close(mean, expected.mean)
    torch.testing.assert_close(covariance, expected.covariance_matrix)


def test_works_with_botorch_and_scikit_learn(fitted):
    acquisition = qLogNoisyExpectedImprovement(fitted.model_, torch.tensor(fitted.training.x))
    bounds = torch.tensor([[0.0, 0], [1, 3]], dtype=torch.float64)
    best, _ = optimize_acqf_mixed(acquisition, bounds, 1, 2, [{1: 0.0}, {1: 2.0}], raw_samples=16)
    assert fitted.model_.posterior(best).mean.item() > 0.8
    rows = table(60)
    assert cross_val_score(quick(), rows[["x", "kind"]], rows["y"], cv=2).min() > 0.6


def test_saving_and_loading(fitted, tmp_path):
    fitted.save(tmp_path / "m")
    new = table(7, 2)
    for ours, theirs in zip(
        *(m.predict(new, return_cov=True) for m in (fitted, CategoricalGP.load(tmp_path / "m"))),
        strict=True,
    ):
        np.testing.assert_array_equal(ours, theirs)
    with pytest.raises(ModelError, match=r"has no model\.json"):
        CategoricalGP.load(tmp_path)


def test_format_1_still_opens():
    folder = Path(__file__).parents[1] / "data/gp-v1"
    expected = pd.read_csv(folder.with_suffix(".csv"))
    mean, std = CategoricalGP.load(folder).predict(expected, return_std=True)
    np.testing.assert_allclose([mean, std], expected[["pred", "std"]].T, rtol=1e-6)


@pytest.mark.parametrize("kernel", ["auto", *KERNELS])
def test_awkward_tables_fit_and_a_new_level_is_wider(kernel):
    rows = pd.concat([table(25, noise=0)] * 2).assign(constant=3.0, single="only")
    model = quick(kernel, priors=kernel != "lmgp").fit(rows, "y")
    new = pd.DataFrame(
        {"x": 0.5, "kind": [*SHIFTS, "e", "a"], "constant": 3, "single": ["only"] * 5 + ["other"]}
    )
    found = model.predict_table(new)
    assert (found["y_std"] > 0).all() and found["y_std"][4] > found["y_std"][:4].max()
    assert found["y_std"][5] > found["y_std"][0]
    assert list(found["y_flag"] != "") == [False] * 4 + [True] * 2
    assert quick(kernel).fit(rows.assign(y=5.0), "y").predict(new[:1]) == pytest.approx(5)


def test_an_ordinal_level_between_two_known_ones_is_interpolated():
    rows = pd.DataFrame({"dose": np.tile([0, 10, 20, 40, 50], 4)})
    rows["y"] = rows["dose"] + np.random.default_rng(0).normal(0, 0.3, 20)
    found = (
        quick(ordinal="dose").fit(rows, "y").predict_table(pd.DataFrame({"dose": ["30", "20.0"]}))
    )
    assert list(found["y_pred"]) == pytest.approx([30, 20], abs=3)
    assert list(found["y_flag"] != "") == [True, False]
    words = rows.replace({"dose": dict(zip([0, 10, 20, 40, 50], "edcba", strict=True))})
    model = quick(ordinal={"dose": list("edcba")}).fit(words[words["dose"] != "c"], "y")
    assert 12 < model.predict(pd.DataFrame({"dose": ["c"]}))[0] < 38


def test_inputs_that_only_some_rows_have():
    rows = table(60).assign(additive=["", "salt", "urea"] * 20, amount=[np.nan, 1, 2] * 20)
    rows["y"] += 3 * rows["amount"].isna()
    model = quick("lmgp").fit(rows, "y")
    assert model.score(rows, rows["y"]) > 0.95
    with pytest.raises(PolysimError, match=r"optional=[\s\S]*row 0: amount: a value is missing"):
        quick("auto").fit(rows, "y")


def test_faults_are_reported_together():
    rows = table(30).astype({"x": object})
    rows.loc[3, "x"], rows.loc[5, "kind"] = "high", rows["kind"][0].upper()
    with pytest.raises(
        PolysimError, match=r"row 3: x: 'high' is not a number\n.*row 5: .*only in case"
    ):
        quick().fit(rows, "y")
    rows.loc[3, "x"] = 0.5
    with pytest.raises(PolysimError, match="or a full stop"):
        quick().fit(rows.assign(kind=["THF", "THF."] * 15), "y")
    for spelling, levels in (("merge", 4), ("keep", 5)):
        model = quick(spelling=spelling).fit(rows, "y")
        assert len(model.training.inputs.factors[0].levels) == levels


def test_naming_some_inputs_points_out_the_numbers_that_are_left_out():
    with pytest.warns(UserWarning, match="unless numeric= names them: x$"):
        assert quick(categorical="kind").fit(table(20), "y").to_dict()["numeric"] == []


def test_predict_keeps_every_row(fitted):
    found = fitted.predict_table(
        pd.DataFrame({"x": [0.1, "?", 9, 0.1], "kind": ["a", "a", "a", "A"]})
    )
    assert list(found["y_pred"].isna()) == [False, True, False, True]
    assert "not a number" in found["y_flag"][1] and "outside" in found["y_flag"][2]


def test_evaluation_sees_no_test_row():
    rows = table(60).assign(fold=np.arange(60) % 3)
    found = gp.evaluate(rows, "y", quick(), folds="fold")
    assert found.inputs == ["x", "kind"]
    errors = found.predictions["pred"] - rows["y"]
    assert found.to_dict()["r2"] == pytest.approx(1 - (errors**2).mean() / rows["y"].var(ddof=0))
    rows.loc[rows["fold"] == 0, "y"] += 100
    again = gp.evaluate(rows, "y", quick(), folds="fold").predictions
    np.testing.assert_array_equal(again["pred"][::3], found.predictions["pred"][::3])
    grouped = gp.evaluate(rows, "y", quick(), folds=2, repeats=2, group="kind").predictions
    assert grouped.groupby(["repeat", np.tile(rows["kind"], 2)])["fold"].nunique().max() == 1


def test_rank_uses_the_joint_posterior(panel):
    ranking = gp.rank(panel, by="polymer", over="protein")
    rows, best = practice.panel(30), ranking.table.iloc[0]
    mean, covariance = panel.predict(
        rows[rows["polymer"] == best["polymer"]], return_cov=True, noise=False
    )
    assert best["score"] == pytest.approx(mean.mean())
    assert best["high"] - best["low"] == pytest.approx(
        2 * 1.96 * covariance.mean() ** 0.5, rel=0.05
    )
    assert ranking.table["score"].is_monotonic_decreasing and ranking.table[
        "p_best"
    ].sum() == pytest.approx(1)
    assert list(ranking.table["differs_from_best"].iloc[[0, -1]]) == [False, True]
    assert list(ranking.table["differs_from_worst"].iloc[[0, -1]]) == [True, False]
    with pytest.raises(PolysimError, match='differ in "protein"'):
        gp.rank(panel, by="polymer")


def test_objectives_and_standardizing():
    readings = {"p": (100, 0.0), "q": (80, 1.0), "r": (0, 0.4), "s": (20, 0.3)}
    rows = [
        (name, protein, y)
        for name, pair in readings.items()
        for protein, y in zip("AB", pair, strict=True)
    ]
    rows = pd.DataFrame(rows * 3, columns=["polymer", "protein", "y"])
    model = quick("scaled").fit(rows, "y")

    def winner(**goal):
        return gp.rank(model, by="polymer", over="protein", **goal).table["polymer"][0]

    assert (winner(), winner(standardize=True), winner(objective="worst")) == ("p", "q", "q")
    assert (winner(minimize=True), winner(objective="worst", minimize=True)) == ("r", "r")
    assert winner(objective="contrast", level="B") == "r"
    assert "it is q, not p" in gp.rank(model, by="polymer", over="protein").notes[0]


@pytest.mark.parametrize("sign", [1, -1])
def test_suggestions_are_distinct_unmeasured_and_promising(fitted, sign):
    candidates = pd.concat([table(90), table(2000, 5, noise=0), table(2000, 5, noise=0)])
    chosen = gp.suggest(fitted, candidates, 4, minimize=sign < 0)
    assert chosen["x"].nunique() == 4 and not set(chosen["x"]) & set(table(90)["x"])
    assert (sign * chosen["y"]).mean() > 0.85
    with pytest.raises(PolysimError, match="measured already"):
        gp.suggest(fitted, table(90))


def test_suggesting_polymers_for_a_panel(panel):
    everything = practice.panel(200)
    chosen = gp.suggest(panel, practice.candidates(200), 5, by="polymer", over="protein")
    same = gp.suggest(panel, everything, 5, by="polymer", over="protein")
    assert list(chosen["polymer"]) == list(same["polymer"]) and "protein" not in same
    assert not set(chosen["polymer"]) & set(practice.panel(30)["polymer"])
    means = everything.groupby("polymer")["binding"].mean()
    assert means[chosen["polymer"]].mean() > means.quantile(0.85)


def test_latent_maps_are_the_learned_points():
    model = quick().fit(table(80), "y")
    found = gp.latent_maps(model)["kind"]
    points = torch.tensor(found[["x", "y"]].to_numpy())
    torch.testing.assert_close(
        torch.pdist(points), torch.pdist(model.model_.members[0].kernel.points(0))
    )


@pytest.mark.parametrize("descriptors", ["vhse", "esm2"])
def test_the_papers_workbook_goes_through(descriptors, tmp_path, monkeypatch, request):
    from polysim.features import describe_proteins

    if descriptors == "esm2":
        request.getfixturevalue("esm2")
    monkeypatch.chdir(tmp_path)
    Path("proteins.fasta").write_text(practice.fasta())
    rows = practice.panel(16).rename(
        columns={"polymer": "POLYMER NAME", "protein": "peptide", "binding": "FRET"}
    )
    monomers = ["A", "C", "D", "F", "H", "M", "PEG", "Y"]
    shares = np.tile(rows.iloc[:, 1:5].to_numpy() / 2, 2)
    rows = rows[["POLYMER NAME", "peptide", "FRET"]].assign(
        **dict(zip(monomers, shares.T, strict=True))
    )
    rows.join(describe_proteins("proteins.fasta"), on="peptide").to_excel("fret.xlsx", index=False)

    inputs = ["--numeric", ",".join(f"VHSE{i}" for i in range(1, 9))]
    if descriptors == "esm2":
        inputs = ["--proteins", "proteins.fasta", "--descriptors", "esm2"]
    common = [
        "fret.xlsx",
        "--target",
        "FRET",
        "--ordinal",
        ",".join(monomers),
        *inputs,
        "--kernel",
        "lvgp",
        "--no-calibrate",
    ]
    assert invoke("gp", "evaluate", *common, "--folds", 4, "--plot", "parity.png")["r2"] > 0.5
    invoke("gp", "fit", *common, "--out", "m", "--plot", "latent.png")
    assert invoke("gp", "predict", "m", "fret.xlsx", "--out", "p.xlsx")["rows"] == len(rows)
    panel = ["--by", "POLYMER NAME", "--over", "peptide"]
    ranked = invoke("gp", "rank", "m", *panel, "--plot", "r.png", "--heat-map", "h.png")["ranking"]
    means = rows.groupby("POLYMER NAME")["FRET"].mean()
    assert len(ranked) == 16 and ranked[0]["POLYMER NAME"] in means.nlargest(3)
    rows.assign(A=rows["A"] + 1)[["POLYMER NAME", *monomers]].to_csv("new.csv", index=False)
    assert len(invoke("gp", "suggest", "m", "new.csv", *panel, "--batch", 3)["suggestions"]) == 3
    model = CategoricalGP.load("m")
    ranking = gp.rank(model, by="POLYMER NAME", over="peptide")
    (image,) = plots.heat_map(ranking).axes[0].images
    np.testing.assert_allclose(image.get_array().mean(axis=1), [row["score"] for row in ranked])
    dots = np.concatenate([line.get_xdata() for line in plots.intervals(ranking).axes[0].lines])
    np.testing.assert_allclose(sorted(dots), sorted(row["score"] for row in ranked))
    points = plots.latent_maps(model).axes[0].collections[0].get_offsets()
    np.testing.assert_allclose(points, gp.latent_maps(model)["A"][["x", "y"]])
    assert all(imread(f"{name}.png").std() > 0 for name in ("parity", "latent", "r", "h"))


def test_compare_from_the_command_line(tmp_path):
    table(40).to_csv(tmp_path / "t.csv", index=False)
    found = invoke(
        "gp",
        "evaluate",
        tmp_path / "t.csv",
        "--target",
        "y",
        "--kernel",
        "ezgp",
        "--compare",
        "--folds",
        2,
        "--no-calibrate",
        "--starts",
        1,
    )
    assert len(found["kernels"]) == 6 and found["mae"] == found["kernels"]["ezgp"]["mae"]
    assert len({scores["mae"] for scores in found["kernels"].values()}) > 3
    assert 0 < found["r2_se"] < 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("fit t.csv --target z --out m", 'unknown column "z"'),
        ("fit t.csv --target y --kernel lvpg --out m", 'did you mean "lvgp"'),
        ("evaluate t.csv --target y --group batch", 'unknown column "batch"'),
        ("predict nowhere t.csv --out p.csv", "is not a model's folder"),
        ("predict old t.csv --out p.csv", 'unknown column "cationic"'),
        ("rank old --over protien", 'did you mean "protein"'),
        ("suggest old t.csv --target tg", 'unknown target "tg"'),
    ],
)
def test_a_slip_is_reported_before_torch_is_loaded(arguments, cause, tmp_path):
    table(20).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "old").symlink_to(Path(__file__).parents[1] / "data/gp-v1")
    (tmp_path / "torch.py").write_text("raise SystemExit('torch was imported')")
    done = run_command("gp", *arguments.split(), cwd=tmp_path)
    assert done.returncode == 1 and cause in done.stderr


def test_the_study_resumes(tmp_path, monkeypatch):
    assert len(SCENARIOS) == 16
    correlated = next(s for s in SCENARIOS if s.is_correlated)
    assert correlated.table(2000, 0)[["z1", "z2"]].corr().iloc[0, 1] > 0.55
    options = {"rows": [30], "kernels": ["lvgp"], "scenarios": SCENARIOS[:2]}
    assert gp.study(tmp_path / "s.csv", **options, minutes=-1).empty
    first = gp.study(tmp_path / "s.csv", **options)
    monkeypatch.setattr(time, "perf_counter", lambda: 0.0)
    both = gp.study(tmp_path / "s.csv", 2, **options)
    assert list(both["seconds"] > 0) == [True, True, False, False]
    assert list(both["r2"][:2]) == pytest.approx(list(first["r2"]))
    assert list(gp.summarize(both)["replications"]) == [2, 2]
