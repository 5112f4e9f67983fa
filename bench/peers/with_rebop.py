"""Runs in the peers' environment. Prints the best time of a living reactor of 10,000 monomers."""

import json
import time

import rebop

system = rebop.Gillespie()
system.add_reaction(1.0, ["end", "monomer"], ["end", "unit"])
start = {"end": 100, "monomer": 10_000}
system.run(start, tmax=1, nb_steps=1, rng=0)
seconds = []
for seed in range(1000):
    # The compiled solver alone: wrapping the result in xarray would take longer than the run.
    started = time.perf_counter()
    _, counts = system.gillespie.run(1.0, 1, params={}, seed=seed, sparse=None, var_names=None)
    seconds.append(time.perf_counter() - started)
print(json.dumps({"seconds": min(seconds), "events": counts["unit"][-1]}))
