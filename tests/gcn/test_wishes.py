"""From a wish to a recipe, on the practice table, whose law is known."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import polysim
from helpers import ACRYLATE, STYRENE, invoke
from polysim import PolysimError, gcn, practice
from polysim.gcn.data.columns import Column
from polysim.gcn.search.wishes import Wish
from polysim.learning.ranges import limits

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SOFT = "*CC(*)C(=O)OCCCC"
SHELF = [STYRENE, ACRYLATE, SOFT]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out, rows = tmp_path_factory.mktemp("design") / "model", practice.samples(200)
    rows["T"] = np.arange(200) % 2 * 50.0
    rows["chains"] = np.where(rows["mn"] > 2e4, "long", "short")
    gcn.train(rows, ["tg_K", "chains"], out, context="T", epochs=15, members=2, width=32, graphs=4)
    return out


def test_the_recipes_make_what_was_wished_for(folder, tmp_path):
    wishes = ["--want", "TG_K=290..310", "--want", "chains=Short", "--set", "T=0"]
    command = ["design", folder, *wishes, "--monomers", ",".join(SHELF), "--out", tmp_path / "d"]
    found = invoke(*command, "--candidates", 3)["candidates"]
    assert [c["chance"] for c in found] == sorted((c["chance"] for c in found), reverse=True)
    assert len({frozenset(c[f"psmiles_{i}"] for i in (1, 2, 3)) for c in found}) == 3
    for candidate in found:
        graphs = polysim.simulate(candidate["recipe"], 1).graphs
        assert (
            graphs.mass.mean() == pytest.approx(candidate["mn"], rel=0.01) and candidate["mn"] < 2e4
        )
        assert 290 < practice.true_tg(graphs) < 310 and not candidate["flag"]
    with pytest.raises(PolysimError, match="holds candidates"):
        invoke(*command)
    invoke(*command, "--candidates", 1, "--force", "--most-monomers", 2)
    assert {path.name for path in (tmp_path / "d").iterdir()} == {
        "candidates.csv",
        "candidate-1.toml",
    }


def test_what_the_model_never_saw_is_flagged_and_ranked_lower(folder):
    options = {"context": {"T": 0}, "architectures": ["star", "linear"], "mn": "2e4..3e4"}
    found = gcn.design(folder, {"tg_K": ">350"}, STYRENE, candidates=2, **options)
    assert list(found.table["architecture"]) == ["linear", "star"]
    assert found.table["chance"][1] <= 0.5 < found.table["chance"][0]
    assert "no training row was star" in found.table["flag"][1]
    graphs = polysim.simulate(found.recipes[1], 1).graphs
    assert graphs.degrees.max() == 4 and 1.98e4 < graphs.mass.mean() < 3.03e4


@pytest.mark.parametrize(
    ("want", "options", "cause"),
    [
        ({"tg_K": 450}, {}, r"nothing in reach has tg_K from 44.*predicted from 1\d\d.* to 2\d\d"),
        ({"tm": 400}, {}, 'does not predict it: unknown target "tm"; there are: tg_K, chains'),
        ({"tg_K": 220, "TG_K": 230}, {}, "none twice"),
        ({"chains": "medium"}, {}, "unknown class of chains"),
        ({"tg_K": "310..290"}, {}, "is empty"),
        ({"tg_K": "warm"}, {}, "no value or range"),
        ({"tg_K": 220}, {"context": {}}, "depend on T"),
        ({"tg_K": 220}, {"context": {"T": "hot"}}, "'hot' is not a number"),
        ({"tg_K": 220}, {"sequences": "block"}, "needs two monomers"),
        ({"tg_K": 220}, {"mn": 20}, "no chain has 10"),
        ({"tg_K": 220}, {"monomers": "C=Cc1ccccc1"}, r"monomers: .* has 0 \*"),
    ],
)
def test_what_cannot_be_had_is_named(folder, want, options, cause):
    with pytest.raises(PolysimError, match=cause):
        gcn.design(folder, want, **{"monomers": SOFT, "context": {"T": 0}} | options)


def test_ranges_as_people_write_them():
    texts = ["-10..-2.5", "-10:-2.5", "-6.25 +- 3.75", "-6.25±3.75", (-10, -2.5)]
    assert {limits("x", text) for text in texts} == {(-10, -2.5)}
    assert {limits("x", text) for text in (">1e3", ">=1000", "1e3..", (1e3, None))} == {
        (1e3, math.inf)
    }


def test_chances_are_those_of_a_normal_or_a_log_normal():
    found = pd.DataFrame({"y_pred": [10.0, 500, 900], "y_std": [2.0, 2, 2]})
    plain = Wish.of(Column(name="y"), (9, 14)).log_chance(found)
    assert math.exp(plain[0]) == pytest.approx(norm.cdf(2) - norm.cdf(-0.5)) and plain[1] > plain[2]
    in_logs = Wish.of(Column(name="y", is_log=True), "<12").log_chance(found)
    assert math.exp(in_logs[0]) == pytest.approx(norm.cdf(math.log(1.2) / 0.2))
