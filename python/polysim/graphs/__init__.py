"""Polymer graphs in columns, their analysis and their exports."""

from polysim.graphs.columnar import MEASURES, SHAPES
from polysim.graphs.graph import Graph
from polysim.graphs.graphs import Graphs, Population
from polysim.graphs.sites import FreeSites
from polysim.graphs.species import SpeciesTable

__all__ = ["MEASURES", "SHAPES", "FreeSites", "Graph", "Graphs", "Population", "SpeciesTable"]
