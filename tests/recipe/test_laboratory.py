"""Recipes by name, with published constants."""

import csv
import math

import numpy as np
import pytest

import polysim
from helpers import STYRENE, invoke, run_command
from polysim import Recipe, RecipeError, templates
from polysim.recipe.masses import read_smiles
from polysim.recipe.templates.constants import REAGENTS
from polysim.recipe.templates.reagents import reagent

ANY = {"kt": 1e8, "disproportionation": 0, "monomer_transfer": 0, "concentration": 5}


def constants(recipe):
    return recipe.compiled.formulas.parameters


@pytest.mark.filterwarnings("ignore:.*backbiting")
def test_every_benchmark_monomer_has_its_propagation_and_its_range(shared):
    with (shared / "data" / "kinetics" / "propagation.csv").open() as rows:
        for name, a, ea, _, high, _ in list(csv.reader(rows))[1:]:
            with pytest.warns(UserWarning, match=f"outside the range .* to {high} C"):
                recipe = templates.laboratory(name, temperature=f"{int(high) + 1}C", constants=ANY)
            expected = float(a) * math.exp(-float(ea) / (8.314462618e-3 * (int(high) + 274.15)))
            assert constants(recipe)["kp"] == pytest.approx(expected)


def test_styrene_follows_mayos_equation_with_the_constants_that_it_cites(tmp_path):
    arguments = "--monomers", "Styrene", "--initiator", "aibn", "--temperature", "60 °C"
    invoke("new", "--chemistry", "free-radical", *arguments, "--out", path := tmp_path / "s.toml")
    recipe, text = Recipe.load(path), path.read_text()
    k = constants(recipe)
    assert text.count("Source:") == len(k) - 1 and "doi:" in text
    # The source's own kp / sqrt(kt), with kt halved for IUPAC's convention.
    assert k["kp"] / k["kt"] ** 0.5 == pytest.approx(176.3 / (4.33e7 / 2) ** 0.5, rel=0.005)
    assert (k["kd"], k["monomer_transfer"]) == pytest.approx((7.46e-6, 6.39e-5), rel=0.01)
    result = polysim.simulate(recipe.replace({"stop.conversion": 0.02}), 1)
    radicals = math.sqrt(k["efficiency"] * k["kd"] * 0.01 / k["kt"])
    ending = 1.01 * k["kt"] * radicals / (k["kp"] * 8.343 * 0.99)
    assert result.time == pytest.approx(-math.log(0.98) / (k["kp"] * radicals), rel=0.04)
    assert result.graphs.units.mean() == pytest.approx(
        1 / (ending + k["monomer_transfer"]), rel=0.04
    )
    assert templates.laboratory("C(c1ccccc1)(*)C*", temperature=333.15).species == recipe.species


def test_methyl_methacrylate_by_name_meets_measured_conversions(shared):
    minutes, measured = np.loadtxt(
        shared / "data" / "kinetics" / "mma_bulk_70C.csv", delimiter=",", skiprows=1
    ).T
    recipe = templates.laboratory(
        "MMA", temperature="70C", initiator_concentration=0.01548, conversion=0.2
    )
    series = polysim.simulate(recipe, 1, times=60 * minutes[:5]).series
    assert abs(series["conversion"] - measured[:5]).max() < 0.01


@pytest.mark.parametrize("order", [1, -1])
def test_a_copolymer_follows_mayo_and_lewis_with_the_published_ratios(order):
    recipe = templates.laboratory(
        ["styrene", "mma"][::order],
        composition=[0.2, 0.8][::order],
        temperature="60C",
        conversion=0.01,
    )
    share = polysim.simulate(recipe, 1).structure().composition["styrene"]
    assert share == pytest.approx(
        (0.52 * 0.04 + 0.16) / (0.52 * 0.04 + 0.32 + 0.46 * 0.64), abs=0.003
    )


@pytest.mark.parametrize(
    ("chemistry", "given", "end", "whole"),
    [
        ("atrp", {"k_act": 1, "k_deact": 1e7}, "halide", "EBiB"),
        ("raft", {"transfer_constant": 100}, "capped", "DDMAT"),
    ],
)
def test_controlled_chains_have_real_ends_and_some_die(chemistry, given, end, whole):
    recipe = templates.laboratory(
        "styrene",
        chemistry=chemistry,
        temperature="90C",
        length=20,
        conversion=0.1,
        constants=given,
    )
    result = polysim.simulate(recipe, 1)
    living, dead = result.split_by(end)
    assert 0 < len(dead) < 0.2 * len(living) and living.summary().polymer.dispersity < 1.6
    ends = living.mass - read_smiles(STYRENE).mass * living.composition[:, -1]
    assert np.median(ends) == pytest.approx(read_smiles(REAGENTS[whole]).mass)


def test_reagents_are_cut_at_their_weak_bond():
    def masses(text, kind):
        return [round(read_smiles(part).mass, 1) for part in reagent(text, kind)[2:]]

    assert masses("AIBN", "an azo compound or a peroxide")[0] == 68.1
    assert masses("BPO", "an azo compound or a peroxide") == [121.1, 121.1]
    assert masses("CPDT", "a RAFT agent") == [68.1, 277.5]
    assert masses("CCCCSC(=S)SCc1ccccc1", "a RAFT agent")[0] == 91.1
    assert masses("PEBr", "an alkyl halide") == [105.2, 79.9]


@pytest.mark.parametrize(
    ("monomers", "arguments", "message"),
    [
        ("vinyl acetate", {}, r"(?s)no published value.*concentration.*kt: termination"),
        ("*CC(*)C#N", {"constants": ANY}, "kp: propagation"),
        (["mma", "ba"], {}, "r_methyl_methacrylate_butyl_acrylate: a reactivity ratio"),
        ("styrene", {"initiator": "BPO"}, "kd: the initiator's decay"),
        ("styrene", {"chemistry": "atrp"}, "k_act"),
        ("styren", {}, "none of styrene"),
        ("styrene", {"initiator": "AIBM"}, 'did you mean "AIBN"'),
        ("styrene", {"initiator": "EBiB"}, "is not an azo compound"),
        ("styrene", {"chemistry": "raft", "agent": "S=C(SCc1ccccc1)SCc1ccccc1"}, "two arms"),
        ("styrene", {"constants": {"ktt": 1}}, 'did you mean "kt"'),
        ("styrene", {"temperature": 60}, "as in 60C"),
        ("styrene", {"length": 100}, "follows from initiator_concentration"),
    ],
)
def test_nothing_is_made_up(monomers, arguments, message):
    with pytest.raises(RecipeError, match=message):
        templates.laboratory(monomers, **{"temperature": "60C"} | arguments)


def test_the_command_asks_for_what_it_lacks_and_takes_it(tmp_path):
    start = "new", "--chemistry", "free-radical", "--monomers", "VAc", "--out", tmp_path / "v.toml"
    assert "add --temperature" in run_command(*start).stderr
    settings = [f"--set={name}={value}" for name, value in ANY.items()]
    done = run_command(*start, "--temperature", "80C", *settings)
    assert "80 C is outside" in done.stderr and "80 C is outside" in start[-1].read_text()
    assert constants(Recipe.load(start[-1]))["kt"] == 1e8
    with pytest.raises(RecipeError, match="laboratory takes names"):
        templates.free_radical("styrene")
