"""A recipe in concentrations gives the bulk result, or is refused with a size that does."""

import json
import re

import numpy as np
import pytest
import scipy.integrate

import polysim
from helpers import ACRYLATE, STYRENE, invoke, reaction, recipe, run_command
from polysim import Recipe, RecipeError, SimulationError, simulate, templates


def styrene(**reactor):
    data = Recipe.load("free_radical").replace({"stop.conversion": 0.5}).to_dict()
    data["reactor"] = {"temperature": data["reactor"]["temperature"], **reactor}
    return Recipe.from_dict(data, "styrene")


def acrylate(*more, kinds=None, azo=0.003, **tables):
    return recipe(
        {
            "azo": {"concentration": azo, "mass": 164.21, "sites": ["azo"]},
            "fragment": {"concentration": 0, "mass": 68.1, "sites": ["r"]},
            "acrylate": {"concentration": 3, "smiles": ACRYLATE, "dormant": ["head", "tail"]},
            **(kinds or {}),
        },
        reaction("azo", rate=6e-6, becomes=[""], produces={"fragment": 2}),
        reaction("azo", rate=4e-6, becomes=[""]),
        reaction("r", "head", rate=33_000, activation_map={"tail": "r"}),
        reaction("r", "r", rate=1e8),
        *more,
        **{"stop": {"conversion": 0.9, "of": ["head"]}} | tables,
    )


def raft(molecules):
    agent = {"agent": {"concentration": 0.03, "mass": 364.6, "dormant": ["capped"]}}
    exchange = reaction("r", "capped", rate=3.3e5, becomes=["capped", "r"])
    return acrylate(exchange, kinds=agent, reactor={"molecules": molecules})


@pytest.mark.parametrize("reactor", [{}, {"molecules": 10**7}, {"molecules": 10**8}])
def test_a_small_reactor_is_scaled_and_gives_the_bulk_result(reactor):
    result = simulate(styrene(**reactor), 1)
    polymer = result.summary().polymer
    assert result.stop_reason == "conversion" and result.radical_scale > 10
    assert result.time == pytest.approx(69_057, rel=0.04)
    assert (polymer.mn, polymer.mw) == pytest.approx((145_400, 1.52 * 145_400), rel=0.04)


def test_a_scaled_run_says_so_wherever_it_goes(tmp_path):
    system = styrene(molecules=10**7)
    result = simulate(system, 1, conversions=np.linspace(0.02, 0.1, 200))
    scale = result.radical_scale
    assert result.series["free_radical"].mean() == pytest.approx(40, rel=0.15)
    assert f"{scale:,g}" in repr(result) and "scaled" in str(system.explain())
    system.save(tmp_path / "r.toml")
    found = invoke("simulate", tmp_path / "r.toml")
    assert (found["radical_scale"], found["molecules"]) == (scale, pytest.approx(10**7))

    polysim.write(system, tmp_path / "set", 100, seed=1)
    assert polysim.open(tmp_path / "set").radical_scale == scale
    assert invoke("inspect", tmp_path / "set")["radical_scale"] == scale
    assert "scaled" in repr(polysim.open(tmp_path / "set"))


def test_a_library_records_the_scale_of_each_draw(tmp_path):
    sizes = {"reactor.molecules": {"choices": [10**7, 10**8]}}
    entries = [{"recipe": styrene().to_dict(), "parameters": sizes}]
    library = polysim.Library.from_dict({"entries": entries, "graphs_per_draw": 5})
    stored = polysim.write(library, tmp_path / "set", 40, seed=1)
    rows = {tuple(json.loads(text).values()) for text in stored.column("parameters")}
    assert rows == {(n, styrene(molecules=n).program.radical_scale) for n in (10**7, 10**8)}
    assert stored.radical_scale == max(scale for _, scale in rows)


def test_a_reactor_too_small_to_scale_loads_and_is_refused_with_a_size_that_does(tmp_path):
    (small := raft(10**6)).save(tmp_path / "raft.toml")
    with pytest.raises(SimulationError, match="too few radicals") as refusal:
        simulate(small, 1)
    for command in (["simulate"], ["generate", "--graphs", 5, "--out", tmp_path / "set"]):
        done = run_command(*command, tmp_path / "raft.toml")
        assert done.returncode == 1 and "too few radicals" in done.stderr
    assert "too few radicals" in str(small.explain())

    enough = int(float(re.search(r"set it to (\S+) or more", str(refusal.value))[1]))
    assert small.large_enough() == raft(enough)
    assert simulate(raft(enough), 1).time == pytest.approx(5270, rel=0.04)


def test_a_compartment_is_taken_literally():
    result = simulate(styrene(molecules=10**7, compartment=True), 1)
    assert (result.radical_scale, result.stop_reason) == (1, "exhausted")
    assert result.summary().polymer.mn < 10_000


@pytest.mark.parametrize("stop", [{}, {"stop.events": 200}, {"stop.time": 0.1}])
def test_a_reactor_with_radicals_enough_is_left_alone(stop):
    assert simulate(Recipe.load("free_radical").replace(stop), 1).radical_scale == 1


def test_the_aim_and_the_radicals_can_be_named():
    usual = styrene(molecules=10**8).program.radical_scale
    doubled = styrene(molecules=10**8, radicals=80, radical_sites=["radical"])
    assert doubled.program.radical_scale == pytest.approx(2 * usual, rel=0.05)
    with pytest.raises(RecipeError, match=r'radical_sites.*"radicle"'):
        styrene(radical_sites=["radicle"])
    with pytest.raises(RecipeError, match="a compartment needs its size"):
        styrene(compartment=True)
    for key, value in {"radicals": 40, "radical_sites": ["anion"]}.items():
        with pytest.raises(RecipeError, match=f"reactor.{key}"):
            Recipe.load("living").replace({f"reactor.{key}": value})


def test_a_mid_chain_radical_is_scaled_with_the_others():
    system = acrylate(
        reaction("r", rate=800, becomes=["mid"]),
        reaction("mid", "head", rate=50, activation_map={"tail": "r"}),
        reaction("mid", "r", rate=5e7, becomes=["", ""]),
        stop={"conversion": 0.3, "of": ["head"]},
    )
    assert system.compiled.sizing.radicals == ("r", "mid")

    def slopes(_, state):
        azo, r, mid, monomer = state
        crossed, back = 5e7 * r * mid, 50 * mid * monomer - 800 * r
        born = 1.2e-5 * azo - 2e8 * r * r
        return -1e-5 * azo, born + back - crossed, -back - crossed, -monomer * (33e3 * r + 50 * mid)

    result = simulate(system, 1)
    span, start = (0, result.time), [0.003, 0, 0, 3]
    bulk = scipy.integrate.solve_ivp(slopes, span, start, "Radau", rtol=1e-6, atol=1e-16)
    assert result.radical_scale > 1
    assert 1 - bulk.y[3, -1] / 3 == pytest.approx(0.3, rel=0.04)


def test_dormant_chains_are_not_radicals_and_atrp_is_not_scaled():
    assert raft(10**8).compiled.sizing.radicals == ("r",)
    atrp = recipe(
        {
            "halide": {"concentration": 0.05, "mass": 195, "dormant": ["br"]},
            "copper": {"concentration": 0.05, "mass": 143, "sites": ["cu1"]},
            "oxidized": {"concentration": 0.005, "mass": 223, "sites": ["cu2"]},
            "styrene": {"concentration": 5, "smiles": STYRENE, "dormant": ["head", "tail"]},
        },
        reaction("br", "cu1", becomes=["r", "cu2"]),
        reaction("r", "cu2", rate=1e7, becomes=["br", "cu1"]),
        reaction("r", "head", rate=341, activation_map={"tail": "r"}),
        reaction("r", "r", rate=1e8),
        reactor={"molecules": 10**6},
        stop={"conversion": 0.8, "of": ["head"]},
    )
    result = simulate(atrp, 1)
    assert result.radical_scale == 1
    assert result.time == pytest.approx(4.1e5, rel=0.04)
    assert result.summary().polymer.dispersity == pytest.approx(1.07, abs=0.01)


def test_a_size_is_chosen_that_holds_the_rarest_ingredient():
    kinds = {
        "i": {"concentration": 1e-5, "mass": 58, "sites": ["end"]},
        "m": {"concentration": 1, "mass": 100, "dormant": ["head", "tail"]},
    }
    result = simulate(recipe(kinds, reaction("end", "head", activation_map={"tail": "end"})), 1)
    assert len(result) == pytest.approx(1000, rel=0.01)
    assert result.graphs.bonds.mean() == pytest.approx(1e5, rel=0.001)
    assert f"{result.to_dict()['molecules']:,}" in repr(result)


@pytest.mark.parametrize(
    "arguments",
    [
        {"length": 200, "conversion": 0.9, "radicals": 2},
        {"length": 2000, "conversion": 0.9},
        {"length": 300, "conversion": 0.6, "disproportionation": 0.7, "kd": 1e-4},
        {"length": 200, "chains": 500},
    ],
)
def test_the_template_gives_the_length_that_was_asked_for(arguments):
    graphs = polysim.Graphs.gather(
        list(polysim.generate(templates.free_radical(STYRENE, **arguments), 20_000, 1))
    )
    assert graphs.composition[:, -1].mean() == pytest.approx(arguments["length"], rel=0.03)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"length": 200, "chains": 10}, "chains: so short a run ends before"),
        ({"conversion": 1e-6}, "conversion: so short a run"),
        ({"conversion": 1}, "never reach the last monomer"),
        ({"length": 2000, "conversion": 0.9, "kd": 1e-5}, "would run out before the stop"),
    ],
)
def test_the_template_refuses_a_length_that_it_cannot_give(arguments, message):
    with pytest.raises(RecipeError, match=message):
        templates.free_radical(STYRENE, **arguments)


def test_a_library_with_such_arguments_loads_as_a_stored_one_must_and_is_refused_when_it_runs():
    entry = {"template": "free_radical", "parameters": {"chains": 10, "transfer_agent": 0.1}}
    library = polysim.Library.from_dict({"monomers": {"styrene": STYRENE}, "entries": [entry]})
    assert [name for name, _, _ in library.species] == ["styrene", "azo", "fragment", "thiol"]
    with pytest.raises(RecipeError, match=r"entries\.0 with .*chains: so short a run"):
        list(polysim.generate(library, 10, 1))
