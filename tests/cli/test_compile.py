"""The compile command's flags and files."""

import json
import os

import pytest

SHAPES = ["--shape", "a=2,3", "--shape", "b=2,3"]


def test_found_weights_are_announced_and_named_ones_are_not(aotc, digits):
    assert "model.params" in aotc(digits / "model.json", "-o", "a.plan").stderr
    named = ["--params", digits / "model.params", "--shape=data=1,1,8,8"]
    done = aotc(digits / "model.json", *named, "-o", "b.plan")
    assert done.stdout == "" and done.stderr.startswith("aotc: wrote b.plan")


def test_the_plan_does_not_depend_on_paths_or_the_locale(aotc, digits, tmp_path):
    aotc(digits / "model.json", "-o", "a.plan")
    environment = os.environ | {"LC_ALL": "de_DE.UTF-8"}
    aotc("compile", "model.json", "-o", tmp_path / "b.plan", cwd=digits, env=environment)
    assert (tmp_path / "a.plan").read_bytes() == (tmp_path / "b.plan").read_bytes()


def test_shapes_types_and_outputs_reach_the_plan(aotc, arithmetic):
    shapes = ["--shape", "a=5:int32", "--shape", "b=5:int32"]
    aotc("model.json", *shapes, "--output", "difference", "-o", "model.plan")
    [output] = json.loads(aotc("inspect", "model.plan", "--json").stdout)["outputs"]
    assert (output["name"], output["dtype"], output["shape"]) == ("difference_output", "int32", [5])


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ([], "--shape"),
        ([*SHAPES, "--output", "diference"], "difference"),
        ([*SHAPES, "--params", "absent.params"], "absent.params"),
        ([*SHAPES, "--cpu", "abacus"], "abacus"),
    ],
)
def test_a_failure_leaves_the_old_plan(aotc, arithmetic, tmp_path, flags, complaint):
    (tmp_path / "model.plan").write_text("old")
    assert complaint in aotc("model.json", *flags, "-o", "model.plan", status=1).stderr
    assert (tmp_path / "model.plan").read_text() == "old"


def test_an_unwritable_plan_is_named(aotc, arithmetic):
    message = aotc("model.json", *SHAPES, "-o", "absent/model.plan", status=1).stderr
    assert "cannot write absent/model.plan" in message


def test_a_new_plan_follows_the_umask(aotc, arithmetic, tmp_path):
    aotc("model.json", *SHAPES, "-o", "model.plan", umask=0o027)
    assert (tmp_path / "model.plan").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("victim", ["model.json", "model.params"])
def test_the_model_is_never_overwritten(aotc, digits, tmp_path, victim):
    for name in ("model.json", "model.params"):
        (tmp_path / name).write_bytes((digits / name).read_bytes())
    assert "would replace" in aotc("model.json", "-o", victim, status=1).stderr
    assert (tmp_path / victim).read_bytes() == (digits / victim).read_bytes()


def test_dump_ir_prints_one_graph_or_all(aotc, arithmetic):
    one, every = (
        aotc("model.json", *SHAPES, "--dump-ir", name, "-o", "model.plan").stdout
        for name in ("import", "all")
    )
    assert "difference" in one
    assert every.startswith(one)
    assert len(every) > len(one)


@pytest.mark.parametrize("flag", ["--no-winograd", "--prefer-library"])
def test_packed_weights_replace_the_stored_ones(aotc, digits, flag):
    aotc(digits / "model.json", flag, "--cpu", "x86-64-v3", "-o", "a.plan")
    weight_bytes = json.loads(aotc("inspect", "a.plan", "--json").stdout)["weight_bytes"]
    assert weight_bytes < 1.3 * (digits / "model.params").stat().st_size
