"""The pieces of the corpus by style and split, cached in the user's cache directory."""

import hashlib
import sys
from collections.abc import Collection
from pathlib import Path

import msgspec
import platformdirs

from livecomp.filesystem import write_atomically
from livecomp.training.corpus import loader
from livecomp.training.corpus.piece import Piece, get_split

STYLES = ("pop", "jazz", "blues", "ballad", "folk")
SPLITS = ("train", "tune", "test")
POP909_RAW_DIRECTORY = "pop909/POP909-Dataset/POP909"

_CacheEntry = tuple[str, str, bytes]  # style, split, encoded piece (decoded only if selected)


def load_pieces(corpus: Path, styles: Collection[str], split: str) -> list[Piece]:
    """Return the pieces of `styles` in `split`, always in the same order."""
    cache_path = _get_cache_path(corpus)
    if not cache_path.exists():
        print(f"Reading {corpus} into {cache_path}.", file=sys.stderr)
        entries = [
            (piece.style, get_split(piece), msgspec.msgpack.encode(piece))
            for piece in loader.load_corpus([corpus])
        ]
        write_atomically(cache_path, msgspec.msgpack.encode(entries))
    entries = msgspec.msgpack.decode(cache_path.read_bytes(), type=list[_CacheEntry])
    return [
        msgspec.msgpack.decode(encoded_piece, type=Piece)
        for piece_style, piece_split, encoded_piece in entries
        if piece_style in styles and piece_split == split
    ]


def list_raw_pop909_files(corpus: Path) -> list[Path]:
    return sorted(corpus.glob(f"{POP909_RAW_DIRECTORY}/*/*.mid"))


def get_cache_directory() -> Path:
    return platformdirs.user_cache_path("livecomp", False, ensure_exists=True)


def _get_cache_path(corpus: Path) -> Path:
    """The name is a hash of the corpus readers' source, and of the corpus's paths and sizes."""
    digest = hashlib.sha256()
    for source_path in sorted(Path(loader.__file__).parent.glob("*.py")):
        digest.update(source_path.read_bytes())
    for path in sorted(corpus.resolve().rglob("*.*")):
        digest.update(bytes(path) + b"%d" % path.lstat().st_size)
    return get_cache_directory() / f"corpus-{digest.hexdigest()[:16]}.msgpack"
