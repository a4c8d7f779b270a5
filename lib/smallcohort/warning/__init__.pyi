from .early_warning import EarlyWarning as EarlyWarning
from .follow_up.hindsight import with_outcomes as with_outcomes
from .forecast.ranges import LEVEL as LEVEL
from .forecast.risks import FOLDS as FOLDS
from .intake.years import LEAST_STUDENTS as LEAST_STUDENTS
