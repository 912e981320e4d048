"""Starting, batches, limits, reloads and draining. Tests wait for events, and never for a time."""

import contextlib
import gzip
import http.client
import json
import os
import select
import shutil
import signal

import numpy as np
import pytest

from tests.mxnet_files import assert_says
from tests.serve.plans import ODD_NAME, TABLE, dense_result
from tests.serve.servers import npy

DENSE = "/predictions/dense"
ROW, RESULT = "1,2,3", dense_result([[1, 2, 3]]).tolist()


@pytest.fixture
def gated(serve, plan, gate_plugin, tmp_path):
    """Starts a server of one worker, which `hold` keeps busy."""
    os.mkfifo(tmp_path / "gate")
    return lambda *words: serve(plan("gate"), gate_plugin, "--workers=1", *words)


@pytest.fixture
def hold(tmp_path):
    @contextlib.contextmanager
    def holding(server):
        call = server.call().post("/predictions/gate", "7")
        with open(tmp_path / "gate", "w"):
            yield
        assert call.answer().json() == [7]

    return holding


def enqueue(server, model, bodies):
    """Each is in the queue before the next is sent."""
    calls = []
    for body in bodies:
        length = server.metric("aotc_queue_length")
        calls.append(server.call().post(f"/predictions/{model}", body))
        server.await_metric("aotc_queue_length", length + 1)
    return calls


def test_it_listens_on_loopback_and_holds_no_llvm(serve, plan, aotc):
    with serve(plan("dense")) as server:
        assert server.url.startswith("http://127.0.0.1:")
        with open(f"/proc/{server.process.pid}/maps") as maps:
            assert "LLVM" not in maps.read()
        environment = os.environ | {"SAGEMAKER_BIND_TO_PORT": str(server.port)}
        clash = aotc("serve", plan("dense"), env=environment, status=1).stderr
        assert_says(clash, f"port {server.port}", "in use", "--port")


def test_what_cannot_be_served_is_refused_at_the_start(aotc, plan, root, tmp_path):
    def refusal(*words, status=1):
        return aotc("serve", "--port=0", *words, status=status).stderr

    assert_says(refusal(plan("dense"), plan("stateful")), "stateful.plan", "without --state")
    assert_says(refusal(plan("gate")), "gate.plan", "not registered")
    assert_says(refusal(plan("dense"), plan("dense")), "both be the model 'dense'")
    assert_says(refusal(root / "models/digits/model.json"), "model.json", "not a plan")
    assert_says(refusal(tmp_path), "no file that ends in .plan")
    assert_says(refusal(status=2), "PLAN is missing")
    assert_says(refusal("x.plan", "--max-body=1T", status=2), "--max-body 1T", "64K")


def test_a_long_run_gets_the_idle_processors(serve, plan):
    def count_threads():
        return len(os.listdir(f"/proc/{server.process.pid}/task"))

    rows = np.arange(1500, dtype=np.float32).reshape(-1, 1) % 7
    with serve(plan("outer"), "--workers=1") as server:
        before = count_threads()
        for _ in range(2):  # the first shows that it is long
            answer = server.post("/predictions/outer", npy(rows), {"Accept": "application/x-npy"})
            np.testing.assert_array_equal(answer.array(), np.sort(rows * rows.T))
        widened = count_threads() - before
    with serve(plan("outer")) as server:
        more_workers = count_threads() - before
    assert (widened > 0) == (more_workers > 0)


def test_a_name_stays_text(serve, plan, tmp_path):
    shutil.copy(plan("dense"), tmp_path / f"{ODD_NAME}.plan")
    with serve(".") as server:
        assert server.get("/v2/models").json() == {"models": [ODD_NAME]}
        path = "/predictions/" + "".join(f"%{byte:02X}" for byte in ODD_NAME.encode())
        assert server.post(path, ROW).json() == RESULT
        assert server.post(path, "x").refuses(400)
        assert server.metric("aotc_requests_total", model=ODD_NAME, code="400") == 1
        assert server.metric("aotc_request_seconds_bucket", model=ODD_NAME, le="+Inf") == 1
        assert server.get("/v2/models/%FF%0D%0Ax").refuses(404, "'\xff\r\nx'")
        assert_says(server.log[0], "\\x0a\\x1b<é>', version 1")


@pytest.mark.parametrize(
    ("model", "flags", "runs", "shared"),
    [("lookup", [], 2, 3), ("lookup", ["--max-batch=1"], 4, 0), ("open_lookup", [], 2, 3)],
)
def test_waiting_requests_share_a_run(gated, hold, plan, model, flags, runs, shared):
    ids = [[0], [3, 1], [4], [2]]
    with gated(plan(model), *flags) as server:
        with hold(server):
            calls = enqueue(server, model, map(json.dumps, ids))
        assert [call.answer().json() for call in calls] == [TABLE[row].tolist() for row in ids]
        assert server.metric("aotc_runs_total", model=model) == runs
        assert server.metric("aotc_batched_requests_total") == shared


def test_a_burst_is_spread_over_idle_workers(serve, plan):
    with serve(plan("open_lookup"), "--workers=4") as server:
        with server.paused():
            calls = [server.call().post("/predictions/open_lookup", str(i)) for i in range(4)]
        assert [call.answer().json()[0] for call in calls] == TABLE[:4].tolist()
        assert server.metric("aotc_batched_requests_total") == 0


def test_a_bad_request_harms_no_other_in_its_batch(gated, hold, plan):
    with gated(plan("lookup")) as server:
        with hold(server):
            calls = enqueue(server, "lookup", ["0", "x", "99", "[[[1]]]", "2", "3"])
        answers = [call.answer() for call in calls]
        assert [answer.status for answer in answers] == [200, 400, 400, 400, 200, 200]
        assert [answers[i].json()[0] for i in (0, 4, 5)] == TABLE[[0, 2, 3]].tolist()
        assert server.metric("aotc_runs_total", model="lookup") == 3


def test_rows_that_meet_are_never_batched(gated, hold, plan):
    with gated(plan("centred"), "--max-batch=4") as server:
        with hold(server):
            calls = enqueue(server, "centred", ["1,2", "3,5", "8,13", "21,34"])
        assert [call.answer().json() for call in calls] == [[[0, 0]]] * 4


def test_an_answer_has_the_same_bits_however_busy_the_server_is(gated, hold, plan):
    bodies = [npy(row) for row in np.random.default_rng(1).random((16, 1000), np.float32)]
    with gated(plan("library")) as server:
        alone = [server.post("/predictions/library", body).json() for body in bodies]
        with hold(server):
            calls = enqueue(server, "library", bodies)
        assert [call.answer().json() for call in calls] == alone
        was_told = "without batches" in server.log[1]
        assert server.metric("aotc_batched_requests_total") == (0 if was_told else 16)


def test_an_open_set_beside_exact_ones_changes_no_bits(gated, hold, plan):
    random = np.random.default_rng(2)
    bodies = [npy(random.random((rows, 1000), np.float32)) for rows in (2, 2, 1, 1, 1, 1, 1, 1, 3)]
    with gated(plan("mixed")) as server:
        alone = [server.post("/predictions/mixed", body).json() for body in bodies]
        with hold(server):
            calls = enqueue(server, "mixed", bodies)
        assert [call.answer().json() for call in calls] == alone


def test_large_inputs_of_a_small_model_are_not_joined(gated, hold, plan):
    with gated(plan("wide")) as server:
        with hold(server):
            calls = enqueue(server, "wide", [npy(np.full(40000, i, np.float32)) for i in range(2)])
        assert [call.answer().json() for call in calls] == [[0], [1]]
        assert "in batches" in server.log[1]
        assert server.metric("aotc_batched_requests_total") == 0


def test_a_full_queue_answers_503(gated, hold, plan):
    with gated(plan("dense"), "--queue=2") as server:
        with hold(server):
            calls = enqueue(server, "dense", [ROW] * 2)
            answer = server.post(DENSE, ROW)
            assert answer.refuses(503, "--queue") and answer.headers["Retry-After"] == "1"
            assert server.get("/ping").status == 200
        assert [call.answer().json() for call in calls] == [RESULT] * 2
        assert server.post(DENSE, ROW).json() == RESULT


def test_a_client_may_leave_at_any_point(gated, hold, plan):
    with gated(plan("dense"), "--timeout=86400") as server:
        with hold(server):
            enqueue(server, "dense", [ROW])[0].socket.close()
            with server.paused():
                server.call().head("POST", DENSE, {"Content-Length": 9}).send("1,").socket.close()
        assert server.post(DENSE, ROW).json() == RESULT
        server.await_metric("aotc_connections", 1)
        assert server.metric("aotc_held_bytes") == 0


def test_a_failure_of_the_server_is_a_500_and_is_logged(gated, tmp_path):
    with gated() as server:
        (tmp_path / "gate").unlink()
        assert server.post("/predictions/gate", "1").refuses(500, "the gate is gone")
        assert "the gate is gone" in server.await_line("'gate' failed")


def test_the_limit_on_bodies(serve, plan):
    with serve(plan("dense"), "--max-body=1K") as server:
        assert server.post(DENSE, ROW.ljust(1024)).json() == RESULT
        chunked = {"Transfer-Encoding": "chunked"}
        calls = [
            server.call().post(DENSE, ROW.ljust(1025)),
            server.call().post(DENSE, bytes(20 << 20)),  # as a client that reads only afterwards
            server.call().head("POST", DENSE, {"Content-Length": 1 << 50}),
            server.call().head("PUT", DENSE, {"Content-Length": 1025, "Expect": "100-continue"}),
            server.call().head("POST", DENSE, chunked).send(f"200\r\n{' ' * 512}\r\n" * 3),
            server.call().post(DENSE, gzip.compress(bytes(1025)), {"Content-Encoding": "gzip"}),
            server.call().post(DENSE, npy(np.zeros((1 << 30, 0), np.float32))),
        ]
        assert all(call.answer().refuses(413, "1024 bytes", "--max-body") for call in calls)
        assert server.metric("aotc_requests_total", code="413") == len(calls)


def test_the_limit_on_headers(serve, plan):
    with serve(plan("dense")) as server:
        assert server.post(DENSE, ROW, {"Padding": "x" * 100_000}).json() == RESULT
        call = server.call()
        with contextlib.suppress(ConnectionError):
            call.post(DENSE, ROW, {"Padding": "x" * (128 << 10)})
        assert call.answer().status == 431


def test_the_limit_on_all_bodies_together(serve, plan):
    size = 1 << 20
    with serve(plan("dense"), f"--max-body={size}", "--timeout=86400") as server:
        calls = [server.call().begin(DENSE, size).send(ROW.ljust(size - 1)) for _ in range(16)]
        server.await_metric("aotc_held_bytes", 16 * (size - 1))
        assert server.post(DENSE, ROW.ljust(17)).refuses(503, "memory")
        for call in calls:
            assert call.send(" ").answer().json() == RESULT


def test_the_limits_on_extents(serve, plan):
    def ask(server, rows):
        return server.post("/predictions/outer", npy(np.ones((rows, 1), np.float32)))

    with serve(plan("outer"), plan("dense"), "--max-output=400", "--arena-limit=1M") as server:
        assert ask(server, 11).refuses(413, "(11, 11)", "--max-output")
        assert ask(server, 5000).refuses(413, "--arena-limit")
        assert ask(server, 5001).refuses(400, "5000")
        assert ask(server, 10).json() == [[1] * 10] * 10
        wordy = json.dumps({"data": [{}] * 100000})
        assert server.post(DENSE, wordy).refuses(413, "besides its arrays of numbers")


def test_slow_clients_are_cut_off(serve, plan):
    with serve(plan("dense"), "--timeout=0.1") as server:
        with server.paused():
            silent = server.call()
            headers = server.call().send("POST /ping HTTP/1.1\r\nHost: te")
            body = server.call().head("POST", DENSE, {"Content-Length": 1 << 20})
        with contextlib.suppress(ConnectionError):
            while not select.select([body.socket], [], [], 0.01)[0]:
                body.send("1")
        assert body.answer().refuses(408, "0.1 s", "--timeout")
        assert headers.answer().refuses(408)
        assert silent.socket.recv(1) == b""


def test_a_client_that_takes_no_answer_does_not_hold_up_the_end(serve, plan):
    with serve(plan("outer"), "--timeout=0.2") as server, server.paused():
        rows = np.ones((2500, 1), np.float32)  # the answer is more than the system buffers
        call = server.call().post("/predictions/outer", npy(rows), {"Accept": "application/x-npy"})
    with pytest.raises(http.client.IncompleteRead):
        call.answer()


def test_the_limit_on_connections(serve, plan):
    with serve(plan("dense"), "--max-connections=2", "--timeout=86400") as server:
        calls = [server.call().begin(DENSE, len(ROW)) for _ in range(2)]

        def knock():
            with server.paused():
                call = server.call().post(DENSE, ROW)
            return call.answer()

        assert knock().refuses(503, "--max-connections")
        assert calls[0].send(ROW).answer(keep=True).json() == RESULT
        while knock().status != 200:  # until the idle one has to make room
            select.select([], [], [], 0.05)
        assert calls[0].socket.recv(1) == b""
        assert calls[1].send(ROW).answer().json() == RESULT


def rename_over(source, path):
    shutil.copy(source, path.with_suffix(".new")).rename(path)


def link_over(source, path):
    path.with_suffix(".new").symlink_to(source)
    path.with_suffix(".new").rename(path)


@pytest.mark.parametrize("replace", [rename_over, link_over, shutil.copy])
def test_a_changed_plan_is_reloaded_and_waiting_requests_keep_theirs(
    gated, hold, plan, tmp_path, replace
):
    path = shutil.copy(plan("dense"), tmp_path / "dense.plan")
    with gated(path) as server:
        with hold(server):
            (early,) = enqueue(server, "dense", [ROW])
            replace(plan("doubled"), path)
            server.await_line("reloaded 'dense', version two")
            late = enqueue(server, "dense/two", [ROW] * 3)
        assert early.answer().json() == RESULT
        assert all(call.answer().json() == dense_result([[1, 2, 3]], 2).tolist() for call in late)
        assert server.metric("aotc_model_info", model="dense", version="two") == 1
        assert server.post(DENSE + "/1", ROW).refuses(404, "at version 'two'")


def test_a_bad_plan_leaves_the_old_one_serving(serve, plan, tmp_path):
    path = shutil.copy(plan("dense"), tmp_path / "dense.plan")
    good = plan("doubled").read_bytes()
    with serve(path) as server:
        for content, complaint in [
            (good[:-9], "cut short"),
            (good[:-1] + bytes([good[-1] ^ 1]), "checksum"),
            (plan("stateful").read_bytes(), "without --state"),
            (None, "No such file"),
        ]:
            path.write_bytes(content) if content else path.unlink()
            server.process.send_signal(signal.SIGHUP)
            assert "'dense' keeps its old plan" in server.await_line(complaint)
            assert server.post(DENSE, ROW).json() == RESULT
        assert server.metric("aotc_failed_reloads_total") >= 4
        assert server.metric("aotc_reloads_total") == 0
        path.write_bytes(good)
        server.await_line("reloaded 'dense', version two")


def test_sigterm_drains(gated, hold, plan):
    with gated(plan("dense"), "--timeout=86400") as server:
        with hold(server):
            (waiting,) = enqueue(server, "dense", [ROW])
            sending = server.call().begin(DENSE, len(ROW))
            idle = server.call()
            with server.paused():
                unaccepted = [server.call().post(DENSE, ROW) for _ in range(30)]
                probe = server.call().send("GET /ping HTTP/1.1\r\n")
                server.process.terminate()
            server.await_line("draining")
            server.process.terminate()
            assert probe.send("\r\n").answer().refuses(503, "shutting down")
            sending.send(ROW)
        for call in [waiting, sending, *unaccepted]:
            answer = call.answer()
            assert (answer.json(), answer.headers["Connection"]) == (RESULT, "close")
        assert idle.socket.recv(1) == b""
        server.await_exit(0)


def test_a_second_interrupt_ends_it_at_once(serve, plan):
    with serve(plan("dense"), "--timeout=86400") as server:
        call = server.call().begin(DENSE, 1)
        server.process.send_signal(signal.SIGINT)
        server.await_line("draining 1 connection")
        server.process.send_signal(signal.SIGINT)
        server.await_exit(130)
        call.socket.close()
