"""Reads a LAMMPS data file with MDAnalysis, and prints the time and what it found."""

import json
import sys
import time

import MDAnalysis

started = time.perf_counter()
universe = MDAnalysis.Universe(sys.argv[1], format="DATA")
seconds = time.perf_counter() - started
found = {"beads": len(universe.atoms), "graphs": len(universe.residues)}
found |= {name: len(getattr(universe._topology, name).values) for name in ("bonds", "angles")}
print(json.dumps(found | {"seconds": seconds}))
