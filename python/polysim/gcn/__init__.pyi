from .fit.evaluation import Evaluation as Evaluation
from .fit.tuning import Tuning as Tuning
from .model import Model as Model
from .settings import Settings as Settings
from .tasks import evaluate as evaluate
from .tasks import train as train
from .tasks import tune as tune
