"""Uses an installed polysim: `python installed.py base|learn|embed|cluster`."""

import hashlib
import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import polysim


def run(command):
    subprocess.run([Path(sys.executable).parent / "polysim", *command.split()], check=True)


def base():
    assert not any(map(find_spec, ["torch", "dask", "transformers"]))
    run("generate living --graphs 1e5 --out demo")
    run("new --architecture star --monomers *CC(*)C --out star.toml")
    run("ensemble star.toml --mn 2e4 --mw 3e4 --graphs 20 --search sobol --out stars")
    run("plot stars --kind molecule --out star.png")
    assert len(polysim.open("demo")) == 100_000
    # Whatever the compiler, a seed gives the graphs that test_simulate.py pins.
    for name, digest in (("living", "59b42129"), ("network", "6c004dab"), ("atrp", "f2eef2c9")):
        columns = polysim.simulate(name, 1).graphs.columns[:4]
        assert hashlib.sha256(b"".join(map(bytes, columns))).hexdigest().startswith(digest), name
    columns = polysim.Graphs.gather(list(polysim.generate("diblock", 3000, 1))).columns[:4]
    assert hashlib.sha256(b"".join(map(bytes, columns))).hexdigest().startswith("39f735b1")


def learn():
    assert not any(map(find_spec, ["dask", "transformers"]))
    run("practice --out .")
    run("train samples.csv --target tg_K --epochs 2 --out model")
    run("predict model new.csv --out found.csv")
    run("gp fit panel.csv --target binding --out gp")
    run("gp suggest gp candidates.csv --by polymer --over protein")
    run("ensemble --monomers *CC(*)C --mn 2e4 --mw 3e4 --graphs 500 --out ensemble")


def embed():
    assert not any(map(find_spec, ["botorch", "dask"]))
    run("practice --out .")
    run("gp proteins proteins.fasta --descriptors esm2 --out esm2.csv")


def cluster():
    from distributed import Client

    assert not find_spec("torch")
    with Client(n_workers=2, host="127.0.0.1", dashboard_address=None) as client:
        assert len(polysim.write("living", "set", 10_000, client=client)) == 10_000


if __name__ == "__main__":
    assert Path(sys.prefix) in Path(polysim.__file__).parents
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.chdir(folder)
        {"base": base, "learn": learn, "embed": embed, "cluster": cluster}[sys.argv[1]]()
        os.chdir(sys.prefix)
