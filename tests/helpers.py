import json
import subprocess
import sys
from collections import Counter

import numpy as np
import scipy.stats
from typer.testing import CliRunner

import polysim
from polysim import _core
from polysim.cli import app
from polysim.recipe.draft import identities
from polysim.recipe.reach import monomer_sites
from polysim.simulation.engine import Job, Request, run_reactors

STYRENE, ISOPRENE, ACRYLATE = "*CC(*)c1ccccc1", "*CC(C)=CC*", "*CC(*)C(=O)OC"
COMMAND = [sys.executable, "-m", "polysim"]

# Tests are seeded, so these bounds only keep a change of the random stream from failing them.
AGREES = 1e-5
DISAGREES = 1e-8


def species(count, *sites, dormant=(), mass=100.0):
    return {"count": count, "mass": mass, "sites": list(sites), "dormant": list(dormant)}


def reaction(*sites, rate=1.0, **more):
    return {"sites": list(sites), "rate": rate, **more}


def recipe(kinds, *reactions, **tables):
    return polysim.Recipe.from_dict({"species": kinds, "reactions": list(reactions), **tables})


def runs(recipe, count):
    return (polysim.simulate(recipe, seed) for seed in range(count))


def forced(recipe, seeds, method="automatic", times=(), conversions=(), **limits):
    """A result for each seed, by one of the engine's methods, compiled with other thresholds."""
    program = recipe.program._replace(model=_core.Model(recipe.compiled.core, **limits))
    of = monomer_sites(recipe.spec)
    schedule = _core.Schedule(times=times, conversions=conversions, of=recipe.compiled.sites(of))
    # Lanes never take the first series.
    common = {"series": int(method == "lanes"), "method": method, "schedule": schedule}
    jobs = [Job(recipe.name, program, Request(seed=seed, **common)) for seed in seeds]
    made = run_reactors(jobs, polysim.graphs.SpeciesTable.from_rows(identities(recipe)), None)
    return [polysim.Result(recipe, seed, of, *pair) for seed, pair in zip(seeds, made, strict=True)]


def path_shares(results):
    """The share of all events that each of the engine's ways decided."""
    events = sum((Counter(result._run.paths) for result in results), Counter())
    return Counter({path: count / events.total() for path, count in events.items()})


def assert_mean(values, expected):
    """Within five standard errors, from a sample large enough to show an error of 10%."""
    values = np.array(list(values), dtype=float)
    margin = 5 * values.std(ddof=1) / np.sqrt(len(values))
    assert margin < 0.1 * expected
    assert abs(values.mean() - expected) <= margin


def chi_square(observed, chances):
    """The p-value, with rare outcomes pooled. An impossible outcome gives 0."""
    counts = Counter(observed)
    if not counts.keys() <= chances.keys():
        return 0.0
    total = counts.total()
    common = [key for key, chance in chances.items() if chance * total >= 10]
    seen = np.array([counts[key] for key in common])
    expected = np.array([chances[key] * total for key in common])
    assert len(common) >= 2
    rest = max(total - expected.sum(), 1)
    statistic = ((seen - expected) ** 2 / expected).sum() + (
        seen.sum() - expected.sum()
    ) ** 2 / rest
    return scipy.stats.chi2.sf(statistic, len(common))


def two_samples(first, second):
    """The p-value for the two having one distribution, with rare outcomes pooled."""
    samples = Counter(first), Counter(second)
    common = {key for key, count in (samples[0] + samples[1]).items() if count >= 30}
    table = [[s[key] for key in common] + [sum(s[k] for k in s.keys() - common)] for s in samples]
    table = np.array(table)
    assert len(common) >= 2
    return scipy.stats.chi2_contingency(table[:, table.sum(axis=0) > 0]).pvalue


def joined(batches):
    return polysim.Graphs.gather(list(batches))


def assert_same_graphs(a, b):
    assert a.species == b.species
    for left, right in zip(a.columns, b.columns, strict=True):
        np.testing.assert_array_equal(left, right, strict=True)


def assert_architecture(graphs, architecture):
    degrees = graphs.degrees
    if architecture == "linear":
        assert degrees.max() == 2
    elif architecture == "star":
        assert set(graphs.branch_points) == {1}
        assert {graphs.species[s] for s in graphs.node_species[degrees > 2]} == {"core"}
    else:
        assert graphs.branch_points.min() >= 1
        assert set(degrees[degrees > 2]) == {3 if architecture == "branched" else 4}
    if architecture == "crosslinked":
        assert graphs.composition[:, graphs.species.index("initiator")].mean() > 2
    else:
        assert not graphs.cycle_rank.any()


def run_command(*arguments, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=120, **options
    )
    assert "Traceback" not in done.stderr
    return done


def invoke(*arguments):
    """A command's JSON, from this process, which spares importing torch again."""
    done = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}
