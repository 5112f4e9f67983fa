"""The monomers of a chain-growth template, and the terminal model of their propagation."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from polysim.errors import RecipeError
from polysim.recipe.templates.arguments import check_attachment_points, rounded, species_names
from polysim.recipe.units import MAX_ROUNDING

_START_RATE = 1e6


class Copolymer:
    """The monomers of a template, and how fast each end adds each.

    `rates[i][j]` is how fast an end of kind i adds monomer j. One row serves all ends alike.

    Args:
        monomers: their SMILES.
        names: of their species; A, B, C by default.
        composition: mole fractions, or the first monomer's alone. Equal by default.
        ratios: reactivity ratios, in any of the forms that `living` takes.
        may_repeat: whether a monomer may be listed twice, as in blocks.
        bonds: that each unit makes.
    """

    def __init__(
        self,
        monomers: list[str],
        names: list[str] | None,
        composition: list[float] | None,
        ratios: list[list[float]] | None,
        *,
        may_repeat: bool = False,
        bonds: int = 2,
    ) -> None:
        check_attachment_points(monomers, [bonds] * len(monomers))
        self.order = species_names(monomers, names)
        """The names as given, in which a block may repeat."""
        self.smiles = dict(zip(self.order, monomers, strict=True))
        if len(self.smiles) < len(monomers) and not may_repeat:
            raise RecipeError("monomers: only a block copolymer can list a monomer twice")
        self.fractions = _fractions(composition, len(monomers))
        self.rates = _rates(ratios, len(self.smiles))

    @property
    def heads(self) -> list[str]:
        """For each monomer, the site type that an end attacks."""
        return [f"head_{name}" for name in self.smiles]

    def ends(self, stem: str) -> list[str]:
        """Names the growing ends.

        Args:
            stem: the start of the names of the ends' site types.

        Returns:
            A site type for each row of `rates`.
        """
        return [stem] if len(self.rates) == 1 else [f"{stem}_{name}" for name in self.smiles]

    def species(self, key: str, amounts: Mapping[str, float]) -> dict[str, Any]:
        """Writes the monomers for a recipe.

        Args:
            key: "count" or "concentration".
            amounts: by name; 0 for one that is left out.

        Returns:
            Their part of `[species]`.
        """
        return {
            name: {key: amounts.get(name, 0), "smiles": smiles, "dormant": [head, "tail"]}
            for (name, smiles), head in zip(self.smiles.items(), self.heads, strict=True)
        }

    def charge(self, total: float) -> dict[str, float]:
        """Shares a concentration among the monomers.

        Args:
            total: of all together.

        Returns:
            Each one's part, by name.
        """
        return {
            name: rounded(total * x) for name, x in zip(self.order, self.fractions, strict=True)
        }

    def info(self) -> dict[str, str]:
        """Labels linear chains.

        Returns:
            The recipe's `[info]`. A composition that may drift gets no label for its sequence.
        """
        if len(self.order) == 1:
            return {"architecture": "linear", "sequence": "homopolymer"}
        is_ideal = all(rate == 1 for row in self.rates for rate in row)
        return {"architecture": "linear"} | ({"sequence": "random"} if is_ideal else {})

    def counts(self, total: float) -> list[int]:
        """Shares molecules among the monomers.

        Args:
            total: of all together.

        Returns:
            A whole number for each entry of `order`.
        """
        return [whole_molecules("composition", total * share) for share in self.fractions]

    def additions(self, site: str, stem: str, rates: list[float]) -> list[dict[str, Any]]:
        """Writes the reactions in which a site adds a monomer and leaves an end.

        Args:
            site: the type that attacks.
            stem: the start of the names of the ends' site types.
            rates: one for each monomer.

        Returns:
            Entries for `[[reactions]]`.
        """
        ends, heads = self.ends(stem), self.heads
        return [
            {
                "name": f"{site} adds {name}",
                "bond": "backbone",
                "sites": [site, heads[j]],
                "rate": rounded(rates[j]),
                "activation_map": {"tail": ends[j % len(ends)]},
            }
            for j, name in enumerate(self.smiles)
            if rates[j] or len(rates) == 1
        ]

    def start_rates(self) -> list[float]:
        """Makes a "start" site add a monomer at once, so that every arm grows.

        Returns:
            Its rate with each monomer.
        """
        # Alternating chains all begin alike, so that the monomers run out together.
        reactivities = self.reactivities() if all(self.rates[0]) else self.rates[-1]
        factor = _START_RATE * max(map(max, self.rates)) / max(reactivities)
        return [factor * rate for rate in reactivities]

    def living_growth(self) -> list[dict[str, Any]]:
        """Writes the reactions of "start" sites and of the ends that they leave.

        Returns:
            Entries for `[[reactions]]`.
        """
        return self.additions("start", "end", self.start_rates()) + self.propagation("end")

    def alternate(self) -> None:
        """Lets each end add only the next monomer.

        Raises:
            RecipeError: if the monomers' shares are not equal.
        """
        count = len(self.smiles)
        if max(self.fractions) - min(self.fractions) > 0.011:
            raise RecipeError("composition: monomers that alternate have equal shares")
        self.fractions = [1 / count] * count
        self.rates = [[float(j == (i + 1) % count) for j in range(count)] for i in range(count)]

    def propagation(self, stem: str, rate: float = 1.0) -> list[dict[str, Any]]:
        """Writes the reactions of every end with every monomer.

        Args:
            stem: the start of the names of the ends' site types.
            rate: by which `rates` are multiplied.

        Returns:
            Entries for `[[reactions]]`.
        """
        reactions = [
            reaction
            for end, row in zip(self.ends(stem), self.rates, strict=True)
            for reaction in self.additions(end, stem, [rate * k for k in row])
        ]
        if len(reactions) == 1:
            reactions[0]["name"] = "propagation"
        return reactions

    def reactivities(self) -> list[float]:
        """Averages the rates over the ends, while the monomers are as charged.

        Returns:
            How fast the average end adds each monomer.
        """
        if len(self.rates) == 1:
            return self.rates[0]
        flows = np.array(self.rates) * self.fractions
        balance = flows.T - np.diag(flows.sum(axis=1))
        balance[-1] = 1
        ends = np.linalg.solve(balance, np.eye(len(flows))[-1])
        reactivities: list[float] = (ends @ self.rates).tolist()
        return reactivities

    def remove_drift(self) -> None:
        """Scales each monomer's rates until the charge is azeotropic.

        The sequences are then those of a feed that is held at whatever composition gives the
        asked copolymer. Sinkhorn's iteration finds flows between ends with the right totals.
        """
        if len(self.rates) == 1:
            return
        flows = np.array(self.rates)
        for _ in range(100_000):
            flows *= self.fractions / flows.sum(axis=0)
            excess = flows.sum(axis=1) / self.fractions
            flows /= excess[:, None]
            if abs(excess - 1).max() < 1e-7:
                break
        self.rates = (flows / np.outer(self.fractions, self.fractions)).tolist()


def whole_molecules(argument: str, share: float) -> int:
    """Rounds an ingredient's molecules.

    Args:
        argument: of the template, which the message blames.
        share: the exact number.

    Returns:
        The nearest whole number.

    Raises:
        RecipeError: if that is over 2% off.
    """
    if abs(round(share) - share) > MAX_ROUNDING * share:
        raise RecipeError(
            f"{argument}: one ingredient comes to only {share:.3g} molecules; "
            f"make chains {np.ceil(0.5 / MAX_ROUNDING / share):.0f} times as large"
        )
    return round(share)


def _fractions(composition: list[float] | None, monomers: int) -> list[float]:
    if composition is None:
        return [1 / monomers] * monomers
    if len(composition) == 1 < monomers:
        if composition[0] >= 1:
            raise RecipeError("composition: the first monomer's mole fraction must be below 1")
        composition = composition + [(1 - composition[0]) / (monomers - 1)] * (monomers - 1)
    if len(composition) != monomers:
        raise RecipeError(f"composition: give a mole fraction for each of the {monomers} monomers")
    total = sum(composition)
    if abs(total - 1) > 0.011:
        raise RecipeError(f"composition: mole fractions must add up to 1, not {total:g}")
    return [share / total for share in composition]


def _rates(ratios: list[list[float]] | None, monomers: int) -> list[list[float]]:
    if ratios is None:
        return [[1.0] * monomers]
    if monomers == 1:
        raise RecipeError("reactivity_ratios: these need at least two monomers")
    widths = {len(row) for row in ratios}
    if len(ratios) == 1 and widths == {1}:
        return [[ratios[0][0] ** -j for j in range(monomers)]]
    if len(ratios) != monomers or widths not in ({1}, {monomers}):
        raise RecipeError(
            f"reactivity_ratios: give one number, one for each of the {monomers} monomers, "
            f"or a {monomers} by {monomers} matrix"
        )
    rates = 1 / np.broadcast_to(np.array(ratios), (monomers, monomers))
    if widths == {monomers} and (rates.diagonal() != 1).any():
        raise RecipeError("reactivity_ratios: the matrix holds k_ii / k_ij, so its diagonal is 1")
    np.fill_diagonal(rates, 1)
    matrix: list[list[float]] = rates.tolist()
    return matrix
