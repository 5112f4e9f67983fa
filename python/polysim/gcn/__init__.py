"""A graph network that predicts properties from ensembles of polymer graphs."""

from polysim.errors import needs_extra

with needs_extra("learn"):
    from polysim.gcn.evaluation import Evaluation, evaluate
    from polysim.gcn.model import Model
    from polysim.gcn.settings import Settings
    from polysim.gcn.training import train
    from polysim.gcn.tuning import Tuning, tune

__all__ = ["Evaluation", "Model", "Settings", "Tuning", "evaluate", "train", "tune"]
