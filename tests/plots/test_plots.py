import numpy as np
import pytest

import polysim
from helpers import ISOPRENE, STYRENE
from polysim import plots, templates


def legend(figure):
    return [text.get_text() for text in figure.axes[0].get_legend().get_texts()]


def test_the_distribution_has_unit_area_and_marks_the_averages(living_set):
    figure = plots.mass_distribution(living_set)
    masses, heights = figure.axes[0].lines[0].get_data()
    assert np.trapezoid(heights, np.log10(masses)) == pytest.approx(1)
    near_peak = heights[heights > 0.01 * heights.max()]
    assert np.count_nonzero(np.diff(np.sign(np.diff(near_peak)))) == 1  # no comb
    assert legend(figure)[0] == "Mn 10,473"
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_kinetics_shows_the_run_that_was_given():
    result = polysim.simulate("network", 3)
    speed, _, _, _, gel = plots.kinetics(result).axes
    assert speed.lines[0].get_xydata()[-1] == pytest.approx([result.time, 80])
    assert gel.lines[0].get_ydata()[-1] == pytest.approx(result.summary().gel_fraction)


def test_drift_runs_from_mayo_lewis_to_the_charge():
    recipe = templates.living([STYRENE, ISOPRENE], sequence="gradient", chains=1000)
    overall, latest = plots.composition_drift(recipe, 1).axes[0].lines[:2]
    assert latest.get_ydata()[0] == pytest.approx(5 / 6, abs=0.03)
    assert overall.get_ydata()[-1] == pytest.approx(0.5)


@pytest.mark.parametrize("architecture", ["linear", "star", "crosslinked"])
def test_a_drawing_has_every_unit_and_users_names_as_text(architecture, tmp_path):
    names = ["_$\\bad{$", "b"]
    recipe = templates.living([STYRENE, ISOPRENE], architecture=architecture, names=names)
    graph = next(polysim.generate(recipe, 1, 1))[0]
    figure = plots.molecule(graph)
    bonds, *dots = figure.axes[0].collections
    assert sum(len(group.get_offsets()) for group in dots) == len(graph)
    lengths = np.linalg.norm(np.diff(bonds.get_segments(), axis=1), axis=2)
    assert len(lengths) == len(graph.edges) and 0.5 < lengths.min() <= lengths.max() < 2
    assert any(label.startswith(names[0]) for label in legend(figure))
    plots.save(figure, tmp_path / "molecule.svg")
