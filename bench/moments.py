"""Radical polymerizations by the method of moments, which shares no code with polysim."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import brentq
from scipy.stats import poisson

from polysim import Recipe


def solved(slopes: Any, start: list[float], end: float, **options: Any) -> Any:
    return solve_ivp(
        slopes, (0, end), start, "Radau", rtol=1e-8, atol=1e-16, dense_output=True, **options
    )


def disproportionating(
    state: Any, kd: float, f: float, kp: float, kt: float, volume: float
) -> list:
    """Slopes of initiator, monomer, and three moments each of radicals and of dead chains."""
    initiator, monomer, *live = state[:5]
    growth, ending = kp * monomer / volume, 2 * kt * live[0] / volume
    return [
        -kd * initiator,
        -growth * live[0],
        2 * f * kd * initiator - ending * live[0],
        growth * live[0] - ending * live[1],
        growth * (live[0] + 2 * live[1]) - ending * live[2],
        *(ending * moment for moment in live),
    ]


def averages(state: Any) -> tuple[float, float]:
    chains, units, squares = state[2:5] + state[5:8]
    return units / chains, squares / units


class GelEffect(NamedTuple):
    solution: Any

    def conversion(self, time: Any) -> Any:
        return 1 - self.solution.sol(time)[1] / 8.904

    def at(self, conversion: float) -> tuple[float, float, float]:
        """The time, DPn and DPw."""
        time = brentq(lambda t: self.conversion(t) - conversion, 0, 6000)
        return time, *averages(self.solution.sol(time))


def gel_effect() -> GelEffect:
    """Chiu, Carratt and Soong's model, with the constants of `mma_gel_effect`."""
    kelvin = 343.15
    kd = 6.32e16 / 60 * math.exp(-15430 / kelvin)
    kp0 = 2.95e7 / 60 * math.exp(-4353 / (1.987 * kelvin))
    kt0 = 5.88e9 / 60 * math.exp(-701 / (1.987 * kelvin))

    def slopes(_: float, state: Any) -> list:
        conversion = 1 - state[1] / 8.904
        volume = 1 - 0.2571 * conversion
        share = (1 - conversion) / volume
        crowding = state[2] / volume / math.exp(2.3 * share / (0.152 + 0.03 * share))
        kp, kt = 1 / (1 / kp0 + 15000 * crowding), 0.5 / (1 / kt0 + 4980 * crowding)
        return disproportionating(state, kd, 0.58, kp, kt, volume)

    return GelEffect(solved(slopes, [0.01548, 8.904, *[0] * 6], 6100))


def chain_growth(amounts: dict[str, float], kp: float, kt: float, **tables: Any) -> Recipe:
    """An azo initiator, its fragment and a monomer. The radicals end by disproportionation."""
    sites = {"azo": ["azo"], "fragment": ["radical"], "monomer": ["head", "tail"]}
    species = {
        name: {"concentration": amounts.get(name, 0), "mass": 100, "sites": own}
        for name, own in sites.items()
    }
    reactions = [
        {"sites": ["radical", "head"], "rate": kp, "activation_map": {"tail": "radical"}},
        {"sites": ["radical", "radical"], "rate": kt, "becomes": ["", ""]},
        {"sites": ["azo"], "rate": 1e-4, "becomes": [""], "produces": {"fragment": 2}},
    ]
    return Recipe.from_dict({"species": species, "reactions": reactions, **tables})


def semi_batch() -> tuple[float, float, float, float]:
    """Monomer and solvent flow in for an hour. Returns the end, the conversion, DPn and DPw."""

    def slopes(time: float, state: Any) -> list:
        changes = disproportionating(state, 1e-4, 1, 1000, 3e7, 1 + 2 * min(time / 3600, 1))
        changes[1] += 8 / 3600 * (time < 3600)
        return changes

    state = solved(slopes, [0.02, 1, *[0] * 6], 5400, max_step=60).y[:, -1]
    return 5400, 1 - state[1] / 9, *averages(state)


def semi_batch_recipe(end: float) -> Recipe:
    feed = {"time": 0, "duration": 3600, "add": {"monomer": 8}, "volume": 2}
    return chain_growth({"azo": 0.02, "monomer": 1}, 1000, 3e7, feeds=[feed], stop={"time": end})


def pulsed_laser_recipe() -> Recipe:
    pulses = {"time": 0, "every": 0.1, "repeat": 20, "add": {"fragment": 5e-7}}
    tables = {"feeds": [pulses], "stop": {"time": 2}, "reactor": {"molecules": 10**12}}
    return chain_growth({"monomer": 9.389}, 480, 2.5e7, **tables)


def pulsed_laser() -> np.ndarray:
    """The weight of the dead chains of each length, for `pulsed_laser_recipe`."""
    ages = (np.arange(4000) + 0.5) / 1000
    radicals, weights, lengths = 0.0, np.zeros(len(ages)), np.arange(1200)
    cohorts = np.zeros(20)
    for pulse in range(20):
        cohorts[pulse], radicals = 5e-7, radicals + 5e-7
        survival = 1 / (1 + 2 * 2.5e7 * radicals * np.arange(101) / 1000)
        for born in range(pulse + 1):
            weights[100 * (pulse - born) :][:100] -= cohorts[born] * np.diff(survival)
        cohorts, radicals = cohorts * survival[-1], radicals * survival[-1]
    for born in range(20):  # those that still grow at the stop
        weights[100 * (20 - born)] += cohorts[born]
    return lengths * (poisson.pmf(lengths[:, None], 480 * 9.389 * ages) @ weights)


def controlled(slopes: Any, start: list[float], monomer: float, stop: float) -> tuple[float, Any]:
    """The time and the state at which the conversion is `stop`. The monomer comes first."""

    def is_reached(_: float, state: Any) -> float:
        return state[0] - monomer * (1 - stop)

    is_reached.terminal = True
    solution = solved(slopes, [monomer, *start], 1e7, events=is_reached)
    return solution.t[-1], solution.y[:, -1]


def sleeping(live: Any, asleep: Any, growth: float, wakes: float, sleeps: float, kt: float) -> list:
    """Slopes of the three moments of radicals, of dormant chains, and of those that combined."""
    grown = growth * np.array([0, live[0], live[0] + 2 * live[1]])
    exchange = wakes * asleep - sleeps * live
    dead = kt * np.array(
        [live[0] ** 2, 2 * live[0] * live[1], 2 * live[0] * live[2] + 2 * live[1] ** 2]
    )
    return [*(grown + exchange - 2 * kt * live[0] * live), *-exchange, *dead]


def dispersity(state: Any) -> float:
    chains, units, squares = state[-9:].reshape(3, 3).sum(axis=0)
    return chains * squares / units**2


def raft() -> tuple[float, float, float]:
    """For `raft_acrylate`: the time to 90%, the share of chains that are capped, the dispersity."""

    def slopes(_: float, state: Any) -> list:
        monomer, azo, live, asleep = state[0], state[1], state[2:5], state[5:8]
        changes = sleeping(live, asleep, 33_000 * monomer, 3.3e6 * live[0], 3.3e6 * asleep[0], 1e8)
        changes[0] += 2 * 6e-6 * azo
        return [-33_000 * monomer * live[0], -1e-5 * azo, *changes]

    time, state = controlled(slopes, [0.003, 0, 0, 0, 0.03, *[0] * 5], 3.0, 0.9)
    return time, state[5] / state[2::3].sum(), dispersity(state)


def stiff_atrp() -> tuple[Recipe, float, float]:
    """Styrene with some 330 exchanges for each bond: the recipe, time to 80% and dispersity."""

    def slopes(_: float, state: Any) -> list:
        monomer, live, asleep = state[0], state[1:4], state[4:7]
        oxidized = 0.05 - asleep[0]
        changes = sleeping(
            live, asleep, 341 * monomer, 0.05 - oxidized, 1e7 * (0.005 + oxidized), 1e8
        )
        return [-341 * monomer * live[0], *changes]

    time, state = controlled(slopes, [0, 0, 0, 0.05, *[0] * 5], 5.0, 0.8)
    amounts = {"halide": 0.05, "copper_1": 0.05, "copper_2": 0.005}
    species = {
        name: {"concentration": c, "mass": 100, "sites": [name]} for name, c in amounts.items()
    }
    species["styrene"] = {"concentration": 5.0, "mass": 104.15, "dormant": ["head", "tail"]}
    asleep, awake = ["halide", "copper_1"], ["radical", "copper_2"]
    reactions = [
        {"sites": asleep, "rate": 1.0, "becomes": awake},
        {"sites": awake, "rate": 1e7, "becomes": asleep},
        {"sites": ["radical", "head"], "rate": 341, "activation_map": {"tail": "radical"}},
        {"sites": ["radical", "radical"], "rate": 1e8},
    ]
    tables = {"reactor": {"molecules": 10**6}, "stop": {"conversion": 0.8, "of": ["head"]}}
    recipe = Recipe.from_dict({"species": species, "reactions": reactions, **tables})
    return recipe, time, dispersity(state)
