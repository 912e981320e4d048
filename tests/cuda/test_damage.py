"""Tests the tests: the simulation must notice each kind of damage to a plan or to the runtime."""

import re
import struct

import pytest
from simulation import FAULT

HEADER_BYTES, CHECKSUM_AT, VERSION = 32, 24, 2
NUMBERS, STEPS, CALLS = 1, 4, 9
WAITS_IN_STEP = 32
WEIGHT_DIMS_IN_CALL, WEIGHT_STRIDES_IN_CALL = 48, 256


def checksum(data):
    def mix(state, word):
        product = (state ^ word) * 0x9E3779B97F4A7C15 % 2**64
        return (product << 31 | product >> 33) % 2**64

    lanes = list(range(1, 9))
    for words in struct.iter_unpack("<8Q", data + bytes(-len(data) % 64)):
        lanes = list(map(mix, lanes, words))
    total = len(data)
    for lane in lanes:
        total = mix(total, lane)
    return total


class Plan:
    """A plan's bytes, laid out as docs/contributing/plan-format.md says."""

    def __init__(self, made):
        self.made = made
        self.bytes = bytearray(made.plan.read_bytes())

    def records(self, wanted):
        """Where each record of a section starts."""
        (count,) = struct.unpack_from("<I", self.bytes, 12)
        table = struct.iter_unpack("<IIQQ", self.bytes[HEADER_BYTES : HEADER_BYTES + 24 * count])
        return next(range(at, at + size, step) for tag, step, at, size in table if tag == wanted)

    def swap(self, first, second, size):
        one, other = slice(first, first + size), slice(second, second + size)
        self.bytes[one], self.bytes[other] = self.bytes[other], self.bytes[one]

    def remove_wait(self, step, index):
        at = self.records(STEPS)[step] + WAITS_IN_STEP
        first, count = struct.unpack_from("<2I", self.bytes, at)
        numbers = self.records(NUMBERS)
        self.swap(numbers[first + index], numbers[first + count - 1], 4)
        struct.pack_into("<I", self.bytes, at + 4, count - 1)


@pytest.fixture
def complaint(simulate, tmp_path):
    """What running a damaged plan says."""

    def run(plan, way="plain", status=FAULT, **settings):
        struct.pack_into(
            "<Q", plan.bytes, CHECKSUM_AT, (checksum(plan.bytes[HEADER_BYTES:]) + VERSION) % 2**64
        )
        path = tmp_path / "damaged.plan"
        path.write_bytes(plan.bytes)
        words = [path, plan.made.data, "many", way]
        return simulate("check_plan", *words, status=status, **settings).stderr

    return run


def test_an_undamaged_plan_passes(trial, complaint):
    assert complaint(Plan(trial("fan")), status=0) == ""


@pytest.mark.parametrize(
    ("name", "streams"), [("inception", 4), ("attention", 2), ("factorisation", 2)]
)
def test_without_any_one_wait_of_the_plan(trial, complaint, name, streams):
    made = trial(name, streams)
    steps = made.facts["steps"]
    waits = [(s, i) for s, step in enumerate(steps) for i in range(len(step["waits"]))]
    assert waits
    for seed, wait in enumerate(waits):
        plan = Plan(made)
        plan.remove_wait(*wait)
        assert "race: nothing orders" in complaint(plan, seed=seed), wait


@pytest.mark.parametrize("way", ["plain", "graph"])
def test_without_any_one_wait_of_the_runtime(trial, simulate, way):
    """They fork and join the streams, and order a run with the caller's work and other runs."""
    made = trial("fan")
    words = ["check_plan", made.plan, made.data, "many", way]
    count = simulate(*words).trace.count("cuStreamWaitEvent")
    assert made.facts["streams"] == 3
    # The six of the last run; or the capture's four, and the one that follows another stream.
    for wait in range(count - 5, count + 1) if way == "plain" else [1, 2, 3, 4, count - 1]:
        done = simulate(*words, status=(1, FAULT), drop_wait=wait, seed=wait)
        assert re.search("race|capture|wrong result|may be using", done.stderr), wait


def test_a_race_shows_in_every_order(trial, complaint):
    made = trial("attention", 2)
    plan = Plan(made)
    plan.remove_wait(next(s for s, step in enumerate(made.facts["steps"]) if step["waits"]), 0)
    for seed in range(8):
        assert "race" in complaint(plan, seed=seed)


def test_seeds_change_the_order_and_repeat_it(trial, simulate):
    made = trial("fan")
    traces = [simulate("check_plan", made.plan, made.data, seed=s).trace for s in (2, 4, 5, 2)]
    assert traces[0] == traces[3] and len(set(map(tuple, traces))) == 3


def test_without_any_one_barrier(trial, complaint):
    source = trial("fan").plan.read_bytes()
    first_kernel = source.index(b'//| extern "C"')
    barriers = list(re.compile(rb"__syncthreads\(\);").finditer(source, first_kernel))
    assert len(barriers) >= 3
    for barrier in barriers:
        plan = Plan(trial("fan"))
        plan.bytes[slice(*barrier.span())] = b" " * len(barrier[0])
        assert "race" in complaint(plan), barrier


def test_swapped_strides_of_a_product(trial, complaint):
    made = trial("attention", 1)
    square = []
    for call in Plan(made).records(CALLS):
        plan = Plan(made)
        _, depth, columns = struct.unpack_from("<3q", plan.bytes, call + WEIGHT_DIMS_IN_CALL)
        if depth == columns:  # or the loader would refuse it
            plan.swap(call + WEIGHT_STRIDES_IN_CALL + 8, call + WEIGHT_STRIDES_IN_CALL + 16, 8)
            square.append(plan)
    assert square
    for plan in square:
        assert "wrong result" in complaint(plan, status=1)


@pytest.mark.parametrize("tensor", [1, 2, 3], ids=["source", "filters", "result"])
def test_swapped_strides_of_a_convolution(trial, simulate, tensor):
    made = trial("bare_convolution", 1)
    done = simulate("check_plan", made.plan, made.data, status=1, swap_strides=tensor)
    assert "wrong result" in done.stderr


@pytest.mark.parametrize("name", ["residual", "attention"])
def test_tf32_is_told_from_float32(trial, simulate, name):
    made = trial(name, 1, "--arch sm_90 --tf32 --prefer-library")
    assert "wrong result" in simulate("check_plan", made.plan, made.data, status=1).stderr
