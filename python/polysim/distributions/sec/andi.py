"""AIA/ANDI chromatograms, which are netCDF files."""

import warnings
from pathlib import Path

import numpy as np

from polysim.distributions.sec.method import Method
from polysim.distributions.sec.reading import Reading, choose_detector
from polysim.distributions.sec.traces import Trace
from polysim.errors import PolysimError
from polysim.tables.rows import MAX_BYTES

_MINUTES = {"sec": 1 / 60, "min": 1.0}


def read_andi(path: Path, method: Method) -> Reading:
    """Reads an AIA/ANDI file.

    Args:
        path: the file.
        method: may name the detector that is expected.

    Returns:
        Its trace, timed in minutes, as calibrations are.

    Raises:
        PolysimError: if it is too large, is damaged or is no chromatogram.
    """
    from scipy.io import netcdf_file

    if path.stat().st_size > MAX_BYTES:
        raise PolysimError(f"is larger than the limit of {MAX_BYTES / 1e6:g} MB")
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            stored = netcdf_file(file, mmap=False)
            columns = {name: column.data for name, column in stored.variables.items()}
            unit, name, detector = (
                getattr(stored, field, b"").decode("latin-1").strip()
                for field in ("retention_unit", "sample_name", "detector_name")
            )
            signal = np.array(columns["ordinate_values"], np.float64)
            if "raw_data_retention" in columns:
                time = np.array(columns["raw_data_retention"], np.float64)
            else:
                time = np.arange(len(signal), dtype=np.float64)
                time *= float(columns["actual_sampling_interval"])
                time += float(columns.get("actual_delay_time", 0))
        except KeyError as error:
            raise PolysimError(f"is no AIA/ANDI chromatogram: it lacks {error}") from None
        except Exception as error:  # SciPy passes on whatever NumPy makes of a damaged header
            raise PolysimError(f"is not a readable netCDF file: {error}") from None
    kinds = [factor for word, factor in _MINUTES.items() if word in (unit or "sec").lower()]
    if not kinds:
        raise PolysimError(f'its retention unit, "{unit}", is neither seconds nor minutes')
    choose_detector([detector], method)
    return Reading("AIA/ANDI, in minutes", Trace(time * kinds[0], signal, name), detector)
