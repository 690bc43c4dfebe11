from harness.engine_driver import EngineDriver
from livecomp.engine.commands.types import ToggleKeyLock
from livecomp.theory.key import Key


def test_locked_key_overrides_estimated_key():
    driver = EngineDriver()
    driver.play_chords("E C#m A B7")
    assert driver.engine.get_recognized_chord(driver.now_s)[1] == Key(4)
    driver.execute_command(ToggleKeyLock(Key(1)))
    assert driver.engine.get_recognized_chord(driver.now_s)[1] == Key(1)
