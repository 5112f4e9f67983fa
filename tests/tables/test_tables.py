import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt

import polysim
from polysim import PolysimError
from polysim.learning.folds import grouped_folds
from polysim.learning.scores import scores
from polysim.tables.levels import read_levels
from polysim.tables.records import Records
from polysim.tables.writing import write_table

CLEAN = "name,mn,tg\nÉster a,10000,-1.5\nNA,250.25,\n"
FORMS = {
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "header": CLEAN.replace("name,mn,tg", " Name , MN,Tg "),
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "title": 'Tg, as "measured; by us\n\n' + CLEAN,
    "exponent": CLEAN.replace("10000", "1e4"),
    "thousands": CLEAN.replace("10000", '"10,000"'),
    "gap word": CLEAN.replace("25,", "25,n/a"),
    "decomposed accent": CLEAN.replace("É", "E\u0301"),
    "note with a line break": 'name,mn,tg,note\nÉster a,10000,-1.5,"a\nb"\nNA,250.25,,\n',
}


def assert_clean(path):
    records = Records(path, ["mn", "tg"])
    assert records.text("name") == ["Éster a", "NA"]
    np.testing.assert_equal(
        [records.numbers("mn"), records.numbers("tg")], [[1e4, 250.25], [-1.5, np.nan]]
    )
    records.refuse_faults()


@pytest.mark.parametrize("form", FORMS)
def test_a_table_as_people_save_it(tmp_path, form):
    (tmp_path / "données.csv").write_bytes(FORMS[form].encode())
    assert_clean(tmp_path / "données.csv")


def test_a_workbook_with_a_title_and_other_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "on", "this", "book"])
    sheet = book.create_sheet()
    for row in (
        ["Title"],
        [],
        [None, "name", "Mn", "tg"],
        [None, "Éster a", 10000, "-1.5"],
        [None, "NA", 250.25],
    ):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    assert_clean(tmp_path / "t.xlsx")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"a,mn\nx,1,5\ny,2\n", "row 2: has 3 cells, but the header has 2"),
        (b"a,mn,b\nx,1,5,\ny,2,\n", "row 2: has 4 cells"),
        (b'a,mn\n"x,1\ny,2\n', "line 2: a quotation mark"),
        (b"a;mn\nx;10.000\ny;2.500\n", "decimal mark or a thousands separator"),
        (b"a,mn\nx,1\ny,high\n", "row 3: mn: 'high' is not a number"),
        (b"a,mn\nx,5%\ny,7\n", "row 2: mn: '5%' is not a number"),
        (b"mn,mn\n1,2\n", 'has 2 columns named "mn"'),
        (b"a\0,\0m\0n\0", "is not text in UTF-8, UTF-16"),
        (b"a,mw\nx,1\n", 'unknown column "mn"; did you mean "mw"'),
        (b"a,mn\n", "has no rows"),
        (b"", "is empty"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, text, cause):
    (tmp_path / "t.csv").write_bytes(text)
    with pytest.raises(PolysimError, match=f"t.csv: .*{cause}"):
        records = Records(tmp_path / "t.csv", ["mn"]).require("mn")
        records.numbers("mn")
        records.refuse_faults()


def test_other_columns_settle_the_decimal_mark(tmp_path):
    (tmp_path / "t.csv").write_text("mn;tg;day\n10.000;1,5;31.12.2026\n2.500;2;1.1.2027\n")
    assert Records(tmp_path / "t.csv", ["mn"]).take([1]).numbers("mn") == [2500]


def test_codes_survive_a_round_trip(tmp_path):
    text = "id,batch,long,x\n007,1.1,12345678901234567890,3\n008,1.10,12345678901234567891,4\n"
    (tmp_path / "t.csv").write_text(text)
    records = Records(tmp_path / "t.csv")
    write_table(records.to_frame(), tmp_path / "u.csv")
    assert (tmp_path / "u.csv").read_text() == text
    assert records.labels("id") == ["007", "008"]


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    texts = ["=1+1", "+a", "-OH", "@x"]
    table = pd.DataFrame({"=name": texts, "x": [-1.5, -2, np.nan, 3]})
    write_table(table, tmp_path / "t.csv")
    rows = list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))
    assert rows[:3] == [["'=name", "x"], ["'=1+1", "-1.5"], ["'+a", "-2.0"]]
    write_table(table, tmp_path / "t.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert {cell.data_type for cell in sheet["A"]} == {"s"} and sheet["B2"].value == -1.5
    for name in ("t.csv", "t.xlsx"):
        assert Records(tmp_path / name).text("=name") == texts


def test_folds_keep_groups_whole_and_are_even():
    groups = np.repeat(np.arange(60), [40] + [3] * 59)
    folds = grouped_folds(groups, 5, np.random.default_rng(0))
    assert len(set(zip(groups, folds, strict=True))) == 60 and np.ptp(np.bincount(folds)) <= 3


def test_scores_by_hand():
    found = scores(np.array([0, 2, np.nan]), np.array([1.0, 5, 9]), np.ones(3), 0.9)
    assert found == {"rows": 2, "mae": 2, "rmse": pytest.approx(5**0.5), "r2": -4, "coverage": 0.5}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_text_in_any_usual_encoding(tmp_path, encoding):
    (tmp_path / "t.csv").write_text(CLEAN, encoding)
    assert_clean(tmp_path / "t.csv")
    recipe = polysim.Recipe.load("living").replace({"reactions.0.name": "Anlagerung µ"}).to_toml()
    (tmp_path / "r.toml").write_text(recipe, encoding)
    assert polysim.Recipe.load(tmp_path / "r.toml").spec.reactions[0].name == "Anlagerung µ"


def test_xls_parquet_and_text_that_calls_itself_xls(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    sheet.write_merge(0, 0, 0, 2, "A title")
    for row, cells in enumerate([["name", "mn", "tg"], ["Éster a", 1e4, -1.5], ["NA", 250.25]], 1):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(tmp_path / "t.xls")
    write_table(Records(tmp_path / "t.xls", ["mn"]).to_frame(), tmp_path / "t.parquet")
    (tmp_path / "text.xls").write_text(FORMS["tabs"])
    for name in ("t.xls", "t.parquet", "text.xls"):
        assert_clean(tmp_path / name)


def workbook(path, *rows, merge=None, percent=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell in percent:
        book.active[cell].number_format = "0%"
    if merge:
        book.active.merge_cells(merge)
    book.save(path)
    return path


def test_merged_cells_have_their_value_and_a_formula_without_one_is_named(tmp_path):
    rows = ["name", "mn"], ["PS", 1], [None, 2], [None, 3], [None, 4]
    records = Records(workbook(tmp_path / "t.xlsx", *rows, merge="A2:A4"), ["mn"])
    assert records.text("name") == ["PS", "PS", "PS", ""]
    with pytest.raises(PolysimError, match=r"t\.xlsx: the formula in cell B3 of Sheet has no"):
        Records(workbook(tmp_path / "t.xlsx", *rows[:2], ["PE", "=B2*2"]), ["mn"])


@pytest.mark.parametrize(
    ("was_percent", "largest", "cells", "is_refused"),
    [
        (False, 80, ["30%", "0%"], True),
        (True, 0.8, [30, 0], True),
        (False, 0.9, ["0.5%"], True),
        (True, 0.8, [0.3], False),
        (False, 0.8, ["30%"], False),
        (True, 1.5, ["130%"], False),
    ],
)
def test_percentages_keep_one_scale_or_are_refused(was_percent, largest, cells, is_refused):
    records = Records(pd.DataFrame({"x": cells}))
    records.check_scale("x", was_percent, largest)
    assert bool(records.faults) == is_refused


def test_a_workbooks_percentages_are_known_as_such(tmp_path):
    records = Records(workbook(tmp_path / "t.xlsx", ["x", "y"], [0.3, 0.3], percent=["A2"]))
    assert (records.is_percent("x"), records.is_percent("y")) == (True, False)
    assert records.numbers("x") == [0.3]


def test_untouched_columns_are_written_as_they_were_read(tmp_path):
    text = "id,x,share,note\n1.10,0.50,30%,-\n2E5,1e3,5%,a\n1.2,,7%,b\n"
    (tmp_path / "t.csv").write_text(text)
    records = Records(tmp_path / "t.csv")
    frame = records.to_frame()
    assert frame["id"].tolist() == ["1.10", "2E5", "1.2"] and frame["x"].sum() == 1000.5
    records.write(frame, tmp_path / "u.csv")
    assert (tmp_path / "u.csv").read_text() == text
    records.write(frame[["x"]][1::-1], tmp_path / "u.csv")
    assert (tmp_path / "u.csv").read_text() == "x\n1e3\n0.50\n"


def test_labels_keep_their_text_and_still_find_a_known_number():
    def levels(header, cells, known=()):
        return read_levels(Records(pd.DataFrame({header: cells})), header, "refuse", known)

    assert levels("x", ["1.1", "1.10", "5.0", "5"]) == ["1.1", "1.10", "5.0", "5.0"]
    assert levels("x", ["1.10"], ["1.1", "1.10"]) == ["1.10"]
    assert levels("batch", ["1.10"], ["1.1", "1.2"]) == ["1.10"]
    assert levels("salt", [0.5, 5.0], ["0.50", "5.0", "7"]) == ["0.50", "5.0"]


def test_smiles_that_differ_in_case_are_two_levels():
    records = Records(pd.DataFrame({"unit": ["*CC(*)c1ccccc1", "*CC(*)C1CCCCC1"]}))
    assert len(set(read_levels(records, "unit", "merge"))) == 2 and not records.faults


def test_a_wide_table_looks_for_its_decimal_mark_once(tmp_path, monkeypatch):
    pd.DataFrame(np.full((3, 50), 1.234)).add_prefix("d").to_csv(tmp_path / "t.csv", index=False)
    looks, evidence = [], polysim.tables.records.evidence
    monkeypatch.setattr("polysim.tables.records.evidence", lambda c: looks.append(1) or evidence(c))
    records = Records(tmp_path / "t.csv")
    assert {records.numbers(name)[0] for name in records.headers} == {1.234} and len(looks) == 1


def test_replacing_writes_through_a_link_and_keeps_the_mode(tmp_path):
    (real := tmp_path / "real.csv").touch(0o600)
    (link := tmp_path / "link.csv").symlink_to(real)
    write_table(pd.DataFrame({"a": [1]}), link)
    assert link.is_symlink() and real.read_text() == "a\n1\n"
    assert real.stat().st_mode & 0o777 == 0o600


def test_a_row_of_totals_is_no_sample(tmp_path):
    (tmp_path / "t.csv").write_text("polymer,y\na,1\nb,2\nTotal,3\n")
    with pytest.raises(PolysimError, match='row 4: "Total" sums up'):
        Records(tmp_path / "t.csv").refuse_faults()
