# lazy-loader reads this file: each name below is imported when it is first used.
from . import distributions as distributions
from . import features as features
from . import gcn as gcn
from . import gp as gp
from . import plots as plots
from .distributions import maldi as maldi
from .distributions import sec as sec
from .ensemble import Ensemble as Ensemble
from .ensemble import make_ensemble as make_ensemble
from .ensemble import optimize as optimize
from .errors import DatasetError as DatasetError
from .errors import ModelError as ModelError
from .errors import PolysimError as PolysimError
from .errors import RecipeError as RecipeError
from .errors import SimulationError as SimulationError
from .fitting import Fit as Fit
from .fitting import fit as fit
from .graphs import Graph as Graph
from .graphs import Graphs as Graphs
from .recipe import Library as Library
from .recipe import Recipe as Recipe
from .recipe import templates as templates
from .simulation import Result as Result
from .simulation import generate as generate
from .simulation import measure_scaling as measure_scaling
from .simulation import replicate as replicate
from .simulation import simulate as simulate
from .store import Dataset as Dataset
from .store import open as open
from .store import write as write
from .store.pyg import EndlessBatches as EndlessBatches

__version__: str
