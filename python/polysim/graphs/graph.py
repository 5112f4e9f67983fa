"""One molecule."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from polysim.arrays import Integers
from polysim.errors import PolysimError
from polysim.graphs.bonds import BOND_KINDS, Bonds
from polysim.graphs.labels import recorded
from polysim.graphs.sites import FREE_SITES, Sites
from polysim.graphs.species import SpeciesTable
from polysim.graphs.storage import Columns

if TYPE_CHECKING:
    import networkx
    import scipy.sparse


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """One molecule, as `graphs[i]` gives it.

    A node is a unit, and an edge is a bond from the unit with the reaction's first site. `mass` is
    in g/mol.
    """

    species_table: SpeciesTable
    node_species: NDArray[np.uint16]
    edges: NDArray[np.int32]
    mass: float
    labels: dict[str, Any]
    _sites: Sites = None
    _bonds: Bonds = None
    _number: int = 0

    @property
    def species(self) -> tuple[str, ...]:
        """The names, indexed by `node_species`."""
        return self.species_table.names

    @property
    def groups(self) -> dict[str, NDArray[np.int32]]:
        """By site type, the unit that carries each of its groups, for those that can react."""
        return recorded(self._bonds, BOND_KINDS).carriers()

    @property
    def free_sites(self) -> dict[str, int]:
        """How many it has of each site type of which it has any."""
        return recorded(self._sites, FREE_SITES).of_graph(0)

    @property
    def bond_kinds(self) -> tuple[str, ...]:
        """The names of the kinds of bond, indexed by `edge_kind`."""
        return recorded(self._bonds, BOND_KINDS).names

    @property
    def edge_kind(self) -> NDArray[np.uint16]:
        """For each edge, an index into `bond_kinds`."""
        return recorded(self._bonds, BOND_KINDS).edge_kind(self._columns)

    @property
    def _columns(self) -> Columns:
        nodes, edges = np.array([0, len(self)]), np.array([0, len(self.edges)])
        return self.node_species, nodes, self.edges, edges, np.array([self.mass])

    def to_smiles(self) -> str:
        """Writes the whole molecule, with its end groups and stereochemistry.

        An open end gets a hydrogen, or a hydroxyl if it is an acyl or a siloxane.

        Returns:
            Its SMILES.

        Raises:
            PolysimError: naming a species or a group that has no SMILES with the * that it needs.
        """
        from polysim.graphs.smiles import smiles_of

        bonding = recorded(self._bonds, BOND_KINDS)
        return smiles_of(self._columns, self.species_table, bonding, self._number)[0]

    def to_rdkit(self) -> Any:
        """Gives the molecule of `to_smiles` to RDKit.

        Returns:
            An RDKit `Mol`.
        """
        from polysim.graphs.smiles import molecule_of

        return molecule_of(self.to_smiles())

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {
            "_sites": None if self._sites is None else recorded(self._sites, FREE_SITES),
            "_bonds": None if self._bonds is None else recorded(self._bonds, BOND_KINDS),
        }

    def __len__(self) -> int:
        return len(self.node_species)

    @property
    def degrees(self) -> Integers:
        """For each unit, its number of bonds."""
        return np.bincount(self.edges.ravel(), minlength=len(self))

    @property
    def cycle_rank(self) -> int:
        """Its number of independent cycles; 0 for a chain or a tree."""
        return len(self.edges) - len(self) + 1

    def sequence(self) -> list[str]:
        """Reads a linear chain from end to end.

        It starts at the end whose species is rarer in the chain, as an initiator is, and otherwise
        in the direction of the bonds.

        Returns:
            The name of each unit's species.

        Raises:
            PolysimError: if it has a branch point or a cycle.

        Examples:
            >>> import polysim
            >>> polysim.simulate("living", seed=1).graphs[0].sequence()[:3]
            ['initiator', 'styrene', 'styrene']
        """
        from scipy.sparse.csgraph import breadth_first_order

        degrees = self.degrees
        if self.cycle_rank or degrees.max() > 2:
            shape = "a cycle" if self.cycle_rank else "a branch point"
            raise PolysimError(f"only a linear chain has a sequence, and this one has {shape}")
        ends = np.flatnonzero(degrees == 1)
        abundance = np.bincount(self.node_species)[self.node_species[ends]]
        start = ends[np.lexsort((np.isin(ends, self.edges[:, 1]), abundance))[0]]
        order = breadth_first_order(self.to_scipy(), start, return_predecessors=False)
        names: list[str] = np.array(self.species, dtype=object)[self.node_species[order]].tolist()
        return names

    def to_scipy(self) -> "scipy.sparse.csr_array":
        """Gives the bonds to SciPy.

        Returns:
            The symmetric adjacency matrix, in which a double edge counts 2.
        """
        return adjacency(self.edges, len(self))

    def to_networkx(self) -> "networkx.MultiGraph":
        """Gives the graph to NetworkX.

        Returns:
            A multigraph, because two units can share two bonds. Nodes have a `species` name, and
            edges a `kind`.
        """
        import networkx

        graph = networkx.MultiGraph(mass=self.mass, **self.labels)
        graph.add_nodes_from(range(len(self)))
        names = np.array(self.species, dtype=object)[self.node_species]
        networkx.set_node_attributes(graph, dict(enumerate(names)), "species")
        if self._bonds is None:
            graph.add_edges_from(self.edges.tolist())
        else:
            kinds = np.array([{"kind": name} for name in self.bond_kinds])[self.edge_kind]
            graph.add_edges_from(zip(*self.edges.T.tolist(), kinds, strict=True))
        return graph

    def __repr__(self) -> str:
        return f"<Graph: {len(self):,} units, {len(self.edges):,} bonds, {self.mass:,.1f} g/mol>"


def adjacency(edges: NDArray[np.integer[Any]], nodes: int) -> "scipy.sparse.csr_array":
    """Builds a symmetric adjacency matrix.

    Args:
        edges: a pair of nodes for each bond.
        nodes: how many there are.

    Returns:
        The matrix, in which a double edge counts 2.
    """
    from scipy.sparse import csr_array

    ones = np.ones(edges.size, dtype=np.int32)
    return csr_array((ones, (edges.ravel(), edges[:, ::-1].ravel())), shape=(nodes, nodes))
