"""Loads the pieces from which the bundled keyboard models are rebuilt."""

from pathlib import Path

from rich.progress import Progress

from livecomp.errors import UserError
from livecomp.training.corpus.loader import load_corpus
from livecomp.training.corpus.piece import Piece, get_split


def load_training_split(corpus: Path, progress: Progress) -> list[Piece]:
    """Return the training split of `corpus`. Raises UserError if it has no piano part."""
    task = progress.add_task("Reading the corpus")
    pieces = load_corpus(
        [corpus], lambda done, total: progress.update(task, completed=done, total=total)
    )
    pieces = [piece for piece in pieces if get_split(piece) == "train"]
    if not any(piece.piano for piece in pieces):
        raise UserError(
            f"{corpus} has no POP909 piano parts. Pass the root directory of the corpus."
        )
    return pieces
