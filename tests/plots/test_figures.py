"""What the figures draw, and that their labels keep apart."""

import itertools
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from scipy.signal import find_peaks
from scipy.spatial import KDTree
from typer.testing import CliRunner

import polysim
from helpers import ISOPRENE, STYRENE, invoke
from polysim import PolysimError, plots, templates
from polysim.cli import app

LONG = "_poly(styrene-block-isoprene) $\\bad{$ at 60 C in toluene, second batch " * 3
NAMES = [f"{LONG}{number}" for number in range(12)]


@pytest.fixture(scope="module")
def living():
    return polysim.simulate(templates.living(STYRENE, length=50, chains=1000), 1)


def words(figure):
    """Each text that is really drawn, with its box."""
    drawn, draw = {}, Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            drawn[text] = Text.get_window_extent(text, renderer)

    with mock.patch.object(Text, "draw", record):
        FigureCanvasAgg(figure).draw()
    return [(text.get_text(), box) for text, box in drawn.items()]


def assert_legible(figure):
    found = words(figure)
    assert len(found) > 1
    pairs = itertools.combinations(found, 2)
    assert [(a, b) for (a, one), (b, other) in pairs if one.fully_overlaps(other)] == []
    page = figure.bbox.padded(1)
    assert [t for t, box in found if not (page.contains(*box.p0) and page.contains(*box.p1))] == []
    return [text for text, _ in found]


def mw_of(line):
    masses, heights = line.get_data()
    return masses @ heights / heights.sum()


@pytest.mark.parametrize("chains", [30, 100, 50_000])
def test_short_living_chains_give_one_smooth_peak_that_fills_the_axis(chains):
    result = polysim.simulate(templates.living(STYRENE, length=20, chains=chains), 1)
    (axes,) = plots.mass_distribution(result).axes
    masses, heights = axes.lines[0].get_data()
    assert len(find_peaks(heights, prominence=1e-3 * heights.max())[0]) == 1
    assert abs(np.diff(heights)).max() < 0.01 * heights.max()
    assert mw_of(axes.lines[0]) == pytest.approx(result.summary().polymer.mw, rel=0.02)
    inside = (masses > axes.get_xlim()[0]) & (masses < axes.get_xlim()[1])
    assert heights[inside].sum() > 0.99 * heights.sum()
    assert (heights[inside] > 0.02 * heights.max()).mean() > 0.7
    if chains > 1000:
        unit = 104.152
        start = result.graphs.mass[0] - unit * result.graphs.bonds[0]
        lengths = np.arange(5, 40)
        exact = start + unit * lengths
        poisson = scipy.stats.poisson.pmf(lengths, 20) * exact / (start + 20 * unit)
        poisson *= exact * np.log(10) / unit
        assert abs(np.interp(exact, masses, heights) - poisson).max() < 0.03 * poisson.max()


def test_the_default_curve_resolves_the_pulses_of_a_laser():
    recipe = polysim.Recipe.from_dict(
        {
            "reactor": {"molecules": 20_000_000_000},
            "species": {
                "fragment": {"concentration": 0, "mass": 100, "sites": ["radical"]},
                "mma": {"concentration": 9.389, "mass": 100, "dormant": ["head", "tail"]},
            },
            "reactions": [
                {"sites": ["radical", "head"], "rate": 480, "activation_map": {"tail": "radical"}},
                {"sites": ["radical", "radical"], "rate": 2.5e7, "becomes": ["", ""]},
            ],
            "feeds": [{"time": 0, "every": 0.1, "repeat": 20, "add": {"fragment": 5e-7}}],
            "stop": {"time": 2},
        }
    )
    figure = plots.mass_distribution(polysim.simulate(recipe, 1))
    masses, heights = figure.axes[0].lines[0].get_data()
    peaks, _ = find_peaks(heights, prominence=0.1 * heights.max())
    pulse = 480 * 9.389 * 0.1 * 100
    # A pulse makes an edge at each multiple, and the peak follows just behind it.
    assert masses[peaks] / pulse - [1, 2, 3] == pytest.approx([0.05] * 3, abs=0.05)
    assert masses[np.diff(heights).argmax()] == pytest.approx(pulse, rel=0.04)
    assert_legible(figure)


def test_bins_give_the_histogram_of_the_table(living):
    (bars,) = plots.mass_distribution(living, 25).axes[0].patches
    assert bars.get_data().values == pytest.approx(living.mass_distribution(25)["dw_dlogm"])


def test_earlier_states_are_those_of_the_same_run(living):
    moments = {"times": [living.time / 100], "conversions": [0.5, 1]}
    figure = plots.mass_distribution(living, **moments)
    series = polysim.simulate(living.recipe, 1, **moments).series
    assert [mw_of(line) for line in figure.axes[0].lines] == pytest.approx(series["mw"], rel=0.02)
    assert any(text.startswith("50% conversion: Mn 2,6") for text in assert_legible(figure))


def test_runs_are_overlaid_under_their_names(living, living_set):
    figure = plots.mass_distribution({NAMES[0]: living, "set": living_set})
    expected = [run.summary().polymer.mw for run in (living, living_set)]
    assert [mw_of(line) for line in figure.axes[0].lines] == pytest.approx(expected, rel=0.01)
    assert sum(text.startswith(("_poly(", "set: Mn")) for text in assert_legible(figure)) == 2


def test_living_growth_is_straight_in_the_first_order_panel():
    recipe = polysim.Recipe.load("living").scaled(20)
    tables = recipe.to_dict()
    slope = tables["reactions"][0]["rate"] * min(s["count"] for s in tables["species"].values())
    faster = recipe.replace({"reactions.0.rate": 2 * tables["reactions"][0]["rate"]})
    figure = plots.kinetics({NAMES[0]: recipe, NAMES[1]: faster}, 1)
    for factor, line in zip((1, 2), figure.axes[1].lines, strict=True):
        time, logs = line.get_data()
        middle = (logs > 0.1) & (logs < 4)
        assert logs[middle] / time[middle] == pytest.approx(factor * slope, rel=0.03)
    assert_legible(figure)


def points(axes):
    return np.vstack([line.get_xydata() for line in axes.lines if line.get_linestyle() == "None"])


def test_measured_points_stand_where_the_table_puts_them(living):
    table = {"time (ms)": [1, 2], "conversion (%)": [50, 75], "Mn (kg/mol)": [2.5, 4]}
    figure = plots.kinetics(living, measured=pd.DataFrame(table | {"Mn_sd": [0.1, 0.2]}))
    speed, order, size, _ = figure.axes
    np.testing.assert_allclose(points(speed), [[0.001, 50], [0.002, 75]])
    np.testing.assert_allclose(points(order), [[0.001, np.log(2)], [0.002, np.log(4)]])
    np.testing.assert_allclose(points(size), [[50, 2500], [75, 4000]])
    np.testing.assert_allclose(size.collections[0].get_segments()[1], [[75, 3800], [75, 4200]])
    assert "measured" in assert_legible(figure)

    with pytest.warns(UserWarning) as caught:
        table = pd.DataFrame({"time": [0.001, 50], "Mw": [900, 1000], "colour": ["a", "b"]})
        size = plots.kinetics(living, measured=table).axes[2]
    assert "goes on to time 50" in str(caught[0].message) and "colour" in str(caught[1].message)
    assert size.get_xlabel() == "Time" and points(size).tolist() == [[0.001, 900], [50, 1000]]


def test_drift_shows_measured_compositions_and_long_names():
    recipe = templates.living([STYRENE, ISOPRENE], names=[LONG[:150].strip(), "b"])
    table = pd.DataFrame({"conversion": [0.2, 0.6], "cumulative_F2": [0.4, 0.5]})
    figure = plots.composition_drift(recipe, 1, measured=table)
    np.testing.assert_allclose(points(figure.axes[0]), [[20, 0.4], [60, 0.5]])
    assert_legible(figure)


def drawing(**options):
    graphs = polysim.simulate(templates.living(STYRENE, chains=10, **options), 1).graphs
    graph = graphs[int(graphs.mass.argmax())]
    figure = plots.molecule(graph)
    bonds, *dots = figure.axes[0].collections
    places = np.vstack([group.get_offsets() for group in dots])
    lengths = np.linalg.norm(np.diff(bonds.get_segments(), axis=1), axis=2)
    assert len(places) == len(graph) and 0.5 < lengths.min() <= lengths.max() < 2
    return graph, figure, places


@pytest.mark.parametrize(("length", "backbone"), [(100, 0.2), (2000, 0.05), (5000, 0.2)])
def test_a_bottlebrush_has_a_backbone_and_grafts_that_stand_clear(length, backbone):
    graph, figure, places = drawing(
        architecture="comb", grafting=1, length=length, backbone=backbone
    )
    assert not KDTree(places).query_pairs(0.7)
    spine = figure.axes[0].lines[-1].get_xydata()
    grafts = np.count_nonzero(graph.degrees == 3)
    assert grafts < len(spine) < grafts + 2 / backbone + 5
    assert f"backbone, {grafts:,} grafts" in assert_legible(figure)
    if length < 5000:
        assert not spine[:, 1].any()
        assert np.mean(places[:, 1] > 0) == pytest.approx(np.mean(places[:, 1] < 0), abs=0.15)


@pytest.mark.parametrize("length", [100, 2000])
def test_a_stars_arms_point_all_round(length):
    _, figure, places = drawing(architecture="star", arms=5, length=length)
    arms = places[:-1] - figure.axes[0].collections[-1].get_offsets()
    outer = arms[np.linalg.norm(arms, axis=1) > length / 20]
    angles = np.sort(np.arctan2(*outer.T))
    assert np.count_nonzero(np.diff(angles, append=angles[0] + 2 * np.pi) > 0.7) == 5


def test_a_ring_is_round_and_a_large_dendrimer_is_spread_out():
    *_, places = drawing(architecture="cyclic")
    radii = np.linalg.norm(places - places.mean(axis=0), axis=1)
    assert radii.std() < 0.02 * radii.mean()
    *_, places = drawing(architecture="dendrimer", length=2000, generations=4)
    assert len(KDTree(places).query_pairs(0.5)) < 0.1 * len(places)


def ranking():
    scores = np.random.default_rng(0).normal(size=(150, 12))
    table = pd.DataFrame({"score": scores[:, 0], "low": -3, "high": 3})
    return SimpleNamespace(
        predictions=pd.DataFrame(scores, [f"{LONG}{row}" for row in range(150)], NAMES),
        table=table.assign(differs_from_best=True, differs_from_worst=False),
        measure=LONG,
    )


def latent_maps():
    levels = pd.DataFrame({"x": [0] * 11 + [1], "y": 0, "mean": range(12)}, NAMES)
    with mock.patch("polysim.gp.latent_maps", return_value={LONG: levels, "b": levels}):
        return plots.latent_maps(SimpleNamespace(training=SimpleNamespace(target=LONG)))


CHANCES = np.random.default_rng(0).dirichlet(np.ones(12), 120)
CROWDED = {
    "gel": lambda: plots.kinetics("network", 1),
    "sol": lambda: plots.mass_distribution(polysim.simulate("network", 1), unreacted=True),
    "narrow logs": lambda: plots.parity([2e5, 9e5], [2.1e5, 8e5], LONG, is_log=True),
    "wide logs": lambda: plots.parity([1e-9, 1e12], [1e-8, 1e11], "y", is_log=True),
    "confusion": lambda: plots.confusion(NAMES, np.arange(120) % 12, CHANCES),
    "roc": lambda: plots.roc(NAMES, np.arange(120) % 12, CHANCES),
    "heat map": lambda: plots.heat_map(ranking()),
    "intervals": lambda: plots.intervals(ranking()),
    "latent maps": latent_maps,
}


@pytest.mark.parametrize("name", CROWDED)
def test_no_labels_run_together(name):
    assert_legible(CROWDED[name]())


def test_ticks_make_way_in_a_narrow_figure_and_come_back(living):
    figure = plots.mass_distribution(living)
    counts = []
    for width in (6.8, 2.6, 6.8):
        figure.set_figwidth(width)
        counts.append(sum(text.endswith(",000") for text in assert_legible(figure)))
    assert counts[0] == counts[2] > counts[1] > 1


def test_the_command_draws_what_python_draws(tmp_path):
    (table := tmp_path / "t.csv").write_text("time,conversion\n0.01,0.6\n")
    with mock.patch.object(plots, "save", wraps=plots.save) as save:
        out = "--seed", 1, "--out", tmp_path / "a.svg", "--force"
        names = "--label", "one", "--label", "two"
        told = invoke("plot", "living", "diblock", *names, "--conversions", "0.3,0.9", *out)
        invoke("plot", "living", "--kind", "kinetics", "--measured", table, *out)
    assert told["seeds"] == [1, 1]
    overlay, kinetics = (call.args[0] for call in save.call_args_list)
    runs = {"one": polysim.simulate("living", 1), "two": polysim.simulate("diblock", 1)}
    expected = plots.mass_distribution(runs, conversions=[0.3, 0.9])
    assert assert_legible(overlay) == assert_legible(expected)
    assert list(map(mw_of, overlay.axes[0].lines)) == list(map(mw_of, expected.axes[0].lines))
    assert points(kinetics.axes[0]).tolist() == [[0.01, 60]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--times 99", "living: times: 99 is outside the run"),
        ("--conversions 50", "conversions: 50 is outside the run"),
        ("--bins 0", "bins"),
        ("--measured t.csv", "--measured goes with --kind kinetics or drift"),
        ("--kind kinetics --measured t.csv", "t.csv: row 2: conversion: 60 is no fraction"),
        ("diblock --kind molecule", "more than one source goes with"),
        ("diblock --label a", "one for each source"),
        ("diblock --by-site tail", "one run at one time"),
        ("lactide --kind kinetics", "cannot share an axis of time"),
    ],
)
def test_bad_requests_are_explained_and_write_nothing(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("time,conversion\n0.01,60\n")
    done = CliRunner().invoke(app, ["plot", "living", *arguments.split(), "--out", "a.png"])
    assert isinstance(done.exception, PolysimError) and cause in str(done.exception)
    assert not (tmp_path / "a.png").exists()
