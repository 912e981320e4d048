"""Starts `aotc serve` on loopback, and talks to it."""

import contextlib
import http.client
import io
import json
import os
import signal
import socket
import subprocess
import time
from dataclasses import dataclass

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

PATIENCE = 600  # seconds, which only a server that hangs uses up
JSON_LENGTH = "Inference-Header-Content-Length"


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        assert (self.status, self.headers["Content-Type"]) == (200, "application/json"), self.body
        return json.loads(self.body)

    def array(self):
        assert self.status == 200, self.body
        return np.load(io.BytesIO(self.body))

    def refuses(self, status, *parts):
        message = json.loads(self.body).get("error", "")
        assert self.status == status and all(part in message for part in parts), self
        return True


class Call:
    """One connection, which is written to by hand."""

    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), PATIENCE)

    def send(self, data):
        self.socket.sendall(data.encode() if isinstance(data, str) else data)
        return self

    def head(self, method, path, headers):
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return self.send(f"{method} {path} HTTP/1.1\r\nHost: test\r\n{lines}\r\n")

    def post(self, path, body, headers=None):
        body = body.encode() if isinstance(body, str) else body
        return self.head("POST", path, {"Content-Length": len(body)} | (headers or {})).send(body)

    def begin(self, path, length):
        """Returns once the server waits for the body."""
        self.head("POST", path, {"Content-Length": length, "Expect": "100-continue"})
        go_on = b"HTTP/1.1 100 Continue\r\n\r\n"
        assert self.socket.makefile("rb").read(len(go_on)) == go_on
        return self

    def answer(self, keep=False):
        response = http.client.HTTPResponse(self.socket)
        response.begin()
        answer = Answer(response.status, response.headers, response.read())
        if not keep:
            self.socket.close()
        return answer


class Server:
    """Leaving it as a context drains it, and checks that it and any sanitizer were content."""

    def __init__(self, program, *words, **options):
        command = [program, *(["serve"] if program.name == "aotc" else []), "--port=0", *words]
        self.process = subprocess.Popen(
            command, stderr=subprocess.PIPE, text=True, errors="replace", **options
        )
        self.log = []
        self.url = self.await_line("listening on ").split()[-1]
        self.port = int(self.url.rpartition(":")[2])

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.process.send_signal(signal.SIGKILL if failure else signal.SIGTERM)
        if failure:
            print(*self.log, self.process.communicate()[1], sep="")
        elif not self.process.stderr.closed:
            self.await_exit(0)

    def await_exit(self, status):
        rest = self.process.communicate(timeout=PATIENCE)[1]
        assert self.process.returncode == status, "".join([*self.log, rest])

    def await_line(self, part):
        for line in self.process.stderr:
            self.log.append(line)
            if part in line:
                return line
        raise AssertionError("".join(self.log))

    @contextlib.contextmanager
    def paused(self):
        """What is sent meanwhile is there at once, however slowly the test runs."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)
        yield
        self.process.send_signal(signal.SIGCONT)

    def call(self):
        return Call(self.port)

    def get(self, path):
        return self.call().head("GET", path, {}).answer()

    def post(self, path, body, headers=None):
        return self.call().post(path, body, headers).answer()

    def curl(self, path, *words, **options):
        command = ["curl", "-qsS", "--fail-with-body", "--noproxy", "*", *words, self.url + path]
        done = subprocess.run(command, capture_output=True, **options)
        assert done.returncode == 0, done
        return json.loads(done.stdout)

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics").body.decode())
        samples = [sample for family in families for sample in family.samples]
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )

    def await_metric(self, name, value, **labels):
        end = time.monotonic() + PATIENCE
        while self.metric(name, **labels) != value:
            assert time.monotonic() < end, f"{name} never came to {value}"
            time.sleep(0.005)
