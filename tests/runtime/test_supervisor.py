from livecomp.runtime.ipc.processes import SYNTH_MODULE
from livecomp.runtime.ipc.synth_messages import SetMute, SynthReady, SynthToEngine
from livecomp.runtime.supervisor import ChildSupervisor, RestartPolicy
from tests.runtime.fakes import FakeLauncher


def start_supervisor(**policy_fields):
    launcher = FakeLauncher()
    policy = RestartPolicy(**policy_fields)
    supervisor = ChildSupervisor(SYNTH_MODULE, SynthToEngine, policy, launcher)
    assert supervisor.launch_if_due(0.0)
    return supervisor, launcher


def fail_and_relaunch(supervisor, failure_s):
    """Return the time of the relaunch, to a quarter of a second."""
    supervisor.kill_child()
    assert supervisor.schedule_restart(failure_s)
    now_s = failure_s
    while not supervisor.launch_if_due(now_s):
        now_s += 0.25
    return now_s


def test_only_one_child_runs_at_a_time():
    supervisor, launcher = start_supervisor()
    assert not supervisor.launch_if_due(100.0)
    assert len(launcher.processes) == 1


def test_exit_is_detected_after_last_message():
    supervisor, launcher = start_supervisor()
    launcher.processes[0].send(SynthReady())
    launcher.processes[0].close()
    assert (supervisor.receive_messages(1), supervisor.has_exited) == ([SynthReady()], False)
    assert (supervisor.receive_messages(1), supervisor.has_exited) == ([], True)


def test_without_child_sending_and_receiving_do_nothing():
    supervisor, launcher = start_supervisor()
    assert supervisor.stop_child(timeout_s=1) == -9
    supervisor.send(SetMute(True))
    assert supervisor.receive_messages() == []
    assert not supervisor.is_connected and not supervisor.has_exited
    assert launcher.processes[0].is_stopped


def test_backoff_grows_to_limit_while_child_keeps_failing():
    supervisor, _ = start_supervisor(max_backoff_s=5.0)
    now_s, delays_s = 0.0, []
    for _ in range(7):
        relaunch_s = fail_and_relaunch(supervisor, now_s)
        delays_s.append(relaunch_s - now_s)
        now_s = relaunch_s + 1
    assert delays_s == [0, 0.25, 0.75, 1.75, 3.75, 5, 5]


def test_backoff_resets_after_stable_period():
    supervisor, _ = start_supervisor(max_backoff_s=5.0)
    for failure_s in (0.0, 1.0, 2.0):
        fail_and_relaunch(supervisor, failure_s)
    assert fail_and_relaunch(supervisor, 10.0) == 10.0


def test_restart_is_refused_above_limit_within_window():
    supervisor, _ = start_supervisor(max_restarts=3, window_s=20.0)
    assert [supervisor.schedule_restart(now_s) for now_s in (0, 5, 10, 15)] == [1, 1, 1, 0]


def test_infrequent_failures_are_always_restarted_at_once():
    supervisor, _ = start_supervisor(max_restarts=3, window_s=20.0)
    failure_times_s = [7.0 * index for index in range(10)]
    assert [fail_and_relaunch(supervisor, now_s) for now_s in failure_times_s] == failure_times_s
