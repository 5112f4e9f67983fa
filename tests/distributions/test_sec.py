import itertools
import json

import numpy as np
import openpyxl
import pytest
from scipy.io import netcdf_file

from helpers import run_command
from polysim import PolysimError, plots, sec
from polysim.distributions import LogNormal, Mixture

TRUTH = LogNormal(30_000, 45_000)
LINE = (-0.5, 12.0)
TIME = np.linspace(0, 24, 1201)
MASS = np.geomspace(1000, 1.5e6, 161)


def signal(distribution=TRUTH):
    return distribution.dw_dlogm(10 ** np.polyval(LINE, TIME))


def bump(at, width=0.1):
    return np.exp(-(((TIME - at) / width) ** 2) / 2)


def lines(*columns, separator=",", style=".6g"):
    rows = zip(*columns, strict=True)
    return "".join(separator.join(f"{value:{style}}" for value in row) + "\n" for row in rows)


@pytest.fixture
def read(tmp_path):
    def from_text(text, name="data.csv", encoding="utf-8", **settings):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return sec.read(tmp_path / name, **settings)

    return from_text


def assert_averages(analysis, truth=TRUTH, rel=0.003):
    found = analysis.distribution
    assert (found.mn, found.mw) == pytest.approx((truth.mn, truth.mw), rel=rel)


@pytest.mark.parametrize(
    ("name", "mn", "mw"),
    [
        ("wingpc_ascii.txt", 75_400, 121_800),
        ("wingpc_latin1.txt", 31_710, 58_840),
        ("shimadzu_labsolutions.txt", 11_989, 13_739),
        ("reptate.gpc", 144_000, 407_000),
        ("polymerchar.xlsx", 27_612, 140_724),
    ],
)
def test_real_exports(name, mn, mw, shared):
    assert_averages(sec.read(shared / "data/sec" / name), LogNormal(mn, mw))


def test_real_traces(shared):
    folder = shared / "data/sec"
    polynomial = [-0.001701334, 0.064349247, -1.19728957, 14.035147838]
    standard = sec.read(folder / "tosoh_trace.csv", calibration=polynomial).distribution
    assert standard.mp == pytest.approx(85_500, rel=0.01) and standard.dispersity < 1.05
    calibration = sec.calibrate(folder / "waters_standards")
    # The last two standards elute at 9.1 and 9.6 minutes, below their traces' highest points.
    assert 10 ** calibration.log_mass(np.array([9.14, 9.58])) == pytest.approx(
        [1930, 1100], rel=0.25
    )
    sample = sec.read(folder / "waters_sample.arw", calibration=calibration)
    assert sample.limits[0] < 7.2 < 8.4 < sample.limits[1] < 9.6


EVEN = np.linspace(500, 900_000, 3000)


@pytest.mark.parametrize(
    ("header", "x", "y"),
    [
        ("M (g/mol),dw/dlogM", MASS, TRUTH.dw_dlogm(MASS)),
        ("LOG M,dWf/dLogM", np.log10(MASS)[::-1], TRUTH.dw_dlogm(MASS)[::-1]),
        ("w(log M),Molar mass [kDa]", TRUTH.dw_dlogm(MASS), MASS / 1000),
        ("Molecular weight,Weight fraction", MASS, TRUTH.dw_dlogm(MASS)),
        ("MW,Cumulative %", MASS, 100 - 100 * TRUTH.cdf(MASS, "weight")),
        ("mass,dw/dM", EVEN, TRUTH.weight_density(EVEN)),
        ("mass,dn/dM", EVEN, TRUTH.number_density(EVEN)),
    ],
)
def test_headers_say_what_the_axes_are(header, x, y, read):
    assert_averages(read(f"{header}\n{lines(x, y)}"))


def test_ambiguous_axes_must_be_named(read):
    slices = lines(EVEN, TRUTH.weight_density(EVEN))
    with pytest.raises(PolysimError, match=r"data\.csv: the first column has no header.*x='time'"):
        read(slices)
    with pytest.raises(PolysimError, match=r'"weight fraction", could be several things.*y='):
        read("M,weight fraction\n" + slices)
    assert_averages(read(slices, x="mass", y="slices"))
    three = "a,b,c\n" + lines(MASS, MASS, TRUTH.dw_dlogm(MASS))
    with pytest.raises(PolysimError, match="columns="):
        read(three)
    assert_averages(read(three, columns=("1", "C"), x="mass", y="dw/dlogM"))


CLEAN = "M,dw/dlogM\n" + lines(MASS, TRUTH.dw_dlogm(MASS))
GROUPED = "M\tdw/dlogM\n" + lines(MASS, TRUTH.dw_dlogm(MASS), separator="\t", style=",.7f")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ", "),
        'Run 7, "état\n,\n' + CLEAN.replace("\n", ",\n\n") + "Total,1\n",
        CLEAN.replace("M,dw/dlogM", "Molar mass,dw/dlogM\ng/mol,-"),
        GROUPED,
        GROUPED.translate(str.maketrans(",.", ".,")),
    ],
    ids=range(8),
)
def test_tables_as_people_save_them(text, read):
    assert_averages(read(text), read(CLEAN).distribution, rel=1e-4)


def test_workbooks(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Sample 4"], [], [None, "log M", "dw/dlog M"]]:
        book.active.append(row)
    for mass in MASS:
        book.active.append([None, np.log10(mass), float(TRUTH.dw_dlogm(mass))])
    book.save(tmp_path / "a.xlsx")
    assert_averages(sec.read(tmp_path / "a.xlsx"))


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (CLEAN.replace("\n1000,", "\n1000,n/a"), "a.csv", "line 2: 'n/a.*' is not a number"),
        (CLEAN.replace("\n1000,", "\nn/a,"), "a.csv", "line 2: 'n/a' is not a number"),
        (CLEAN + "2e6,\n3e6,0\n", "a.csv", "line 163: a value is missing"),
        (CLEAN + "oops,0\n3e6,0\n", "a.csv", "line 163: 'oops' is not a number"),
        ("M\tdw/dlogM\n" + "12,500\t1\n" * 9, "a.txt", "12,500 could have a decimal mark"),
        (
            "time,signal\n" + lines(TIME, signal()),
            "a.csv",
            "needs a calibration: give calibration=",
        ),
        ("M,dw/dlogM\n" + lines(MASS, 0 * MASS), "a.csv", "no peak"),
        ("", "a.csv", "no two columns"),
        ("text", "a.xlsx", "not a readable xlsx"),
    ],
    ids=range(9),
)
def test_unreadable_files_say_why(text, name, message, read):
    with pytest.raises(PolysimError, match=f"{name}: .*{message}"):
        read(text, name)


def test_a_trace_with_drift_noise_and_solvent_peaks():
    noise = np.random.default_rng(0).normal(0, 1e-3, len(TIME))
    trace = sec.Trace(TIME, signal() + 3 - 0.05 * TIME + noise + 9 * bump(21) - 5 * bump(22))
    analysis = sec.analyze(trace, calibration=LINE)
    assert_averages(analysis, rel=0.01)
    raw, masses = plots.sec(analysis).axes
    whole, (at, baseline) = (line.get_data() for line in raw.lines)
    assert np.array_equal(whole, [TIME, trace.signal]) and (at[0], at[-1]) == analysis.limits
    assert baseline == pytest.approx(3 - 0.05 * at, abs=2e-3)
    marks = [line.get_xdata()[0] for line in masses.lines]
    assert marks == [analysis.distribution.mn, analysis.distribution.mw]
    for flat in (noise + 0.05 * TIME, 0 * TIME, noise - signal(), bump(21)):
        with pytest.raises(PolysimError, match="no peak"):
            sec.analyze(sec.Trace(TIME, flat), calibration=LINE)


def test_separate_polymer_peaks_both_count_and_an_additive_does_not():
    blend = Mixture([LogNormal(8000, 8200), LogNormal(3e5, 3.1e5)], [0.8, 0.2])
    with pytest.warns(UserWarning, match="taken for solvent"):
        analysis = sec.analyze(sec.Trace(TIME, signal(blend) + bump(18.6)), calibration=LINE)
    assert_averages(analysis, blend)


def test_a_shoulder_before_the_solvent_does_not_tilt_the_baseline():
    trace = sec.Trace(TIME, signal() + 0.02 * TIME + 0.2 * bump(18.2, 1.0))
    analysis = sec.analyze(trace, calibration=sec.Calibration(coefficients=LINE, span=(11, 16.5)))
    assert analysis.baseline == pytest.approx(0.02 * TIME, abs=1e-3)


def test_limits_inside_the_peak_keep_the_baseline():
    analysis = sec.analyze(sec.Trace(TIME, signal() + 1), calibration=LINE, limits=(15, 10))
    kept = np.geomspace(10**4.5, 1e7, 2000)
    assert analysis.distribution.mw == pytest.approx(
        np.average(kept, weights=TRUTH.dw_dlogm(kept)), rel=0.01
    )


def test_a_curved_calibration_weighs_slices_by_their_width():
    curved = (-0.012, -0.15, 9.5)
    logs = np.polyval(curved, TIME)
    trace = sec.Trace(TIME, -TRUTH.dw_dlogm(10**logs) * np.gradient(logs))
    assert_averages(sec.analyze(trace, calibration=curved))
    with pytest.raises(PolysimError, match="highest power first"):
        sec.analyze(trace, calibration=curved[::-1])


def test_mark_houwink(read):
    # With a = 1 for the standards and 0.5 for the sample, M = (2 Ms^2)^(2/3).
    converted = read(CLEAN, mark_houwink=(2e-4, 1, 1e-4, 0.5)).distribution
    expected = np.average((2 * MASS**2) ** (2 / 3), weights=TRUTH.dw_dlogm(MASS))
    assert converted.mw == pytest.approx(expected, rel=0.003)


def waters(name, values, in_columns):
    fields = [('"Vial"', "3"), ('"SampleName"', f'"{name}"'), ('"Injection"', "1")]
    rows = zip(*fields, strict=True) if in_columns else fields
    return "".join("\t".join(row) + "\r" for row in rows) + lines(TIME, values, separator="\t")


@pytest.mark.parametrize("in_columns", [False, True])
def test_standards_a_method_and_a_folder(in_columns, tmp_path):
    for folder in ("standards", "runs"):
        (tmp_path / folder).mkdir()
    names = {"PS 1.2MDa": 1.2e6, "PS_2 88,5 kDa": 88_500, "PS 12,400": 12_400, "ps1000": 1000}
    for i, (name, mass) in enumerate(names.items()):
        values = bump(24 - 2 * np.log10(mass)) + 3 * bump(21) + 0.2 * TIME
        (tmp_path / f"standards/{i}.arw").write_text(waters(name, values, in_columns))
    (tmp_path / "runs/good.arw").write_text(waters("x", signal(), in_columns))
    (tmp_path / "runs/blank.arw").write_text(waters("y", 0 * TIME, in_columns))

    options = ("--standards", "standards", "--save-method", "m.json", "--plot", "a.png", "--json")
    one = json.loads(run_command("sec", "runs/good.arw", *options, cwd=tmp_path).stdout)
    assert (one["mn"], one["mw"]) == pytest.approx((30_000, 45_000), rel=0.01)
    done = run_command("sec", "runs", "--method", "m.json", "--json", cwd=tmp_path)
    blank, good = json.loads(done.stdout)["files"]
    assert (done.returncode, good) == (1, one) and "no peak" in blank["error"]


def test_standards_from_a_table(tmp_path):
    (tmp_path / "s.csv").write_text("Mp (kDa);RT (min)\n1000;12,0\n100;14,0\n10;16,0\n")
    assert sec.calibrate(tmp_path / "s.csv").coefficients == pytest.approx(LINE)


def test_method_version_1_opens_and_a_newer_one_says_to_upgrade(tmp_path):
    text = '{"format": "polysim-sec-method", "format_version": 1, "limits": [11, 19],'
    text += '"calibration": {"coefficients": [-0.5, 12], "span": [11, 19]}}'
    (tmp_path / "m.json").write_text(text)
    assert_averages(sec.analyze(sec.Trace(TIME, signal()), tmp_path / "m.json"))
    (tmp_path / "m.json").write_text(text.replace('version": 1', 'version": 2'))
    with pytest.raises(PolysimError, match="upgrade polysim"):
        sec.Method.load(tmp_path / "m.json")


def test_wingpc_with_two_detectors_and_a_lying_header(read):
    other = LogNormal(50_000, 60_000)
    table = lines(
        MASS,
        other.dw_dlogm(MASS),
        0 * MASS,
        TRUTH.dw_dlogm(MASS),
        0 * MASS,
        separator="\t",
        style=".5E",
    )
    text = "Column :\t5µm\nMn:\t1.0E+3\tg/mol\nRAWstart :\nVolume\tUV\tRID\n"
    text += lines(TIME, 0 * TIME, signal(), separator="\t") + "RAWstop :\n"
    text += f"MWDstart :\nMolar mass\tUV 254\tIntegral[%]\tRID\tIntegral[%]\n\n{table}MWDstop :\n"
    assert_averages(read(text, "a.txt", "latin-1"))
    assert_averages(read(text.replace(".", ","), "a.txt", detector="uv"), other)
    assert_averages(read(text, "a.txt", calibration=LINE))
    with pytest.raises(PolysimError, match="cut off"):
        read(text[:-3000], "a.txt")


@pytest.mark.parametrize("separator", ["\t", ","])
def test_shimadzu_finds_the_polymer_among_the_peaks(separator, read):
    heights = signal() + 30 * bump(5) + 30 * bump(21)
    peak = np.select(
        [abs(TIME - 5) < 1, abs(TIME - 21) < 1, TIME > 19, TIME > 15, TIME > 11], [1, 4, 0, 3, 2]
    )
    columns = (column[peak > 0] for column in (peak, TIME, 10 ** np.polyval(LINE, TIME), heights))
    slices = "[GPC Slice Data Table(Detector B)]\n# of Peaks,4\nPeak#,R.Time,M.W.,Height\n" + lines(
        *columns
    )
    rest = "[Configuration]\nDetector ID,Detector A,Detector B\nDetector Name,UV,RID\n"
    rest += "[GPC Calibration Curve Table(Detector B)]\n# of Points,4\n"
    rest += "#,Time(min),M.W.,Weight,Error,Active\n"
    rest += "1,11,3162278,1,0,ON\n2,14,100000,1,0,ON\n3,15,5,1,0,OFF\n4,19,316.2,1,0,ON\n"
    rest += "Calibration Curve,Linear\n"
    for name, values in {"A": bump(14), "B": heights}.items():
        rest += f"[LC Chromatogram(Detector {name}-Ch1)]\nR.Time (min),Intensity\n" + lines(
            TIME, values
        )
    for text in (rest + slices, rest):
        assert_averages(read(text.replace(",", separator), "a.txt"))
    assert read((rest + slices).replace(",", separator), "a.txt", peak=2).distribution.mn > 45_000


@pytest.mark.parametrize("family", ["log-normal", "schulz-zimm"])
@pytest.mark.parametrize(
    "flaws", [{}, {"broadening": 0.1, "skew": 0.08}, {"noise": 0.02, "drift": -0.5}]
)
def test_a_simulated_trace_reads_as_asked(family, flaws):
    run = sec.simulate(30_000, 54_000, family, **flaws, seed=1)
    assert_averages(sec.analyze(run.trace, run.method), LogNormal(30_000, 54_000), rel=0.001)
    sigma, tau = (np.log(10) * flaws.get(k, v) for k, v in (("broadening", 0.02), ("skew", 0)))
    if "noise" in flaws:
        assert run.trace.noise == pytest.approx(0.02, rel=0.1)
    else:
        assert run.true.dispersity == pytest.approx(
            1.8 * (1 - tau**2) / np.exp(sigma**2), rel=0.005
        )
        assert run.true.mw == pytest.approx(54_000 * (1 + tau) / np.exp(sigma**2 / 2), rel=0.002)


def test_a_band_wider_than_the_sample_is_refused():
    with pytest.raises(PolysimError, match="lower the broadening"):
        sec.simulate(30_000, 30_300, broadening=0.1)


def noisy(values, noise=1e-3):
    return values / values.max() + np.random.default_rng(0).normal(0, noise, len(TIME))


@pytest.mark.parametrize(("narrow", "broad"), [(10_000, 400_000), (200_000, 5000)])
def test_a_low_broad_peak_counts_by_its_area(narrow, broad):
    parts = [LogNormal(narrow, 1.005 * narrow), LogNormal(broad, 1.25 * broad)]
    values = 0.85 * signal(parts[0]) + 0.15 * signal(parts[1])
    mass = 10 ** np.polyval(LINE, TIME)
    truth = LogNormal(values.sum() / (values / mass).sum(), np.average(mass, weights=values))
    analysis = sec.analyze(sec.Trace(TIME, noisy(values, 3e-4) + 0.01 * TIME), calibration=LINE)
    assert_averages(analysis, truth, rel=0.02)
    assert analysis.left_out < 0.005

    at = 24 - 2 * np.log10(narrow)
    cut = sec.analyze(sec.Trace(TIME, noisy(values)), calibration=LINE, limits=(at - 0.5, at + 0.5))
    assert cut.left_out == pytest.approx(0.15, abs=0.015) and "Left out" in repr(cut)


@pytest.mark.parametrize("kept", [TIME > 13.9, TIME < 15.5])
def test_a_peak_that_is_cut_off_is_refused_or_integrated_as_asked(kept):
    trace = sec.Trace(TIME[kept], noisy(signal())[kept])
    with pytest.raises(PolysimError, match="the peak is cut off"):
        sec.analyze(trace, calibration=LINE)
    with pytest.warns(UserWarning, match="cut off"):
        assert sec.analyze(trace, calibration=LINE, limits=(10, 20)).notes


def test_a_trace_of_any_length_is_right_or_refused():
    outcomes = set()
    for before, after in itertools.product(np.arange(0.4, 3, 0.1), repeat=2):
        kept = (14.87 - before < TIME) & (14.87 + after > TIME)
        try:
            analysis = sec.analyze(sec.Trace(TIME[kept], noisy(signal())[kept]), calibration=LINE)
        except PolysimError as error:
            outcomes.add("cut off" in str(error))
        else:
            assert_averages(analysis, rel=0.03)
            outcomes.add("read")
    assert outcomes == {True, "read"}


@pytest.mark.parametrize(
    ("header", "factor"),
    [
        ("Molar mass,dw/dlogM\nkg/mol,", 1e3),
        ("Molar mass,dw/dlogM\n[10^3 g/mol],[-]", 1e3),
        ("M (10^3 g/mol),dw/dlogM", 1e3),
        ("M \u00d7 10⁻⁴,dw/dlogM", 1e4),
        ("MW / 1000,dw/dlogM", 1e3),
        ("M / kg mol⁻¹,dw/dlogM", 1e3),
        ("Mass (MDa),dw/dlogM", 1e6),
        ("Molar mass (PS equivalents),dw/dlogM", 1),
        ("M [g·mol-1],dw/dlogM", 1),
    ],
)
def test_the_unit_of_mass_is_read_wherever_it_stands(header, factor, read):
    assert_averages(read(f"{header}\n{lines(MASS / factor, TRUTH.dw_dlogm(MASS))}"))


@pytest.mark.parametrize(
    "header", ["M (lb/mol),dw/dlogM", "Molar mass,dw/dlogM\nstone,", "M (10^-3 kg/mol),dw/dlogM"]
)
def test_an_unknown_unit_is_refused(header, read):
    with pytest.raises(PolysimError, match=r"the unit of .* is not clear"):
        read(CLEAN.replace("M,dw/dlogM", header))


OTHER = LogNormal(9000, 12_000)


def test_the_refractive_index_is_read_unless_another_detector_is_named(read):
    text = "No.,Time (min),254 nm,RI (mV)\n" + lines(range(1201), TIME, signal(OTHER), signal())
    analysis = read(text, calibration=LINE)
    assert_averages(analysis)
    assert (analysis.detector, analysis.other_detectors) == ("RI (mV)", ("254 nm",))
    assert_averages(read(text, calibration=LINE, detector="254"), OTHER)
    with pytest.raises(PolysimError, match='unknown detector "ELSD"'):
        read(text, calibration=LINE, detector="ELSD")
    with pytest.raises(PolysimError, match="several signals"):
        read(text.replace("RI (mV)", "280 nm"), calibration=LINE)
    with pytest.raises(PolysimError, match='unknown detector "UV"'):
        read("time,signal\n" + lines(TIME, signal()), calibration=LINE, detector="UV")


def test_detectors_may_have_times_of_their_own_and_unequal_lengths(read):
    rows = lines(TIME - 1, signal(OTHER), TIME, signal()).splitlines()
    rows[1100:] = [row.rsplit(",", 2)[0] + ", ," for row in rows[1100:]]
    assert_averages(read("\n".join(["time,UV,time,RI", *rows]), calibration=LINE))


def test_tosoh_has_its_own_calibration_limits_and_baseline(read):
    raw = 80 * signal() + 2 + 0.1 * TIME + 300 * bump(17.9) + 900 * bump(21)
    elution = np.where((TIME > 11.5) & (TIME < 17.3), signal(), 0)
    header = "ChromatogramRI\t\tElution CurveRI\t\tCalibration CurveRI\t\n" + "X:\tY:\t" * 3 + "\n"
    columns = TIME, raw, TIME, elution, TIME, np.polyval(LINE, TIME)
    text = header + lines(*columns, separator="\t", style=".3f")
    analysis = read(text, "a.txt")
    assert_averages(analysis, rel=0.01)
    assert analysis.format == "Tosoh EcoSEC" and analysis.left_out > 0.2
    assert read(text, "a.txt", limits=(11, 18.5)).distribution.mn < 10_000


def test_andi_files_are_timed_in_minutes(tmp_path):
    with netcdf_file(tmp_path / "a.cdf", "w") as file:
        file.retention_unit, file.detector_name = "Seconds", "RID1A"
        file.createDimension("point_number", 1000)
        file.createVariable("ordinate_values", "f", ["point_number"])[:] = signal()[201:]
        for name, value in {"actual_sampling_interval": 1.2, "actual_delay_time": 241.2}.items():
            file.createVariable(name, "f", []).data[...] = value
    assert_averages(sec.read(tmp_path / "a.cdf", calibration=LINE))
    (tmp_path / "a.cdf").write_bytes((tmp_path / "a.cdf").read_bytes()[:300])
    with pytest.raises(PolysimError, match=r"a\.cdf: is not a readable netCDF"):
        sec.read(tmp_path / "a.cdf", calibration=LINE)


def test_more_real_instruments(shared):
    folder = shared / "data/sec"
    assert_averages(sec.read(folder / "tosoh_ecosec.txt"), LogNormal(11_934, 21_194))
    assert_averages(sec.read(folder / "tosoh_ecosec_oligomer.txt"), LogNormal(482, 715))
    with pytest.warns(UserWarning, match="taken for solvent"):
        both = sec.read(folder / "tosoh_ecosec_uv.txt")
    assert (both.detector, both.other_detectors) == ("RI", ("UV",)) and both.limits[1] < 14
    astra = sec.read(folder / "astra.csv", calibration=(-0.4569, 10.663), limits=(10.8, 17))
    assert astra.detector.startswith("differential refractive")
    assert astra.distribution.mp == pytest.approx(10 ** (10.663 - 0.4569 * 14.8), rel=0.03)
    andi = sec.read(folder / "andi.cdf", calibration=(-0.4, 7), limits=(5, 15))
    assert andi.trace.time[-1] == pytest.approx(60, abs=0.01)


@pytest.mark.parametrize(
    "text",
    [
        ",time,mass\n0,12,1e6\n1,14,1e5\n2,16,1e4\n",
        "1,12,1e6\n2,14,1e5\n3,16,1e4\n",
        "No.,Name,Mw,Mp (kg/mol),RT (min)\n1,a,5,1000,12\n2,b,6,100,14\n3,c,7,10,16\n",
    ],
)
def test_a_table_of_standards_may_have_other_columns(text, tmp_path):
    (tmp_path / "s.csv").write_text(text)
    assert sec.calibrate(tmp_path / "s.csv").coefficients == pytest.approx(LINE)


def test_a_folder_lists_what_it_skips(tmp_path):
    for name in ("a.csv", "b.xyz"):
        (tmp_path / name).write_text(CLEAN)
    found = json.loads(run_command("sec", tmp_path, "--json").stdout)
    assert (len(found["files"]), found["skipped"]) == (1, ["b.xyz"])
