import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest

from polysim import PolysimError
from polysim.tables.folds import grouped_folds, scores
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
        (b"a,mn\n\xe9,1\n", "line 2: is not UTF-8"),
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
