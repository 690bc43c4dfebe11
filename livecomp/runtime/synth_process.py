"""Entry point of the built-in synth's process, which gets MIDI from the engine process."""

import gc
import time

from livecomp.errors import UserError
from livecomp.runtime.ipc.channel import MessageChannel
from livecomp.runtime.ipc.messages import WorkerError
from livecomp.runtime.ipc.processes import open_parent_connection
from livecomp.runtime.ipc.synth_messages import (
    EngineToSynth,
    PlayMidi,
    SetMute,
    SynthReady,
    SynthToEngine,
)
from livecomp.runtime.process_control import SYNTH_PRIORITY, raise_priority

DEVICE_CHECK_INTERVAL_S = 1.0


def serve_audio(channel: MessageChannel[SynthToEngine, EngineToSynth]) -> None:
    """Play until the channel closes, and report each change in the state of the audio device.

    It loads nothing until the first message, because it may have been launched in advance.
    """
    messages = channel.receive_messages(timeout_s=None)
    if channel.is_closed:
        return
    gc.disable()  # imports create many objects and no garbage
    from livecomp.audio.device import AudioOutput

    try:
        output = AudioOutput()
    except UserError as error:
        channel.send(WorkerError(str(error)))
        return
    gc.freeze()
    gc.enable()
    raise_priority(SYNTH_PRIORITY)
    channel.send(SynthReady(output.backend_name))
    reported_error, next_check_s = None, 0.0
    try:
        while not channel.is_closed:
            for message in messages:
                match message:
                    case PlayMidi(sent_s, midi_messages):
                        for track, midi_message in midi_messages:
                            output.send_message(track, midi_message, sent_s)
                    case SetMute(is_muted):
                        output.set_muted(is_muted)
            if time.perf_counter() >= next_check_s:
                next_check_s = time.perf_counter() + DEVICE_CHECK_INTERVAL_S
                device_error = output.reopen_if_stalled()
                if device_error != reported_error:
                    reported_error = device_error
                    channel.send(
                        WorkerError(device_error)
                        if device_error
                        else SynthReady(output.backend_name)
                    )
                    raise_priority(SYNTH_PRIORITY)  # a reopened device has a new thread
            messages = channel.receive_messages(DEVICE_CHECK_INTERVAL_S)
    finally:
        output.close()


if __name__ == "__main__":
    serve_audio(MessageChannel(open_parent_connection(), EngineToSynth))
