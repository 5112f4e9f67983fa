"""The residue graph that `polyply gen_params -seqf` reads, in NetworkX's node-link JSON."""

import json
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
import pyarrow as pa
from scipy.sparse import triu

from polysim.graphs.columnar import ColumnarGraphs
from polysim.graphs.dynamics.topology import neighbours_of, walk
from polysim.graphs.lines import write_lines


def write_polyply(path: Path, parts: Iterable[ColumnarGraphs], names: Sequence[str]) -> None:
    """Writes molecules as one graph of residues.

    Residues are numbered along each chain, because polyply's links join consecutive numbers.

    Args:
        path: the file to write.
        parts: the graphs.
        names: a residue name for each species.
    """
    quoted = pa.array(map(json.dumps, names))
    graphs_done = nodes_done = 0
    with path.open("wb") as file, TemporaryFile(dir=path.parent) as links:
        file.write(b'{"directed": false, "multigraph": false, "graph": {}, "nodes": [')
        for graphs in parts:
            order, nodes = walk(graphs)[0], graphs.total_units
            ids = np.arange(nodes) + nodes_done
            species = pa.DictionaryArray.from_arrays(graphs.node_species[order], quoted)
            fields = {"id": ids, "resid": ids + 1, "resname": species}
            _write_objects(
                file, not nodes_done, fields | {"graph": graphs.node_graph + graphs_done}
            )
            pairs = triu(neighbours_of(np.argsort(order)[graphs.global_edges], nodes), 1)
            ends = {"source": ids[pairs.row], "target": ids[pairs.col]}
            _write_objects(links, not links.tell(), ends)
            graphs_done, nodes_done = graphs_done + len(graphs), nodes_done + nodes
        # NetworkX looks for "edges" since version 3.6, and for "links" before.
        for key in (b"edges", b"links"):
            file.write(b'\n], "%s": [' % key)
            links.seek(0)
            shutil.copyfileobj(links, file)
        file.write(b"\n]}\n")


def _write_objects(file: IO[bytes], opens_list: bool, fields: dict[str, Any]) -> None:
    parts = [part for key, column in fields.items() for part in (f'"{key}": ', column, ", ")]
    is_first = (np.arange(len(parts[1])) == 0) & opens_list
    starts = pa.DictionaryArray.from_arrays(is_first.astype(np.int8), [",\n{", "\n{"])
    write_lines(file, starts, *parts[:-1], "}")
