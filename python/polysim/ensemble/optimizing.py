"""The recipe values that give a target Mn, and optionally a dispersity."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from polysim.display import Facts, Rows
from polysim.ensemble.space import Point, Space, Values
from polysim.ensemble.trials import Laboratory, Trial
from polysim.errors import PolysimError, RecipeError, SimulationError
from polysim.files import PathLike
from polysim.progress import ProgressOption, reporting
from polysim.recipe import Recipe
from polysim.simulation.engine import chosen_seed

_ROUNDS = 8
_FIRST_WORK, _TRIAL_WORK, _CHECK_WORK = 2e5, 2e6, 2e7


@dataclass(frozen=True, repr=False)
class Optimum(Facts):
    """What `optimize` found: the recipe, its searched `parameters` and its averages."""

    recipe: Recipe
    parameters: Values
    reactor_scale: int
    mn: float
    """With `dispersity`, from a fresh and larger run than the trials."""
    dispersity: float
    trials: int
    seed: int

    def to_dict(self) -> dict[str, Any]:
        """Describes it for scripts.

        Returns:
            Plain values by name, as JSON takes them.
        """
        fields = dataclasses.fields(self)[1:]
        return {field.name: getattr(self, field.name) for field in fields} | {
            "mw": self.mn * self.dispersity
        }

    def facts(self) -> Rows:
        """Describes it for people.

        Returns:
            Pairs of a label and a text, as they are printed.
        """
        grown = f"{self.reactor_scale} times as large, because whole counts were too coarse"
        return [
            *(("Parameter", f"{path} = {value:.7g}") for path, value in self.parameters.items()),
            *([("Reactor", grown)] if self.reactor_scale > 1 else []),
            (
                "Achieved",
                f"Mn {self.mn:,.0f} g/mol  dispersity {self.dispersity:.3f}  "
                "(unreacted monomer not counted)",
            ),
            ("Search", f"{self.trials} trials, seed {self.seed}"),
        ]


def optimize(
    recipe: Recipe | PathLike,
    mn: float,
    dispersity: float | None = None,
    seed: int | None = None,
    *,
    tolerance: float = 0.02,
    progress: ProgressOption = None,
) -> Optimum:
    """Finds the values in a recipe's `[search]` ranges that give a target Mn.

    The targets are the sol's averages as `simulate` reports them. It needs the `learn` extra.

    Args:
        recipe: or the path of one, or the name of a built-in example.
        mn: the target, in g/mol.
        dispersity: a second target.
        seed: drawn, and recorded in the result, if not given.
        tolerance: within which each target must be met, as a fraction of it.
        progress: True shows progress and False does not; None shows it in a terminal or a notebook.
            A function is called with the share that is done.

    Returns:
        The recipe with those values, and what a fresh run of it gave.

    Raises:
        RecipeError: if the recipe has no `[search]` table.
        PolysimError: if a target or the tolerance is out of range.
        SimulationError: if the targets are out of the recipe's reach.
    """
    recipe = Recipe.load(recipe)
    if not recipe.spec.search:
        raise RecipeError(f"{recipe.name}: has no [search] table, so there is nothing to vary")
    if not (0 < mn < np.inf and 1 <= (dispersity or 1) < np.inf and 0 < tolerance < 1):
        raise PolysimError(
            "Mn must be positive, the dispersity 1 or more, and the tolerance between 0 and 1"
        )
    from polysim.ensemble.surrogate import Surrogate

    seed, space = chosen_seed(seed), Space(recipe)
    random = np.random.default_rng(seed)
    wanted = np.log([mn] if dispersity is None else [mn, dispersity])

    def outcome(trial: Trial) -> Point:
        return np.log([trial.mn, trial.dispersity][: len(wanted)])

    def miss(trial: Trial | None) -> float:
        return (
            float(abs(np.expm1(outcome(trial) - wanted)).max())
            if trial and trial.graphs
            else np.inf
        )

    def loss(outcomes: Any) -> Any:
        return (
            sum((outcomes[..., i] - value) ** 2 for i, value in enumerate(wanted.tolist())) ** 0.5
        )

    done = 0.0
    with reporting(progress, "Searching") as report:
        lab = Laboratory(space, seed, lambda: report(done))
        for point in [*space.spread(16 * len(space), random), *space.corners()]:
            lab.run(point, _FIRST_WORK)
        lab.refuse_if_barren()

        for number in range(_ROUNDS):
            done, trials = (number + 1) / (_ROUNDS + 1), lab.fruitful
            points = np.array([trial.point for trial in trials])
            surrogate = Surrogate(points, np.array([outcome(trial) for trial in trials]), seed)
            nearest = min(trials, key=miss)
            radii = np.geomspace(0.3, 0.001, 1024)[:, None]
            around = np.clip(nearest.point + radii * random.normal(size=(1024, len(space))), 0, 1)
            candidates = np.vstack([nearest.point, around, space.spread(512, random)])
            # Shifting the model to agree with the nearest trial takes out its local error.
            means = surrogate.predict(candidates)[0]
            best = candidates[loss(means - means[0] + outcome(nearest)).argmin()]

            if miss(lab.run(best, _TRIAL_WORK)) <= tolerance:
                for may_grow in (False, True):
                    check = lab.run(best, _CHECK_WORK, may_grow=may_grow)
                    # Early on, hold out for the middle of the tolerance.
                    if check and miss(check) <= tolerance * (0.5 if number < 2 else 1):
                        averages = check.mn, check.dispersity
                        return Optimum(
                            check.recipe,
                            check.values,
                            check.growth,
                            *averages,
                            len(lab.trials),
                            seed,
                        )
            for point in surrogate.most_promising(candidates[::4], loss, 3):
                lab.run(point, _TRIAL_WORK)

    nearest = min(lab.fruitful, key=miss)
    with_spread = f" with dispersity {dispersity:g}" if dispersity else ""
    raise SimulationError(
        f"{recipe.name}: Mn {mn:,.0f}{with_spread} is out of its reach; the nearest was Mn "
        f"{nearest.mn:,.0f} with dispersity {nearest.dispersity:.3f}. {lab.reach()}"
    )
