"""Help, the version, and exit status 2 for wrong usage."""

import re

import pytest

COMMANDS = ["compile", "run", "interpret", "verify", "inspect", "bench", "emit", "serve", "ops"]


def test_version(aotc):
    assert re.fullmatch(r"aotc \d+\.\d+\.\d+\n", aotc("--version").stdout)


def test_help_lists_every_command(aotc):
    listed = re.findall(r"^  aotc (\w+)", aotc("--help").stdout, re.MULTILINE)
    assert ["compile", *listed] == COMMANDS


def test_no_arguments_print_help_as_an_error(aotc):
    done = aotc(status=2)
    assert (done.stdout, done.stderr) == ("", aotc("-h").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_is_complete_and_documented(aotc, root, command):
    text = aotc(command, "--help").stdout
    assert text.startswith("usage: aotc " + ("MODEL" if command == "compile" else command))
    assert max(map(len, text.splitlines())) <= 80
    flags = re.findall(r"^  (-[\w-]+)", text, re.MULTILINE)
    assert "--help" in flags
    page = (root / "docs/users/cli.md").read_text()
    assert [flag for flag in flags if f"`{flag}" not in page] == []


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("m.json", "-o is missing"),
        ("-o m.plan", "MODEL is missing"),
        ("m.json -o", "-o needs a value"),
        ("m.json -o a -o b", "-o is given twice"),
        ("m.json n.json -o a", "unexpected argument 'n.json'"),
        ("m.json -o a --shap x=1", "no flag --shap. Did you mean '--shape'?"),
        ("run m.plan --imput x=a.npy", "Did you mean '--input'?"),
        ("run m.plan -threads 2", "Did you mean '--threads'?"),
        ("run m.plan --zzzzzzz", "no flag --zzzzzzz\n"),
        ("rnu m.plan --input x=a.npy", "Did you mean 'run'?"),
        ("help", "Did you mean '--help'?"),
        ("run m.plan -o a --top 3", "either -o or --top"),
        ("inspect m.plan --threads 1", "--threads needs --html"),
        ("bench m.plan --clients 0", "from 1 to"),
        ("m.json -o a --threads 2", "does not take --threads"),
        ("m.json -o a --shape 1,3", "a name and a shape"),
        ("m.json -o a --shape x=1x3", "whole numbers or names with commas"),
        ("m.json -o a --shape x=1,", "whole numbers or names with commas"),
        ("m.json -o a --shape x=-1,3", "negative"),
        ("m.json -o a --shape x=99999999999999999999", "whole numbers"),
        ("m.json -o a --shape x=4294967296,4294967296", "too many elements"),
        ("m.json -o a --shape x=1,1,1,1,1,1,1,1,1,1,1,1,1", "at most 12 axes"),
        ("m.json -o a --shape x=1:float", "no type 'float'; the types are float32"),
        ("m.json -o a --batch 1,0", "sizes from 1 on"),
        ("m.json -o a --batch 4,4", "4 is given twice"),
        ("m.json -o a --target gpu", "cpu or cuda"),
        ("m.json -o a --streams 0", "from 1 to"),
        ("m.json -o a --vector-lanes 5", "4, 8 or 16"),
        ("m.json -o a --dump-ir nothing", "import"),
        (
            "intrepret m.json",
            "'intrepret' is neither a command nor a file. Did you mean 'interpret'?",
        ),
        ("run m.plan -o a --input x.npy", "a name and a file"),
        ("run m.plan -o a --input x=1.npy --input x=2.npy", "'x' is given twice"),
        ("run m.plan -o a --threads 2x", "whole number"),
        ("run m.plan -o a --engine fast", "serial or streams"),
        ("bench m.plan --seconds nan", "above 0"),
        ("bench m.plan --json=yes", "takes no value"),
        ("inspect", "is missing"),
        ("ops --json --markdown", "either --json or --markdown"),
        ("ops relu", "unexpected argument"),
    ],
)
def test_wrong_usage(aotc, tmp_path, line, complaint):
    done = aotc(*line.split(), status=2)
    assert complaint in done.stderr
    assert "usage: aotc" in done.stderr
    assert done.stdout == ""
    assert list(tmp_path.iterdir()) == []


def test_values_may_follow_an_equals_sign_and_operands_two_dashes(aotc, arithmetic, tmp_path):
    (tmp_path / "model.json").rename(tmp_path / "-model.json")
    aotc("--shape=a=2,3", "--shape=b=2,3:float32", "-o", "model.plan", "--", "-model.json")
    assert (tmp_path / "model.plan").exists()
