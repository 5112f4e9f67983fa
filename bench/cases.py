"""The chemistry that the benchmarks run, as plain dicts so that compiling it is timed too."""

from typing import Any

from polysim import Recipe, templates

STYRENE, ACRYLATE = "*CC(*)c1ccccc1", "*CC(*)C(=O)OC"


def living(monomers: int) -> dict[str, Any]:
    counts = {"species.styrene.count": monomers, "species.initiator.count": monomers // 100}
    return Recipe.load("living").replace(counts).to_dict()


def independent_systems(systems: int, monomers: int) -> dict[str, Any]:
    species, reactions = {}, []
    for i in range(systems):
        end, head, tail = f"end_{i}", f"head_{i}", f"tail_{i}"
        species[f"initiator_{i}"] = {"count": monomers // 100, "mass": 58.12, "sites": [end]}
        species[f"monomer_{i}"] = {"count": monomers, "mass": 104.15, "dormant": [head, tail]}
        reactions.append({"sites": [end, head], "rate": 1, "activation_map": {tail: end}})
    return {"species": species, "reactions": reactions}


def copolymer(monomers: int, rates: list[list[float]]) -> dict[str, Any]:
    """The terminal model, with equal amounts. The initiator reacts like the first kind of end."""
    kinds = range(len(rates))
    species = {"initiator": {"count": monomers // 100, "mass": 58.12, "sites": ["end_0"]}}
    for j in kinds:
        dormant = [f"head_{j}", "tail"]
        species[f"m{j}"] = {"count": monomers // len(rates), "mass": 104.15, "dormant": dormant}
    reactions = [
        {
            "sites": [f"end_{i}", f"head_{j}"],
            "rate": rates[i][j],
            "activation_map": {"tail": f"end_{j}"},
        }
        for i in kinds
        for j in kinds
    ]
    return {"species": species, "reactions": reactions}


def chemistries(scale: int) -> dict[str, Recipe]:
    """With about 10,000 times `scale` monomers."""
    eight = [[1 + 0.3 * ((3 * i + 5 * j) % 7) for j in range(8)] for i in range(8)]
    return {
        "Living": Recipe.from_dict(living(10_000 * scale)),
        "Step growth (`polyester`)": Recipe.load("polyester").scaled(scale),
        "Gelling network (`network`)": Recipe.load("network").scaled(scale),
        "Eight monomers, 64 reactions": Recipe.from_dict(copolymer(10_000 * scale, eight)),
        "ATRP (`atrp`)": Recipe.load("atrp").scaled(scale / 2),
        "RAFT template": templates.raft(STYRENE, length=50, chains=100 * scale),
    }


def stiff_atrp() -> Recipe:
    """Styrene with laboratory rates, and some 330 exchanges for each bond."""
    asleep, awake = ["bromide", "copper_1"], ["radical", "copper_2"]
    species = {
        "initiator": {"concentration": 0.05, "mass": 195.06, "dormant": ["bromide"]},
        "activator": {"concentration": 0.05, "mass": 143.45, "sites": ["copper_1"]},
        "deactivator": {"concentration": 0.005, "mass": 223.35, "sites": ["copper_2"]},
        "styrene": {"concentration": 5, "smiles": STYRENE, "dormant": ["head", "tail"]},
    }
    reactions = [
        {"sites": asleep, "rate": 1, "becomes": awake},
        {"sites": awake, "rate": 1e7, "becomes": asleep},
        {"sites": ["radical", "head"], "rate": 341, "activation_map": {"tail": "radical"}},
        {"sites": ["radical", "radical"], "rate": 1e8},
    ]
    stop = {"conversion": 0.8, "of": ["head"]}
    data = {"reactor": {"molecules": 10**6}, "species": species, "reactions": reactions}
    return Recipe.from_dict(data | {"stop": stop})
