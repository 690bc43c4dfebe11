"""The Textual app: it turns keys and clicks into commands, and statuses into view states."""

import asyncio
import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from math import inf
from time import monotonic
from typing import TYPE_CHECKING, Protocol

from textual import events
from textual.app import App

from livecomp.engine.commands.base import Command
from livecomp.engine.commands.types import (
    KNOB_NAMES,
    AdjustKnob,
    ExportPhrase,
    LearnMapping,
    Panic,
    PlayKeptPhrase,
    RecallPhrase,
    RenamePhrase,
    SetChart,
)
from livecomp.runtime.status import SessionStatus
from livecomp.tui.dialogs.base import DeferredResult, Dialog, DialogResult, DialogResultSelected
from livecomp.tui.dialogs.stack import DialogStack
from livecomp.tui.escape_key import EDITING_SEQUENCES, install_escape_parser
from livecomp.tui.key_bindings import BINDINGS_BY_KEY
from livecomp.tui.key_repeat import KeyRepeatFilter, RepeatPolicy
from livecomp.tui.line_view import CommandRequested
from livecomp.tui.main_screen import MainScreen
from livecomp.tui.screen_layout import ScreenLayout
from livecomp.tui.theme import THEMES
from livecomp.tui.transient_state import TransientState
from livecomp.tui.ui_commands import (
    AdjustSelectedKnob,
    AnyCommand,
    CloseDialog,
    MoveKnobSelection,
    OpenDialog,
    OpenKnobDialog,
    Quit,
    SelectKnob,
    ToggleView,
)
from livecomp.tui.view_state import ViewState

if TYPE_CHECKING:
    from livecomp.theory.chart.song import Song

GLOBAL_KEYS = frozenset({"ctrl+q", "ctrl+c"})  # active even while a dialog is open
GC_THRESHOLD = 3_000  # with Python's default, drawing would trigger a collection in every frame
MIN_TIMER_DELAY_S = 0.01
# After these, the user's next step is to play, or the dialogs below are outdated.
_COMMANDS_THAT_CLOSE_ALL_DIALOGS = (
    LearnMapping | SetChart | RecallPhrase | PlayKeptPhrase | RenamePhrase | ExportPhrase
)


class SessionProtocol(Protocol):
    """The part of a session that the user interface uses."""

    on_change: Callable[[], None] | None

    @property
    def status(self) -> SessionStatus: ...

    def send(self, command: Command) -> None: ...


def _resume_garbage_collection() -> None:
    """Exempt the objects of start-up, nearly all of which are permanent, from later collections."""
    gc.freeze()
    gc.set_threshold(GC_THRESHOLD)
    gc.enable()


def get_key_name(event: events.Key) -> str:
    """Return the character of a printable key other than space, or else Textual's name for the key.

    Terminals disagree on the names of shifted keys, but not on their characters.
    """
    is_character = event.is_printable and event.key != "space" and "ctrl+" not in event.key
    return (event.character or "") if is_character else event.key


class LivecompApp(App[None], inherit_bindings=False):
    """The user interface of `livecomp play`. `clock` returns the time in seconds.

    If there is a `playlist`, the app opens with its picker.
    """

    TITLE = "livecomp"
    ENABLE_COMMAND_PALETTE = False  # Textual's palette would bypass `on_event`'s key handling

    def __init__(
        self,
        session: SessionProtocol,
        clock: Callable[[], float] = monotonic,
        playlist: "Sequence[Song]" = (),
    ) -> None:
        # Without ansi_color, Textual renders NO_COLOR as shades of gray.
        super().__init__(ansi_color="NO_COLOR" in os.environ or None)
        self.animation_level = "none"
        self.session = session
        self._clock = clock
        self._playlist = playlist
        self._key_filter = KeyRepeatFilter()
        self._last_command_key = ""  # the last key, if it executed a command or closed a dialog
        self._transient_state = TransientState()
        self._selected_knob_index = 0
        self._redraw_request = asyncio.Event()
        self._redraw_timer: asyncio.TimerHandle | None = None
        for theme in THEMES.values():
            self.register_theme(theme)
        self.theme = THEMES[self._build_view_state().theme_name].name
        self._screen_layout = ScreenLayout()
        self._main_screen = MainScreen(self._screen_layout)
        self._dialogs = DialogStack(self._main_screen)

    def get_default_screen(self) -> MainScreen:
        return self._main_screen

    def on_mount(self) -> None:
        if sys.platform != "win32" and not self.is_headless:
            # On each SIGCONT Textual starts another input thread, which can outlive the app.
            signal.signal(signal.SIGCONT, signal.SIG_DFL)
            signal.signal(signal.SIGTSTP, signal.SIG_IGN)
        self.session.on_change = partial(self._notify_change, asyncio.get_running_loop())
        self._redraw_screen()
        self.run_worker(self._redraw_on_request())

    async def on_ready(self) -> None:
        if not self.is_headless:
            _resume_garbage_collection()
        if self._playlist:
            from livecomp.tui.dialogs.chart import SongPicker  # not needed at a usual start-up

            await self._dialogs.push_dialog(SongPicker(self._playlist), self._build_view_state())

    def on_unmount(self) -> None:
        self.session.on_change = None

    def on_resize(self) -> None:
        self._request_redraw()

    # Output: from the session's status to the screen.

    def _notify_change(self, loop: asyncio.AbstractEventLoop) -> None:
        """Request a redraw from any thread."""
        with suppress(RuntimeError):  # the loop has just closed
            loop.call_soon_threadsafe(self._request_redraw)

    def _request_redraw(self) -> None:
        """Requests coalesce, so a slow terminal skips to the latest status."""
        self._redraw_request.set()

    async def _redraw_on_request(self) -> None:
        """Waiting on an event costs far less for each frame than a Textual message or timer."""
        while await self._redraw_request.wait():
            self._redraw_request.clear()
            self._redraw_screen()

    def _redraw_screen(self) -> None:
        if self.session.status.is_finished:
            self.exit()
            return
        now_s, key_deadline_s = self._clock(), self._key_filter.deadline_s
        if now_s >= key_deadline_s:
            self.call_later(self._dispatch_deferred_keys)  # in order with the key events
            key_deadline_s = inf
        state = self._build_view_state()
        if self.theme != THEMES[state.theme_name].name:
            self.theme = THEMES[state.theme_name].name
        self._main_screen.update_state(state, self._dialogs.get_covered_rows())
        self._dialogs.update_state(state)
        self._schedule_redraw(min(key_deadline_s, self._transient_state.redraw_deadline_s) - now_s)

    def _build_view_state(self) -> ViewState:
        status = self.session.status
        state = ViewState(
            status,
            self._selected_knob_index,
            theme_name="terminal" if self.no_color else status.snapshot.device_settings.theme,
            has_color=not self.no_color,
        )
        return self._transient_state.apply_to(state, self._clock())

    def _schedule_redraw(self, delay_s: float) -> None:
        """Replace the redraw timer. There is none if `delay_s` is infinite."""
        if self._redraw_timer:
            self._redraw_timer.cancel()
        if delay_s < inf:
            loop, delay_s = asyncio.get_running_loop(), max(MIN_TIMER_DELAY_S, delay_s)
            self._redraw_timer = loop.call_later(delay_s, self._request_redraw)

    # Input: from keys and clicks to commands.

    async def on_event(self, event: events.Event) -> None:
        """Handle each key and paste to completion, instead of forwarding it to the focused widget.

        Textual's forwarding is asynchronous. With it, a key typed just after a dialog opens could
        run a musical command, and a key typed just after it closes could be lost.
        """
        if isinstance(event, events.Key) and not event.is_forwarded:
            is_escape = event.character in EDITING_SEQUENCES and not self._dialogs.visible_dialog
            await self._handle_key_event("escape" if is_escape else get_key_name(event))
            self._request_redraw()
        elif isinstance(event, events.Paste) and not event.is_forwarded:
            await self._insert_pasted_text(event.text.strip())
            self._request_redraw()
        else:
            await super().on_event(event)

    async def _insert_pasted_text(self, text: str) -> None:
        """Text that is pasted outside a dialog opens the chart prompt, and waits for enter."""
        if text and self._dialogs.visible_dialog is None:
            await self._execute_command(OpenDialog("chart"))
        if dialog := self._dialogs.visible_dialog:
            dialog.insert_text(text)

    async def _dispatch_deferred_keys(self) -> None:
        if self._clock() >= self._key_filter.deadline_s:
            await self._dispatch_keys(self._key_filter.flush_deferred_keys())
        self._request_redraw()

    async def _handle_key_event(self, key: str) -> None:
        now_s = self._clock()
        if self._dialogs.visible_dialog is None and key in BINDINGS_BY_KEY:
            self._transient_state.record_press(BINDINGS_BY_KEY[key].command, now_s)
        policy = self._get_repeat_policy(key)
        await self._dispatch_keys(self._key_filter.filter_key(now_s, key, policy))

    def _get_repeat_policy(self, key: str) -> RepeatPolicy:
        # The key that opened a dialog stays filtered, so holding it does not type into the dialog.
        filtered_keys = (*GLOBAL_KEYS, "escape", "enter", "tab", self._last_command_key)
        if self._dialogs.visible_dialog is not None and key not in filtered_keys:
            return RepeatPolicy.UNLIMITED
        binding = BINDINGS_BY_KEY.get(key)
        return binding.repeat_policy if binding else RepeatPolicy.ONCE

    async def _dispatch_keys(self, keys: list[str]) -> None:
        for key in keys:
            dialog = self._dialogs.visible_dialog
            if dialog is not None and key == "escape":  # all of them, so that the next is panic
                self._dialogs.close_all_dialogs()
            elif dialog is not None and key not in GLOBAL_KEYS:
                self._last_command_key = key if key in dialog.closing_keys else ""
                if result := await dialog.process_key(key):
                    await self._apply_dialog_result(dialog, result)
            elif binding := BINDINGS_BY_KEY.get(key):
                self._last_command_key = key
                await self._execute_command(binding.command)

    async def on_command_requested(self, message: CommandRequested) -> None:
        self._transient_state.record_press(message.command, self._clock())
        await self._execute_command(message.command)
        self._request_redraw()

    async def on_dialog_result_selected(self, message: DialogResultSelected) -> None:
        if message.dialog is self._dialogs.visible_dialog:  # a double click may come after closing
            await self._apply_dialog_result(message.dialog, message.result)
            self._request_redraw()

    async def _apply_dialog_result(self, dialog: Dialog, result: DialogResult) -> None:
        if isinstance(result, DeferredResult):
            await self._apply_dialog_result(dialog, result.compute_result())
            return
        if callable(result):
            await self._dialogs.push_dialog(result(), self._build_view_state())
            return
        if isinstance(result, _COMMANDS_THAT_CLOSE_ALL_DIALOGS):
            self._dialogs.close_all_dialogs()
        elif not (dialog.stays_open or isinstance(result, CloseDialog)):
            self._dialogs.close_visible_dialog()
        await self._execute_command(result)

    def _has_knobs(self) -> bool:
        return ViewState(self.session.status).has_knobs

    async def _execute_command(self, command: AnyCommand) -> None:
        """Execute a UI command, or send an engine command to the session."""
        match command:
            case Panic():
                self.session.send(command)
                self._dialogs.close_all_dialogs()
            case Command():
                self.session.send(command)
            case Quit():
                self.exit()
            case ToggleView():
                self._screen_layout.toggle_view()
            case MoveKnobSelection() | AdjustSelectedKnob() if not self._has_knobs():
                pass
            case SelectKnob(knob_name):
                self._selected_knob_index = KNOB_NAMES.index(knob_name)
            case MoveKnobSelection(offset):
                self._selected_knob_index = (self._selected_knob_index + offset) % len(KNOB_NAMES)
            case AdjustSelectedKnob(delta):
                self.session.send(AdjustKnob(KNOB_NAMES[self._selected_knob_index], delta))
            case OpenDialog("midi_learn") if self.session.status.snapshot.learn_target:
                self.session.send(LearnMapping(None))  # the same key cancels MIDI learn
            case OpenDialog() | OpenKnobDialog():
                await self._dialogs.open_dialog(command, self._build_view_state())
            case CloseDialog():
                self._dialogs.close_visible_dialog()


def run_app(session: SessionProtocol, playlist: "Sequence[Song]" = ()) -> None:
    """Display `session` until the user quits or the session finishes."""
    install_escape_parser()
    gc.disable()  # until the first frame has been drawn
    LivecompApp(session, playlist=playlist).run()
