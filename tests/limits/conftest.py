import pytest

from tests import sanitizers
from tests.limits.confined import Confined


@pytest.fixture
def confined(program, tmp_path):
    return Confined(program, tmp_path, bool(sanitizers.CHOSEN))
