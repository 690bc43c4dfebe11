"""The form memory across a restart of the engine. A bar lasts 2 s."""

from harness.engine_driver import EngineDriver
from livecomp.loading.generator_cache import GeneratorCache
from livecomp.runtime.tune_backup import TuneBackupWriter, decode_bars
from livecomp.storage.presets import load_preset

CHART = "[A] C | Am | Dm | G | Em | A7 | Dm | G\n[B] F | Fm | C | C7 | F | D7 | G | G7"


def test_updates_carry_each_bar_once_and_report_a_cleared_memory():
    driver, writer = EngineDriver(CHART), TuneBackupWriter(())
    driver.send_action("play")
    updates = []
    for _ in range(13):
        driver.run_for(2)
        updates += filter(None, [writer.build_update(driver.engine.tune_bars)])
    assert [(len(each.bars), each.replaces_all) for each in updates] == [
        (4, True),
        (4, False),
        (4, False),
    ]
    driver.send_action("play")
    update = writer.build_update(driver.engine.tune_bars)
    assert (update.bars, update.replaces_all) == ((), True)


def test_restarted_engine_recalls_a_tune_of_the_previous_one():
    config = {"preset_entry": load_preset("pop"), "bpm": 120}
    first = EngineDriver(CHART, phrase_source=GeneratorCache(1), config=config, generations=1)
    first.send_action("play")
    first.run_for(25)
    bars = decode_bars(TuneBackupWriter(()).build_update(first.engine.tune_bars).bars)

    second = EngineDriver(CHART, config=config)
    second.engine.restore_tune_bars(bars)
    second.simulate_stall(first.now_s)
    second.engine.restore_state(second.now_s, first.engine.get_resume_state(first.now_s))
    second.run_for(24)
    original = [note.pitch for bar in bars[:2] for note in bar.segment.notes]
    recalled = [
        note.pitch for bar in list(second.engine.tune_bars)[16:18] for note in bar.segment.notes
    ]
    assert len(original) > 3 and recalled == original
