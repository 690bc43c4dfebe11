"""The messages between the engine process and the generator process."""

from livecomp.config.preset import PresetEntry
from livecomp.engine.events import GenerationJobList, Notification
from livecomp.melody.request import Phrase
from livecomp.runtime.ipc.messages import GeneratorCrash, Message, ReloadModel, WorkerError
from livecomp.timing.meter import Meter


class StartGenerator(Message, frozen=True):
    """Discard all jobs and populations, and load the model of `preset_entry` in advance."""

    preset_entry: PresetEntry
    meter: Meter
    seed: int


class GenerationResult(Message, frozen=True):
    """The best phrase so far for job `job_id`. A job has several results as it evolves."""

    job_id: int
    phrase: Phrase


class GeneratorIdle(Message, frozen=True):
    """Every job is finished. The first of these also means that the generator has started."""


EngineToGenerator = StartGenerator | GenerationJobList | ReloadModel
GeneratorToEngine = GenerationResult | GeneratorIdle | Notification | WorkerError | GeneratorCrash
