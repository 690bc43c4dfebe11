from livecomp.runtime.idle_tasks import (
    MAX_IDLE_DELAY_S,
    MIN_SLACK_S,
    IdleTaskScheduler,
    PeriodicTask,
)


def build_scheduler():
    """Return a scheduler of two tasks, which both ran at time 0, and a list of later runs."""
    runs = []
    high = PeriodicTask(lambda now_s: runs.append("high"), interval_s=1)
    low = PeriodicTask(lambda now_s: runs.append("low"), interval_s=1)
    high.run_if_due(0)
    low.run_if_due(0)
    runs.clear()
    return IdleTaskScheduler([high.run_if_due, low.run_if_due], heartbeat=high), runs


def test_periodic_task_runs_at_once_and_then_after_each_interval():
    run_times_s = []
    task = PeriodicTask(run_times_s.append, interval_s=3)
    for now_s in range(8):
        task.run_if_due(now_s)
    assert run_times_s == [0, 3, 6]


def test_requested_run_respects_minimum_interval():
    task = PeriodicTask(lambda now_s: None, interval_s=10)
    task.run_if_due(0)
    task.request_run(1, min_interval_s=2)
    assert [task.run_if_due(now_s) for now_s in (1, 2, 3)] == [False, True, False]


def test_one_task_runs_per_iteration_in_priority_order():
    scheduler, runs = build_scheduler()
    for expected in (["high"], ["high", "low"], ["high", "low"]):
        scheduler.run_next_task(1)
        assert runs == expected


def test_there_is_no_slack_just_before_a_send():
    scheduler, _ = build_scheduler()
    assert not scheduler.has_slack(1, next_send_s=1 + MIN_SLACK_S / 2)
    assert scheduler.has_slack(1, next_send_s=1 + MIN_SLACK_S * 2)


def test_overdue_heartbeat_runs_without_slack():
    scheduler, runs = build_scheduler()
    now_s = 1 + MAX_IDLE_DELAY_S + 0.001
    while scheduler.has_slack(now_s, next_send_s=now_s):
        scheduler.run_next_task(now_s)
    assert runs == ["high"]


def test_shorter_interval_applies_at_once():
    task = PeriodicTask(lambda now_s: None, interval_s=10)
    task.run_if_due(0)
    task.set_interval(2)
    assert [task.run_if_due(now_s) for now_s in (1, 2, 3, 4)] == [False, True, False, True]
