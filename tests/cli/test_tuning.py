"""--tune and its records."""

import fcntl
import json
import os

import pytest

from tests.terminal import Terminal

# A file of format 1, which every later release must go on reading. Its oneDNN time is made up.
FORMAT_1 = "tests/cli/digits-v1.tuning.json"


def work_of(aotc, plan):
    steps = json.loads(aotc("inspect", plan, "--json").stdout)["steps"]
    return [step["label"] for step in steps if step["label"].startswith(("conv", "matmul"))]


def test_measurements_are_kept_and_reused(aotc, program, digits, tmp_path):
    first = aotc(digits / "model.json", "--tune", "-o", "a.plan")
    assert "tuning round" not in first.stderr and "the measurements are in" in first.stderr
    records = tmp_path / "a.plan.tuning.json"
    kept = records.read_text()
    [products] = json.loads(kept)["nanoseconds"].values()
    assert products
    assert all(len(times) >= 2 for times in products.values())

    words = [program, digits / "model.json", "--tune", "--tuning", records, "-o", "b.plan"]
    with Terminal(words, tmp_path) as again:
        assert "tuning round" not in again.finish()
    assert records.read_text() == kept
    aotc(digits / "model.json", "--tuning", records, "-o", "c.plan")
    assert len({(tmp_path / f"{name}.plan").read_bytes() for name in "abc"}) == 1
    aotc("verify", digits / "model.json", "--tuning", records)


def test_records_overrule_the_estimates_only_on_their_machine(aotc, digits, root):
    for cpu, overruled in (("x86-64-v3", True), ("haswell", False)):
        aotc(digits / "model.json", "--cpu", cpu, "-o", "plain.plan")
        aotc(digits / "model.json", "--cpu", cpu, "--tuning", root / FORMAT_1, "-o", "tuned.plan")
        assert not any("oneDNN" in work for work in work_of(aotc, "plain.plan"))
        assert any("oneDNN" in work for work in work_of(aotc, "tuned.plan")) == overruled


def test_records_of_other_machines_are_kept(aotc, digits, tmp_path):
    theirs = {"abacus": {"sums": {"beads": 5}}}
    (tmp_path / "t.json").write_text(json.dumps({"aotc_tuning": 1, "nanoseconds": theirs}))
    aotc(digits / "model.json", "--tune", "--tuning", "t.json", "-o", "a.plan")
    machines = json.loads((tmp_path / "t.json").read_text())["nanoseconds"]
    assert len(machines) == 2
    assert machines["abacus"] == theirs["abacus"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("my notes", "no tuning file"),
        ('{"nodes": []}', "no tuning file"),
        ('{"aotc_tuning": 1, "nanoseconds": {"a": {"b": {"c": "fast"}}}}', "damaged"),
        ('{"aotc_tuning": 99}', "format 99"),
    ],
)
def test_another_file_is_refused_and_left_alone(aotc, digits, tmp_path, text, complaint):
    (tmp_path / "t.json").write_text(text)
    done = aotc(digits / "model.json", "--tune", "--tuning", "t.json", "-o", "a.plan", status=1)
    assert complaint in done.stderr
    assert (tmp_path / "t.json").read_text() == text
    assert not (tmp_path / "a.plan").exists()


def test_missing_records_are_an_error_without_tune(aotc, digits):
    assert "t.json" in aotc(digits / "model.json", "--tuning", "t.json", "-o", "a", status=1).stderr


def start_tuning(program, digits, folder):
    words = [program, digits / "model.json", "--tune", "--tuning=t.json", "-o", "a.plan"]
    return Terminal(words, folder)


def test_records_that_another_run_adds_meanwhile_are_kept(aotc, program, digits, tmp_path):
    theirs = {"abacus": {"sums": {"beads": 5}}}
    folder = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    with start_tuning(program, digits, tmp_path) as run:
        started = run.shows("tuning round 1 of")
        (tmp_path / "t.json").write_text(json.dumps({"aotc_tuning": 1, "nanoseconds": theirs}))
        os.close(folder)
        run.finish()
    assert started
    machines = json.loads((tmp_path / "t.json").read_text())["nanoseconds"]
    assert len(machines) == 2 and machines["abacus"] == theirs["abacus"]
    aotc(digits / "model.json", "--tuning", "t.json", "-o", "b.plan")
    assert (tmp_path / "a.plan").read_bytes() == (tmp_path / "b.plan").read_bytes()


def test_a_killed_run_keeps_its_finished_rounds(aotc, program, digits, tmp_path):
    with start_tuning(program, digits, tmp_path) as run:
        assert run.shows("tuning round 2 of")
        run.process.kill()
    with start_tuning(program, digits, tmp_path) as again:
        assert "tuning round 1 of" not in again.finish()
