"""The prompt for a chart, and the picker that it opens for a playlist."""

from collections.abc import Sequence
from functools import partial

from livecomp.engine.commands.types import SetChart
from livecomp.errors import UserError
from livecomp.storage.charts import read_songs
from livecomp.theory.chart.song import ChartOptions, Song
from livecomp.tui.dialogs.base import DeferredResult, Dialog, DialogResult
from livecomp.tui.dialogs.chart_editor import ChartEditor
from livecomp.tui.dialogs.line_editor import MAX_TEXT_LENGTH
from livecomp.tui.dialogs.picker import PickerDialog, PickerOption
from livecomp.tui.dialogs.prompt import PromptDialog
from livecomp.tui.dialogs.text_dialog import TextDialog
from livecomp.tui.styled_text import format_count, wrap_text
from livecomp.tui.view_state import ViewState

CHART_INSTRUCTIONS = (
    "Bars go between |, as in Dm7 G7 | Cmaj7 | % | A7b9. You can paste a chord sheet, ChordPro "
    "or an iReal Pro link, or give a file's path. To drop the chart, enter no text."
)


class ChartPrompt(PromptDialog):
    """Accepts a chart in any format. A paste too long to edit is shown as a placeholder."""

    def __init__(self, state: ViewState) -> None:
        editor = ChartEditor(state.last_chart_text)
        super().__init__("Chart", CHART_INSTRUCTIONS, editor, self._parse_entry)
        snapshot = state.snapshot
        self._options = ChartOptions(key=snapshot.key if snapshot.is_key_locked else None)
        self._long_pastes: dict[str, str] = {}  # by placeholder

    def insert_text(self, text: str) -> None:
        if len(text) > MAX_TEXT_LENGTH:
            placeholder = f"({len(text):,} pasted characters)"
            self._long_pastes, text = {placeholder: text}, placeholder
        super().insert_text(text)

    def _parse_entry(self, text: str) -> DialogResult:
        if not text:
            return SetChart(None)
        for placeholder, pasted_text in self._long_pastes.items():
            text = text.replace(placeholder, pasted_text)
        songs = read_songs(text, self._options)
        return SetChart(songs[0].parse()) if len(songs) == 1 else partial(SongPicker, songs)


class SongPicker(PickerDialog):
    """The songs of a playlist. A song is parsed only when it is chosen."""

    def __init__(self, songs: Sequence[Song]) -> None:
        options = [
            PickerOption(song.title, song.description, DeferredResult(partial(_choose_song, song)))
            for song in songs
        ]
        super().__init__(format_count(len(songs), "song"), lambda state: options)


def _choose_song(song: Song) -> DialogResult:
    try:
        return SetChart(song.parse())
    except UserError as error:
        return partial(_build_error_dialog, str(error))


def _build_error_dialog(message: str) -> Dialog:
    return TextDialog(
        "The song cannot be read", lambda state, width: wrap_text(message, width, "error"), "enter"
    )
