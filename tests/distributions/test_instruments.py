"""SEC curves and MALDI spectra of simulated molecules, against theory and hand calculation."""

import math
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from rdkit import Chem
from rdkit.Chem.Descriptors import ExactMolWt
from scipy.signal import find_peaks, peak_widths
from scipy.stats import binom, poisson

import polysim
from helpers import STYRENE, invoke, reaction, recipe
from polysim import PolysimError, maldi, plots, sec, templates
from polysim.distributions.maldi.isotopes import patterns

C, H, O, NA, ELECTRON = 12, 1.00782503, 15.99491462, 22.98976928, 0.00054858  # noqa: E741
OXIDE, WATER = 2 * C + 4 * H + O, 2 * H + O
LN10 = math.log(10)


def glycol(initiators, monomer="*CCO*", length=30, chains=3000, **tables):
    kinds = {
        name: {"count": chains // len(initiators), "smiles": smiles, "sites": ["alkoxide"]}
        for name, smiles in initiators.items()
    }
    kinds["oxide"] = {"count": chains * length, "smiles": monomer, "dormant": ["head", "tail"]}
    growth = reaction("alkoxide", "head", activation_map={"tail": "alkoxide"})
    return recipe(kinds, growth, **tables)


@pytest.fixture(scope="module")
def peg():
    return polysim.simulate(glycol({"water": "*O"}), seed=1)


@pytest.fixture(scope="module")
def mixed():
    return polysim.simulate(glycol({"water": "*O", "_$methanol$": "*OC"}), seed=1)


@pytest.fixture(scope="module")
def network():
    return polysim.simulate("network", seed=1)


def write_profile(path, mean=30, shift=0.0, background=0.0, noise=0.0):
    """PEG + Na with Poisson lengths and carbon's isotopes, sampled evenly in flight time."""
    mz = np.linspace(math.sqrt(400), math.sqrt(2800), 30_000) ** 2
    signal = np.zeros(len(mz))
    for n in range(9, 60):
        for heavy in range(7):
            centre = n * OXIDE + WATER + NA + 1.00335 * heavy + shift
            peak = np.exp(-0.5 * ((mz - centre) / (centre / 5000 / 2.355)) ** 2)
            signal += poisson.pmf(n, mean) * binom.pmf(heavy, 2 * n, 0.0107) * peak / peak.sum()
    signal = signal / signal.max() + background * np.exp(-mz / 1000)
    signal += np.random.default_rng(1).normal(0, noise, len(mz))
    pd.DataFrame({"m/z": mz, "Intensity": 1000 * signal}).round(4).to_csv(path, index=False)
    return path


@pytest.mark.parametrize(("broadening", "skew"), [(0.02, 0), (0.15, 0), (0.05, 0.1)])
def test_the_band_changes_the_averages_as_theory_says(peg, broadening, skew):
    shown, true = sec.predict(peg, broadening=broadening, skew=skew), peg.summary().polymer
    swell, tau = math.exp((broadening * LN10) ** 2 / 2), skew * LN10
    assert shown.distribution.mw == approx(true.mw * swell / (1 + tau), 1e-4)
    assert shown.distribution.mn == approx(true.mn / swell * (1 - tau), 1e-4)
    assert shown.g_factor == approx(1)


def test_mark_houwink_constants_move_the_curve_and_universal_calibration_undoes_that(peg):
    settings = {"broadening": 0.005, "mark_houwink": (0.01, 0.7, 0.05, 0.6)}
    mass = peg.graphs.mass
    apparent = (5 * mass**1.6) ** (1 / 1.7)
    assert sec.predict(peg, **settings).distribution.mw == approx(
        apparent @ mass / mass.sum(), 2e-4
    )
    undone = sec.predict(peg, **settings, universal=True).distribution
    assert undone.mw == approx(peg.summary().polymer.mw, 2e-4)


@pytest.mark.parametrize(("architecture", "g"), [("star", 16 / 36), ("cyclic", 0.5)])
def test_stars_and_rings_look_lighter_by_their_g_factor(architecture, g):
    arms = {"arms": 6} if architecture == "star" else {}
    made = templates.living(STYRENE, architecture=architecture, length=1800, chains=30, **arms)
    result = polysim.simulate(made, seed=1)
    blind = sec.predict(result, branching_exponent=0).distribution.mw
    assert sec.predict(result).distribution.mw / blind == approx(g ** (0.75 / 1.7), 5e-3)
    theta = sec.predict(result, branching_exponent=1.5, mark_houwink=(1, 0.5, 1, 0.5))
    assert theta.distribution.mw / blind == approx(g, 0.01)


def test_the_gel_is_filtered_out_and_the_output_says_so(network):
    sol = network.graphs[~network.graphs.is_gel]
    share = 1 - sol.mass.sum() / network.graphs.mass.sum()
    curve = sec.predict(network, broadening=0.005, branching_exponent=0)
    spectrum = maldi.predict(network, resolution=500)
    assert curve.distribution.mw == approx(sol.summary().polymer.mw, 1e-3)
    assert spectrum.averages.mn == approx(sol.mass.mean(), 5e-3)
    for result, figure in ((curve, plots.chromatogram), (spectrum, plots.spectrum)):
        assert result.to_dict()["gel_filtered_out"] == approx(share)
        assert f"{share:.1%} of the polymer's mass is filtered out" in repr(result)
        assert f"{share:.1%}" in figure(result).get_suptitle()
    with pytest.raises(PolysimError, match="is all gel"):
        sec.predict(network.graphs[network.graphs.is_gel])


def test_a_data_set_of_many_blocks_gives_its_own_averages(living_set):
    true = living_set.summary().polymer
    assert sec.predict(living_set, broadening=0.005).distribution.mw == approx(true.mw, 2e-4)
    spectrum = maldi.predict(living_set, resolution=1000)
    assert spectrum.averages.mn == approx(true.mn, 2e-4)
    assert len(spectrum.peaks) == len(np.unique(living_set.mass.round(3)))


def test_graphs_drawn_by_weight_count_as_fewer_molecules(peg):
    graphs = peg.graphs[:]
    graphs.by_weight = True
    assert sec.predict(graphs, broadening=0.005).distribution.mw == approx(graphs.mass.mean(), 2e-4)
    assert maldi.predict(graphs).averages.mw == approx(graphs.mass.mean() + H, 2e-4)


@pytest.mark.parametrize("calibration", [(-0.5, 12), (-0.0017, 0.0643, -1.197, 14.035)])
def test_a_written_trace_reads_back_as_the_same_curve(peg, tmp_path, calibration):
    constants = (0.01, 0.7, 0.05, 0.6)
    shown = sec.predict(peg, mark_houwink=constants, calibration=calibration)
    shown.trace().save(path := tmp_path / "trace.csv")
    method = sec.Method().updated(calibration=calibration, mark_houwink=constants)
    both = sec.predict(peg, path, method)
    assert both.universal and both.overlap > 0.998
    assert both.measured.distribution.mw == approx(both.distribution.mw, 1e-3)
    assert both.measured.distribution.mw == approx(peg.summary().polymer.mw, 0.01)


def test_overlap_and_limits_of_two_log_normal_curves(peg, tmp_path):
    one = peg.graphs[:1]
    logs = math.log10(one.mass[0]) + np.linspace(0, 0.6, 300)
    heights = np.exp(-0.5 * ((logs - logs[0] - 0.3) / 0.05) ** 2)
    pd.DataFrame({"M": 10**logs, "dw/dlogM": heights}).to_csv(tmp_path / "$a$.csv", index=False)
    both = sec.predict(one, tmp_path / "$a$.csv")
    assert both.overlap == approx(math.erfc(3 / math.sqrt(2)), 0.02)
    sigma = 0.05 * LN10  # only the upper half of the band lies within the file's masses
    upper = math.exp(sigma**2 / 2) * (1 + math.erf(sigma / math.sqrt(2)))
    assert both.within_limits.mw == approx(one.mass[0] * upper, 1e-3)

    (axes,) = plots.chromatogram(both).axes
    tops = [line.get_xdata()[line.get_ydata().argmax()] for line in axes.lines]
    assert tops == approx([one.mass[0], one.mass[0] * 10**0.3], 5e-3)
    assert axes.get_xlim()[0] < tops[0] < tops[1] < axes.get_xlim()[1] < 3 * tops[1]
    simulated, measured = axes.figure.legends[0].get_texts()
    assert f"Mw {both.distribution.mw:,.0f}" in simulated.get_text()
    assert f"$a$.csv: Mn {both.measured.distribution.mn:,.0f}" in measured.get_text()
    assert not measured.get_parse_math()


@pytest.mark.parametrize(
    ("adduct", "gain"),
    [("Na", NA - ELECTRON), ("k+", 38.9637065 - ELECTRON), ("-H", ELECTRON - H)],
)
def test_peg_peaks_lie_where_they_should(peg, adduct, gain):
    spectrum = maldi.predict(peg, adduct=adduct, masses="monoisotopic")
    peaks = spectrum.peaks
    expected = peaks["units"].to_numpy() * OXIDE + WATER + gain
    assert peaks["monoisotopic_mz"].to_numpy() == approx(expected, abs=1e-4)
    assert peaks["mass"].to_numpy() == approx(peaks["units"] * 44.053 + 18.015)
    tops = find_peaks(spectrum.intensity)[0]
    assert spectrum.mz[tops] == approx(expected, 1e-5)
    counts = np.bincount(peg.graphs.units - 1)[peaks["units"]]
    assert spectrum.intensity[tops] == approx(counts / counts.max(), 0.02)
    widths = peak_widths(spectrum.intensity, tops)[0] * np.log(spectrum.mz[1] / spectrum.mz[0])
    assert widths == approx(1e-4, 0.02)


def test_isotopes_merge_into_the_average_mass_at_low_resolution(peg):
    one = peg.graphs[peg.graphs.units == 31][:1]
    sharp, blunt = (maldi.predict(one, resolution=r) for r in (20_000, 100))
    tops = find_peaks(sharp.intensity, height=0.05)[0]
    assert sharp.mz[tops] == approx(30 * OXIDE + WATER + NA + 1.0033 * np.arange(4), abs=0.02)
    first = 60 * 1.07 / 98.93 + 122 * 0.000115 + 31 * 0.00038
    assert sharp.intensity[tops[1]] / sharp.intensity[tops[0]] == approx(first, 0.02)
    assert blunt.series["tallest_mz"][0] == approx(blunt.peaks["average_mz"][0], abs=0.05)


def test_patterns_of_bromine_lithium_and_a_very_large_molecule():
    counts = np.array([[2.0, 0, 0], [0, 1, 0], [0, 0, 50_000]])
    rows, shifts, shares = map(
        np.concatenate, zip(*patterns([(35, 0), (3, 0), (6, 0)], counts), strict=True)
    )
    assert shifts[rows == 0] == approx([0, 1.99795, 3.9959], abs=1e-4)
    assert shares[rows == 0] == approx(binom.pmf([0, 1, 2], 2, 0.4931), abs=1e-4)
    assert shifts[rows == 1] == approx([0, -1.00088], abs=1e-4)
    heavy = (shifts[rows == 2] / 1.0033548).round()
    assert shares[rows == 2] == approx(binom.pmf(heavy, 50_000, 0.0107), abs=1e-8)
    assert shares[rows == 2].sum() == approx(1, abs=1e-5)


def test_groups_caps_and_labelled_atoms_have_their_formulas():
    def ends(made, repeat=OXIDE, **options):
        peaks = maldi.predict(made, seed=1, **options).peaks
        return (peaks["monoisotopic_mz"] - peaks["units"] * repeat - NA + ELECTRON).to_numpy()

    small = {"initiators": {"water": "*O"}, "length": 5, "chains": 50}
    bromide = glycol(**small, sites={"alkoxide": {"smiles": "*Br"}})
    assert ends(bromide) == approx(O + H + 78.918338, abs=1e-4)
    assert ends(glycol(**small), caps={"alkoxide": "*C"}) == approx(O + C + 4 * H, abs=1e-4)
    labelled = glycol(**small, monomer="*[13CH2]CO*")
    assert ends(labelled, OXIDE + 1.0033548) == approx(WATER, abs=1e-4)
    vague = maldi.predict(glycol(**small, sites={"alkoxide": {"mass": 79.9}}), seed=1)
    assert "no formula is known for alkoxide" in vague.notes[0]


@pytest.mark.parametrize(
    ("smiles", "loss"), [("*C(=O)CCCCCO*", 0), ("OC(=O)CCCCCO", 18.015)], ids=["unit", "monomer"]
)
def test_a_polyester_has_chains_and_rings_that_differ_by_water(smiles, loss):
    kinds = {"ester": {"count": 300, "smiles": smiles, "sites": ["acid", "hydroxyl"]}}
    made = recipe(
        kinds,
        reaction("acid", "hydroxyl", mass_loss=loss),
        stop={"conversion": 0.99, "of": ["acid"]},
    )
    peaks = pd.concat(maldi.predict(made, seed=seed, resolution=100).peaks for seed in range(4))
    ends = peaks["monoisotopic_mz"] - peaks["units"] * (6 * C + 10 * H + 2 * O) - NA + ELECTRON
    assert set(peaks["end_groups"]) == {"ring", "free acid + free hydroxyl"}
    assert ends.to_numpy() == approx(np.where(peaks["end_groups"] == "ring", 0, WATER), abs=2e-3)


@pytest.mark.parametrize(
    "make",
    [
        lambda: templates.living(STYRENE, architecture="crosslinked", length=30, chains=20),
        lambda: templates.living(STYRENE, architecture="comb", length=30, chains=20),
        lambda: templates.step_growth(["OC(=O)CCCCC(=O)O", "OCCO"], kind="A2+B2", molecules=200),
        lambda: templates.raft(STYRENE, length=20, chains=30),
        lambda: templates.degradation("*C(=O)CCCCCO*", length=50, chains=20, conversion=0.05),
    ],
)
def test_ions_are_the_molecules_that_rdkit_weighs(make):
    result = polysim.simulate(make(), seed=1)
    exact = [ExactMolWt(Chem.MolFromSmiles(graph.to_smiles())) for graph in result.graphs]
    peaks = maldi.predict(result, resolution=100).peaks
    ions = np.repeat(peaks["monoisotopic_mz"], (peaks["share"] * len(result)).round().astype(int))
    assert np.sort(ions) == approx(np.sort(exact) + NA - ELECTRON, abs=1e-3)


def test_a_whole_vinyl_monomer_gives_the_ions_of_its_repeat_unit():
    whole, unit = (
        maldi.predict(templates.living(smiles, length=20, chains=20), seed=1).peaks
        for smiles in ("C=Cc1ccccc1", STYRENE)
    )
    assert whole["monoisotopic_mz"].to_numpy() == approx(unit["monoisotopic_mz"].to_numpy())


@pytest.mark.filterwarnings("error")
def test_a_measured_profile_is_assigned_to_its_series_and_drawn_below_it(mixed, tmp_path):
    path = write_profile(tmp_path / "peg.csv", background=0.3, noise=0.002)
    spectrum = maldi.predict(mixed, path, resolution=5000)
    assert spectrum.measured_averages.mn == approx(30 * 44.053 + 18.015, 2e-3)
    assert spectrum.measured_averages.dispersity == approx(1 + 30 / 30.41**2, abs=2e-3)
    series = spectrum.series.set_index("end_groups")
    assert series["share"].to_numpy() == approx(0.5, abs=0.01)
    assert series["measured_share"]["water + free alkoxide"] > 0.99
    assert spectrum.table()["measured"].max() == approx(1, 0.05)

    whole, detail = plots.spectrum(spectrum).axes
    assert np.ptp(detail.get_xlim()) == approx(2.6 * 44.6, 0.02)
    labels = [text.get_text() for text in whole.figure.legends[0].get_texts()]
    for line, label in zip(detail.lines[:2], labels, strict=False):
        rest = (line.get_xdata()[np.nanargmax(line.get_ydata())] - WATER - NA) % OXIDE
        offset = C + 2 * H if label.startswith("_$methanol$") else 0
        assert (rest - offset + 1) % OXIDE == approx(1, abs=0.03)
    assert detail.lines[2].get_ydata().min() == approx(-1, 0.1)
    assert f"peg.csv: Mn {spectrum.measured_averages.mn:,.0f}" in labels[2]

    wrong = maldi.predict(mixed, path, adduct="Cs", resolution=5000)
    assert wrong.explained < 0.01


def test_an_unresolved_hump_is_not_silently_taken_for_baseline(tmp_path):
    mz = np.linspace(5000, 15_000, 4000)
    hump = np.exp(-0.5 * ((mz - 10_000) / 900) ** 2) * (1 + 0.3 * np.cos(2 * np.pi * mz / 104))
    pd.DataFrame({"m/z": mz, "I": hump}).to_csv(path := tmp_path / "hump.csv", index=False)
    with pytest.warns(UserWarning, match="add baseline=False"):
        maldi.read(path)
    assert maldi.read(path, baseline=False).ions == approx(hump)


@pytest.mark.parametrize(
    "text",
    [
        "1018 10\n1062 30\n1106 10\n",
        "PEG\n\nIntens.;m/z\n10,0;1106,0\n30,0;1062,0\n10,0;1018,0\n",
        "m/z,time,Intens.,SN,Rel. Intens.\n1018,1,10,5,0.3\n1062,2,30,9,1\n1106,3,10,5,0.3\n",
        "Mass (kDa)\tHeight\n1.018\t10\n1.062\t30\n1.106\t10\n",
    ],
)
def test_peak_lists_as_people_save_them(tmp_path, text):
    (path := tmp_path / "peaks.txt").write_text(text)
    recording = maldi.read(path)
    assert recording.mz == approx([1018, 1062, 1106]) and not recording.is_profile
    assert recording.ions == approx([10, 30, 10])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no rows of m/z"),
        ("m/z,I\n1000,1\n1044,oops\n1088,1\n", "line 3: 'oops' is not a number"),
        ("m/z,I\n1000,1\n-5,1\n", "line 3: m/z must be above 0"),
        ("m/z,I\n1000,0\n1044,0\n", "no intensity above 0"),
        ("m/z,a,b\n1000,1,2\n1044,1,2\n", "choose with columns="),
    ],
)
def test_bad_spectra_are_refused_by_name(tmp_path, text, message):
    (path := tmp_path / "bad.csv").write_text(text)
    with pytest.raises(PolysimError, match=rf"bad\.csv: .*{message}"):
        maldi.read(path)


@pytest.mark.parametrize(
    ("predict", "options", "message"),
    [
        (sec.predict, {"broadening": 0}, "broadening must lie between"),
        (sec.predict, {"universal": True}, "needs the Mark-Houwink constants"),
        (sec.predict, {"mark_houwink": (0.7, 14, 0.7, 12)}, "the order is K, a"),
        (sec.predict, {"mark_houwink": (1e-20, 0.7, 1, 0.7)}, "in one unit"),
        (sec.predict, {"seed": 1}, "a seed goes with a recipe"),
        (maldi.predict, {"adduct": "Nah"}, 'did you mean "Na"'),
        (maldi.predict, {"resolution": math.nan}, "resolution must lie between"),
        (maldi.predict, {"limits": (5e4, 6e4)}, "none between 50,000 and 60,000"),
        (maldi.predict, {"caps": {"alkoxyde": "*C"}}, 'did you mean "alkoxide"'),
        (maldi.predict, {"caps": {"alkoxide": "C"}}, "must have one"),
    ],
)
def test_bad_settings_are_refused(peg, predict, options, message):
    with pytest.raises(PolysimError, match=message):
        predict(peg, **options)


def test_the_commands_write_curves_that_read_back_as_what_they_print(peg, tmp_path):
    def run(line):
        return invoke(*line.split(), "--seed", "1")

    with chdir(tmp_path):
        peg.recipe.save("peg.toml")
        first = run("instrument sec peg.toml --calibration=-0.5,12 --out s.csv --trace t.csv")
        assert first["true"]["mn"] == approx(peg.summary().polymer.mn)
        for file in ("s.csv", "t.csv --calibration=-0.5,12"):
            again = run(f"instrument sec peg.toml --measured {file}")
            assert again["measured"]["mw"] == approx(first["simulated"]["mw"], 1e-3)
        options = "instrument maldi peg.toml --resolution 1000 --cap alkoxide=*C(C)=O"
        first = run(f"{options} --out m.csv --peaks p.csv")
        again = run(f"{options} --measured m.csv")
        assert again["measured"]["mn"] == approx(first["simulated"]["mn"], 1e-4)
        assert again["explained"] > 0.999
        peaks = pd.read_csv("p.csv")
        assert peaks["mass"] @ peaks["share"] == approx(first["true"]["mn"] + 43.045)
