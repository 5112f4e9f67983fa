import json
import math
import pickle
import re

import numpy as np
import pytest

import polysim
from helpers import AGREES, reaction, recipe, species, two_samples
from polysim import Recipe, RecipeError
from polysim.recipe import example_names

RECIPES = [name for name in example_names() if name != "library"]
NEVER = "feeds.0: can never fire: "


def feed(**trigger):
    return {"feeds": [{"add": {"styrene": 5}, **trigger}]}


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("living", {"speceis": {}}, 'unknown key "speceis"; did you mean "species"?'),
        (
            "living",
            {"species.styrene.Count": 1},
            'species.styrene: unknown key "Count"; did you mean "count"?',
        ),
        (
            "living",
            {"reactions.0.sites": ["anoin", "head"]},
            'reactions.0.sites: unknown site type "anoin"; did you mean "anion"?',
        ),
        (
            "living",
            {"reactions.0.activation_map": {"tial": "anion"}},
            'reactions.0.activation_map: unknown site type "tial"; did you mean "tail"?',
        ),
        (
            "living",
            {"reactions.0.activation_map": {"tail": "anoin"}},
            'reactions.0: no reaction uses the site type "anoin"; did you mean "anion"?',
        ),
        (
            "diblock",
            {"species.isoprene.dormant": ["head_i", "tial"]},
            'species.isoprene: no reaction uses the site type "tial"',
        ),
        (
            "living",
            {"reactions.0.produces": {"styren": 1}},
            'reactions.0.produces: unknown species "styren"; did you mean "styrene"?',
        ),
        ("network", {"stop.of": ["A"]}, 'stop.of: unknown site type "A"; did you mean "a"?'),
        ("atrp", {"stop.of": ["radical"]}, 'stop.of: no species carries "radical"'),
        (
            "living",
            {"reactions.0.rate": -1},
            "reactions.0.rate: must be greater than or equal to 0",
        ),
        ("living", {"reactions.0.rate": math.nan}, "reactions.0.rate: must be"),
        ("living", {"reactions.0.rate": math.inf}, "reactions.0.rate: must be"),
        ("living", {"reactions.0.rate": "1,5"}, "reactions.0.rate: at character 2"),
        ("living", {"reactions.0.rate": True}, "reactions.0.rate: must be a number"),
        ("living", {"species.styrene.count": 1.5}, "species.styrene.count: must be a whole number"),
        ("living", {"species.styrene.count": 2**64}, "species.styrene.count: must be less than"),
        ("living", {"species.styrene.dormant": "head"}, "species.styrene.dormant: must be a list"),
        ("living", {"species.initiator.mass": None}, "species.initiator: give smiles or mass"),
        (
            "living",
            {"species.styrene.smiles": "C(C"},
            "species.styrene.smiles: 'C(C' is not a valid",
        ),
        ("living", {"species.styrene.smiles": "CC O"}, "not a valid SMILES"),
        ("living", {"species.styrene.smiles": "CC\nO"}, "not a valid SMILES"),
        ("living", {"species.styrene.smiles": "[*]C(C)C[*](c1ccccc1)"}, "exactly one neighbour"),
        ("living", {"reactions.0.sites": ["head", "tail"]}, "reactions.0.sites: both are dormant"),
        ("living", {"species.initiator.sites": ["anion", "head"]}, '"head" is dormant on styrene'),
        ("living", {"reactions.0.sites": ["anion"]}, "reactions.0: one site cannot bond"),
        ("living", {"reactions.0.becomes": [""]}, "becomes needs one entry for each"),
        ("living", {"reactions.0.activation_map": [{}]}, "needs one table for each"),
        ("polyester", {"reactions.0.becomes": ["", ""]}, "mass_loss leaves with a bond"),
        ("atrp", {"reactions.0.name": "propagation"}, "another reaction is called"),
        ("network", {"stop.conversion": 80}, "stop.conversion: must be less than or equal to 1"),
        ("living", {"stop.conversion": 0.5}, "stop: conversion and of go together"),
        ("living", {"species.x": {"concentration": 1, "mass": 1}}, "species.x: mixed units"),
        ("living", {"reactor.molecules": 100}, "reactor.molecules: goes with concentrations"),
        (
            "free_radical",
            {"reactor.temperature": None},
            "reactions.2.rate: an Arrhenius rate needs reactor.temperature",
        ),
        ("free_radical", {"reactions.propagation.rate.ea": 32500}, "ea is in kJ/mol"),
        ("living", feed(), "feeds.0: say when it fires"),
        ("living", feed(time=2) | {"stop.time": 1}, NEVER + "its time, 2, is after stop.time"),
        (
            "living",
            feed(conversion=0.5, of=["head"]) | {"reactions.0.rate": 0},
            NEVER + "until then no reaction",
        ),
        ("diblock", feed(conversion=1, of=["head_i"]), NEVER + 'no "head_i" site is charged'),
        (
            "living",
            feed(conversion=0.9, of=["head"]) | {"stop": {"conversion": 0.5, "of": ["head"]}},
            NEVER + "stop.conversion",
        ),
        ("diblock", {"feeds.0.add.isoprene": 0.5}, "feeds.0.add.isoprene: must be a whole number"),
        ("living", {"search": {"species.styren.count": [1, 2]}}, 'did you mean "styrene"?'),
        ("living", {"search": {"reactions.0.rate": [2, 1]}}, "must be below high"),
        ("living", {"species.a\x00b": species(1)}, "control character"),
    ],
)
def test_a_wrong_recipe_is_refused_with_the_place_and_the_cause(name, change, message):
    with pytest.raises(RecipeError, match=re.escape(message)):
        Recipe.load(name).replace(change)


@pytest.mark.parametrize("inert", ["dead", "anion_2", "anion2", "inactive_anion", "x"])
def test_inert_site_types_are_allowed(inert):
    changed = Recipe.load("living").replace({"reactions.0.activation_map": {"tail": inert}})
    assert changed.explain().inert_sites == [inert]


@pytest.mark.parametrize("molecules", [100, 1200])
def test_a_reactor_too_small_is_refused_with_a_size_that_does(molecules):
    original = Recipe.load("free_radical")
    with pytest.raises(RecipeError, match=r"species\.azo: 0\.01 mol/L is") as error:
        original.replace({"reactor.molecules": molecules})
    size = float(re.search(r"molecules to (\S+)", str(error.value))[1])
    azo = original.replace({"reactor.molecules": size}).compiled.counts[0]
    assert azo == pytest.approx(size * 0.01 / 8.36, rel=0.02)


def test_too_many_states_are_refused():
    sites = [f"s{i}" for i in range(40)]
    with pytest.raises(RecipeError, match=r"species\.hub: its sites can be in too many"):
        recipe({"hub": species(1, *sites)}, *(reaction(site, becomes=[""]) for site in sites))


@pytest.mark.parametrize(
    ("smiles", "mass"),
    [
        ("[*]CC([*])c1ccccc1", 104.152),
        ("[1*]CCO[2*]", 44.053),
        ("*=CC=*", 26.038),
        ("[2H]O[2H]", 20.027),
    ],
)
def test_masses_come_from_smiles(smiles, mass):
    assert recipe({"m": {"count": 1, "smiles": smiles}}).compiled.masses == [
        pytest.approx(mass, abs=1e-3)
    ]


@pytest.mark.parametrize("name", RECIPES)
def test_examples_survive_every_round_trip(name, tmp_path):
    original = Recipe.load(name)
    for path in (tmp_path / "é.toml", tmp_path / "r.JSON"):
        original.save(path)
        assert Recipe.load(path) == original
    assert pickle.loads(pickle.dumps(original)) == original
    assert original.explain().warnings == []


@pytest.mark.parametrize("name", RECIPES)
def test_examples_are_the_shared_recipes(name, shared):
    assert Recipe.load(next((shared / "recipes").rglob(f"{name}.toml"))) == Recipe.load(name)


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_files_as_editors_save_them(line_end, tmp_path):
    text = Recipe.load("living").to_toml().replace("10000", "1e4").replace("\n", line_end)
    (tmp_path / "r.toml").write_bytes(text.encode("utf-8-sig"))
    assert Recipe.load(tmp_path / "r.toml") == Recipe.load("living")


@pytest.mark.parametrize(
    ("file", "data", "message"),
    [
        ("r.toml", b"[species.a]\ncount = 1,5", "r.toml: is not valid TOML.*line 2"),
        ("r.toml", "[species]".encode("utf-16-le"), "r.toml: is not text in UTF-8"),
        ("r.toml", b"", "r.toml: species: is missing"),
        ("r.json", b'{"species": 1, "species": 2}', 'r.json: the key "species" appears twice'),
        ("r.json", b"[" * 100_000, "r.json: is nested too deeply"),
        ("r.json", b"[]", "r.json: must hold a table"),
    ],
    ids=range(6),
)
def test_unreadable_files_are_named(file, data, message, tmp_path):
    (tmp_path / file).write_bytes(data)
    with pytest.raises(RecipeError, match=message):
        Recipe.load(tmp_path / file)


def test_a_misspelt_example_gets_the_nearest():
    with pytest.raises(RecipeError, match='did you mean "polyester"'):
        Recipe.load("polyestre")


def test_scaling_keeps_the_chemistry():
    times = [polysim.simulate(Recipe.load("network").scaled(f), 1).time for f in (1, 30)]
    assert times == pytest.approx([4 / 12_000] * 2, rel=0.08)


def test_check_finds_what_can_never_react():
    explanation = Recipe.load("living").replace({"species.initiator.count": 0}).explain()
    assert explanation.inert_sites == ["anion", "head", "tail"]
    assert 'reaction 0 can never fire: no "anion" site ever exists' in explanation.warnings


def exported(**params):
    dormant = [{"type": site, "status": "DORMANT"} for site in "HT"]
    return {
        "monomers": [
            {"name": "I", "count": 10, "molar_mass": 58.12, "sites": [{"type": "R"}]},
            {"name": "M", "count": 190, "molar_mass": 104.15, "sites": dormant},
        ],
        "reactions": {"H|R": {"rate": 1.0, "activation_map": {"T": "R"}}, "R": {"rate": 0.5}},
        "params": {"max_time": "inf"} | params,
    }


def test_polymcsim_keys_are_unordered_and_one_name_is_a_like_pair():
    by_hand = recipe(
        {"I": species(10, "R"), "M": species(190, dormant=["H", "T"])},
        reaction("R", "R", rate=0.5),
        reaction("R", "H", activation_map={"T": "R"}),
    )
    counts = [
        [polysim.simulate(system, seed).graphs.units.max() // 5 for seed in range(2000)]
        for system in (Recipe.from_dict(exported()), by_hand)
    ]
    assert two_samples(*counts) > AGREES


def test_polymcsim_stops_carry_over():
    half = polysim.simulate(Recipe.from_dict(exported(max_conversion=0.5)), 1)
    assert half.graphs.units.sum() in (100, 101)
    assert polysim.simulate(Recipe.from_dict(exported(max_reactions=7)), 1).events == 7
    assert polysim.simulate(Recipe.from_dict(exported(max_time=0.01)), 1).time == 0.01


def test_the_shared_polymcsim_export_runs(shared):
    path = shared / "recipes/polymcsim_export.json"
    assert Recipe.load(path) == Recipe.from_dict(json.loads(path.read_text()))
    result = polysim.simulate(path, 1)
    assert set(result.graphs.composition[:, 0]) == {2}
    assert np.all(result.graphs.cycle_rank == 0)
