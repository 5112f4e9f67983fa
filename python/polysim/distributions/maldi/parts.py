"""What an ion is made of besides its units: groups, caps on open ends, and the adduct."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from polysim.distributions.maldi.isotopes import Atoms, atoms_of
from polysim.errors import PolysimError, located, unknown
from polysim.graphs import Population
from polysim.graphs.fragments import read_piece
from polysim.recipe import Recipe
from polysim.recipe.masses import read_smiles
from polysim.recipe.ports import trace_ports
from polysim.recipe.schema import Spec

ADDUCTS = ("H", "Li", "Na", "K", "Rb", "Cs", "Ag", "Cu", "NH4", "-H")
ELECTRON = 0.00054858
SAME_MASS = 0.02
HYDROGEN = "*[H]"


class Part(NamedTuple):
    """A unit, a group, a cap or an adduct."""

    mass: float
    atoms: Atoms
    """Empty if only the mass is known."""
    stars: int = 0

    @classmethod
    def of(cls, smiles: str | None, mass: float | None = None) -> "Part":
        """Works out a part's formula.

        Args:
            smiles: if it has one.
            mass: overrules the SMILES if it is not the mass of that.

        Returns:
            The part.
        """
        if smiles:
            formula = read_smiles(smiles)
            if mass is None or abs(mass - formula.mass) < SAME_MASS:
                own = formula.mass if mass is None else mass
                return cls(own, atoms_of(smiles), formula.attachment_points)
        return cls(mass or 0, Counter())


class Ends(NamedTuple):
    """What free sites hold, by site type."""

    groups: dict[str, Part]
    """The graphs' masses include these."""
    asked: dict[str, str]
    """The SMILES of the user's caps."""
    usual: dict[str, str]
    """The same for the other sites at which a hydrogen would be wrong. Empty for no cap."""
    stars: dict[str, int]
    """By whole monomer of chain growth, the open ends that its SMILES does not show."""
    bonded: dict[str, Part]
    """By species that has a `bonded_smiles`, its unit in a molecule."""


def adduct_name(name: str) -> str:
    """Recognizes an adduct.

    Args:
        name: however it is spelled, such as "na+".

    Returns:
        The one of `ADDUCTS` that it means.

    Raises:
        PolysimError: if it is none of them.
    """
    spellings = {known.casefold(): known for known in ADDUCTS}
    if (known := spellings.get(name.casefold().strip("+ "))) is None:
        raise PolysimError(unknown("adduct", name, ADDUCTS))
    return known


def adduct_of(name: str) -> Part:
    """Works out what a molecule gains with an adduct.

    Args:
        name: one of `ADDUCTS`.

    Returns:
        Its mass and atoms, which are negative for a loss.
    """
    sign, ion = -1 if name == "-H" else 1, Part.of(f"[{name.lstrip('-')}+]")
    return Part(sign * ion.mass, Counter({element: sign * n for element, n in ion.atoms.items()}))


def ends_of(graphs: Population, caps: Mapping[str, str]) -> Ends:
    """Works out what a sample's free sites hold.

    Args:
        graphs: the sample. Groups are known only if it has a recipe.
        caps: by site type, a SMILES for what each such free site gains.

    Returns:
        The groups and the caps.

    Raises:
        PolysimError: if a cap's site is unknown or carries a group, or its SMILES has not one *.
    """
    recipe, sites = getattr(graphs, "recipe", None), graphs.carried_sites
    groups, usual, stars, bonded = {}, {}, {}, {}
    if isinstance(recipe, Recipe):
        groups = {site: Part.of(g.smiles, g.mass) for site, g in recipe.spec.sites.items()}
        for name, species in recipe.spec.species.items():
            if species.bonded_smiles:
                bonded[name] = Part.of(species.bonded_smiles)
            elif species.smiles and "*" not in species.smiles and len(species.dormant) > 1:
                stars[name] = 0 if species.sites else len(species.dormant)
        usual = _usual_caps(recipe.spec, stars)
    for site, smiles in caps.items():
        with located("cap"):
            if site not in sites:
                raise PolysimError(unknown("site type", site, sites))
            if site in groups:
                raise PolysimError(f'"{site}" already carries a group, under [sites] in the recipe')
            if Part.of(smiles).stars != 1:
                raise PolysimError(f'"{smiles}" must have one *, as "*O" has for a hydroxyl')
    return Ends(
        {site: group for site, group in groups.items() if site in sites},
        dict(caps),
        {s: cap for s, cap in usual.items() if s in sites and s not in groups and s not in caps},
        stars,
        bonded,
    )


def _usual_caps(spec: Spec, stars: Mapping[str, int]) -> dict[str, str]:
    """By site type, the cap that `to_smiles` gives its *, unless that is a hydrogen."""
    kinds = list(dict.fromkeys(spec.bond_kinds.values()))
    found: dict[str, set[str]] = defaultdict(set)
    by_role: dict[int, set[str]] = defaultdict(set)
    for (name, species), own in zip(spec.species.items(), trace_ports(spec, kinds), strict=True):
        caps = [HYDROGEN] * stars.get(name, 0)
        if "*" in (smiles := species.bonded_smiles or species.smiles or ""):
            with located(f"species.{name}"):
                caps = [cap or HYDROGEN for cap in read_piece(smiles).caps]
        # A pair of dormant sites that is still free is a double bond or a ring that never opened.
        paired = 0 if species.sites else min(len(caps), len(species.dormant)) & ~1
        for n, (site, port, cap) in enumerate(
            zip(species.all_sites, own.ports, caps, strict=False)
        ):
            found[site].add("" if n < paired else cap)
            for role in port.roles:
                by_role[role].add(cap)
    for reaction in spec.reactions:
        for side, site in enumerate(reaction.ends or ()):
            found[site] |= by_role[2 * kinds.index(reaction.breaks or "") + side]
    return {
        site: min(caps) for site, caps in found.items() if len(caps) == 1 and HYDROGEN not in caps
    }
