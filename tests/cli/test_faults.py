"""A full disk or Ctrl-C, in any command that writes, leaves the earlier output whole."""

import os
import resource
import shutil
from contextlib import chdir, contextmanager

import pytest
from typer.testing import CliRunner

from helpers import invoke
from polysim.cli import app

QUICK = "--target tg_K --features random --epochs 1 --graphs 2"
PANEL = "--target binding --kernel lvgp --no-calibrate --starts 1"
COMMANDS = [
    "new --monomers *CC* --out a.toml",
    "convert living --out a.json",
    "simulate network --times 0,1e-4 --series a.csv",
    "export set --out a.csv",
    "export set --out a.parquet",
    "export set --out a.graphml",
    "export set --out a.npz",
    "sec trace.csv --method method.json --save-method a.json",
    "sec trace.csv --method method.json --plot a.png",
    "simulate-sec --mn 2e4 --mw 3e4 --out a.csv",
    "instrument sec set --measured trace.csv --method method.json --out a.csv",
    "instrument maldi set --resolution 100 --peaks a.csv",
    "optimize recipe.toml --mn 2e4 --tolerance 0.2 --seed 1 --out a.toml",
    "practice --out a",
    "plot network --out a.svg",
    "bench network --sizes 1e3,2e3 --threads 1 --repeats 1 --plot a.png",
    f"train new.csv {QUICK} --members 1 --out a",
    "predict model new.csv --out a.xlsx",
    f"evaluate new.csv {QUICK} --members 1 --folds 2 --out a.csv",
    f"tune new.csv {QUICK} --trials 1 --folds 2 --out a.json",
    f"gp fit panel.csv {PANEL} --out a",
    f"gp evaluate panel.csv {PANEL} --folds 2 --out a.csv",
    "gp predict gp panel.csv --out a.csv",
    "gp rank gp --by polymer --over protein --out a.csv",
    "gp suggest gp candidates.csv --by polymer --over protein --batch 1 --out a.csv",
    "gp proteins proteins.fasta --out a.csv",
]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("inputs")):
        invoke("practice", "--out", ".")
        lines = (folder / "samples.csv").read_text().splitlines()
        (folder / "new.csv").write_text("\n".join(lines[:13]))
        for command in (
            "generate network --graphs 50 --out set",
            "new --monomers *CC* --out recipe.toml",
            "simulate-sec --mn 2e4 --mw 3e4 --out trace.csv --save-method method.json",
            f"train new.csv {QUICK} --members 1 --out model",
            f"gp fit panel.csv {PANEL} --out gp",
        ):
            invoke(*command.split())
    return folder


@contextmanager
def full_disk():
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (40, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def everything_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", COMMANDS)
def test_earlier_output_stays_whole(command, inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(folder := shutil.copytree(inputs, tmp_path / "work"))
    invoke(*command.split())
    before, again = everything_in(folder), [*command.split(), "--force"]

    with full_disk():
        error = CliRunner().invoke(app, again).exception
    assert isinstance(error, OSError) and error.filename.startswith("a")
    assert everything_in(folder) == before

    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    assert CliRunner().invoke(app, again).exit_code == 130
    assert everything_in(folder) == before


@pytest.mark.parametrize(
    "command",
    [
        "ensemble recipe.toml --mn 2e3 --mw 3e3 --graphs 9 --search sobol --seed 1 --out a",
        "gp study --rows 10 --kernels lvgp --minutes 0 --out a.csv",
    ],
)
def test_a_first_run_on_a_full_disk_can_be_repeated(command, inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))
    with full_disk():
        assert isinstance(CliRunner().invoke(app, command.split()).exception, OSError)
    assert invoke(*command.split())
