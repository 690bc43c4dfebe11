"""Replaces `VoicesPart` in an engine that has no harmony model."""

import math

from livecomp.engine.parts.part import Part
from livecomp.harmony.result import HarmonizedNote
from livecomp.theory.pitch import Note


class SilentVoicesPart(Part):
    """Plays nothing, so that rendering a melody loads no harmonizer."""

    harmonized_note: HarmonizedNote | None = None
    next_planning_s = math.inf

    def update_plan(self, now_s: float) -> None:
        pass

    def get_recent_notes(self, tick: int) -> list[Note]:
        return []

    def harmonize_note(self, now_s: float, bass_pitch: int, velocity: int) -> None:
        pass

    def harmonize_early_note(self, now_s: float, tick: int) -> None:
        pass

    def schedule_release(self, now_s: float) -> None:
        pass
