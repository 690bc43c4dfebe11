"""The list of kept phrases, and what can be done with one."""

from functools import partial

from livecomp.engine.commands.types import (
    ExportPhrase,
    KeepPhrase,
    PlayKeptPhrase,
    RecallPhrase,
    RenamePhrase,
)
from livecomp.engine.melody.kept_phrase import KeptPhrase
from livecomp.errors import UserError
from livecomp.tui.dialogs.line_editor import LineEditor
from livecomp.tui.dialogs.picker import PickerDialog, PickerOption
from livecomp.tui.dialogs.prompt import PromptDialog
from livecomp.tui.key_bindings import get_key_label
from livecomp.tui.view_state import ViewState


def build_phrase_options(state: ViewState) -> list[PickerOption]:
    options = [
        PickerOption(phrase.name, phrase.description, partial(_build_action_picker, phrase))
        for phrase in state.status.kept_phrases
    ]
    return [
        *options,
        PickerOption("Keep the last phrase", get_key_label(KeepPhrase()), KeepPhrase()),
    ]


def _build_action_picker(phrase: KeptPhrase) -> PickerDialog:
    options = [
        PickerOption("Play it over the current chords", "", RecallPhrase(phrase)),
        PickerOption("Play a variation over them", "", RecallPhrase(phrase, is_varied=True)),
        PickerOption("Play it with its own chords", "", PlayKeptPhrase(phrase)),
        PickerOption("Rename it", "", partial(_build_name_prompt, phrase.name)),
        PickerOption("Export it as MIDI", "", ExportPhrase(phrase.name, ".mid")),
        PickerOption("Export it as a lead sheet", "", ExportPhrase(phrase.name, ".musicxml")),
    ]
    return PickerDialog("Kept phrase", lambda _: options)


def _build_name_prompt(name: str) -> PromptDialog:
    def parse_name(text: str) -> RenamePhrase:
        if not text:
            raise UserError("Type a name for the phrase, such as chorus hook.")
        return RenamePhrase(name, text)

    return PromptDialog("Rename the phrase", "Such as chorus hook.", LineEditor(name), parse_name)
