"""Just past each limit of the tables and the learners, the refusal states it, before any fit."""

import zipfile

import numpy as np
import pandas as pd
import pytest

from polysim import PolysimError, gcn, gp, practice
from polysim.features import read_fasta
from polysim.gp import CategoricalGP
from polysim.tables.records import Records

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (lambda: "a," * 16_384 + "b\n1\n", "16,384 columns"),
        (lambda: "a," * 16_000 + "b\n" + "1\n" * 7000, "100 million cells"),
        (lambda: "a,b\n1," + "x" * 131_073, "131072"),
        (lambda: "title\n" * 100 + "a,b\n1,2\n", "unknown column"),
        (lambda: "a,b\n1e101,2\n", r"1e\+100"),
    ],
)
def test_tables(text, limit, tmp_path):
    (tmp_path / "t.csv").write_text(text())
    with pytest.raises(PolysimError, match=limit):
        records = Records(tmp_path / "t.csv", ["a"]).require("a")
        records.numbers("a"), records.refuse_faults()


def test_files(tmp_path):
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(200_000_001)
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.write(tmp_path / "t.csv")
    for read, name in ((Records, "t.csv"), (Records, "t.xlsx"), (read_fasta, "t.csv")):
        with pytest.raises(PolysimError, match="limit of 200 MB"):
            read(tmp_path / name)
    (tmp_path / "p.fasta").write_text(">p\nAC\n" * 10_001)
    with pytest.raises(PolysimError, match="1 to 10,000"):
        read_fasta(tmp_path / "p.fasta")


BLOCKS = {f"psmiles_{i + 1}": ["*CC*", "*CO*"][i % 2] for i in range(101)}
BLOCKS |= {f"fraction_{i + 1}": 1 / 101 for i in range(101)} | {"sequence": "block", "psmiles": ""}


@pytest.mark.parametrize(
    ("rows", "columns", "options", "limit"),
    [
        (200_001, {}, {}, "200,000 rows"),
        (4, {"mn": 2e7, "mw": 3e7}, {}, "1,000,000 units"),
        (4, {"psmiles": f"*C(*){'C' * 998}"}, {}, "1,000 atoms"),
        (4, BLOCKS, {}, "100 units or blocks"),
        (1001, {"y": [f"c{i}" for i in range(1001)]}, {}, "limit is 1,000"),
        (4, {}, {"width": 2049}, "2048"),
        (4, {}, {"depth": 17}, "16"),
        (4, {}, {"members": 101}, "100"),
        (4, {}, {"graphs": 1001}, "1000"),
        (4, {}, {"folds": 1001}, "1,000"),
    ],
)
def test_the_network(rows, columns, options, limit, monkeypatch):
    monkeypatch.delattr("polysim.gcn.fit.training.untrained")
    table = pd.DataFrame({"psmiles": "*CC*", "y": 1.0} | columns, range(rows))
    with pytest.raises(PolysimError, match=limit):
        gcn.evaluate(table, "y", **options)


@pytest.mark.parametrize(
    ("shape", "kind", "limit"),
    [
        ((5001, 1), "numeric", "limited to 5,000"),
        ((3, 2501), "numeric", "2,500 numeric"),
        ((3, 101), "categorical", "100 factors"),
        ((1001, 1), "categorical", "limit is 1,000"),
    ],
)
def test_fitting_a_process(shape, kind, limit, monkeypatch):
    monkeypatch.delattr(CategoricalGP, "fit_problems")
    table = pd.DataFrame(np.random.default_rng(0).random(shape))
    with pytest.raises(PolysimError, match=limit):
        CategoricalGP(**{kind: list(table)}).fit(table, np.arange(len(table)))


def test_using_a_process():
    model = CategoricalGP("lvgp", calibrate=False).fit(practice.panel(22), "binding")
    many = practice.candidates().sample(2501, replace=True).assign(neutral=range(2501))
    with pytest.raises(PolysimError, match="10,000 rows"):
        gp.rank(model, many, over="protein")
    with pytest.raises(PolysimError, match="at most 384"):
        gp.suggest(model, many, 385)
