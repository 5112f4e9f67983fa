"""No score comes from a leak, nothing is dropped in silence, and new rows are read like the old."""

import json

import numpy as np
import pandas as pd
import pytest
import torch

import polysim
from helpers import STYRENE, contents, invoke
from polysim import ModelError, PolysimError, gcn, gp, practice
from polysim.features import canonical, descriptors
from polysim.gp import CategoricalGP
from polysim.learning.targets import wild
from problems import problem_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TINY = {"width": 16, "depth": 1, "epochs": 2, "members": 1, "graphs": 4}
QUICK = ["--kernel", "lvgp", "--no-calibrate", "--starts", 1]
ACID, GLYCOL, PET = "*C(=O)c1ccc(cc1)C(=O)*", "*OCCO*", "*OCCOC(=O)c1ccc(cc1)C(=O)*"
MMA, ISOTACTIC = "*CC(*)(C)C(=O)OC", "*C[C@](*)(C)C(=O)OC"


def quick(**options):
    return CategoricalGP("lvgp", starts=1, calibrate=False, **options)


def measured(rows=60, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"x": random.random(rows), "load": random.integers(1, 5, rows) * 10})
    return table.assign(tg_K=300 + 50 * table["x"] + table["load"] + random.normal(0, 2, rows))


def inputs_of(table, target="tg_K"):
    about = quick().fit(table, target).to_dict()
    return about["numeric"] + about["categorical"], about["left_out"]


@pytest.fixture(scope="module")
def network():
    return gcn.train(practice.samples(60), "tg_K", **TINY)


@pytest.mark.parametrize(
    ("header", "numbers"),
    [
        ("Unnamed: 0", np.arange(60)),
        ("lfd", 1001 + 20 * np.arange(60)),
        ("Probe", np.cumsum(np.arange(60) % 7 + 1)[::-1]),
        ("k3y", np.random.default_rng(0).permutation(90)[:60]),
        ("Sample no.", np.arange(60) * 7919 % 10007),
        ("index", np.arange(60) % 30),
    ],
)
def test_a_rows_number_is_no_input_unless_named(header, numbers):
    table = measured().assign(**{header: numbers})
    assert inputs_of(table) == (["x", "load"], {header: "only numbers rows"})
    assert quick(numeric=["x", header]).fit(table, "tg_K").to_dict()["numeric"] == ["x", header]


@pytest.mark.parametrize(
    "series",
    [
        {"T (°C)": range(20, 140, 10), "solvent": ["a", "b"] * 6},
        {"Mn": range(1000, 13_000, 1000), "solvent": ["a", "b"] * 6},
        {"HEMA": range(0, 60, 5), "MMA": range(100, 40, -5)},
        {"carbons": range(1, 13)},
    ],
)
def test_a_series_of_experiments_is_not_taken_for_row_numbers_or_a_leak(series):
    table = pd.DataFrame(series).assign(y=np.sqrt(np.arange(12)) + 0.01 * np.sin(np.arange(12)))
    assert inputs_of(table, "y") == ([*series], {})


@pytest.mark.parametrize(
    ("header", "formula"),
    [
        ("tg_C", lambda t: (t["tg_K"] - 273.15).round()),
        ("tg_std", lambda t: t["tg_K"] % 1),
        ("reciprocal", lambda t: 1000 / t["tg_K"]),
        ("place", lambda t: (-t["tg_K"]).rank() / 2),
        ("per load", lambda t: (t["tg_K"] / t["load"]).round(3)),
        ("excess", lambda t: t["tg_K"] - t["load"]),
        ("state", lambda t: np.where(t["tg_K"] > 350, "glass", "rubber")),
    ],
)
def test_what_is_computed_from_a_target_is_no_input(header, formula):
    table = measured().assign(**{header: formula})
    with pytest.warns(UserWarning, match=f"{header} .comes from tg_K"):
        assert inputs_of(table)[0] == ["x", "load"]


def test_a_target_given_as_numbers_is_not_found_again_among_the_inputs():
    table = measured()
    assert inputs_of(table, table["tg_K"].to_numpy())[0] == ["x", "load"]


@pytest.mark.parametrize("target", ["mn", "Mw (kg/mol)", "log Mn", "PDI", "DP"])
def test_no_mass_reaches_the_network_when_one_is_the_target(target, tmp_path):
    table = practice.samples(12).assign(**{target: lambda t: t["mn"] / 1e4 + 1})
    model = gcn.train(table, target, tmp_path / "m", **TINY, features="random")
    assert model.description.domain.mn is None
    other = table.assign(mn=table["mn"] * 5, dispersity=2)
    found = [
        gcn.Model.load(tmp_path / "m").predict(rows)[f"{target}_pred"] for rows in (table, other)
    ]
    np.testing.assert_array_equal(*found)


def test_a_tables_architecture_does_not_shape_the_graphs_that_predict_it():
    table = pd.DataFrame(
        {"psmiles": STYRENE, "architecture": ["star", "linear"] * 3, "arms": [5, 2] * 3}
    )
    samples = problem_of(table, "architecture", **TINY).samples
    assert {sample.kind for sample in samples.items} == {"linear homopolymer"}
    with pytest.raises(PolysimError, match="cannot be a target"):
        gcn.train(practice.samples(12), "fraction_1")


def test_several_targets_are_all_targets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = measured().assign(size=lambda t: np.sin(5 * t["x"]))
    table.to_csv("t.csv", index=False)
    both = ["t.csv", "--target", "tg_K", "--target", "size", *QUICK]
    assert invoke("gp", "fit", *both, "--out", "m")["numeric"] == ["x", "load"]
    scores = invoke("gp", "evaluate", *both, "--folds", 2)["targets"]
    assert scores["tg_K"]["r2"] > 0.9 and scores["size"]["r2"] > 0.9
    model = CategoricalGP.load("m")
    alone = quick().fit(table.drop(columns="tg_K"), "size").predict(table)
    np.testing.assert_allclose(model.predict(table)[:, 1], alone, atol=1e-4)
    np.testing.assert_allclose(model.predict_table(table)["size_pred"], alone, atol=1e-4)
    assert invoke("gp", "rank", "m", "--target", "size")["ranking"][0]["score"] == pytest.approx(
        1, abs=0.02
    )
    with pytest.raises(PolysimError, match="several targets"):
        gp.rank(model)


def test_every_column_that_is_left_out_is_named():
    with pytest.warns(UserWarning, match="categorical= names them: polymer, protein"):
        quick(numeric=["cationic", "anionic"]).fit(practice.panel(8), "binding")
    with pytest.warns(UserWarning, match="context= names them: solvent"):
        model = gcn.train(practice.samples(8).assign(solvent="THF"), "tg_K", **TINY)
    assert model.to_dict()["left_out"] == ["solvent"] and "mn" in model.to_dict()["inputs"]


def test_percent_signs_are_read_as_in_training_or_refused(tmp_path):
    plain = measured(20).assign(psmiles=STYRENE)
    signed = plain.assign(load=plain["load"].astype(str) + "%")
    for number, (old, new) in enumerate([(plain, signed), (signed, plain)]):
        quick().fit(old, "tg_K").save(tmp_path / f"gp{number}")
        gcn.train(old, "tg_K", tmp_path / f"gcn{number}", context="load", **TINY)
        models = (
            CategoricalGP.load(tmp_path / f"gp{number}"),
            gcn.Model.load(tmp_path / f"gcn{number}"),
        )
        for model in models:
            assert len(model.predict(old)) == 20
            with pytest.raises(PolysimError, match=r"load: .* the % signs"):
                model.predict(new)
        assert len(gp.rank(models[0]).table) == 20


def test_labels_and_untouched_columns_keep_their_text(network, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    network.save("m")
    lines = ["id,psmiles,lot", f"1.10,{STYRENE},0.50", f"2E5,{STYRENE},1e3"]
    (tmp_path / "new.csv").write_text("\n".join(lines))
    invoke("predict", "m", "new.csv", "--out", "p.csv")
    written = (tmp_path / "p.csv").read_text().replace('"', "").splitlines()
    assert all(after.startswith(f"{before},") for before, after in zip(lines, written, strict=True))

    rows = [f"1.{i};{i * 37 % 11},250;{i % 5}" for i in range(1, 25)]
    (tmp_path / "t.csv").write_text("\n".join(["polymer;dose;y", *rows, "2.1;0,5;1"]))
    invoke("gp", "fit", "t.csv", "--target", "y", *QUICK, "--out", "g")
    ranked = invoke("gp", "rank", "g", "--by", "polymer")["ranking"]
    assert {"1.1", "1.10", "1.20"} < {row["polymer"] for row in ranked}
    assert not any(row["flag"] for row in ranked)


def test_levels_that_differ_in_case_stay_two():
    smiles = ["*CC(*)c1ccccc1", "*CC(*)C1CCCCC1"]
    model = quick().fit(measured(20).assign(unit=smiles * 10), "tg_K")
    assert model.training.inputs.factors[0].levels == smiles
    model = quick(spelling="keep").fit(measured(20).assign(metal=["Co", "CO"] * 10), "tg_K")
    assert list(gp.rank(model, over="metal").predictions) == ["Co", "CO"]


def test_broken_sums_and_far_rows_are_flagged():
    model = quick().fit(practice.panel(24).assign(T=25), "binding")
    row = {
        "cationic": 30,
        "anionic": 30,
        "hydrophobic": 20,
        "neutral": 20,
        "protein": "basic",
        "T": 25,
    }
    flags = model.predict_table(pd.DataFrame([row, row | {"neutral": 40}, row | {"T": 40}]))[
        "binding_flag"
    ]
    assert flags[0] == "" and "add up to 120, and not to 100" in flags[1] and "T is" in flags[2]
    with pytest.warns(UserWarning, match="cationic is outside"):
        model.predict(pd.DataFrame([row | {"cationic": 3000}]))


def test_a_target_over_many_decades_is_learned_in_logs(tmp_path):
    def viscosities(rows, seed):
        random = np.random.default_rng(seed)
        mw = 10 ** random.uniform(4, 6, rows)
        eta = (mw / 1e4) ** 3.4 * np.exp(random.normal(0, 0.1, rows))
        return pd.DataFrame({"psmiles": STYRENE, "mw": mw, "dispersity": 1.1, "eta": eta})

    old, new = viscosities(80, 0), viscosities(100, 1)
    quick(numeric="mw").fit(old, "eta").save(tmp_path / "gp")
    gcn.train(old, "eta", tmp_path / "gcn", **TINY | {"epochs": 40, "learning_rate": 0.003})
    process = CategoricalGP.load(tmp_path / "gp")
    for found in (process.predict_table(new), gcn.Model.load(tmp_path / "gcn").predict(new)):
        assert (found["eta_low"] > 0).all()
        assert abs(np.log10(found["eta_pred"] / new["eta"])).median() < 0.2
        assert new["eta"].between(found["eta_low"], found["eta_high"]).mean() > 0.75
    assert (gp.rank(process).table["low"] > 0).all()
    assert gp.evaluate(old, "eta", process).to_dict()["log10"]["r2"] > 0.95
    assert not quick(numeric="mw", target_scale="linear").fit(old, "eta").training.is_log
    with pytest.raises(PolysimError, match="row 3: eta: 0 has no logarithm"):
        quick(target_scale="log").fit(old.assign(eta=old["eta"].mask(old.index == 3, 0)), "eta")


def test_one_slip_is_named_and_hardly_moves_the_rest():
    table, new = practice.samples(60), practice.samples(200, seed=1)
    slipped = table.assign(tg_K=table["tg_K"].mask(table.index == 7, 37_300))
    learners = [
        lambda rows: gcn.train(rows, "tg_K", **TINY | {"epochs": 15}).predict(new)["tg_K_pred"],
        lambda rows: quick(optional="psmiles_2").fit(rows, "tg_K").predict(new),
    ]
    for learn in learners:
        with pytest.warns(UserWarning, match=r"row 7 \(37300\)"):
            errors = [np.median(abs(learn(rows) - new["tg_K"])) for rows in (table, slipped)]
        assert errors[1] < 1.3 * errors[0]
    assert len(quick(numeric="mn", keep_outliers=True).fit(slipped, "tg_K").training.y) == 60


def test_heavy_tails_and_rare_hits_are_not_slips():
    random = np.random.default_rng(0)
    assert np.mean([wild(random.lognormal(0, 1, 50)).any() for _ in range(300)]) < 0.03
    assert not wild(np.array([0.0] * 40 + [0.1, 55])).any()


@pytest.mark.parametrize(
    "masses",
    [
        {"Mn_GPC": 2e4, "Mw_GPC": 3e4},
        {"Mn,NMR (kg/mol)": 15, "Mn,SEC (kg/mol)": 20, "Đ (SEC)": 1.5},
        {"Weight average molecular weight (10^3 g/mol)": 30, "Polydispersity index": 1.5},
    ],
)
def test_masses_are_read_under_the_headers_that_papers_give_them(network, masses):
    sample = network.read(pd.DataFrame([{"psmiles": STYRENE} | masses])).items[0]
    assert (sample.mn, sample.dispersity) == pytest.approx((2e4, 1.5))


@pytest.mark.parametrize("masses", [{"Mn_NMR": 1, "Mn_theo": 2}, {"Mn (furlongs)": 1}])
def test_doubtful_masses_are_refused_by_name(network, masses):
    with pytest.raises(PolysimError, match=next(iter(masses))[:3]):
        network.predict(pd.DataFrame([{"psmiles": STYRENE, "PDI": 1.2} | masses]))


def test_arms_are_read(network):
    table = pd.DataFrame(
        {
            "psmiles": STYRENE,
            "architecture": ["star", "", "linear", "linear"],
            "arms": [3, 18, 2, 6],
        }
    )
    samples = network.read(table)
    assert [samples.graph(i, 0).degrees.max() for i in range(3)] == [3, 18, 2]
    assert "arms: goes with" in network.predict(table)["tg_K_flag"][3]


def test_a_very_broad_distribution_trains():
    table = pd.DataFrame({"psmiles": "*CC*", "mw": 4e5, "dispersity": [16, 40, 2, 3], "y": 1.0})
    samples = problem_of(table, "y").samples
    assert np.mean([samples.graph(0, i).mass for i in range(8)]) == pytest.approx(25_000, rel=0.05)


def test_units_that_take_turns_are_the_polymer_that_they_make(network):
    masses = {"mn": 2e4, "mw": 4e4}
    pair = {"psmiles_1": ACID, "psmiles_2": GLYCOL} | masses
    rows = [{"psmiles_1": PET} | masses, pair | {"recipe": "polyester"}]
    rows.append(pair | {"fraction_1": 0.5, "fraction_2": 0.5})
    found = network.predict(pd.DataFrame(rows))["tg_K_pred"]
    assert list(found) == pytest.approx([found[0]] * 3, abs=1e-3)

    three = pair | {"psmiles_3": "*OCCCCO*", "fraction_1": 50, "fraction_2": 35, "fraction_3": 15}
    sample = network.read(pd.DataFrame([three])).items[0]
    assert sample.monomers[0] == canonical(PET) and sample.composition == (0.7, 0.3)


def test_a_networks_linker_is_described_between_its_junctions(network, tmp_path):
    recipe = polysim.templates.step_growth(["*C(=O)c1cc(C(*)=O)cc(C(*)=O)c1", GLYCOL], kind="Af+B2")
    recipe.save(tmp_path / "r.toml")
    stored = polysim.write(recipe, tmp_path / "set", 50, 1)
    for source in (pd.DataFrame({"recipe": [str(tmp_path / "r.toml")]}), stored):
        assert (
            canonical("*OCCOC(=O)c1cc(C(C)=O)cc(C(*)=O)c1") in network.read(source).items[0].units
        )


def test_tacticity_is_learned_from_a_pair_and_flagged_without_one(network):
    new = pd.DataFrame({"psmiles": [MMA, ISOTACTIC], "mn": 2e4, "mw": 3e4})
    found = network.predict(new)
    assert found["tg_K_pred"][0] == pytest.approx(found["tg_K_pred"][1])
    assert found["tg_K_flag"][0] == "" and "differ in tacticity" in found["tg_K_flag"][1]
    pairs = pd.concat([new.assign(tg_K=[378, 318], mn=1e4 + 500 * i) for i in range(15)])
    found = gcn.train(pairs, "tg_K", **TINY | {"epochs": 40}).predict(new)
    assert list(found["tg_K_pred"]) == pytest.approx([378, 318], abs=8)
    assert not found["tg_K_flag"].any()


def test_a_model_notices_that_its_features_have_drifted(network, tmp_path, monkeypatch):
    network.save(tmp_path / "m")
    monkeypatch.setattr(
        "polysim.features.featurizers.describe", lambda s: 1.1 * descriptors.describe(s)
    )
    with pytest.raises(ModelError, match="other features than the model learned from"):
        gcn.Model.load(tmp_path / "m").predict(practice.samples(2))


def test_force_leaves_another_tools_model_alone(network, tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"format": "layers-model"}))
    (tmp_path / "weights-1.safetensors").write_text("theirs")
    before = contents(tmp_path)
    for model in (network, quick().fit(measured(10), "tg_K")):
        with pytest.raises(ModelError, match="is not polysim's"):
            model.save(tmp_path)
    assert contents(tmp_path) == before


def test_a_posterior_transform_is_applied():
    from botorch.acquisition.objective import ScalarizedPosteriorTransform

    model = quick().fit(table := measured(10), "tg_K")
    negated = ScalarizedPosteriorTransform(torch.tensor([-1.0], dtype=torch.float64))
    posterior = model.model_.posterior(model.encode(table), posterior_transform=negated)
    np.testing.assert_allclose(posterior.mean[:, 0], -model.predict(table))


def test_proteins_are_matched_by_accession_or_entry(tmp_path):
    headers = ["sp|P00750|TPA_HUMAN Activator", "tr|Q51858|Q51858_PSEAI", "NP_000921.1 third"]
    sequences = ["MDAMKRGLCC", "KKKKRRDE", "WWFFILV"]
    (tmp_path / "p.fasta").write_text(
        "".join(f">{h}\n{s}\n" for h, s in zip(headers, sequences, strict=True))
    )
    table = measured(12).assign(protein=["P00750", "q51858", "NP_000921"] * 4)
    model = quick(proteins=tmp_path / "p.fasta").fit(table, "tg_K")
    names = ["P00750", "TPA_HUMAN", "sp|P00750|TPA_HUMAN"]
    assert len(np.unique(model.encode(table[:3].assign(x=0, load=10, protein=names)), axis=0)) == 1
