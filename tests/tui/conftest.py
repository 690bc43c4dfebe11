from contextlib import asynccontextmanager

import pytest

pytest.register_assert_rewrite("tests.tui.app_driver")

from tests.tui.app_driver import AppDriver  # noqa: E402
from tests.tui.status_fixtures import PLAYING, FakeSession  # noqa: E402


@pytest.fixture
def start_app(monkeypatch):
    """An async context manager that runs the app headless and yields its `AppDriver`."""
    monkeypatch.delenv("NO_COLOR", raising=False)

    @asynccontextmanager
    async def run_headless(status=PLAYING, size=(80, 24), session=None):
        driver = AppDriver(session or FakeSession(status))
        async with driver.app.run_test(size=size) as driver.pilot:
            await driver.redraw_screen()
            yield driver

    return run_headless
