"""Rings, combs and dendrimers, which the `living` template builds in stages."""

import itertools
import math
from typing import Any

from polysim.errors import RecipeError
from polysim.recipe.schema import MAX_DISTANCE
from polysim.recipe.templates.arguments import rounded
from polysim.recipe.templates.bonded import with_side
from polysim.recipe.templates.copolymer import Copolymer, whole_molecules

RecipeData = dict[str, Any]
"""A recipe's species, reactions, feeds and stop, with the first species lacking its identity."""

BRANCHER = "[*]CC([*])c1ccc(C[*])cc1"
LONGEST_RING = 80_000
_MOST_LAYERS = 2000


def segments(arms: int, generations: int) -> int:
    """Counts the stretches of a dendrimer.

    Args:
        arms: of the core.
        generations: how often each arm splits in two.

    Returns:
        How many lie between two junctions or end at a tip.
    """
    return int(arms * (2 ** (generations + 1) - 1))


def _helper(site: str) -> dict[str, Any]:
    """A reagent that joins no graph. A feed brings exactly as many as are needed."""
    return {"count": 0, "mass": 100.0, "sites": [site]}


def _after(sites: list[str], add: dict[str, int]) -> dict[str, Any]:
    return {"conversion": 1, "of": sites, "add": add}


def cyclic(mix: Copolymer, charges: list[dict[str, int]], chains: int, length: float) -> RecipeData:
    """Chains grow from one end of a linker. A reagent then lets its other end catch theirs.

    Args:
        mix: the monomers.
        charges: molecules by monomer, for each charge in turn.
        chains: molecules to make.
        length: units in a ring, on average.

    Returns:
        The recipe's data.

    Raises:
        RecipeError: if the rings would be too short or too long.
    """
    if not 10 <= length <= LONGEST_RING:
        raise RecipeError(f"length: a ring has from 10 to {LONGEST_RING:,} units")
    reach = [2, min(math.ceil(1.2 * length + 60), MAX_DISTANCE)]
    closures = (
        {"name": f"closure of {end}", "bond": "closure", "sites": ["hook", end], "distance": reach}
        for end in mix.ends("end")
    )
    return {
        "species": {
            "initiator": {"count": chains, "sites": ["start"], "dormant": ["tie"]},
            **mix.species("count", charges[0]),
            "closer": _helper("key"),
        },
        "reactions": [
            *mix.living_growth(),
            {"name": "unlocking", "sites": ["key", "tie"], "rate": 1.0, "becomes": ["", "hook"]},
            *(closure | {"rate": 1.0} for closure in closures),
        ],
        "feeds": [_after(mix.heads, add) for add in [*charges[1:], {"closer": chains}]],
        "generate": {"min_degree": 2},
    }


def comb(mix: Copolymer, stages: list[dict[str, int]], chains: int, grafting: float) -> RecipeData:
    """The first stage is the backbone. Its ends are capped, and some of its units start grafts.

    Args:
        mix: the monomers.
        stages: molecules by monomer, for each stage in turn.
        chains: molecules to make.
        grafting: the share of the backbone's units that start a graft.

    Returns:
        The recipe's data.

    Raises:
        RecipeError: if there are too few units for backbones and grafts.
    """
    grafts = whole_molecules("grafting", grafting * sum(stages[0].values()))
    starters = sum(
        n for rate, n in zip(mix.start_rates(), stages[0].values(), strict=False) if rate
    )
    if (
        min(grafts, starters) < chains
        or min(stages[1].values()) < 1
        or sum(stages[1].values()) < grafts
    ):
        raise RecipeError(
            "length: is too short for a comb, which needs a graft on each backbone and a unit in "
            "each graft; raise it, or change backbone or grafting"
        )
    monomers = mix.species("count", stages[0])
    for row in monomers.values():
        row["dormant"].append("side")
        row |= with_side(row["smiles"])
    capping = (
        {"name": f"capping of {end}", "sites": ["cap", end], "rate": 1.0, "becomes": ["", ""]}
        for end in mix.ends("end")
    )
    return {
        "species": {
            "initiator": {"count": chains, "sites": ["start"]},
            **monomers,
            "capper": _helper("cap"),
            "activator": _helper("key"),
        },
        "reactions": [
            *mix.living_growth(),
            *capping,
            {"name": "activation", "sites": ["key", "side"], "rate": 1.0, "becomes": ["", "start"]},
        ],
        "feeds": [
            _after(mix.heads, {"capper": chains, "activator": grafts}),
            _after(["cap", "key"], stages[1]),
            *(_after(mix.heads, add) for add in stages[2:]),
        ],
        "stop": {"conversion": 1, "of": mix.heads},
        "generate": {"min_degree": 3},
    }


def dendrimer(
    mix: Copolymer, sequence: str, chains: int, arms: int, generations: int, spacer: int
) -> RecipeData:
    """Each layer has a site type of its own, so every path from the core has the same length.

    Args:
        mix: the monomers.
        sequence: how the monomers are spread over the layers.
        chains: molecules to make.
        arms: of the core.
        generations: how often each arm splits in two.
        spacer: units in each stretch. With none, the monomers themselves branch.

    Returns:
        The recipe's data.

    Raises:
        RecipeError: if the layers are too many, or too few for the monomers.
    """
    pattern = [*[False] * spacer, True] * generations + [False] * spacer  # which layers branch
    if len(pattern) > _MOST_LAYERS:
        raise RecipeError(f"length: a dendrimer can have {_MOST_LAYERS:,} layers")
    widths = list(itertools.accumulate(pattern, lambda n, splits: n * (1 + splits), initial=arms))
    own = [layer for layer, splits in enumerate(pattern) if not (splits and spacer)]
    weights = _layer_weights(mix, sequence, [widths[layer] for layer in own])
    reactions, counts = [], dict.fromkeys(mix.smiles, 0.0)
    for layer, splits in enumerate(pattern):
        end, onward = f"layer{layer}", f"layer{layer + 1}"
        shares = weights[own.index(layer)] if layer in own else {"brancher": 1.0}
        for name, share in shares.items():
            counts[name] = counts.get(name, 0) + share * chains * widths[layer]
            reactions.append(
                {
                    "name": f"{end} adds {name}",
                    "bond": "backbone",
                    "sites": [end, "vinyl" if name == "brancher" and spacer else f"head_{name}"],
                    "rate": rounded(share),
                    "activation_map": dict.fromkeys(["tail", "side"][: 1 + splits], onward),
                }
            )
    # In so large an excess, each layer keeps its composition to the last unit.
    excess = 1000 * max(counts.values()) if any(len(shares) > 1 for shares in weights) else 0
    monomers = mix.species("count", {name: round(excess or n) for name, n in counts.items()})
    junction = {"count": round(counts.get("brancher", 0)), "smiles": BRANCHER}
    for row in monomers.values() if not spacer else ():
        row["dormant"].append("side")
    return {
        "species": {
            "core": {"count": chains, "sites": ["layer0"] * arms},
            **({"brancher": junction | {"dormant": ["vinyl", "tail", "side"]}} if spacer else {}),
            **monomers,
        },
        "reactions": reactions,
        "generate": {"min_degree": 3},
    }


def _layer_weights(mix: Copolymer, sequence: str, widths: list[int]) -> list[dict[str, float]]:
    """For each layer of monomers, of these `widths`, the share of each monomer in it."""
    names, shares = mix.order, mix.fractions
    if sequence in ("homopolymer", "random"):
        return [dict(zip(names, shares, strict=True))] * len(widths)
    if len(widths) < len(names):
        raise RecipeError(
            f"length: too few layers for {len(names)} monomers; raise it, or generations"
        )
    if sequence == "alternating":
        return [{names[layer % len(names)]: 1.0} for layer in range(len(widths))]
    # Where each layer's middle lies among all the units, and where each monomer's share ends.
    ends = list(itertools.accumulate(shares))
    middles = [
        (done - n / 2) / sum(widths)
        for done, n in zip(itertools.accumulate(widths), widths, strict=True)
    ]
    if sequence == "block":
        blocks: list[int] = []
        for layer, middle in enumerate(middles):
            wanted = min(sum(middle > end for end in ends), blocks[-1] + 1 if blocks else 0)
            blocks.append(max(wanted, len(names) - (len(widths) - layer)))
        return [{names[block]: 1.0} for block in blocks]

    def below(end: float, middle: float) -> float:
        blur = min(end, 1 - end)
        return min(max((end + blur - middle) / (2 * blur), 0), 1) if blur > 1e-9 else 1.0

    layers = ([0.0, *itertools.accumulate((below(end, m) for end in ends), max)] for m in middles)
    parts = (zip(names, itertools.pairwise(sums), strict=True) for sums in layers)
    return [{name: high - low for name, (low, high) in part if high - low > 1e-6} for part in parts]
