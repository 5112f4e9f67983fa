"""GraphML, written block by block."""

from collections.abc import Iterable
from typing import BinaryIO
from xml.sax.saxutils import escape

import numpy as np
import pyarrow as pa

from polysim.graphs.columnar import ColumnarGraphs
from polysim.graphs.lines import write_lines
from polysim.graphs.species import SpeciesTable

_GRAPHML_HEAD = b"""<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="g" for="node" attr.name="graph" attr.type="long"/>
<key id="s" for="node" attr.name="species" attr.type="string"/>
<key id="u" for="node" attr.name="smiles" attr.type="string"/>
<graph edgedefault="undirected">
"""


def write_graphml(file: BinaryIO, parts: Iterable[ColumnarGraphs], species: SpeciesTable) -> None:
    """Writes graphs as GraphML.

    They are the components of one graph, because most readers take only one.

    Args:
        file: takes the text, in UTF-8.
        parts: the graphs.
        species: what their nodes stand for.
    """
    attributes = pa.array(
        f'<data key="s">{escape(name)}</data>'
        + (f'<data key="u">{escape(smiles)}</data>' if smiles else "")
        for name, smiles in zip(species.names, species.smiles, strict=True)
    )
    file.write(_GRAPHML_HEAD)
    graphs_done = nodes_done = 0
    for graphs in parts:
        nodes = graphs.total_units
        write_lines(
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
        write_lines(file, '<edge source="n', first, '" target="n', last, '"/>\n')
        graphs_done, nodes_done = graphs_done + len(graphs), nodes_done + nodes
    file.write(b"</graph>\n</graphml>\n")
