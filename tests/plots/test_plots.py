import numpy as np
import pytest

import polysim
from helpers import ISOPRENE, STYRENE
from polysim import plots, templates
from polysim.simulation.scaling import Scaling, SizePoint, ThreadPoint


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


def test_parity_puts_measured_along_x_and_leaves_gaps_out():
    (axes,) = plots.parity([1, 10, np.nan], [10, 10, 5], "y").axes
    assert axes.collections[0].get_offsets().tolist() == [[1, 10], [10, 10]]
    assert (axes.get_xlabel(), axes.get_title()) == ("measured y", "2 rows, MAE 4.5")
    (axes,) = plots.parity([1, 10], [10, 10], "y", is_log=True).axes
    assert (axes.get_yscale(), axes.get_title()) == ("log", "2 rows, MAE 0.5 decades")


@pytest.mark.parametrize(("std", "covered"), [(1, 0.9), (0.5, 0.59)])
def test_calibration_shows_intervals_that_are_too_narrow(std, covered):
    measured = np.random.default_rng(0).normal(size=10_000)
    curve = plots.calibration(measured, 0 * measured, std).axes[0].lines[1]
    assert np.interp(0.9, *curve.get_data()) == pytest.approx(covered, abs=0.02)


def test_roc_and_confusion_count_the_right_rows():
    truth, of_b = [0, 0, 0, 1], np.array([0.1, 0.2, 0.9, 0.8])
    chances = np.column_stack([1 - of_b, of_b])
    figure = plots.roc(["a", "b"], truth, chances)
    false, true = figure.axes[0].lines[1].get_data()
    assert false[true == 1].min() == pytest.approx(1 / 3)
    assert figure.legends[0].get_texts()[1].get_text() == "b, AUC 0.667"
    (image,) = plots.confusion(["a", "b"], truth, chances).axes[0].images
    np.testing.assert_allclose(image.get_array(), [[2 / 3, 1 / 3], [0, 1]])


def test_scaling_shows_what_was_measured_beside_the_ideal():
    sizes = [SizePoint(100, 90, 0.5, 2e6), SizePoint(1000, 900, 4.0, 3e7)]
    threads = [ThreadPoint(2, 50.0, 1.0), ThreadPoint(4, 80.0, 1.6)]
    panels = plots.scaling(Scaling("mine", sizes, threads, 0.9)).axes
    drawn = [line.get_xydata().tolist() for axes in panels for line in axes.lines]
    assert drawn[:2] == [[[100, 0.5], [1000, 4]], [[100, 2], [1000, 30]]]
    assert drawn[2:] == [[[2, 50], [4, 80]], [[2, 50], [4, 100]]]
