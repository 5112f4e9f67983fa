"""Files for other tools. All but the sparse matrix are written block by block."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO
from xml.sax.saxutils import escape

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polysim.errors import PolysimError, unknown
from polysim.files import PathLike, replacing
from polysim.graphs.graphs import Graphs
from polysim.graphs.population import Population
from polysim.graphs.tables import graph_tables
from polysim.progress import ProgressOption
from polysim.tables.writing import ENDINGS, write_table

_TITLE = "Exporting"


def check_export_name(path: PathLike) -> None:
    """Raises a PolysimError unless graphs can be written under the ending of `path`."""
    if (suffix := Path(path).suffix.lower()) not in (endings := [*ENDINGS, *_WRITERS]):
        raise PolysimError(f"{path}: {unknown('file ending', suffix, endings)}")


def export(source: Population, path: PathLike, progress: ProgressOption) -> None:
    check_export_name(path)
    if (suffix := Path(path).suffix.lower()) in ENDINGS:
        return write_table(graph_tables(source, progress, _TITLE), path)
    with replacing(path) as draft, draft.open("wb") as file:
        _WRITERS[suffix](source, progress, file)


def _blocks(source: Population, progress: ProgressOption) -> Iterator[Graphs]:
    return source.map_blocks(lambda graphs: graphs, progress, _TITLE)


def _write_npz(source: Population, progress: ProgressOption, file: BinaryIO) -> None:
    from scipy.sparse import save_npz

    save_npz(file, Graphs.gather(list(_blocks(source, progress))).to_scipy())


_GRAPHML_HEAD = b"""<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="g" for="node" attr.name="graph" attr.type="long"/>
<key id="s" for="node" attr.name="species" attr.type="string"/>
<key id="u" for="node" attr.name="smiles" attr.type="string"/>
<graph edgedefault="undirected">
"""


def _write_graphml(source: Population, progress: ProgressOption, file: BinaryIO) -> None:
    """One graph whose components are the molecules, because most readers take only one."""
    attributes = pa.array(
        f'<data key="s">{escape(name)}</data>'
        + (f'<data key="u">{escape(smiles)}</data>' if smiles else "")
        for name, smiles in zip(source.species, source.smiles, strict=True)
    )
    file.write(_GRAPHML_HEAD)
    graphs_done = nodes_done = 0
    for graphs in _blocks(source, progress):
        nodes = graphs.total_units
        _write_lines(
            file,
            '<node id="n',
            np.arange(nodes) + nodes_done,
            '"><data key="g">',
            graphs.node_graph + graphs_done,
            "</data>",
            pa.DictionaryArray.from_arrays(graphs.node_species, attributes),
            "</node>\n",
        )
        first, last = (graphs.global_edges + nodes_done).T
        _write_lines(file, '<edge source="n', first, '" target="n', last, '"/>\n')
        graphs_done, nodes_done = graphs_done + len(graphs), nodes_done + nodes
    file.write(b"</graph>\n</graphml>\n")


def _write_lines(file: BinaryIO, *parts: Any) -> None:
    """Joins fixed text and columns row by row, in Arrow."""
    step = 1 << 16
    for start in range(0, len(parts[1]), step):
        cells = [
            p if isinstance(p, str) else pc.cast(p[start : start + step], "string") for p in parts
        ]
        lines = pc.binary_join_element_wise(*cells, "")
        file.write(
            pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer()
        )


_WRITERS: dict[str, Callable[[Population, ProgressOption, BinaryIO], None]] = {
    ".graphml": _write_graphml,
    ".npz": _write_npz,
}
