"""What holds for any recipe."""

import tomllib
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

import polysim
from helpers import reaction, species

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=150, database=None
)
settings.load_profile("seeded")

site = st.sampled_from("abc")
site_or_none = st.sampled_from(["a", "b", "c", ""])


@st.composite
def recipes(draw, *, only_bonds):
    """With only bonds and maps that remove nothing, every site is free or in a bond."""
    kinds = {"all": species(draw(st.integers(0, 30)), *"abc", mass=50.0)}
    for number in range(draw(st.integers(0, 3))):
        sites = draw(st.lists(site, max_size=5))
        kinds[f"s{number}"] = species(draw(st.integers(0, 60)), *sites, mass=60.0 + number)
    maps = st.dictionaries(site, site if only_bonds else site_or_none, max_size=2)
    reactions = []
    for _ in range(draw(st.integers(1, 5))):
        sites = draw(st.lists(site, min_size=2 if only_bonds else 1, max_size=2))
        row = reaction(*sites, rate=draw(st.floats(0.01, 100)))
        row["activation_map"] = draw(maps | st.tuples(*[maps] * len(sites)))
        if len(sites) == 2 and (only_bonds or draw(st.booleans())):
            row["mass_loss"] = 2.0
        else:
            row["becomes"] = [draw(site_or_none) for _ in sites]
        reactions.append(row)
    feeds = [
        {"time": draw(st.floats(0, 0.01)), "add": {"all": 7}, "duration": draw(st.floats(0, 0.01))}
    ]
    data = {"species": kinds, "reactions": reactions, "stop": {"time": 0.02}}
    return polysim.Recipe.from_dict(data | {"feeds": feeds[: draw(st.integers(0, 1))]})


def charged(recipe):
    return sum(
        map(Counter, recipe.compiled.fed),
        Counter(dict(zip(recipe.species, recipe.compiled.counts, strict=True))),
    )


@given(recipes(only_bonds=False), st.integers(0, 2**64 - 1))
def test_graphs_are_connected_and_units_and_mass_are_conserved(recipe, seed):
    result = polysim.simulate(recipe, seed)
    graphs = result.graphs
    assert (graphs.edges >= 0).all()
    assert (graphs.edges < np.repeat(graphs.units, graphs.bonds)[:, None]).all()
    assert (graphs.edges[:, 0] != graphs.edges[:, 1]).all()
    assert connected_components(graphs.to_scipy())[0] == len(graphs)

    for name, bonded in zip(recipe.species, graphs.composition.sum(axis=0), strict=True):
        assert bonded + result.unreacted.get(name, charged(recipe)[name]) == charged(recipe)[name]
    assert graphs.mass == pytest.approx(
        graphs.composition @ recipe.compiled.masses - 2 * graphs.bonds
    )


@given(recipes(only_bonds=True), st.integers(0, 1000))
def test_sites_are_conserved(recipe, seed):
    result = polysim.simulate(recipe, seed)
    sites = np.array([len(row.all_sites) for row in recipe.spec.species.values()])
    at_start = sites @ [charged(recipe)[name] for name in recipe.species]
    assert sum(result.free_sites.values()) + 2 * result.events == at_start
    assert len(result.graphs.edges) == result.events
    assert (result.graphs.degrees <= sites[result.graphs.node_species]).all()


@given(recipes(only_bonds=False))
@settings(max_examples=40)
def test_a_written_recipe_reads_back_the_same(recipe):
    assert polysim.Recipe.from_dict(tomllib.loads(recipe.to_toml())) == recipe
