"""SEC methods that a release wrote must go on opening."""

import json

import pytest

from polysim import PolysimError, sec

SETTINGS = {
    "calibration": {"coefficients": [-0.5, 12.0], "span": [11.0, 19.0]},
    "limits": [11.0, 19.0],
    "baseline": [10.0, 20.0],
    "mark_houwink": [0.0114, 0.716, 0.0094, 0.719],
    "detector": "RI",
    "peak": 2,
    "columns": ["time", "signal"],
    "x": "time",
    "y": "dw/dlogm",
}
VERSION_1 = {"format": "polysim-sec-method", "format_version": 1} | SETTINGS


def test_format_version_1_opens_whole_and_is_saved_unchanged(tmp_path):
    (path := tmp_path / "old.json").write_text(json.dumps(VERSION_1))
    method = sec.Method.load(path)
    assert method == sec.Method().updated(**SETTINGS)
    method.save(tmp_path / "new.json")
    assert json.loads((tmp_path / "new.json").read_text()) == VERSION_1


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"format_version": 2}, "upgrade polysim"), ({"limit": 1}, 'did you mean "limits"')],
)
def test_a_newer_or_a_misspelt_method_is_refused(change, cause, tmp_path):
    (path := tmp_path / "m.json").write_text(json.dumps(VERSION_1 | change))
    with pytest.raises(PolysimError, match=rf"m\.json: .*{cause}"):
        sec.Method.load(path)
