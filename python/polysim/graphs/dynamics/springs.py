"""The balance of forces in a network of equal springs, in time that follows its size."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from polysim.arrays import Booleans, Floats

_LEAST_SHARE = 0.005
"""A round that would eliminate less of the nodes is not worth its cost."""
_TOLERANCE = 0.03
_MOST_ITERATIONS = 300


class Springs:
    """Solves a Laplacian system roughly, many times over.

    Direct solvers fill in on a gel, and iterations crawl along rings and strands. So the nodes with
    at most two neighbours are eliminated exactly, and only the junctions are iterated.

    Args:
        matrix: the Laplacian, with one node of each molecule tied down.
        random: breaks the ties between neighbours.
    """

    def __init__(self, matrix: csr_array, random: np.random.Generator) -> None:
        self._rounds = []
        while matrix.shape[0] and (is_gone := _apart(matrix, random)).mean() > _LEAST_SHARE:
            gone, kept = np.flatnonzero(is_gone), np.flatnonzero(~is_gone)
            give, rows = 1 / matrix.diagonal()[gone], matrix[kept]
            coupling = rows[:, gone]
            shares = coupling @ diags_array(give)
            matrix = csr_array(rows[:, kept] - shares @ coupling.T)
            self._rounds.append((gone, kept, give[:, None], shares))
        self._junctions = matrix

    def displacements(self, forces: Floats) -> Floats:
        """Solves the system once.

        Args:
            forces: a row for each node, and three columns.

        Returns:
            How far each node moves, in the same shape.
        """
        held = []
        for gone, kept, give, shares in self._rounds:
            held.append(give * (own := forces.take(gone, 0)))
            forces = forces.take(kept, 0) - shares @ own
        moves = _iterated(self._junctions, forces)
        for gone, kept, _, shares in reversed(self._rounds):
            both = np.empty((len(gone) + len(kept), 3))
            both[kept], both[gone] = moves, held.pop() - shares.T @ moves
            moves = both
        return moves


def _iterated(matrix: csr_array, forces: Floats) -> Floats:
    """Conjugate gradients. SciPy's wait on BLAS threads, for seconds on a busy machine."""
    give = 1 / matrix.diagonal()[:, None]
    moves, direction = np.zeros_like(forces), give * forces
    error = first_error = (forces * direction).sum()
    for _ in range(_MOST_ITERATIONS):
        if error <= _TOLERANCE**2 * first_error:
            break
        response = matrix @ direction
        step = error / (direction * response).sum()
        moves += step * direction
        forces = forces - step * response
        error, before = (give * forces**2).sum(), error
        direction = give * forces + error / before * direction
    return moves


def _apart(matrix: csr_array, random: np.random.Generator) -> Booleans:
    """Marks nodes that have at most two neighbours, and of which no two are neighbours."""
    is_thin = np.diff(matrix.indptr) <= 3  # with the diagonal
    lots = np.where(is_thin, random.random(len(is_thin)), np.inf)
    return np.asarray(
        is_thin & (lots == np.minimum.reduceat(lots[matrix.indices], matrix.indptr[:-1]))
    )
