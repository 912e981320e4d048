import pytest
from mxnet_files import Folder


@pytest.fixture
def folder(aotc, tmp_path):
    return Folder(aotc, tmp_path)
