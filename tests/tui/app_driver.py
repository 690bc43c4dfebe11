"""A wrapper around Textual's Pilot, with a simulated clock and queries on the rendered screen."""

import os
from pathlib import Path

from textual import events

from livecomp.tui.app import LivecompApp

SNAPSHOT_DIRECTORY = Path(__file__).with_name("snapshots")


class AppDriver:
    """Sends input to a `LivecompApp` and reads its screen. Only the driver advances the clock."""

    def __init__(self, session):
        self.session = session
        self.now_s = 0.0
        self.app = LivecompApp(session, lambda: self.now_s)
        self.pilot = None

    async def press_keys(self, *keys, interval_s=1.0):
        for key in keys:
            self.now_s += interval_s
            self._post_key(key)
            await self.redraw_screen()

    async def send_key_burst(self, *keys):
        """Queue all `keys` before the app handles the first, as a script or a fast typist does."""
        for key in keys:
            self.now_s += 0.001
            self._post_key(key)
        await self.redraw_screen()

    def _post_key(self, key):
        """Unlike `Pilot.press`, this does not sleep until the process is idle."""
        character = " " if key == "space" else key if len(key) == 1 else None
        self.app.post_message(events.Key(key, character))

    async def type_text(self, text):
        """Send `text` as one burst. A carriage return is the enter key."""
        await self.send_key_burst(*({"\r": "enter", " ": "space"}.get(char, char) for char in text))

    async def paste_text(self, text):
        self.app.post_message(events.Paste(text))
        await self.redraw_screen()

    async def click_text(self, text, row_offset=0, button=1):
        x, y = self.find_text(text)
        await self.pilot.click(offset=(x, y + row_offset), button=button)
        await self.redraw_screen()

    async def scroll_wheel(self, event_type, x, y):
        self.app.post_message(event_type(None, x, y, 0, 0, 0, False, False, False))
        await self.redraw_screen()

    async def set_status(self, status):
        self.session.status = status
        await self.redraw_screen()

    async def advance_clock(self, duration_s):
        self.now_s += duration_s
        await self.redraw_screen()

    async def redraw_screen(self):
        """Return once the app has handled all queued input and has laid out the result."""
        self.session.on_change()
        for _ in range(4):  # a new dialog needs passes for mounting, layout, wrapping and scrolling
            await self.pilot.pause(0)

    @property
    def strips(self):
        # Textual has no public API for the composited text; its export is SVG.
        return self.app.screen._compositor.render_strips()

    @property
    def rows(self):
        return [strip.text.rstrip() for strip in self.strips]

    @property
    def text(self):
        return "\n".join(self.rows) + "\n"

    @property
    def is_dialog_open(self):
        return "esc close" in self.text

    @property
    def dialog(self):
        return self.app.query("Dialog").last()

    def find_text(self, text):
        """Return the (x, y) position of the first occurrence of `text`."""
        positions = [(row.index(text), y) for y, row in enumerate(self.rows) if text in row]
        assert positions, f"{text!r} is not on the screen:\n{self.text}"
        return positions[0]

    def drain_commands(self):
        """Remove and return the commands that the session has received."""
        commands, self.session.commands = self.session.commands, []
        return commands

    def assert_matches_snapshot(self, name):
        """Compare the screen with a recorded file. UPDATE_SNAPSHOTS=1 records it again."""
        path = SNAPSHOT_DIRECTORY / f"{name}.txt"
        if os.environ.get("UPDATE_SNAPSHOTS"):
            path.write_text(self.text, encoding="utf-8")
        assert self.text == path.read_text(encoding="utf-8")
