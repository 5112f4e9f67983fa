"""Whole molecules, atom by atom."""

from typing import Any

from rdkit import Chem

from polysim import _core
from polysim.errors import PolysimError, located
from polysim.graphs.bonds import Bonding
from polysim.graphs.fragments import read_piece
from polysim.graphs.species import SpeciesTable
from polysim.graphs.storage import Columns, Storage
from polysim.recipe.masses import read_molecule, read_smiles
from polysim.recipe.ports import Port


def smiles_of(columns: Columns, species: SpeciesTable, bonding: Bonding, first: int) -> list[str]:
    """Joins the units' atoms into whole molecules.

    Args:
        columns: of the graphs.
        species: with the units' SMILES.
        bonding: the graphs' kinds of bond and groups.
        first: the first graph's number. The numbers seed the choice among like sites.

    Returns:
        A SMILES for each graph.

    Raises:
        PolysimError: if a species or a group has no SMILES with the * that it needs.
    """
    numbers = {name: number for number, name in enumerate(bonding.names)}

    def group(rule: int, role: int) -> _core.Fragment:
        _, site, smiles, _ = bonding.rules[rule].group(role)
        with located(f"sites.{site}"):
            if not smiles or read_smiles(smiles).attachment_points != 1:
                raise PolysimError("its group needs a smiles with one *, to be written as atoms")
            return read_piece(smiles).fragment

    def unit(number: int, label: int) -> _core.UnitPlan:
        rule, name = bonding.rules[number], species.names[label]
        ports, bonded = rule.ports_of(label)
        with located(f"species.{name}"):
            smiles = _with_stars(species.smiles[label], bonded)
            # Only reactions that open a double bond leave a dormant pair of ends.
            is_vinyl = not bonded and not any(port.is_active for port in ports)
            fragment, caps, is_symmetric = read_piece(smiles, is_vinyl)
        fixed = {(group.role,) for group in rule.groups if group.is_fixed}
        if any(port.roles in fixed for port in ports[len(caps) :]):
            raise PolysimError(f"species.{name}: has a group at a site with no *")
        planned = []
        for port, cap in zip((*ports, *[Port((), False)] * len(caps)), caps, strict=False):
            roles = [r if r < 0 else 2 * numbers[rule.names[r // 2]] + r % 2 for r in port.roles]
            end = None if cap is None else read_piece(cap).fragment
            end = group(number, roles[0]) if port.roles in fixed else end
            planned.append(_core.Port(roles, port.is_active and not is_symmetric, end))
        return _core.UnitPlan(name, fragment, planned)

    kinds = bonding.edge_kind(columns)
    try:
        return _core.smiles(
            Storage(*columns), kinds, bonding.rule_of, bonding.runs, first, unit, group
        )
    except _core.RunError as error:
        raise PolysimError(str(error)) from None


def molecule_of(smiles: str) -> Any:
    """Reads a whole molecule into RDKit.

    Args:
        smiles: from `smiles_of`.

    Returns:
        An RDKit `Mol`.

    Raises:
        PolysimError: if RDKit refuses it.
    """
    if (molecule := Chem.MolFromSmiles(smiles)) is None:
        raise PolysimError("RDKit finds no valid molecule; check the order of each species' *")
    return molecule


def _with_stars(smiles: str | None, bonded: str | None) -> str:
    if bonded and smiles:
        _check_alike(smiles, bonded)
    if not (chosen := bonded or smiles):
        raise PolysimError("has no smiles, so its atoms are not known")
    if not read_smiles(chosen).attachment_points:
        raise PolysimError(
            f'its SMILES "{chosen}" has no *; give it a bonded_smiles with a * for each site'
        )
    return chosen


def _check_alike(smiles: str, bonded: str) -> None:
    """Catches a `smiles` that was replaced while its `bonded` form was left as it was."""
    star = Chem.MolFromSmarts("[#0]")
    whole, part = (Chem.DeleteSubstructs(read_molecule(s), star) for s in (smiles, bonded))
    lost = whole.GetNumHeavyAtoms() - part.GetNumHeavyAtoms()
    may_lose = 0 if "*" in smiles else whole.GetNumHeavyAtoms()
    if not 0 <= lost <= may_lose or (lost == 0 and not whole.HasSubstructMatch(part)):
        raise PolysimError(f'its bonded_smiles "{bonded}" is not of the same unit as "{smiles}"')
