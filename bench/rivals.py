"""Running the peers, which live in an environment of their own."""

import csv
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

_HERE = Path(__file__).parent
_ENVIRONMENT = _HERE.parent / ".venv-peers"

_RUNKMC_INPUT = """parameters
    num_units = {molecules};
    termination_time = {time};
    analysis_time = {time};
end
species
{species}
end
rateconstants
{rates}
end
reactions
{reactions}
end
"""


def script(name: str, *arguments: object, given: Any = None) -> dict[str, Any]:
    command = [_ENVIRONMENT / "bin/python", _HERE / "peers" / name, *map(str, arguments)]
    done = subprocess.run(
        command, input=json.dumps(given), capture_output=True, text=True, check=True
    )
    return json.loads(done.stdout)


def polymcsim_input(monomers: int, combination: float = 0) -> dict[str, Any]:
    dormant = [{"type": site, "status": "DORMANT"} for site in "HT"]
    reactions = {"R|H": {"rate": 1.0, "activation_map": {"T": "R"}}}
    return {
        "monomers": [
            {"name": "I", "count": monomers // 100, "molar_mass": 58.12, "sites": [{"type": "R"}]},
            {"name": "M", "count": monomers, "molar_mass": 104.15, "sites": dormant},
        ],
        "reactions": reactions | ({"R": {"rate": combination}} if combination else {}),
    }


class RunKMC:
    """Timed without writing its chains to disk, which is in its favour."""

    def __init__(self, molecules: int, time: float, **sections: list[str]) -> None:
        lines = {name: "\n".join(rows) for name, rows in sections.items()}
        self._text = _RUNKMC_INPUT.format(molecules=molecules, time=time, **lines)

    @classmethod
    def living(cls, monomers: int, ratios: tuple[float, float] | None = None) -> "RunKMC":
        """To full conversion, or for a copolymer to the time 200."""
        rates = {"AA": 1.0}
        if ratios:
            rates |= {"AB": 1 / ratios[0], "BA": 1 / ratios[1], "BB": 1.0}
        names = "AB" if ratios else "A"
        return cls(
            monomers + monomers // 100,
            200 if ratios else 1e5,
            species=["U R [C0]=0.01 FW=58.12"]
            + [f"M {name} [C0]={1 / len(names)} FW=104.15" for name in names]
            + [f"P P{name}" for name in names],
            rates=[f"k{pair} = {rate}" for pair, rate in rates.items()],
            reactions=[f"IN R + {name} -kA{name}-> P{name}" for name in names]
            + [f"PR P{a} + {b} -k{a}{b}-> P{b}" for a, b in rates],
        )

    @classmethod
    def depropagating(cls, monomers: int, reverse: float, time: float) -> "RunKMC":
        """Its chains keep their first monomer, which hardly counts at a hundred for each."""
        return cls(
            monomers + monomers // 100,
            time,
            species=[
                "U R [C0]=0.01 FW=58.12",
                "M A [C0]=1 FW=104.15",
                "P P[R.A]",
                "P P[A.A]",
                "P P[-.A] P[R.A]|P[A.A]",
            ],
            rates=["kp = 1", f"kd = {reverse}"],
            reactions=[
                "IN R + A -kp-> P[R.A]",
                "PR P[-.A] + A -kp-> P[A.A]",
                "DP P[A.A] -kd-> P[-.A] + A",
            ],
        )

    @classmethod
    def free_radical(cls, kp: float, time: float) -> "RunKMC":
        return cls(
            10**10,
            time,
            species=[
                "I I [C0]=0.01 FW=164.21 f=0.6",
                "U R [C0]=8.36e-10 FW=68.1",  # one radical: it refuses none
                "M A [C0]=8.35 FW=104.15",
                "P PA",
                "P D",
            ],
            rates=["kd = 0.00001", f"kp = {kp}", "kt = 50000000"],
            reactions=[
                "ID I -kd-> R + R",
                "IN R + A -kp-> PA",
                "PR PA + A -kp-> PA",
                "TC PA + PA -kt-> D",
            ],
        )

    def seconds(self) -> float:
        with tempfile.TemporaryDirectory() as folder:
            return self._run(Path(folder))

    def last_row(self) -> dict[str, float]:
        with tempfile.TemporaryDirectory() as folder:
            self._run(Path(folder))
            rows = list(csv.DictReader(Path(folder, "results.csv").read_text().splitlines()))
        return {name: float(value) for name, value in rows[-1].items()}

    def chain_lengths(self) -> np.ndarray:
        with tempfile.TemporaryDirectory() as folder:
            self._run(Path(folder), "--report-polymers")
            lines = Path(folder, "polymers.dat").read_text().splitlines()
        return np.array([len(line.split()) for line in lines])

    def _run(self, folder: Path, *options: str) -> float:
        program = next(_ENVIRONMENT.glob("lib/*/site-packages/runkmc/build/RunKMC"))
        (folder / "model.txt").write_text(self._text)
        started = time.perf_counter()
        subprocess.run(
            [program, folder / "model.txt", folder, *options], capture_output=True, check=True
        )
        return time.perf_counter() - started
