from . import calculus as calculus
from . import centrality as centrality
from . import fci as fci
from . import independence as independence
from . import levelwise as levelwise
from . import likelihood as likelihood
from . import moments as moments
from . import numeric as numeric
from . import recovery as recovery
from . import sandwich as sandwich
from . import search as search
from . import sparse as sparse
from . import tables as tables

__version__: str
