from livecomp.runtime import error_log
from livecomp.runtime.ipc.processes import ChildProcess


def test_error_of_a_child_reaches_the_log_and_the_message(home):
    exit_code = ChildProcess("missing_module").stop_gracefully(timeout_s=30)
    message = error_log.describe_child_exit("engine", exit_code)
    assert "No module named missing_module" in message and str(home / "errors.log") in message


def test_overlong_log_is_rotated(home, monkeypatch):
    monkeypatch.setattr(error_log, "MAX_ERROR_LOG_BYTES", 3)
    for content in (b"older", b"newer"):
        with error_log.open_error_log() as log:
            log.write(content)
    assert [path.read_bytes() for path in sorted(home.glob("errors.log*"))] == [b"newer", b"older"]
