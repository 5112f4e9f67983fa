"""What rate laws cost for each event."""

from collections.abc import Iterator

import polysim
from polysim import Recipe
from timing import Row, best_in_turns, timed


def measure() -> Iterator[Row]:
    with_laws = Recipe.load("mma_gel_effect")
    constant = with_laws.replace(
        {
            "reactor.volume": 1,
            "reactions.propagation.rate": "kp0",
            "reactions.disproportionation.rate": "0.5 * kt0",
        }
    )
    recipes = with_laws, constant
    assert all(recipe.program.radical_scale == 1 for recipe in recipes)
    events = [polysim.simulate(recipe, 1, progress=False).events for recipe in recipes]
    runs = (timed(lambda r=recipe: polysim.simulate(r, 1, progress=False)) for recipe in recipes)
    ours, plain = (1e9 * s / n for s, n in zip(best_in_turns(3, *runs), events, strict=True))
    yield Row(
        "`mma_gel_effect` to 80%, unscaled, against the same with constant rates",
        f"{ours / plain:.2f} x the time for each event",
        f"{ours:.2f} against {plain:.2f} ns; {events[0] / 1e9:.1f} billion events",
    )
