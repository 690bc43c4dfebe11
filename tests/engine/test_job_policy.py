"""When the planner starts a search, and when it revises one."""

from harness.engine_driver import BAR_TICKS, EngineDriver
from livecomp.engine.commands.types import SetChord, TogglePlayback
from livecomp.melody.request import Phrase
from livecomp.theory.pitch import Note
from livecomp.theory.symbols import parse_chord

BAR_S = 2.0
UNPREDICTABLE_SYMBOLS = "C Em F7 Dm Am G Bdim Em7 Dm7 C Am7 F G7 Em Cmaj7 Dm Bdim F Am G7 C Em F"


class ArpeggioGenerator:
    """Returns eighth notes of the chord tones of each request, and records the `jobs`."""

    def __init__(self):
        self.jobs = []
        self.generation_counts = []

    def generate_phrase(self, job, generations):
        self.jobs.append(job)
        self.generation_counts.append(generations)
        window, notes = job.request.window, []
        for span in window.harmony:
            for index, tick in enumerate(range(span.start, span.end, BAR_TICKS // 8)):
                interval = span.chord.intervals[index % len(span.chord.intervals)]
                notes.append(Note(tick, BAR_TICKS // 8, 72 + span.chord.root + interval))
        return Phrase(job.request.phrase_id, window, tuple(notes))


def start_driver(symbol):
    driver = EngineDriver(phrase_source=ArpeggioGenerator())
    driver.execute_command(SetChord(parse_chord(symbol)))
    driver.execute_command(TogglePlayback())
    return driver


def set_chords(driver, symbols, duration_s):
    for symbol in symbols.split():
        driver.execute_command(SetChord(parse_chord(symbol)))
        driver.run_for(duration_s)


def get_start_bars(driver):
    return {job.request.start_bar for job in driver.phrase_source.jobs}


def test_window_over_uncertain_chords_is_planned_one_bar_ahead():
    driver = start_driver("C")
    set_chords(driver, "C Em Bb", BAR_S)
    assert get_start_bars(driver) == {0}
    assert driver.engine.get_snapshot(driver.now_s).next_phrase is None
    set_chords(driver, "Dm", BAR_S / 4)
    assert driver.engine.get_snapshot(driver.now_s).next_phrase


def test_window_over_a_chart_is_searched_at_once():
    driver = EngineDriver("C | Em | Bb | Dm | F | G | Ab | Eb")
    driver.execute_command(TogglePlayback())
    driver.run_for(BAR_S / 2)
    assert get_start_bars(driver) == {0, 4}


def test_chord_on_every_beat_starts_fewer_jobs_than_bars():
    driver = start_driver("C")
    set_chords(driver, " ".join([UNPREDICTABLE_SYMBOLS] * 2), BAR_S / 4)
    assert len(driver.phrase_source.jobs) < driver.now_s / BAR_S


def test_distant_chord_revises_the_pitches_and_a_knob_also_the_rhythm():
    driver = start_driver("C")
    set_chords(driver, "C", BAR_S)
    set_chords(driver, "F#m", BAR_S / 4)
    source = driver.phrase_source
    assert source.jobs[-1].request.keep_rhythm
    driver.send_action("density", 1.0)
    driver.run_for(0.15)
    assert not source.jobs[-1].request.keep_rhythm
    assert source.jobs[-1].request.knobs.density == 1
    assert [job.is_revision for job in source.jobs[-3:]] == [False, True, True]
    assert source.generation_counts[-1] < source.generation_counts[-3]


def test_chord_with_the_same_tones_starts_no_job():
    driver = start_driver("C")
    set_chords(driver, "C", BAR_S)
    job_count = len(driver.phrase_source.jobs)
    set_chords(driver, "Am7", BAR_S / 4)
    assert len(driver.phrase_source.jobs) == job_count
