from .seasons import BACKGROUND as BACKGROUND
from .seasons import EVERYTHING as EVERYTHING
from .seasons import MARKS as MARKS
from .seasons import RECORDS as RECORDS
from .seasons import seasons_of as seasons_of
from .seasons import weekly_lists as weekly_lists
