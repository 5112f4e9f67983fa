"""A run says when it fell short or kept a part, and a recipe that cannot be meant is refused."""

import json
import os
import subprocess

import numpy as np
import pytest

import polysim
from helpers import COMMAND, STYRENE, invoke, run_command
from polysim import PolysimError, Recipe, templates


def short_of_partners(**stop):
    species = {
        "acid": {"count": 100, "mass": 100, "sites": ["a", "a"]},
        "glycol": {"count": 50, "mass": 60, "sites": ["b", "b"]},
    }
    reactions = [{"sites": ["a", "b"], "rate": 1}]
    stop = {"conversion": 0.9, "of": ["a"]} | stop
    return Recipe.from_dict({"species": species, "reactions": reactions, "stop": stop})


def test_a_run_that_ends_short_says_so_and_why(tmp_path):
    with pytest.warns(UserWarning, match=r"at 50%, short of stop.conversion, 0.9: .*no b left"):
        assert "no b left" in polysim.simulate(short_of_partners(), 1).to_dict()["shortfall"]
    timed = polysim.simulate(short_of_partners(time=1e-5), 1)
    assert "time" in timed.shortfall and timed.shortfall in repr(timed)
    assert polysim.simulate(short_of_partners(conversion=0.4), 1).shortfall is None
    with pytest.warns(UserWarning, match="reactors ended short"):
        assert polysim.write(short_of_partners(), tmp_path / "set", 500, 1).stalled > 0
    with pytest.warns(UserWarning, match="reactors ended short"):
        list(polysim.generate(short_of_partners(), 500, 1))


@pytest.mark.parametrize(
    ("monomers", "loss"),
    [
        (["CC(O)C(=O)O"], 18.015),
        (["NCCCCCCN", "ClC(=O)CCCCC(=O)Cl"], 36.461),
        (["OCCCCO", "O=C=NCCCCCCN=C=O"], 0),
        (["*OC(C)C(*)=O"], 0),
    ],
)
def test_whole_monomers_lose_what_their_groups_give_off(monomers, loss):
    assert templates.step_growth(monomers).spec.reactions[0].mass_loss == loss


def test_an_unknown_leaving_group_is_asked_for():
    with pytest.raises(PolysimError, match="mass_loss: say how many"):
        templates.step_growth(["Brc1ccc(cc1)B(O)O"])


def test_celsius_and_monomer_from_nothing_are_refused():
    data = Recipe.load("free_radical").to_dict()
    data["reactor"]["temperature"] = 60
    with pytest.raises(PolysimError, match=r"is in kelvin.*write 333\.15"):
        polysim.simulate(Recipe.from_dict(data), 1)

    def unzipping(amount, reactor):
        species = {
            "alcohol": {amount: 1, "mass": 108, "sites": ["end"]},
            "ring": {amount: 50, "mass": 144, "dormant": ["head", "tail"]},
        }
        reactions = [
            {"sites": ["end", "head"], "rate": 1, "activation_map": {"tail": "end"}},
            {"sites": ["end"], "rate": 0.1, "becomes": ["end"], "produces": {"ring": 1}},
        ]
        parts = {"species": species, "reactions": reactions, "stop": {"time": 1}}
        return Recipe.from_dict(parts | reactor)

    with pytest.raises(PolysimError, match="makes ring from nothing"):
        polysim.simulate(unzipping("concentration", {"reactor": {"molecules": 5100}}), 1)
    assert len(polysim.simulate(unzipping("count", {}), 1).graphs) == 1


def test_a_data_set_says_what_share_of_the_molecules_it_kept(tmp_path):
    recipe = templates.living(STYRENE, architecture="crosslinked", chains=4000)
    graphs = polysim.simulate(recipe, 1).graphs
    dataset = polysim.write(recipe, tmp_path / "set", 20_000, 1)
    assert dataset.kept_share == pytest.approx((graphs.branch_points > 0).mean(), rel=0.1)
    assert "of the molecules" in repr(dataset) and dataset.to_dict()["kept_share"] < 0.5


@pytest.mark.parametrize("seed", range(4))
def test_a_few_graphs_of_a_network_give_the_reactors_gel_fraction(seed, tmp_path):
    whole = polysim.simulate("network", 9).summary().polymer.gel_fraction
    part = polysim.write("network", tmp_path / "set", 100, seed).summary().polymer.gel_fraction
    assert part == pytest.approx(whole, abs=0.04)


def test_short_chains_give_a_smooth_distribution():
    result = polysim.simulate(templates.living(STYRENE, length=20, chains=50_000), 1)
    table = result.mass_distribution()
    heights = table["dw_dlogm"].to_numpy()
    assert abs(np.diff(heights)).sum() < 2.1 * heights.max()
    mw = table["weight_fraction"] @ table["mass"]
    assert mw == pytest.approx(result.summary().polymer.mw, rel=0.002)


@pytest.mark.parametrize(("params", "bonds"), [({}, 2), ({"max_conversion": 0}, 0)])
def test_polymcsim_files_may_have_unused_sites_and_no_conversion(params, bonds, tmp_path):
    def monomer(name, count, *sites):
        return {"name": name, "count": count, "sites": [{"type": site} for site in sites]}

    monomers = [monomer("core", 1, "A_out", "A_out"), monomer("leaf", 2, "B_in", "B_out")]
    data = {"monomers": monomers, "reactions": {"A_out|B_in": {"rate": 1}}, "params": params}
    (tmp_path / "r.json").write_text(json.dumps(data))
    assert polysim.simulate(tmp_path / "r.json", 1).graphs.bonds.sum() == bonds


def test_the_ending_of_a_series_chooses_its_separator(tmp_path):
    invoke("simulate", "living", "--conversions", 0.5, "--series", tmp_path / "s.tsv")
    assert (
        "\t" in (header := (tmp_path / "s.tsv").read_text().splitlines()[0]) and "," not in header
    )


def test_json_stays_clean_with_standard_error_closed():
    command = [*COMMAND, "simulate", "free_radical", "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, preexec_fn=lambda: os.close(2))
    assert json.loads(done.stdout)["stop_reason"] == "conversion"


def test_a_bad_picture_ending_fails_before_the_work(tmp_path):
    done = run_command("plot", "no-such-recipe", "--out", tmp_path / "a.pgn")
    assert done.returncode == 1 and ".pgn" in done.stderr


def test_windows_does_not_take_a_smiles_for_file_names(monkeypatch):
    from polysim import cli

    given = {}
    monkeypatch.setattr(cli, "app", lambda **options: given.update(options))
    monkeypatch.setattr(cli.gc, "set_threshold", bool)
    cli.main()
    assert given["windows_expand_args"] is False
