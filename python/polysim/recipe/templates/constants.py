"""Published rate coefficients and structures, by name. Each constant carries its source."""

import re
from typing import NamedTuple

from polysim.recipe.formulas import GAS_CONSTANT
from polysim.recipe.masses import read_molecule

_KILOJOULES_IN_CALORIE = GAS_CONSTANT / 1.987  # the sources' R, in cal/(mol K)
_WATPOLY = "the WATPOLY data base, doi:10.1080/10601325.2017.1312678, at second hand"
_HANDBOOK = "Polymer Handbook, 4th edition, table of copolymer reactivity ratios"
_BENCHMARK = "IUPAC, Beuermann et al. 2022, as quoted by polykin"


class Constant(NamedTuple):
    """A number or an expression in T, for a recipe's `[parameters]`."""

    value: float | str
    source: str
    celsius: tuple[float | None, float | None] = (None, None)
    """The range of temperatures that its source covers, where that is known."""


class Monomer(NamedTuple):
    """Its constants have the names of the recipe's parameters."""

    smiles: str
    short: str
    constants: dict[str, Constant]
    density: tuple[float, float] | None = None
    """g/L at 0 C, and its fall for each kelvin, from WATPOLY."""
    caution: str = ""


class _Law(NamedTuple):
    """a exp(-ea / RT), with ea in kJ/mol."""

    a: float
    ea: float

    def __str__(self) -> str:
        return f"{self.a:.4g} * exp({-self.ea:.6g} / (R * T))".replace("e+0", "e").replace(
            "e+", "e"
        )


def _in_calories(a: float, ea: float, seconds: float = 60) -> _Law:
    return _Law(a / seconds, ea * _KILOJOULES_IN_CALORIE)


def _termination(kp: _Law, their_kp: _Law, their_kt: _Law, source: str) -> Constant:
    """Rates give only kp / sqrt(kt), so a kt fits another kp only if that ratio is kept."""
    kt = _Law(their_kt.a / 2 * (kp.a / their_kp.a) ** 2, their_kt.ea + 2 * (kp.ea - their_kp.ea))
    how = "halved for IUPAC's convention, and adjusted to this kp so that kp / sqrt(kt) is theirs"
    return Constant(str(kt), f"{source}; {how}")


def _transfer(their_kp: _Law, their_transfer: _Law) -> Constant:
    return Constant(
        str(_Law(their_transfer.a / their_kp.a, their_transfer.ea - their_kp.ea)), _WATPOLY
    )


_STYRENE, _THEIR_STYRENE = _Law(3.236e7, 31.8), _in_calories(1.302e9, 7759.2)
_METHACRYLATE, _THEIR_METHACRYLATE = _Law(3.162e6, 22.8), _in_calories(2.952e7, 4353)
_ACRYLATE, _THEIR_ACRYLATE = _Law(2.21e7, 17.9), _in_calories(1.326e9, 4278.1)
_BACKBITING = (
    "its kp is that of chain-end radicals; backbiting, which slows and branches it, is left out"
)

MONOMERS = {
    "styrene": Monomer(
        "*CC(*)c1ccccc1",
        "sty",
        {
            "kp": Constant(str(_STYRENE), _BENCHMARK, (-12, 120)),
            "kt": _termination(_STYRENE, _THEIR_STYRENE, _in_calories(4.92e11, 3471.3), _WATPOLY),
            "disproportionation": Constant(0.01, _WATPOLY),
            "monomer_transfer": _transfer(_THEIR_STYRENE, _in_calories(1.386e8, 12670)),
        },
        (924, 0.918),
    ),
    "methyl_methacrylate": Monomer(
        "*CC(*)(C)C(=O)OC",
        "mma",
        {
            "kp": Constant(str(_METHACRYLATE), _BENCHMARK, (-18, 92)),
            "kt": _termination(
                _METHACRYLATE,
                _THEIR_METHACRYLATE,
                _in_calories(5.88e9, 701),
                "Mahabadi and O'Driscoll, J. Macromol. Sci. A 11, 967 (1977), as in WATPOLY",
            ),
            "disproportionation": Constant(f"min(1, {_in_calories(1.6093, 440.12, 1)})", _WATPOLY),
            "monomer_transfer": _transfer(_THEIR_METHACRYLATE, _in_calories(9.3435e4, 7475)),
        },
        (966.5, 1.164),
    ),
    "butyl_acrylate": Monomer(
        "*CC(*)C(=O)OCCCC",
        "ba",
        {
            "kp": Constant(str(_ACRYLATE), "IUPAC, doi:10.1002/macp.200400355", (-65, 20)),
            "kt": _termination(_ACRYLATE, _THEIR_ACRYLATE, _in_calories(8.04e10, 1338.4), _WATPOLY),
            "disproportionation": Constant(0.1, _WATPOLY),
            "monomer_transfer": _transfer(_THEIR_ACRYLATE, _in_calories(9.3436e5, 7475)),
        },
        (919, 1.012),
        _BACKBITING,
    ),
    "methyl_acrylate": Monomer(
        "*CC(*)C(=O)OC",
        "ma",
        {
            "kp": Constant(
                str(_Law(1.41e7, 17.3)), "IUPAC part 7, Barner-Kowollik et al. 2014", (None, 60)
            )
        },
        caution=_BACKBITING,
    ),
    "vinyl_acetate": Monomer(
        "*CC(*)OC(C)=O",
        "vac",
        {
            "kp": Constant(
                str(_Law(1.35e7, 20.4)),
                "IUPAC part 8, Macromol. Chem. Phys. 2017, 1600357",
                (5, 70),
            )
        },
    ),
}

RATIOS = {
    ("styrene", "methyl_methacrylate"): (0.52, 0.46, _HANDBOOK),
    ("butyl_acrylate", "styrene"): (0.16, 0.70, "at 50 C, as quoted by polykin"),
    ("vinyl_acetate", "styrene"): (0.01, 56.0, _HANDBOOK),
    ("vinyl_acetate", "methyl_methacrylate"): (0.03, 26.0, _HANDBOOK),
    ("vinyl_acetate", "methyl_acrylate"): (0.04, 7.28, _HANDBOOK),
}
"""For two monomers, r1, r2 and their source."""

REAGENTS = {
    "AIBN": "CC(C)(C#N)N=NC(C)(C)C#N",
    "ACVA": "OC(=O)CCC(C)(C#N)N=NC(C)(C#N)CCC(=O)O",
    "BPO": "O=C(OOC(=O)c1ccccc1)c1ccccc1",
    "DTBP": "CC(C)(C)OOC(C)(C)C",
    "EBiB": "CCOC(=O)C(C)(C)Br",
    "MBP": "COC(=O)C(C)Br",
    "PEBr": "CC(Br)c1ccccc1",
    "CPDB": "CC(C)(C#N)SC(=S)c1ccccc1",
    "CPDT": "CC(C)(C#N)SC(=S)SCCCCCCCCCCCC",
    "DDMAT": "OC(=O)C(C)(C)SC(=S)SCCCCCCCCCCCC",
}
"""Initiators, alkyl halides and RAFT agents, as whole molecules."""

DECAY = {
    "AIBN": {
        "kd": Constant(str(_in_calories(6.23e16, 30704)), _WATPOLY),
        "efficiency": Constant(f"min(1, {_in_calories(0.0247, -2166, 1)})", _WATPOLY),
    },
    "DTBP": {
        "kd": Constant(str(_in_calories(7.29e16, 35600)), _WATPOLY),
        "efficiency": Constant(0.5, _WATPOLY),
    },
}


def monomer_named(text: str) -> str | None:
    """Recognizes a monomer that has published constants.

    Args:
        text: a name or an abbreviation, however it is spelled.

    Returns:
        Its key in `MONOMERS`, or None.
    """
    word = re.sub(r"[\W_]+", "", re.sub(r"^n[- ]", "", text.strip().casefold()))
    is_plain = re.fullmatch(r"[\w\s-]+", text)
    names = (name for name, row in MONOMERS.items() if word in (name.replace("_", ""), row.short))
    return next(names, None) if is_plain else None


def same_structure(smiles: str, known: dict[str, str]) -> str | None:
    """Recognizes a molecule, however its SMILES is written.

    Args:
        smiles: of the molecule.
        known: SMILES by name.

    Returns:
        Its name among those, or None.
    """
    from rdkit.Chem import MolToSmiles

    wanted = MolToSmiles(read_molecule(smiles))
    return next(
        (name for name, own in known.items() if MolToSmiles(read_molecule(own)) == wanted), None
    )
