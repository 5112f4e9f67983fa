"""Initiators, alkyl halides and RAFT agents, cut at the bond that breaks."""

from typing import Literal, NamedTuple

from polysim.errors import RecipeError, unknown
from polysim.recipe.masses import read_molecule
from polysim.recipe.templates.constants import REAGENTS, same_structure

Kind = Literal["an azo compound or a peroxide", "an alkyl halide", "a RAFT agent"]

THIOL = {"smiles": "SCCCCCCCCCCCC", "bonded_smiles": "*SCCCCCCCCCCCC", "dormant": ["thiol"]}
"""Dodecanethiol, as a species without its amount."""

# Each pattern's first atom becomes the radical, and its bond to the second breaks.
_WEAK_BONDS: dict[Kind, str] = {
    "an azo compound or a peroxide": "[$([CX4]N=N[CX4]),$([OX2][OX2])][$([NX2]=N),$([OX2][OX2])]",
    "an alkyl halide": "[CX4][Cl,Br,I]",
    "a RAFT agent": "[CX4][$([SX2]C=S)]",
}


class Reagent(NamedTuple):
    """`name` is None for one that polysim does not know. The other three are SMILES."""

    name: str | None
    whole: str
    fragment: str
    rest: str


def reagent(text: str, kind: Kind) -> Reagent:
    """Cuts a reagent at its weak bond.

    Args:
        text: its abbreviation or its SMILES.
        kind: what it must be.

    Returns:
        The whole, the fragment that starts a chain, and the rest.

    Raises:
        RecipeError: if it is not of that kind, or does not give one such fragment.
    """
    from rdkit import Chem

    name = next((known for known in REAGENTS if known.casefold() == text.casefold()), None)
    try:
        molecule = read_molecule(whole := REAGENTS[name] if name else text)
    except RecipeError:
        raise RecipeError(f"is no SMILES, and {unknown('name', text, REAGENTS)}") from None
    bonds = molecule.GetSubstructMatches(Chem.MolFromSmarts(_WEAK_BONDS[kind]))
    if not bonds:
        raise RecipeError(f'"{text}" is not {kind}')

    def stability(bond: tuple[int, int]) -> tuple[int, int]:
        atom = molecule.GetAtomWithIdx(bond[0])
        conjugated = (
            b.GetBondTypeAsDouble() > 1 for n in atom.GetNeighbors() for b in n.GetBonds()
        )
        return any(conjugated), atom.GetDegree()

    # The more stable radical leaves. An equal second one would start a second arm.
    ranked = sorted(bonds, key=stability, reverse=True)
    is_even = len(ranked) > 1 and stability(ranked[0]) == stability(ranked[1])
    if is_even and kind != "an azo compound or a peroxide":
        raise RecipeError(f'"{text}" starts two arms, and this template makes linear chains')
    number = molecule.GetBondBetweenAtoms(*ranked[0]).GetIdx()
    cut = Chem.FragmentOnBonds(molecule, [number], dummyLabels=[(0, 0)])
    parts = sorted(Chem.GetMolFrags(cut), key=lambda atoms: ranked[0][0] not in atoms)
    if len(parts) != 2:
        raise RecipeError(f'"{text}" does not fall into two fragments')
    fragment, rest = (Chem.MolFragmentToSmiles(cut, atoms) for atoms in parts)
    return Reagent(name or same_structure(whole, REAGENTS), whole, fragment, rest)
