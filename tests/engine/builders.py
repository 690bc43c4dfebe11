"""Engine setups that several test modules share."""

from harness.engine_driver import EngineDriver


def play_chart(duration_s, chart_text="C | G | Am | F", **driver_options):
    """Return a driver that has played `chart_text` for `duration_s`, at two seconds per bar."""
    driver = EngineDriver(chart_text, **driver_options)
    driver.send_action("play")
    driver.run_for(duration_s)
    return driver


def get_requests(driver):
    """Return the request of each job that the stub generator has run."""
    return [job.request for job in driver.phrase_source.jobs]
