"""Polymer graphs in columns, their analysis and their exports."""

from polysim.graphs.graph import Graph
from polysim.graphs.graphs import Graphs
from polysim.graphs.population import Population
from polysim.graphs.sites import FreeSites
from polysim.graphs.species import SpeciesTable

__all__ = ["FreeSites", "Graph", "Graphs", "Population", "SpeciesTable"]
