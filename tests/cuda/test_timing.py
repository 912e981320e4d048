"""Steps timed by events, on the simulated GPU, where each piece of work takes 100 ns."""

import re
from collections import Counter

import pytest
from traces import stream_lanes


@pytest.fixture
def profile(trial, simulate, tmp_path):
    def run(name, streams):
        made = trial(name, streams)
        done = simulate("profile_plan", made.plan, made.data, tmp_path / "trace.json", seed=streams)
        return done.trace, stream_lanes(tmp_path / "trace.json")

    return run


@pytest.mark.parametrize(("name", "streams"), [("inception", 4), ("factorisation", 2)])
def test_each_step_is_on_its_stream_and_the_graph_is_kept(profile, name, streams):
    calls, lanes = profile(name, streams)
    assert sorted(lanes) == [f"instance 0 stream {stream}" for stream in range(streams)]
    steps = sorted(span.arguments["step"] for lane in lanes.values() for span in lane)
    assert steps == sorted(2 * list(range(steps[-1] + 1)))
    assert calls.count("cuGraphLaunch") == 2 * calls.count("cuGraphInstantiateWithFlags") > 0


def test_times_are_the_devices_through_many_batches_of_events(profile):
    calls, lanes = profile("long_loop", 1)
    (spans,) = lanes.values()
    # Two runs of the loop's kernel. Its renamings are no work.
    assert list(Counter(span.arguments["step"] for span in spans).values()) == [2 * 1100]
    # One launch or copy, and the event that ends it.
    assert {span.end - span.start for span in spans} == {200}
    assert calls.count("cuEventCreate") == 2 + 1 + 2 * 1024


def test_each_call_of_a_profiled_run_fails_in_turn(trial, simulate):
    made = trial("fan")
    trace = simulate("fail_each_call", made.plan, made.data, 0, "profiled").trace
    calls = [re.sub("_v2$", "", line) for line in trace if line[0] != "-"]
    done = simulate("fail_each_call", made.plan, made.data, len(calls), "profiled")
    outcomes = done.stdout.splitlines()[1:]
    assert "cuEventElapsedTime" in calls
    for index in range(calls.index("cuGraphDestroy") + 1, len(calls)):
        assert f"driver: {calls[index]}" in outcomes[index]
