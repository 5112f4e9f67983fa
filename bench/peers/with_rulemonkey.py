"""Runs in the peers' environment: with_rulemonkey.py < input.json

The input has the time to stop at, and a count and a number of sites for each of two species, whose
sites bond at the rate 1 for each pair, and perhaps a reverse rate. Prints the seconds, the first
species' free sites, the bonds and the molecules' sizes.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from bngsim import RuleMonkeySession

given = json.load(sys.stdin)
(count_a, sites_a), (count_b, sites_b) = given["species"]


def listed(tag, *items):
    return f"<ListOf{tag}>{''.join(items)}</ListOf{tag}>"


def molecule(key, name, sites=1, bonds=0):
    components = (
        f'<Component id="{key}_C{i + 1}" name="s" numberOfBonds="{bonds}"/>' for i in range(sites)
    )
    return f'<Molecule id="{key}" name="{name}">{listed("Components", *components)}</Molecule>'


def kind(name, sites):
    types = listed("ComponentTypes", '<ComponentType id="s"/>' * sites)
    return f'<MoleculeType id="{name}">{types}</MoleculeType>'


def seed(key, name, count, sites):
    units = listed("Molecules", molecule(f"{key}_M1", name, sites))
    return f'<Species id="{key}" concentration="{count}" name="{name}">{units}</Species>'


def reactant(key, name, tag="ReactantPattern"):
    units = listed("Molecules", molecule(f"{key}_M1", name))
    return f'<{tag} id="{key}">{units}</{tag}>'


product = listed("Molecules", molecule("P_M1", "A", bonds=1), molecule("P_M2", "B", bonds=1))
product += listed("Bonds", '<Bond id="P_B1" site1="P_M1_C1" site2="P_M2_C1"/>')
mapped = (
    f'<MapItem sourceID="RR1_RP{n}_M1{part}" targetID="P_M{n}{part}"/>'
    for n in (1, 2)
    for part in ("", "_C1")
)
constant = listed("RateConstants", '<RateConstant value="k"/>')
rule = (
    '<ReactionRule id="RR1" name="R" symmetry_factor="1">'
    + listed("ReactantPatterns", reactant("RR1_RP1", "A"), reactant("RR1_RP2", "B"))
    + listed("ProductPatterns", f'<ProductPattern id="P">{product}</ProductPattern>')
    + f'<RateLaw id="RR1_RateLaw" type="Ele" totalrate="0">{constant}</RateLaw>'
    + f"<Map>{''.join(mapped)}</Map>"
    + listed("Operations", '<AddBond site1="RR1_RP1_M1_C1" site2="RR1_RP2_M1_C1"/>')
    + "</ReactionRule>"
)
unmapped = (
    f'<MapItem sourceID="RR2_RP1_M{n}{part}" targetID="RR2_PP{n}_M1{part}"/>'
    for n in (1, 2)
    for part in ("", "_C1")
)
bonded = f'<ReactantPattern id="RR2_RP1">{product.replace("P_", "RR2_RP1_")}</ReactantPattern>'
parts = (reactant(f"RR2_PP{n}", name, "ProductPattern") for n, name in ((1, "A"), (2, "B")))
reverse = (
    '<ReactionRule id="RR2" name="U" symmetry_factor="1">'
    + listed("ReactantPatterns", bonded)
    + listed("ProductPatterns", *parts)
    + f'<RateLaw id="RR2_RateLaw" type="Ele" totalrate="0">{constant.replace("k", "u")}</RateLaw>'
    + f"<Map>{''.join(unmapped)}</Map>"
    + listed("Operations", '<DeleteBond site1="RR2_RP1_M1_C1" site2="RR2_RP1_M2_C1"/>')
    + "</ReactionRule>"
)
rates = {"k": 1, "u": given.get("reverse", 0)}
free = listed("Patterns", reactant("O1_P1", "A", "Pattern"))
model = (
    listed(
        "Parameters",
        *(
            f'<Parameter id="{k}" type="Constant" value="{x}" expr="{x}"/>'
            for k, x in rates.items()
        ),
    )
    + listed("MoleculeTypes", kind("A", sites_a), kind("B", sites_b))
    + listed("Species", seed("S1", "A", count_a, sites_a), seed("S2", "B", count_b, sites_b))
    + listed("ReactionRules", rule, *[reverse] * ("reverse" in given))
    + listed(
        "Observables",
        *[f'<Observable id="O1" name="free" type="Molecules">{free}</Observable>']
        * ("reverse" in given),
    )
)

with tempfile.TemporaryDirectory() as folder:
    path, species = Path(folder, "model.xml"), Path(folder, "made.species")
    path.write_text(f'<sbml level="3" version="1"><model id="steps">{model}</model></sbml>')
    started = time.perf_counter()
    # polysim lets two sites of one molecule bond, too.
    session = RuleMonkeySession(path, molecule_limit=10**9, block_same_complex_binding=False)
    session.initialize(seed=1)
    session.step_to(given["time"])
    seconds = time.perf_counter() - started
    sizes, bonds = [], 0
    left = [*session.get_observable_values(), 0][0]
    if given["lists_molecules"]:
        session.save_species(species)
        for line in species.read_text().splitlines():
            if line.strip() and not line.startswith("#"):
                pattern, copies = line.split()
                sizes += [pattern.count("(")] * int(copies)
                bonds += pattern.count("!") // 2 * int(copies)
print(json.dumps({"seconds": seconds, "free": left, "bonds": bonds, "sizes": sizes}))
