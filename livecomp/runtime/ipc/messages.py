"""The base class of inter-process messages, and those that are used on more than one channel.

    main process  <-- engine_messages -->  engine process  <-- generator_messages -->  generator
    (UI, storage)                          (ports, engine) <-- synth_messages -->      synth

Each of those modules defines one union of messages for each direction.
"""

from typing import Literal

from msgspec import Struct


class Message(Struct, frozen=True, tag=True):
    """Base class of the messages that are neither engine commands nor engine events."""


class ReloadModel(Message, frozen=True):
    """Main to generator, relayed by its parent: the model file, or only its ratings, changed."""

    model_file: str
    changed: Literal["ratings", "model"]


class WorkerError(Message, frozen=True):
    """Child to parent: a `UserError` stopped its work. `text` is the error's message."""

    text: str


class GeneratorCrash(Message, frozen=True):
    """Generator to main, relayed by its parent: a job raised an unexpected exception."""

    traceback: str
