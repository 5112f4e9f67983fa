import json
import re
import threading
from collections import Counter

import numpy as np
import pytest

import polysim
from helpers import (
    ISOPRENE,
    STYRENE,
    assert_architecture,
    assert_mean,
    assert_same_graphs,
    joined,
    reaction,
    recipe,
    species,
)
from polysim import Library, Recipe, RecipeError, SimulationError, generate
from polysim.graphs import SpeciesTable
from polysim.simulation.engine import Job, Request, run_reactors


@pytest.mark.parametrize(
    ("name", "count"), [("living", 54_321), ("network", 77_777), ("library", 150)]
)
def test_one_seed_gives_the_same_batches_at_any_thread_count(name, count):
    one, two, five = (list(generate(name, count, seed=4, threads=n)) for n in (1, 2, 5))
    assert sum(map(len, one)) == count
    assert list(map(len, one)) == list(map(len, two)) == list(map(len, five))
    assert_same_graphs(joined(one), joined(two))
    assert_same_graphs(joined(one), joined(five))


def test_fewer_graphs_are_a_prefix_of_more_and_the_first_reactor_is_simulates():
    many = joined(generate("polyester", 300_000, seed=2))
    for count in (1, 999, 150_001):
        assert_same_graphs(joined(generate("polyester", count, seed=2)), many[:count])
    first = polysim.simulate("polyester", 2).graphs
    assert_same_graphs(many[: len(first)], first)
    assert list(generate("polyester", 0)) == []


def test_reactors_and_seeds_do_not_repeat_each_other():
    masses = [joined(generate("living", 30_000, seed)).mass.reshape(-1, 100) for seed in (0, 1)]
    assert len(np.unique(np.sort(np.concatenate(masses)).round(), axis=0)) == 600


def test_a_drawn_seed_is_kept():
    stream = generate("living", 150)
    assert_same_graphs(joined(stream), joined(generate("living", 150, stream.seed)))
    assert stream.events == 20_000


def test_part_of_a_reactor_is_a_uniform_subset():
    small = Recipe.load("polyester").scaled(0.1)
    firsts = [next(generate(small, 3, seed, 1)).units.mean() for seed in range(1500)]
    assert_mean(firsts, joined(generate(small, 200_000, 0)).units.mean())


def test_reactors_that_rarely_make_a_graph_are_waited_for():
    rare = recipe({"m": species(2, "a")}, reaction("a", "a", rate=1e-4), stop={"time": 1})
    assert len(joined(generate(rare, 20, seed=1))) == 20


@pytest.mark.parametrize(
    "change", [{"species.initiator.count": 0}, {"stop.events": 0}, {"generate.min_degree": 3}]
)
def test_a_recipe_that_makes_no_graph_says_so(change, tmp_path):
    with pytest.raises((RecipeError, SimulationError), match="living: makes no graph"):
        polysim.write(Recipe.load("living").replace(change), tmp_path, 10)
    assert len(polysim.write("living", tmp_path, 10)) == 10


def test_dropping_a_stream_stops_its_threads():
    stream = generate("living", 10**10, threads=2)
    for _ in range(3):
        next(stream)
    del stream
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("polysim")]


def test_progress_rises_to_one():
    shares = []
    list(generate("living", 50_000, progress=shares.append))
    assert shares == sorted(shares) and shares[-1] == 1 and len(shares) > 3


def test_the_example_library_holds_all_sixteen_classes_truly_labelled(library_set):
    assert len(library_set.counts("recipe")) == 16
    assert len(library_set.counts("draw")) == 1000
    for architecture, part in library_set.groups("architecture").items():
        assert_architecture(part[:], architecture)
    for graph in library_set.groups("architecture")["star"]:
        drawn = json.loads(graph.labels["parameters"])
        assert graph.degrees.max() == drawn["arms"]
        assert {graph.species[s] for s in graph.node_species} <= {"core", *drawn["monomers"]}
    graphs = library_set[:]
    assert graphs.mass == pytest.approx(graphs.composition @ library_set.species_table.masses)
    assert library_set.smiles[library_set.species.index("isoprene")] == "[*]CC(C)=CC[*]"


def test_a_library_of_files_and_templates_follows_its_weights(tmp_path):
    Recipe.load("living").save(tmp_path / "mine.toml")
    (tmp_path / "mix.toml").write_text(f"""
        graphs_per_draw = 3
        monomers = {{ s = "{STYRENE}", i = "{ISOPRENE}" }}
        [[entries]]
        recipe = "mine.toml"
        weight = 3
        parameters."species.styrene.count" = {{ low = 500, high = 501 }}
        [[entries]]
        name = "short"
        template = "living"
        parameters = {{ monomers = {{ pick = 2 }}, length = {{ choices = [5, 8] }} }}
    """)
    dataset = polysim.write(tmp_path / "mix.toml", tmp_path / "out", 3001, seed=1)
    assert Counter(dataset.counts("draw").values()) == {3: 1000, 1: 1}
    assert dataset.counts("recipe")["mine"] / 3001 == pytest.approx(0.75, abs=0.06)
    assert len(dataset.counts("parameters")) == 2 + 4
    # Two different initiators share a name.
    assert dataset.species == ("s", "i", "initiator", "styrene", "initiator (2)")
    (tmp_path / "mine.toml").unlink()
    assert_same_graphs(joined(generate(dataset.recipe, 3001, 1)), dataset[:])


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"template": "livng"}, 'entries.0: unknown template "livng"; did you mean "living"?'),
        ({}, "entries.0: give either template or recipe"),
        ({"recipe": "living", "weight": 0}, "entries.0.weight: must be greater than 0"),
        (
            {"template": "living", "parameters": {"length": {"low": 1, "high": 9}}},
            "entries.0: length: must be",
        ),
        (
            {"template": "living", "parameters": {"length": {"low": 9, "hihg": 20}}},
            'did you mean "high"?',
        ),
        ({"template": "living", "parameters": {"monomers": ["styren"]}}, 'did you mean "styrene"?'),
        ({"template": "living", "parameters": {"sequence": "block"}}, "cannot pick 2 of 1"),
    ],
)
def test_a_wrong_library_is_refused_before_it_runs(entry, message):
    with pytest.raises(RecipeError, match=re.escape(message)):
        Library.from_dict({"monomers": {"styrene": STYRENE}, "entries": [entry]})


def test_a_draw_gives_the_graphs_of_its_finished_recipe():
    """Draws skip most checks and all compiling in Python, which must make no difference."""
    ranges = {
        "species.styrene.count": {"low": 500, "high": 5000},
        "reactions.0.rate": {"low": 0.5, "high": 2.0},
        "stop.time": {"low": 0.001, "high": 0.01},
    }
    data = Library.load("library").to_dict()
    base = Recipe.load("living").replace({"stop.time": 1})
    data["entries"].append({"recipe": base.to_dict(), "parameters": ranges, "weight": 3})
    library = Library.from_dict(data)
    table, names = SpeciesTable.from_rows(library.species), set()
    for number in range(150):
        draw = library.draw(1, number)
        values = dict(draw.parameters)
        if "monomers" in values:
            chosen = values.pop("monomers")
            smiles = [data["monomers"][name] for name in chosen]
            finished = polysim.templates.living(smiles, names=chosen, **values)
        else:
            finished = base.replace(values)
        ((graphs, run),) = run_reactors([Job("", draw.program, Request(seed=1))], table, None)
        expected = polysim.simulate(finished, 1)
        assert run.times[-1] == expected.time
        np.testing.assert_array_equal(graphs.edges, expected.graphs.edges)
        np.testing.assert_array_equal(graphs.mass, expected.graphs.mass)
        np.testing.assert_array_equal(
            np.take(table.masses, graphs.node_species),
            np.take(expected.species_table.masses, expected.graphs.node_species),
        )
        names.add(draw.name)
    assert len(names) == 17


def test_a_drawn_value_that_its_range_does_not_show_to_be_wrong_is_refused_by_name():
    parameters = {"architecture": "star", "arms": {"low": 3.0, "high": 8.0}}
    entries = [{"template": "living", "parameters": parameters}]
    library = Library.from_dict({"monomers": {"styrene": STYRENE}, "entries": entries})
    with pytest.raises(RecipeError, match=r"entries\.0 with .*arms: must be a whole number"):
        list(generate(library, 10, 1))
