"""One reactor of each kind of chemistry, for pytest-benchmark."""

import pytest

import cases
import polysim


@pytest.mark.parametrize("scale", [1, 100, 1000])
@pytest.mark.parametrize("name", cases.chemistries(1))
def test_chemistry(benchmark, name, scale):
    recipe = cases.chemistries(scale)[name]

    def run():
        result = polysim.simulate(recipe, 1, progress=False)
        return result, result.graphs.columns

    result, _ = benchmark(run)
    benchmark.extra_info["events"] = result.events
    assert len(result.graphs) > 0
