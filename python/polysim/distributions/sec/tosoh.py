"""Tosoh EcoSEC: pairs of X and Y columns, under the names of their curves."""

import re

import numpy as np

from polysim.arrays import Floats
from polysim.distributions.sec.calibration import Calibration
from polysim.distributions.sec.columns import Block
from polysim.distributions.sec.method import Method
from polysim.distributions.sec.reading import Reading, choose_detector, from_detector, key
from polysim.distributions.sec.traces import Trace
from polysim.errors import PolysimError, option
from polysim.tables import Sheet

_CURVE = re.compile(r"(?i)(chromatogram|elution curve|calibration curve) *(.*)")


def read_tosoh(sheet: Sheet, method: Method) -> Reading | None:
    """Reads a Tosoh EcoSEC export.

    Args:
        sheet: of any file.
        method: may name the detector. Its calibration replaces the file's.

    Returns:
        The chromatogram, with the file's calibration, limits and baseline. None for other files.
    """
    axes = (i for i, row in enumerate(sheet.rows[1:100], 1) if row.cells[:2] == ["X:", "Y:"])
    if (start := next(axes, None)) is None or not sheet.rows[start + 1 :]:
        return None
    titles = [_CURVE.fullmatch(str(cell)) for cell in sheet.rows[start - 1].cells]
    places = {(key(m[1]), m[2]): column for column, m in enumerate(titles) if m}
    block = Block(sheet, [], [], sheet.rows[start + 1 :])

    def curve(kind: str, detector: str) -> Floats | None:
        column = places.get((kind, detector))
        return None if column is None else block.numbers(column, column + 1, ragged=True)

    names = list(dict.fromkeys(name for kind, name in places if kind != "calibrationcurve"))
    chosen = choose_detector(names, method)
    raw, elution = curve("chromatogram", names[chosen]), curve("elutioncurve", names[chosen])
    # Detectors in series lie a little apart, so one's own calibration comes first.
    calibrations = (curve("calibrationcurve", name) for name in (names[chosen], *names))
    logs = None if method.calibration else next((c for c in calibrations if c is not None), None)
    signal = elution if raw is None else raw
    assert signal is not None
    trace = Trace(signal[0], signal[1], calibration=None if logs is None else _fitted(*logs))
    reading = from_detector("Tosoh EcoSEC", trace, names, chosen)
    if elution is None or np.count_nonzero(elution[1]) < 5:
        return reading

    # The elution curve is the chromatogram less its baseline, rescaled, and 0 outside the limits.
    net = np.interp(trace.time, elution[0], elution[1], left=0, right=0)
    is_inside = net != 0
    terms = np.column_stack([np.ones(len(net)), trace.time, net])
    fit = np.linalg.lstsq(terms[is_inside], trace.signal[is_inside])[0]
    start_time, end_time = trace.time[is_inside][[0, -1]].tolist()
    is_inside = (trace.time >= start_time) & (trace.time <= end_time)
    baseline = np.where(is_inside, trace.signal - fit[2] * net, terms[:, :2] @ fit[:2])
    return reading._replace(limits=(start_time, end_time), baseline=baseline)


def _fitted(time: Floats, logs: Floats) -> Calibration:
    """The lowest polynomial that the column, which has three decimals, was rounded from."""
    is_usable = (logs > 1) & (logs < 9)
    time, logs = time[is_usable], logs[is_usable]
    for order in range(1, min(8, len(np.unique(time)))):
        fitted = np.polynomial.Polynomial.fit(time, logs, order)
        if abs(fitted(time) - logs).max() < (0.001 if order < 7 else 0.01):
            return Calibration(coefficients=tuple(fitted.convert().coef[::-1].tolist()))
    raise PolysimError(
        f"its calibration curve is no polynomial of log10 M; give {option('calibration')}"
    )
