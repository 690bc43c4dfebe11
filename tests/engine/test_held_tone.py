from harness.engine_driver import EngineDriver
from livecomp.midi_protocol import MESSAGE_TYPE_MASK, NOTE_ON


def test_first_chord_is_answered_within_30_ms_while_listening():
    driver = EngineDriver(config={"follow": None})
    for pitch in (48, 52, 55):
        driver.handle_midi((NOTE_ON, pitch, 80))
    driver.run_for(0.03)
    assert driver.snapshot.follow_status == "listening"
    lead_messages = [output.message for _, output in driver.sent_messages if output.track == "Lead"]
    assert [message[0] & MESSAGE_TYPE_MASK for message in lead_messages] == [NOTE_ON]
