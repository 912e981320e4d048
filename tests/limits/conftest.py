import pytest

from tests.limits.confined import Confined


@pytest.fixture(scope="session")
def is_sanitized(program):
    return b"san.so" in program.read_bytes()


@pytest.fixture
def confined(program, tmp_path, is_sanitized):
    return Confined(program, tmp_path, is_sanitized)
