"""Data sets that a release wrote must go on opening."""

import json
from pathlib import Path

import pytest

import polysim


def test_format_version_1_opens_whole():
    dataset = polysim.open(Path(__file__).parents[1] / "data/dataset-v1")
    dataset.verify()
    expected = json.loads((Path(__file__).parents[1] / "data/dataset-v1.json").read_text())
    assert (dataset.seed, list(dataset.species)) == (1, expected["species"])
    assert isinstance(dataset.recipe, polysim.Library)
    assert dataset.unreacted == expected["unreacted"]
    rows = [
        {"node_species": g.node_species.tolist(), "edges": g.edges.tolist(), "mass": g.mass}
        | g.labels
        for g in dataset
    ]
    assert rows == expected["graphs"]
    with pytest.raises(polysim.PolysimError, match="no record of their free sites"):
        dataset.split_by("anion")
