"""The descriptors worked out the slow and obvious way, all by RDKit on a padded chain."""

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator, rdMolDescriptors

from polysim.features import atoms
from polysim.features.descriptors import BITS
from polysim.features.segments import period_of, segment_from_rdkit
from polysim.features.units import joined, stars_of, unlabelled

MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=BITS)


def slow_sums(smiles):
    period = period_of(smiles)
    segment, molecule = segment_from_rdkit(period)
    if isinstance(period, str):
        stars = stars_of(unlabelled(smiles))
    else:
        stars = stars_of(joined((period * 3)[-3:] + period + (period * 3)[:3]))
    on_path = np.full(molecule.GetNumAtoms(), not stars)
    for star in stars:
        on_path[molecule.GetAtomWithIdx(star).GetNeighbors()[0].GetIdx()] = True
        if star != stars[0]:
            on_path[list(Chem.GetShortestPath(molecule, stars[0], star))] = True
    backbone = on_path.copy()
    rings = [list(ring) for ring in molecule.GetRingInfo().AtomRings()]
    while fused := [ring for ring in rings if 2 <= backbone[ring].sum() < len(ring)]:
        backbone[np.concatenate(fused)] = True
    distances = Chem.GetDistanceMatrix(molecule)
    depths = np.minimum(distances[:, backbone].min(axis=1), 50)

    named, own = atoms.properties(molecule), segment.own
    depth, on_path, rotors = depths[own], on_path[own], named["rotatable"][own]
    heavy, length, mass = len(own), max(on_path.sum(), 1), named["mass"][own].sum() * 12
    shells = [depth >= 0, depth == 0, depth == 1, (depth == 2) | (depth == 3), depth > 3]
    weightings = [shell / heavy for shell in shells] + [on_path / length, (depth > 0) / length]
    weightings += [shells[0] / (rotors.sum() + 1), shells[0] / 10]
    sizes = [heavy, length, heavy / length, 1 + depth.max(), 1 + depth.mean()]
    sizes += [mass / (rotors.sum() + 0.5), mass / (rotors[depth == 0].sum() + 0.5)]
    is_hinge = (named["rotatable"] >= 1) & (named["degree"] == 2)
    traits = np.column_stack([is_hinge, named["aromatic"], named["charge"], named["degree"] > 2])
    invariants = np.array(rdMolDescriptors.GetConnectivityInvariants(molecule), np.uint32)
    invariants = (invariants * np.uint32(3) + (depths > 0)).tolist()
    counts = MORGAN.GetCountFingerprintAsNumPy(
        molecule, fromAtoms=own, customAtomInvariants=invariants
    )
    parts = [
        np.array(weightings) @ np.column_stack(list(named.values()))[own],
        [*np.log(sizes), 1 / length, named["charge"][own].max()],
        [traits[own].T @ (distances[own] == k) @ traits / heavy for k in (1, 2, 3)],
        counts / heavy,
    ]
    values = np.concatenate([np.ravel(part) for part in parts])
    return np.sign(values) * np.sqrt(abs(values))
