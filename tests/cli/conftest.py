import sys
from typing import NamedTuple

import pytest

from livecomp.cli.main import main


class CommandResult(NamedTuple):
    """The outcome of one command line."""

    exit_code: int
    stdout: str
    stderr: str


@pytest.fixture
def run_cli(tmp_path, monkeypatch, capsys):
    """Return a function that runs `livecomp` in this process, in a temporary directory."""
    monkeypatch.chdir(tmp_path)

    def run_arguments(*arguments):
        monkeypatch.setattr(sys, "argv", ["livecomp", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return CommandResult(exit_info.value.code or 0, *capsys.readouterr())

    return run_arguments
