"""Descriptors of repeat units and of proteins."""

from polysim.features.columns import is_repeat_unit_column, is_smiles_column
from polysim.features.featurizers import Featurizer, featurizer
from polysim.features.preparation import fingerprints, prepare, unit_mass
from polysim.features.proteins import describe_proteins, read_fasta
from polysim.features.units import canonical

__all__ = [
    "Featurizer",
    "canonical",
    "describe_proteins",
    "featurizer",
    "fingerprints",
    "is_repeat_unit_column",
    "is_smiles_column",
    "prepare",
    "read_fasta",
    "unit_mass",
]
