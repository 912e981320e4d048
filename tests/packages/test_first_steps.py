"""What can be tried of the wheel without building it. python_wheel.py has the rest."""

import os
import shutil
import signal
import socket
import subprocess
import sys

import pytest

from tests.doc_commands import run_shell
from tests.emit.emitted import call, need
from tests.packages import first_steps


def test_the_readme_compiles_classifies_and_serves(program, root, tmp_path):
    need("curl")
    (tmp_path / "models").symlink_to(root / "models")
    _, using = first_steps.commands()
    # While this is bound, the system gives the port to nobody who does not name it.
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        using = using.replace("8080", str(reserved.getsockname()[1]))
        script = f"trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n{using}"
        printed = run_shell(script, tmp_path, {"PATH": f"{program.parent}:{os.environ['PATH']}"})
    first_steps.assert_both_see_the_seven(printed)


@pytest.fixture
def command(root, tmp_path):
    """As pip installs it, with a shell in place of the program."""
    shutil.copy(root / "bindings/python/_aotc_commands.py", tmp_path)
    (tmp_path / "aotc").mkdir()
    (tmp_path / "aotc/aotc").symlink_to(shutil.which("sh"))
    (tmp_path / "start").write_text("import _aotc_commands; _aotc_commands.aotc()")
    return [sys.executable, tmp_path / "start"]


def test_the_command_keeps_its_arguments_and_its_status(command):
    word = os.fsdecode(b"a \xff")
    assert call(*command, "-c", 'printf %s "$0"; exit 2', word, status=2).stdout == word


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGPIPE, signal.SIGTERM])
def test_a_signal_ends_the_command(command, number):
    done = subprocess.run(
        [*command, "-c", f"kill -{number:d} $$"],
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    assert done.returncode == -number


def test_a_program_that_cannot_start_is_named(command, tmp_path):
    (tmp_path / "aotc/aotc").unlink()
    assert f"cannot start {tmp_path}/aotc/aotc" in call(*command, status=126).stderr
