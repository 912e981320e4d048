import re

import numpy as np
import pytest


@pytest.mark.parametrize("flags", [[], ["-O0"], ["--streams", "4"]])
def test_digits_agrees_layer_by_layer(aotc, digits, flags):
    report = aotc("verify", digits / "model.json", *flags).stdout
    table, verdict = report.split("\n\n")
    heading, *rows = (line.split() for line in table.splitlines())
    assert heading == ["layer", "operator", "error"]
    assert len(rows) >= 3
    worst = max(float(row[-1]) for row in rows)
    assert 0 < worst < 1e-5
    assert float(re.search(r"largest error is (\S+)", verdict)[1]) == worst
    assert aotc("verify", digits / "model.json", *flags).stdout == report


def test_files_and_random_inputs_mix(aotc, arithmetic):
    report = aotc("verify", "model.json", "--input", "a=a.npy", "--shape", "b=2,3").stdout
    assert re.search(r"^difference +elemwise_sub +0\.0e\+00$", report, re.MULTILINE)


def test_a_file_must_fit_its_shape_flag(aotc, arithmetic):
    done = aotc("verify", "model.json", "--input", "a=a.npy", "--shape", "a=3,2", status=1)
    assert "a.npy has shape (2, 3), but --shape says (3, 2)" in done.stderr


def test_data_without_an_answer_suggests_a_file(aotc, write_graph, tmp_path):
    write_graph(("null", "a", []), ("_linalg_potrf", "root", [0]), heads=[1])
    done = aotc("verify", "model.json", "--shape", "a=8,8", status=1)
    assert "--input a=FILE.npy" in done.stderr
    np.save(tmp_path / "a.npy", np.eye(8, dtype=np.float32) + 1)
    assert "agrees" in aotc("verify", "model.json", "--input", "a=a.npy").stdout
