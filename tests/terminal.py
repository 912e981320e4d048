"""Runs a command whose standard error is a terminal."""

import contextlib
import os
import pty
import subprocess


class Terminal:
    def __init__(self, words, folder, kind="xterm"):
        self._screen, line = pty.openpty()
        self.process = subprocess.Popen(
            words, cwd=folder, stderr=line, env=os.environ | {"TERM": kind}
        )
        os.close(line)
        self._shown = b""

    def _read_more(self):
        more = b""
        with contextlib.suppress(OSError):  # which is how Linux ends a terminal's text
            more = os.read(self._screen, 4096)
        self._shown += more
        return bool(more)

    def shows(self, text):
        """Waits for the text, or for the command to end."""
        while text.encode() not in self._shown:
            if not self._read_more():
                return False
        return True

    def finish(self):
        """All that was shown by a command that succeeds."""
        while self._read_more():
            pass
        assert self.process.wait() == 0, self._shown
        return self._shown.decode()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        os.close(self._screen)
