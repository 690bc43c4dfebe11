"""Arguments and output that behave differently on Windows, or with a legacy encoding."""

import io
import os
import sys
from types import SimpleNamespace

import click
import pytest

from livecomp import command_runner
from livecomp.cli import main as cli_main


def test_windows_arguments_are_not_expanded(run_cli, monkeypatch):
    chart = "C | G | %% | F"
    expected_output = run_cli("chords", chart).stdout
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(click.core, "_expand_args", lambda _: pytest.fail("expanded"))
    assert run_cli("chords", chart).stdout == expected_output


@pytest.mark.parametrize(
    ("platform", "expected_bytes"),
    [("win32", "Janáček.mid".encode()), ("linux", b"Jan\xe1\\u010dek.mid")],
)
def test_name_outside_the_pipe_encoding_is_printed(tmp_path, monkeypatch, platform, expected_bytes):
    pipe = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", write_through=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    monkeypatch.setattr(sys, "stdout", pipe)
    monkeypatch.setattr(
        command_runner, "sys", SimpleNamespace(**vars(sys) | {"platform": platform})
    )
    arguments = ["render", "C", "--bars", "1", "--generations", "1", "-o", "Janáček.mid"]
    monkeypatch.setattr(sys, "argv", ["livecomp", *arguments])
    with pytest.raises(SystemExit) as exit_info:
        cli_main.main()
    assert not exit_info.value.code
    assert expected_bytes in pipe.buffer.getvalue()


@pytest.mark.parametrize("name", ["x" * 4000, "long name " * 400], ids=["word", "words"])
@pytest.mark.parametrize(
    "arguments",
    ["NAME", "render C -o a.mid --preset NAME", "render C -o a.mid --bars NAME", "explain NAME"],
)
def test_overlong_name_is_shortened_in_the_error(run_cli, arguments, name):
    result = run_cli(*(name if word == "NAME" else word for word in arguments.split()))
    assert result.exit_code
    assert 0 < len(result.stderr) < 600
