"""The unmodified program as a Windows process. `platforms/wine/run` runs this with `tests/`."""

import signal
import subprocess
import sys
import time

import pytest

from harness.waiting import wait_until
from livecomp.midi.files import read_midi
from livecomp.storage.ratings import RatingLog

LIVECOMP_COMMAND = (sys.executable, "-m", "livecomp")
TIMEOUT_S = 300
PLAY_DURATION_S = 6
RATING_COUNT = 150
RATING_SCRIPT = f"""
import sys
from tests.storage.test_ratings import RatingLog, build_rating
log = RatingLog(sys.argv[1])
print(flush=True)
sys.stdin.read()
for _ in range({RATING_COUNT}):
    log.add_rating(build_rating(5))
"""


def run_livecomp(*arguments, **options):
    command = [*LIVECOMP_COMMAND, *arguments]
    result = subprocess.run(command, capture_output=True, timeout=TIMEOUT_S, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout.decode()


@pytest.mark.parametrize("ending", ["ctrl_c", "kill"])
def test_headless_play_records_a_melody(tmp_path, ending):
    take_path = tmp_path / "take.mid"
    flags = ["--headless", "--chart", "C | G | Am | F", "--tempo", "200", "--record", take_path]
    # A console of its own, so that Ctrl+C reaches neither pytest nor the shell.
    with subprocess.Popen(
        [*LIVECOMP_COMMAND, "play", *flags],
        stdout=subprocess.PIPE,
        creationflags=subprocess.CREATE_NO_WINDOW,
    ) as process:
        try:
            assert process.stdout.readline().startswith(b"Ready")
            time.sleep(PLAY_DURATION_S)
            if ending == "ctrl_c":
                send_ctrl_c(process.pid)
                assert process.wait(TIMEOUT_S) == 0
        finally:
            process.kill()
    wait_until(take_path.exists, "the take", TIMEOUT_S)
    (lead,) = (part for part in read_midi(take_path).parts if part.name == "Lead")
    assert len(lead.notes) >= 8


def send_ctrl_c(process_id):
    """Only a process that is attached to a console can send Ctrl+C to it."""
    script = (
        "import ctypes; kernel = ctypes.windll.kernel32; kernel.FreeConsole();"
        f"kernel.AttachConsole({process_id}); kernel.SetConsoleCtrlHandler(None, True);"
        f"kernel.GenerateConsoleCtrlEvent({signal.CTRL_C_EVENT:d}, 0)"
    )
    subprocess.run([sys._base_executable, "-c", script], timeout=TIMEOUT_S)


def test_doctor_starts_the_real_processes():
    report = run_livecomp("doctor")
    print(report)
    assert "ok  MIDI      winmm works" in report
    assert "ok  Processes" in report


def test_chart_and_file_name_pass_through_arguments_and_a_pipe(tmp_path):
    output = run_livecomp("render", "C | G | %% | F", "-o", "Janáček.mid", cwd=tmp_path)
    assert "Janáček.mid" in output
    chords = next(
        part for part in read_midi(tmp_path / "Janáček.mid").parts if part.name == "Chords"
    )
    assert len({note.start for note in chords.notes}) == 5


def test_two_processes_lose_no_rating(tmp_path):
    model_file = str(tmp_path / "model.npz")
    command = [sys.executable, "-c", RATING_SCRIPT, model_file]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes) as first, subprocess.Popen(command, **pipes) as second:
        for process in (first, second):
            process.stdout.readline()
        for process in (first, second):
            process.stdin.close()
    assert len(RatingLog(model_file).ratings) == 2 * RATING_COUNT
