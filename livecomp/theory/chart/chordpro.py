"""Translating ChordPro to the lines of a text chart. Each line keeps its number."""

import re
from functools import partial

from livecomp.errors import UserError
from livecomp.theory.chart.line_classifier import is_section_name, split_label
from livecomp.theory.chart.model import Chart, normalize_title
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.chart.song import ChartOptions, Song
from livecomp.theory.chart.transposition import transpose_chart
from livecomp.theory.symbols import try_parse_chord

_DIRECTIVE_PATTERN = re.compile(
    r"\{\s*(?P<name>[A-Za-z_]+)(?P<selector>-!?\w+)?(?:[:\s](?P<value>.*))?\}"
)
_BRACKET_PATTERN = re.compile(r"\[([^\[\]]*)\]")
_FIELD_NAMES = {"title": "Title", "t": "Title", "key": "Key", "time": "Time", "tempo": "Tempo"}
_ALIASES = {
    "soc": "start_of_chorus", "sov": "start_of_verse", "sob": "start_of_bridge",
    "sot": "start_of_tab", "sog": "start_of_grid", "eoc": "end_of_chorus", "eov": "end_of_verse",
    "eob": "end_of_bridge", "eot": "end_of_tab", "eog": "end_of_grid", "ns": "new_song",
    "c": "comment", "ci": "comment", "cb": "comment", "comment_italic": "comment",
    "comment_box": "comment", "highlight": "comment",
}  # fmt: skip
_OTHER_NAMES = ("subtitle", "st", "artist", "composer", "capo", "define", "meta", "transpose")
_KNOWN_NAMES = {*_FIELD_NAMES, *_ALIASES, *_ALIASES.values(), *_OTHER_NAMES, "chorus"}
_NON_CHORD_ENVIRONMENTS = ("tab", "abc", "ly", "svg", "textblock")
_REPEAT_COUNT_PATTERN = re.compile(r"(?i)\(?(?<!\w)(?:[x×] ?\d\d?|\d\d? ?[x×])\)?$")


def is_chordpro(text: str) -> bool:
    """Return whether `text` has a ChordPro directive, or a chord in brackets within lyrics."""
    return any(
        _parse_directive(line)[0] in _KNOWN_NAMES or _has_inline_chords(line)
        for line in map(str.strip, text.splitlines())
    )


def list_chordpro_songs(text: str, options: ChartOptions) -> list[Song]:
    """Return the songs of `text`, which {new_song} separates."""
    lines = [line.strip() for line in text.splitlines()]
    starts = [index for index, line in enumerate(lines) if _parse_directive(line)[0] == "new_song"]
    songs = []
    for start, end in zip([0, *starts], [*starts, len(lines)], strict=True):
        song_lines = lines[start:end]
        if any(line and not line.startswith("#") for line in song_lines) or not starts:
            values = dict(map(_parse_directive, reversed(song_lines)))
            title = normalize_title(values.get("title") or values.get("t", ""))
            description = normalize_title(values.get("artist") or values.get("subtitle", ""))
            songs.append(Song(title, description, partial(_parse_song, song_lines, start, options)))
    return songs


def _parse_song(lines: list[str], preceding_line_count: int, options: ChartOptions) -> Chart:
    translator = _ChordProTranslator(any(map(_has_inline_chords, lines)))
    chart_lines = [""] * preceding_line_count + [translator.translate_line(line) for line in lines]
    chart = parse_chart("\n".join(chart_lines), options, translator.has_inline_chords)
    return transpose_chart(chart, translator.transposition)


class _ChordProTranslator:
    """Translates the lines of one song, in order. `transposition` is complete after the last."""

    def __init__(self, has_inline_chords: bool) -> None:
        self.has_inline_chords = has_inline_chords
        self.transposition = 0
        self._environment = ""
        self._has_seen_chord = False
        self._has_seen_tempo = False

    def translate_line(self, line: str) -> str:
        name, value = _parse_directive(line)
        if name:
            return self._translate_directive(name, value)
        if self._environment in _NON_CHORD_ENVIRONMENTS or line.startswith("#"):
            return ""
        if self._environment == "grid":
            self._has_seen_chord = True
            return _translate_grid_line(line)
        if _has_inline_chords(line) or (self.has_inline_chords and _has_only_chords(line)):
            self._has_seen_chord = True
            return _extract_chords(line)
        return line

    def _translate_directive(self, name: str, value: str) -> str:
        if name == "meta":
            name, _, value = value.partition(" ")
        if name.startswith("end_of_"):
            self._environment = ""
        elif name.startswith("start_of_"):
            self._environment = name.removeprefix("start_of_")
            if self._environment not in ("grid", *_NON_CHORD_ENVIRONMENTS):
                return _format_label(value, self._environment.capitalize())
            if self._environment == "grid" and "label=" in value:
                return _format_label(value, "Grid")
        elif name == "chorus":
            count = _REPEAT_COUNT_PATTERN.search(value)
            return f"[Chorus] {count[0] if count else ''}"
        elif name == "comment":
            label, remainder = split_label(value)
            is_label = is_section_name(label) and not _REPEAT_COUNT_PATTERN.sub("", remainder)
            return f"[{label}] {remainder}" if is_label else ""
        elif name == "transpose":
            self._set_transposition(value)
        elif name in _FIELD_NAMES and not (name == "tempo" and self._has_seen_tempo):
            self._has_seen_tempo |= name == "tempo"
            return f"{_FIELD_NAMES[name]}: {value.replace('|', '/')}"
        return ""

    def _set_transposition(self, value: str) -> None:
        semitones = re.fullmatch(r"([-+]?\d{1,2})[sfk]?", value)
        if self._has_seen_chord or not semitones:
            raise UserError(
                f"{{transpose: {value[:20]}}} cannot be applied. Put one with a number of "
                "semitones before the first chord, or write the transposed chords."
            )
        self.transposition += int(semitones[1])


def _parse_directive(line: str) -> tuple[str, str]:
    """Return the full name and the value of a directive, or two empty strings."""
    directive = _DIRECTIVE_PATTERN.fullmatch(line) if line.startswith("{") else None
    if not directive:
        return "", ""
    name = directive["name"].lower()
    if try_parse_chord(directive["name"]) and ":" not in line:  # a repeat, such as {C | F}
        return "", ""
    return _ALIASES.get(name, name), (directive["value"] or "").strip()


def _has_inline_chords(line: str) -> bool:
    """Return whether `line` has a chord in brackets and lyrics, as `[G]Amazing [C]grace` has."""
    if "[" not in line or line.startswith(("#", "{")):
        return False
    if not any(map(_is_chord_or_numeral, _BRACKET_PATTERN.findall(line))):
        return False
    words = re.findall(r"[^\s|:%/.,()-]+", _BRACKET_PATTERN.sub(" ", line))
    label, remainder = split_label(line)
    is_labeled_music = label and "[" not in remainder and not re.search(r"\][^\W\d]", line)
    if is_labeled_music and ("|" in line or any(map(_is_chord_or_numeral, words[:1]))):
        return False
    lyrics = [word for word in words if word.isalpha() and not try_parse_chord(word)]
    return bool(lyrics) and not (is_labeled_music and label in "ABCD" and "] " in line[:4])


def _has_only_chords(line: str) -> bool:
    return line.startswith(("[", "|")) and any(
        map(_is_chord_or_numeral, _BRACKET_PATTERN.findall(line))
    )


def _is_chord_or_numeral(text: str) -> bool:
    return bool(try_parse_chord(text) or re.fullmatch(r"[b#]?(?:[1-7]|[IV]+|[iv]+)[m7]*", text))


def _extract_chords(line: str) -> str:
    """Return the label, chords, bar lines and repeat count of a line with chords in brackets."""
    label, remainder = split_label(line)
    is_delimited = line.startswith((f"[{label}]", f"{label}:"))
    has_label = is_delimited and is_section_name(label) and not try_parse_chord(label)
    text = remainder if has_label else line
    has_lyrics = bool(re.search(r"[^\W\d_]{2}", _BRACKET_PATTERN.sub("", text)))
    if has_lyrics:
        tokens = [token.strip("[]") for token in re.findall(r"\[[^\[\]]*\]|:?\|+:?", text)]
        tokens += _REPEAT_COUNT_PATTERN.findall(text)
    else:
        tokens = _BRACKET_PATTERN.sub(r" \1 ", text).split()
    chords = " ".join(token for token in tokens if not token.startswith("*"))  # [*annotation]
    if has_lyrics:
        chords = re.sub(r"(?<=\|) (?=\|)", " % ", chords)
    # The bar line keeps a single chord from being read as a label, a title or lyrics.
    is_single_word = len(chords.split()) == 1 and chords[0] != "|"
    chords = f"| {chords} |" if is_single_word else chords
    return f"[{label}] {chords}" if has_label else chords


def _translate_grid_line(line: str) -> str:
    """Remove the margins of a grid line. `~` joins chords that share one cell."""
    if "|" not in line:
        return line
    margin, _, cells = line.partition("|")
    cells, _, right_margin = cells.rpartition("|") if "|" in cells else (cells, "", "")
    words = right_margin.split()
    if words and (try_parse_chord(words[0]) or words[0] == "%"):
        cells, right_margin = f"{cells}|{right_margin}", ""
    bars = [_split_shared_cells(bar) for bar in cells.split("|")]
    count = "".join(_REPEAT_COUNT_PATTERN.findall(right_margin))
    label = f"[{margin.strip()}] " if is_section_name(margin.strip()) else ""
    text = re.sub(r"\|(\d)>", r"|\1", f"|{'|'.join(bars)}|")
    text = re.sub(r"%%[ .]*\|[ .]*(?=:?\|)", "%% ", text)  # the second bar of %% is empty
    text = re.sub(r"%(?: \.)+", "%", text)
    return f"{label}{text} {count}"


def _split_shared_cells(bar: str) -> str:
    """Return `bar` with each cell divided equally, so that no cell has several chords."""
    words = bar.split()
    if "~" not in bar:
        return re.sub(r"\s+", " ", bar)
    slot_count = 2 if all(word.count("~") <= 1 for word in words) else 12
    slots = []
    for word in words:
        if word == ":" or re.fullmatch(r"\d>?", word):
            slots.append(word)
            continue
        chords = word.split("~")
        slots += [f"{chord or '.'}{' .' * (slot_count // len(chords) - 1)}" for chord in chords]
    return " ".join(slots)


def _format_label(value: str, default: str) -> str:
    attribute = re.search(r"""label=(["'])(.*?)\1""", value)
    label = re.sub(r"[\[\]|]", "", attribute[2] if attribute else value).strip()[:40]
    return f"[{label}]" if split_label(f"[{label}]")[0] else f"[{default}]"
