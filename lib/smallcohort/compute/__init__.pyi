from .parallel import compute as compute
from .parallel import compute_one as compute_one
