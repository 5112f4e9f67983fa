"""Descriptors of repeat units and of proteins."""

from polysim.features.featurizers import Featurizer, featurizer
from polysim.features.proteins import describe_proteins, read_fasta
from polysim.features.units import canonical

__all__ = ["Featurizer", "canonical", "describe_proteins", "featurizer", "read_fasta"]
