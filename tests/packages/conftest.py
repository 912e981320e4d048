import shutil

import pytest

from tests.emit.emitted import call


@pytest.fixture(scope="session")
def scratch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def repository(scratch, root):
    """Holds the working tree as it is now, committed or not."""
    folder = scratch / "repository"
    listing = call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=root)
    for name in filter(lambda name: (root / name).is_file(), listing.stdout.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(root / name, folder / name)
    for words in (["init"], ["add", "."], ["commit", "--message=All", "--no-gpg-sign"]):
        call("git", "-c", "user.name=Test", "-c", "user.email=test@invalid", *words, cwd=folder)
    return folder
