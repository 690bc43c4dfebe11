"""End-to-end tests on real JACK ports. They wait for events and assert no timing.

The fixtures import the harness lazily, because it needs modules that only POSIX systems have.
"""

import os
import shutil
import sys

import pytest

if sys.platform != "linux":
    collect_ignore_glob = ["*"]

PERIOD_FRAMES = 256


@pytest.fixture(scope="package", autouse=True)
def jack_server():
    if not shutil.which("jackd"):
        fail_or_skip = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        fail_or_skip("these tests need jackd (Debian's jackd2)")
    from harness.jack import run_jack_server

    with run_jack_server(PERIOD_FRAMES) as process:
        yield process


@pytest.fixture
def keyboard():
    from harness.jack import MidiSender

    with MidiSender("keys") as sender:
        yield sender


@pytest.fixture
def synth():
    from harness.jack import MidiRecorder

    with MidiRecorder("synth") as recorder:
        yield recorder
