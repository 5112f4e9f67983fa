"""Gaussian processes with categorical inputs: predicting, ranking and choosing what to make."""

from polysim.errors import needs_extra

with needs_extra("learn"):
    from polysim.gp.estimator import CategoricalGP
    from polysim.gp.evaluation import Evaluation, evaluate
    from polysim.gp.maps import latent_maps
    from polysim.gp.ranking import Ranking, rank
    from polysim.gp.studying import study, summarize
    from polysim.gp.suggesting import suggest

__all__ = [
    "CategoricalGP",
    "Evaluation",
    "Ranking",
    "evaluate",
    "latent_maps",
    "rank",
    "study",
    "suggest",
    "summarize",
]
