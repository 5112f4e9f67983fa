import json
import re
import subprocess
import sys

import pandas
import pytest
import typer
from typer.testing import CliRunner

import polysim
from helpers import ISOPRENE, STYRENE, run_command
from polysim.cli import app


def as_json(*arguments, **options):
    done = run_command(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout, parse_constant=pytest.fail)


def test_importing_and_simulating_load_nothing_heavy():
    script = """
import sys, polysim
heavy = {"torch", "dask", "distributed", "rdkit", "pandas", "matplotlib", "scipy", "pyarrow"}
assert not heavy & sys.modules.keys()
repr(polysim.simulate("network"))
assert not heavy & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("module", "call", "extra"),
    [
        ("torch", "polysim.simulate('network').graphs.to_pyg()", "learn"),
        ("distributed", "polysim.write('network', 'x', 1, client='tcp://127.0.0.1:1')", "cluster"),
    ],
)
def test_a_missing_extra_gives_the_command_that_installs_it(module, call, extra, tmp_path):
    script = f"import sys, polysim; sys.modules['{module}'] = None; {call}"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path
    )
    assert f'pip install ".[{extra}]"' in done.stderr


def test_simulate_agrees_with_python(tmp_path):
    options = ("--times", "0,1e-4", "--series", tmp_path / "s.csv", "--structure", "--sequences", 2)
    data = as_json("simulate", "network", "--seed", 2**64 - 1, *options)
    result = polysim.simulate("network", 2**64 - 1, times=[0, 1e-4])
    assert result.to_dict().items() <= data.items()
    assert [row["mn"] for row in data["series"]] == [None, result.series["mn"][1]]
    pandas.testing.assert_frame_equal(pandas.read_csv(tmp_path / "s.csv"), result.series)
    assert data["structure"]["branch_points"] == result.graphs.branch_points.sum()
    assert len(data["sequences"]) == 2


def test_from_a_template_to_an_export(tmp_path):
    here = {"cwd": tmp_path}
    shape = ("--architecture", "Star", "--sequence", "block", "--arms", 5, "--set", "chains=50")
    as_json("new", *shape, "--monomers", f"{STYRENE}, {ISOPRENE}", "--out", "r.toml", **here)
    arguments = {"architecture": "star", "sequence": "block", "arms": 5, "chains": 50}
    expected = polysim.templates.living([STYRENE, ISOPRENE], **arguments)
    assert polysim.Recipe.load(tmp_path / "r.toml") == expected
    assert as_json("check", "r.toml", **here)["warnings"] == []
    made = as_json("generate", "r.toml", "--graphs", "1e3", "--out", "set", **here)
    seen = as_json("inspect", "set", "--verify", **here)
    assert (seen["graphs"], seen["seed"], seen["mn"]) == (1000, made["seed"], made["mn"])
    assert as_json("export", "set", "--out", "t.csv", "--first", 7, **here)["graphs"] == 7
    assert set(pandas.read_csv(tmp_path / "t.csv")["architecture"]) == {"star"}


def test_an_ensemble_of_a_blend(tmp_path):
    blend = (
        "--mn",
        "1e4,4e4",
        "--dispersity",
        "1.1,1.5",
        "--blend",
        "0.5,0.5",
        "--search",
        "sobol",
    )
    made = as_json("ensemble", "--monomers", STYRENE, *blend, "--graphs", 50, "--out", tmp_path)
    assert (made["asked"]["mn"], made["asked"]["mw"]) == pytest.approx((16_000, 35_500))


def test_a_name_that_ends_in_xlsx_gets_a_workbook(tmp_path):
    here = {"cwd": tmp_path}
    as_json("simulate", "network", "--times", "0,1e-4", "--series", "s.xlsx", **here)
    assert list(pandas.read_excel(tmp_path / "s.xlsx")["time"]) == [0, 1e-4]
    masses = ("--mn", 2e4, "--mw", 3e4)
    as_json("simulate-sec", *masses, "--out", "t.xlsx", "--save-method", "m.json", **here)
    read = as_json("sec", "t.xlsx", "--method", "m.json", **here)
    assert read["mn"] == pytest.approx(2e4, rel=1e-3)


def test_bench_reports_each_size_and_thread_count():
    data = as_json("bench", "network", "--sizes", "1e3,1e4", "--threads", 2, "--repeats", 1)
    assert [(p["molecules"], p["events"]) for p in data["sizes"]] == [(1000, 960), (10_000, 9600)]
    assert [point["threads"] for point in data["threads"]] == [2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("simulate bad.toml", 'bad.toml: species.a: unknown key "cuont"; did you mean "count"?'),
        ("simulate nothing.toml", "nothing.toml: no such file"),
        ("simulate living --conversions 50", "conversions must lie between 0 and 1"),
        ("simulate library", "only generate takes"),
        ("generate living --graphs 0 --out x", "graphs must be at least 1"),
        ("generate living --graphs 2.5 --out x", "not a whole number"),
        ("generate living --graphs 5 --threads 0 --out x", "threads must be at least 1"),
        ("generate living --graphs 5 --out bad.toml", "is a file"),
        ("generate living --graphs 5 --out bad.toml/x", "bad.toml"),
        ("inspect .", "has no manifest.json"),
        ("new --monomers *CC* --out bad.toml", "exists; choose another name"),
        ("new --monomers *CC* --chemistry artp --out x.toml", 'did you mean "atrp"?'),
        ("plot living --out x.docx", "unknown image format"),
    ],
)
def test_bad_input_gets_a_message_and_changes_nothing(arguments, message, tmp_path):
    (tmp_path / "bad.toml").write_text("[species.a]\ncuont = 1")
    done = run_command(*arguments.split(), cwd=tmp_path)
    assert done.returncode != 0 and done.stdout == ""
    assert message in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["bad.toml"]


def test_every_help_has_an_example_and_loads_nothing_heavy():
    script = """
import sys, typer
from typer.testing import CliRunner
from polysim.cli import app

def visit(command, path):
    text = CliRunner().invoke(app, [*path, "--help"]).stdout
    assert " ".join(["Example: polysim", *path]) in text, path
    for name, inner in getattr(command, "commands", {}).items():
        visit(inner, [*path, name])

visit(typer.main.get_command(app), [])
assert not {"torch", "numpy", "rdkit", "pandas", "matplotlib"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_help_lists_each_command_once_under_its_task():
    _, _, *sections = re.split(r"\n\n(?=\S)", CliRunner().invoke(app, ["--help"]).stdout)
    tasks = {text.partition(":")[0]: re.findall(r"^  (\S+)", text, re.M) for text in sections}
    assert tasks["Make a data set"] == ["generate", "inspect", "export"]
    assert sorted(name for names in tasks.values() for name in names) == sorted(
        typer.main.get_command(app).commands
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("simulate living --by-site zz", 'unknown site type "zz"'),
        ("plot living --by-site zz --out a.png", 'unknown site type "zz"'),
        ("plot living --kind kinetics --measured no.csv --out a.png", "no.csv"),
        ("plot nothing --kind learning --out a.png", "is not a model's folder"),
    ],
)
def test_a_slip_is_reported_before_any_run_or_model(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr(polysim._core, "simulate")
    monkeypatch.setitem(vars(polysim), "gcn", None)
    assert cause in str(CliRunner().invoke(app, arguments.split()).exception)


def test_a_message_spells_an_option_as_its_reader_types_it(tmp_path):
    (path := tmp_path / "t.csv").write_text("".join(f"{n},1\n" for n in range(20)))
    assert "--x log-mass" in str(CliRunner().invoke(app, ["sec", str(path)]).exception)
    with pytest.raises(polysim.PolysimError, match="or x='log-mass'"):
        polysim.sec.read(path)
