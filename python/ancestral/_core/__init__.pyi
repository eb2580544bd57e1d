from . import calculus as calculus
from . import data as data
from . import fci as fci
from . import learning as learning
from . import likelihood as likelihood
from . import numeric as numeric
from . import search as search
from . import tables as tables

__version__: str
