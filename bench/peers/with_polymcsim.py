"""Runs in the peers' environment: with_polymcsim.py RUNS < input.json

Prints the seconds of each run, and the size of every molecule with a bond.
"""

import contextlib
import io
import json
import sys
import time

import networkx
from polymcsim import Simulation, SimulationInput

data = json.load(sys.stdin)
small = data | {"monomers": [row | {"count": 10} for row in data["monomers"]]}
seconds, sizes = [], []
with contextlib.redirect_stdout(io.StringIO()):
    Simulation(SimulationInput.model_validate(small)).run()  # Numba compiles here
    for _ in range(int(sys.argv[1])):
        started = time.perf_counter()
        graph = Simulation(SimulationInput.model_validate(data)).run().graph
        seconds.append(time.perf_counter() - started)
        sizes += [len(part) for part in networkx.connected_components(graph) if len(part) > 1]
print(json.dumps({"seconds": seconds, "sizes": sizes}))
