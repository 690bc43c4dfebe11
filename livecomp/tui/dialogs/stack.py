"""The stack of open dialogs."""

from textual.screen import Screen

from livecomp.tui.dialogs.base import Dialog
from livecomp.tui.ui_commands import OpenDialog, OpenKnobDialog
from livecomp.tui.view_state import ViewState


class DialogStack:
    """Mounts dialogs on `screen`. Only the last is visible; closing it reveals the one before."""

    def __init__(self, screen: Screen[None]) -> None:
        self._screen = screen
        self._dialogs: list[Dialog] = []

    @property
    def visible_dialog(self) -> Dialog | None:
        return self._dialogs[-1] if self._dialogs else None

    async def open_dialog(self, command: OpenDialog | OpenKnobDialog, state: ViewState) -> None:
        """Replace all open dialogs with the one that `command` names."""
        from livecomp.tui.dialogs.factory import build_dialog  # not needed at start-up

        self.close_all_dialogs()
        await self.push_dialog(build_dialog(command, state), state)

    async def push_dialog(self, dialog: Dialog, state: ViewState) -> None:
        """Show `dialog` in place of the visible one, and return once it can process keys."""
        if self._dialogs:
            self._dialogs[-1].display = False
        self._dialogs.append(dialog)
        self.update_state(state)
        await self._screen.mount(dialog)
        dialog.take_focus()

    def update_state(self, state: ViewState) -> None:
        if self._dialogs:
            self._dialogs[-1].update_state(state, self._screen.app.size)

    def get_covered_rows(self) -> range:
        """Return the rows of the screen that the visible dialog hides from edge to edge."""
        if self._dialogs and (region := self._dialogs[-1].region).width == self._screen.size.width:
            return region.line_range
        return range(0)

    def close_visible_dialog(self) -> None:
        self._remove_last_dialog()
        if self._dialogs:
            self._dialogs[-1].display = True
            self._dialogs[-1].take_focus()

    def close_all_dialogs(self) -> None:
        while self._dialogs:
            self._remove_last_dialog()

    def _remove_last_dialog(self) -> None:
        dialog = self._dialogs.pop()
        dialog.display = False  # immediate, whereas removal is asynchronous
        dialog.remove()
