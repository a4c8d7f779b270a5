import os

import pytest
from threadpoolctl import threadpool_limits

from smallcohort.data import sources


@pytest.fixture(autouse=True, scope="session")
def one_core():
    """Tests run side by side, so each keeps to one core unless it asks for more."""
    os.environ["SMALLCOHORT_JOBS"] = "1"
    for name in ("SMALLCOHORT_OUT", "SMALLCOHORT_SCHEDULER", "SMALLCOHORT_RUN"):
        os.environ.pop(name, None)
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def public_data():
    """Skips the test unless every public file is at hand. Tests never download."""
    absent = [name for name in sources.FILES if sources.local_copy(name) is None]
    if absent:
        pytest.skip(f"needs the public data in data/raw/ or $SMALLCOHORT_DATA ({absent[0]} is absent)")
