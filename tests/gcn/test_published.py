"""Tables as their authors publish them."""

import numpy as np
import pandas as pd
import pytest

from helpers import ACRYLATE, ISOPRENE, STYRENE, invoke, run_command
from polysim import PolysimError, gcn
from polysim.features import canonical
from polysim.gcn.data.volumes import estimated_density
from problems import problem_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TINY = {"width": 8, "epochs": 1, "members": 1, "graphs": 2, "features": "random"}
QUICK = [part for name, value in TINY.items() for part in (f"--{name}", value)]
PAIR = {"psmiles_1": STYRENE, "psmiles_2": ISOPRENE}
BY_WEIGHT = (0.4, 0.6)  # the mole fractions of equal weights of those two


def samples_of(row, **options):
    return problem_of(pd.DataFrame([row] * 4).assign(y=1.0), "y", **TINY, **options).samples


def test_repeat_units_are_found_by_content_and_doubt_is_settled():
    row = {"Name": "PS", "Repeat unit": STYRENE, "Solvent": "c1ccccc1"}
    assert samples_of(row).used == ["Repeat unit"]
    with pytest.raises(PolysimError, match="repeat units in Repeat unit, Dimer; choose"):
        samples_of(row | {"Dimer": "*CCCC*"})
    chosen = samples_of(row | {"Other": ISOPRENE}, columns={"PSMILES": "other"})
    assert chosen.items[0].monomers == (canonical(ISOPRENE),) and "Repeat unit" in chosen.left_out
    with pytest.raises(PolysimError, match="no column of repeat units"):
        samples_of({"Solvent": "c1ccccc1"})


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"mnn": "M"}, 'did you mean "mn"'),
        ({"mn": "N"}, 'unknown column "N"'),
        ({"mn": "y"}, "both"),
    ],
)
def test_a_wrong_choice_of_column_is_named(columns, cause):
    with pytest.raises(PolysimError, match=cause):
        samples_of({"psmiles": STYRENE, "M": 2e4}, columns=columns)


def test_a_dimer_with_no_fraction_is_no_comonomer():
    samples = samples_of({"PSMILES": STYRENE, "PSMILES_2": ISOPRENE})
    assert samples.items[0].kind == "linear homopolymer" and samples.left_out == ["PSMILES_2"]


@pytest.mark.parametrize(
    ("row", "columns", "composition"),
    [
        ({"SMILES": f"{STYRENE}, {ISOPRENE}", "Weight 1": 0.5, "Weight 2": 0.5}, {}, BY_WEIGHT),
        (PAIR | {"wt%": 50}, {"weight_fraction_1": "wt%"}, BY_WEIGHT),
        (PAIR | {"phi_1": 1 / 3, "density_1": 2000, "density_2": 1}, {}, BY_WEIGHT),
        (PAIR | {"fraction_1": 0.46, "fraction_basis": "volume"}, {}, BY_WEIGHT),
        (
            {"St": 25, "MA": None, "Ip": 75},
            {STYRENE: "St", ACRYLATE: "MA", ISOPRENE: "Ip"},
            (0.25, 0.75),
        ),
    ],
)
def test_fractions_in_the_forms_that_papers_give(row, columns, composition):
    sample = samples_of(row, columns=columns).items[0]
    assert sample.monomers == (canonical(STYRENE), canonical(ISOPRENE))
    assert sample.composition == pytest.approx(composition, abs=0.011)


def test_densities_are_near_the_measured_ones():
    known = {STYRENE: 1.05, ISOPRENE: 0.91, "*CCO*": 1.12, "*O[Si](*)(C)C": 0.97, ACRYLATE: 1.22}
    assert list(map(estimated_density, known)) == pytest.approx(list(known.values()), rel=0.11)


def test_one_average_is_enough_and_the_network_is_told_which():
    masses = np.geomspace(1e4, 1e5, 20)
    table = pd.DataFrame({"psmiles": STYRENE, "mn": masses, "y": 0.0})
    both = pd.concat([table, table.assign(mn=np.nan, mw=1.4 * masses, y=1.0)], ignore_index=True)
    model = gcn.train(both, "y", **TINY | {"epochs": 15, "width": 16})
    first, second = model.read(both).items[::20]
    assert (first.mn, first.dispersity) == pytest.approx((second.mn, second.dispersity))
    assert abs(model.predict(both)["y_pred"] - both["y"]).max() < 0.3
    full = gcn.train(table.assign(dispersity=1.2), "y", **TINY)
    assert "has only Mn" in full.predict(table)["y_flag"][0]


def test_bad_rows_and_blends_are_refused_or_skipped_and_listed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"unit": STYRENE, "Type": "Homopolymer", "M": 2e4, "y": [*range(11), "X"]})
    table.loc[2, "unit"] = "*CC(*"
    table.loc[4, ["unit", "Type", "w1"]] = f"{STYRENE},{ISOPRENE}", "Blend", 0.5
    with pd.ExcelWriter("t.xlsx") as book:
        table[:6].to_excel(book, sheet_name="draft", index=False)
        table.to_excel(book, sheet_name="final", index=False)
    assert (
        "choose one with --sheet"
        in run_command("train", "t.xlsx", "--target", "y", "--out", "m").stderr
    )
    with pytest.raises(PolysimError, match="row 6: is a blend"):
        gcn.train("t.xlsx", "y", sheet="final")
    common = ["t.xlsx", "--target", "y", "--sheet", "Final", "--column", "mn=M", "--skip-bad-rows"]
    found = invoke("train", *common, *QUICK, "--out", "m")
    assert found["rows"] == 9 and [line[:6] for line in found["skipped"]] == [
        "row 4:",
        "row 6:",
        "row 13",
    ]
    scores = invoke("evaluate", *common, *QUICK, "--folds", 2)
    assert scores["rows"] == 9 and scores["skipped"] == found["skipped"]
    predicted = invoke(
        "predict", "m", "t.xlsx", "--sheet", "final", "--skip-bad-rows", "--out", "p.csv"
    )
    assert predicted["rows"] == 10 and "M" in predicted["inputs"]


@pytest.mark.parametrize("wrong", [["--target", "z"], ["--column", "mass=y"], ["--width", "1"]])
def test_a_wrong_option_is_refused_before_torch_loads(wrong, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    (tmp_path / "t.csv").write_text("psmiles,y\n*CC*,1\n")
    done = run_command(
        "train", tmp_path / "t.csv", "--target", "y", *wrong, "--out", tmp_path / "m"
    )
    assert done.returncode and "error: " in done.stderr and " torch" not in done.stderr


@pytest.mark.parametrize(
    ("name", "target", "context", "rows"),
    [
        ("openpoly.csv", "Tg (K)", [], 400),
        ("PI1070.csv", "density", [], 1050),
        ("chi_parameter.csv", "chi", ["Solvent_SMILES", "temperature"], 1570),
        ("melt_viscosity.csv", "Melt_Viscosity", ["Temperature", "Shear_Rate"], 1700),
    ],
)
def test_published_files_are_read_unedited(shared, name, target, context, rows):
    path = shared / "data/published" / name
    assert (
        len(problem_of(path, target, context=context, skip_bad_rows=True, graphs=2).samples) > rows
    )


def test_a_misspelt_sequence_does_not_hide_its_column():
    table = pd.DataFrame(PAIR | {"fraction_1": 0.5, "Type": ["Block"] * 4 + ["Blok"], "y": 1})
    with pytest.raises(PolysimError, match='row 4: unknown sequence "Blok"'):
        gcn.train(table, "y")
