from .bands import bands_of as bands_of
from .builtin.school import true_effects as true_effects
from .encoding import TableEncoder as TableEncoder
from .profile import invented_students as invented_students
from .screening.artefacts import find_artefacts as find_artefacts
from .spelling import match_column as match_column
