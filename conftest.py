"""Runs the whole suite in parallel, and tests that are named on the command line in one process."""

import os

import pytest

MAX_WORKER_COUNT = 4  # a worker may need one of the JACK test servers, of which there are four

# Set before numpy is imported, as the `livecomp` command does.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    if config.args_source is not pytest.Config.ArgsSource.TESTPATHS:
        return 0
    return min((os.cpu_count() or 1) + 1, MAX_WORKER_COUNT)  # one more, because some tests wait
