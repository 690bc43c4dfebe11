"""Failures of the environment end in a message, and leave nothing behind."""

import os
import subprocess
import sys
from random import Random

import numpy as np
import pytest

from livecomp.errors import UserError
from livecomp.storage.models import load_model, save_model

TERMINATED_WRITE_SCRIPT = """
import os, pathlib, signal, click
from livecomp.command_runner import run_command
from livecomp.filesystem import write_atomically
def iter_blocks():
    yield b"first"
    os.kill(os.getpid(), signal.SIGTERM)
    yield b"second"
run_command(click.command()(lambda: write_atomically(pathlib.Path("out.wav"), iter_blocks())))
"""


def run_python(*arguments, **options):
    command = [sys.executable, *arguments]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, timeout=60, **options)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_to_a_full_disk_is_reported_in_one_line():
    with open("/dev/full", "w") as full_device:
        result = run_python("-m", "livecomp", "--version", stdout=full_device)
    assert result.returncode == 1
    assert "No space left" in result.stderr and len(result.stderr.splitlines()) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot handle SIGTERM")
def test_sigterm_removes_the_temporary_file(tmp_path):
    script = TERMINATED_WRITE_SCRIPT.replace("out.wav", str(tmp_path / "out.wav"))
    assert run_python("-c", script).returncode == 143
    assert list(tmp_path.iterdir()) == []


def test_model_with_any_damaged_byte_loads_or_is_a_user_error(tmp_path):
    save_model(path := tmp_path / "model.npz", "style", {"values": np.arange(5)})
    content, rng, error_count = path.read_bytes(), Random(0), 0
    for index in range(len(content)):
        damaged_byte = bytes([content[index] ^ rng.randrange(1, 256)])
        path.write_bytes(content[:index] + damaged_byte + content[index + 1 :])
        try:
            load_model(path, "style", dict)
        except UserError:
            error_count += 1
    assert error_count > len(content) / 2
