"""Distinguishing the titles and section labels of a chart from its chords.

The worst error would be to discard a mistyped chord as a title. An ambiguous line is therefore
classified as chords, so that it is rejected with a message.
"""

import re
from difflib import get_close_matches
from functools import lru_cache

from livecomp.errors import UserError
from livecomp.theory.chart.navigation import MARK_PATTERN
from livecomp.theory.symbols import try_parse_chord

_MAX_PROSE_LENGTH = 200

# Fragments of patterns.
_SECTION_WORD = (
    r"intro|outro|verse|(?:pre|post)[- ]?chorus|chorus|refrain|bridge|middle[- ](?:8|eight)|hook"
    r"|interlude|instrumental|solos?|head|vamp|tag|ending|coda|turnaround|break|riff"
)
_SECTION_LETTER = r"[A-Z](?:[1-4]|['’′]+)?"
_REPEAT_PREFIX = r"(?i:repeat|final|last) "
_SECTION_NUMBER = r" ?\d\d?(?![\d./])| (?:I{1,3}|IV|V)\b"
_STANDARD_NAME = (
    rf"(?:(?:{_REPEAT_PREFIX})?(?i:{_SECTION_WORD})(?:{_SECTION_NUMBER})?"
    rf"|(?i:section|part) (?:{_SECTION_LETTER}|\d\d?)|{_SECTION_LETTER}[- ](?i:section|part))"
)

# A standard section name, such as `Verse 2`, is a label even without delimiters.
_STANDARD_LABEL_PATTERN = re.compile(
    rf"[-=*_ ]*\(?(?P<name>{_STANDARD_NAME})(?!\w)\)?[-=*_ ]*(?::(?!\|))?"
)
_DELIMITED_LABEL_PATTERNS = (
    re.compile(r"\[(?P<name>[^\[\]|]{1,40})\] ?:?"),  # [Name]
    re.compile(r"(?P<name>[^\W_][^:|]{0,40}):"),  # Name:
    re.compile(rf"\*(?P<name>{_SECTION_LETTER}|i)"),  # *A, as in iReal Pro
    re.compile(rf"\(?(?P<name>{_SECTION_LETTER})\)(?![^ |])"),  # (A) or A)
)
_REPEAT_COUNT_PATTERN = re.compile(r"\(?(?<!\w)(?:[xX×] ?\d+|\d+ ?[xX×])(?!\w)\)?")
_INLINE_CHORD_PATTERN = re.compile(r"^\[([^\]]+)\]|\[([^\]]+)\]\w")  # A[G]mazing [G7]grace
_WORDLIKE_CHORD_PATTERN = re.compile(r"[A-Ga-g][oh]")  # Go, Do, Ah
# A letter followed by a digit or a chord sign, or a root followed by a slash.
_CHORDLIKE_PATTERN = re.compile(r"[^\W\d_].*[\d#Δø°+]|[A-Ha-h]\w{0,4}/")
# A chord with a German or a solfège root. Several of these are also words.
_FOREIGN_CHORD_PATTERN = re.compile(
    r"(?i)(?:h|[cdfga]is|[dgc]es|[ae]s|do|r[eé]|mi|fa|sol|la|si)[b#]?(?:m|-|-?moll|-?dur)?(?:maj)?\d*"
)
_QUALITY_WORDS = ("maj", "min", "dim", "aug", "sus", "major", "minor")
_MIN_QUALITY_SIMILARITY = 0.66

# The chord score of a token: the number of words that are needed to outweigh it.
_WORD_SCORE, _AMBIGUOUS_SCORE, _CHORD_SCORE = 0.0, 1.0, 1.5


@lru_cache(maxsize=1024)
def split_label(line: str) -> tuple[str, str]:
    """Return the section label at the start of `line` (empty if none), and the remaining text."""
    for pattern in _DELIMITED_LABEL_PATTERNS:
        if match := pattern.match(line):
            name, after_name = match["name"].strip(), line[match.end("name") :]
            is_chord = try_parse_chord(name) and re.match(r":\||\] *\[", after_name)  # G:| [C] [G]
            is_label = is_section_name(_REPEAT_COUNT_PATTERN.sub("", name).strip()) or is_prose(
                name
            )
            is_mark = (mark := MARK_PATTERN.search(name)) and not mark["coda"]
            if is_label and not is_chord and not is_mark:
                return name, line[match.end() :].strip()
    if match := _STANDARD_LABEL_PATTERN.match(line):
        return match["name"], line[match.end() :].strip()
    return "", line


def split_repeat_count(text: str) -> tuple[str, str]:
    """Return `text` without a repeat count such as `x2`, and the digits of that count."""
    count = _REPEAT_COUNT_PATTERN.search(text)
    if not count:
        return text, ""
    return text.replace(count[0], "").strip(" -,"), re.sub(r"\D", "", count[0])


def has_chord_token(text: str) -> bool:
    """Return whether `text` has a bar line, or a token that can only be meant as a chord."""
    return "|" in text or _CHORD_SCORE in map(_score_token, _split_tokens(text))


def reject_foreign_chords(line: str) -> None:
    """Raise UserError if `line` is a row of German or solfège chords, such as `Hm Fis`."""
    tokens = _split_tokens(split_label(line)[1].replace("|", " "))
    foreign_tokens = [token for token in tokens if not try_parse_chord(token)]
    is_row = len({token.casefold() for token in tokens}) > 1
    is_lowercase_syllables = all(token.islower() for token in tokens[1:]) and "la la" in line
    if not foreign_tokens or not is_row or is_lowercase_syllables:
        return
    if all(map(_FOREIGN_CHORD_PATTERN.fullmatch, foreign_tokens)):
        raise UserError(
            f"{foreign_tokens[0]!r} is not a chord symbol. German and solfège names are not read: "
            "write roots from A to G, as in Bm and F#. If the line is not chords, start it with #."
        )


def get_section_names(label: str) -> tuple[str, str]:
    """Return the case-folded name in `label`, with and without its number: `verse 2`, `verse`."""
    name = re.sub(rf"^{_REPEAT_PREFIX}|(?i:^(?:section|part) |[- ](?:section|part)$)", "", label)
    return name.casefold(), re.sub(rf"(?:{_SECTION_NUMBER}|['’′]+)$", "", name).casefold()


def is_title(line: str) -> bool:
    """Return whether `line`, which precedes the first line of music, contains no music."""
    label, remainder = split_label(line)
    if MARK_PATTERN.fullmatch(line):
        return False
    if not label:
        return is_prose(line)
    if not remainder or (is_section_name(label) and re.search(r"[:\]]", line)):
        return False
    has_two_letter_word = bool(re.search(r"[^\W\d_]{2}", remainder))
    return is_prose(remainder) and has_two_letter_word


def is_prose(line: str) -> bool:
    """Return whether the words in `line` outweigh its valid and mistyped chords."""
    if len(line) > _MAX_PROSE_LENGTH or re.search(r"[|%]", line):
        return False
    if any(try_parse_chord(match[1] or match[2]) for match in _INLINE_CHORD_PATTERN.finditer(line)):
        return False
    chord_scores = [_score_token(token) for token in _split_tokens(line)]
    word_count = chord_scores.count(_WORD_SCORE)
    word_count += 2 * line.casefold().count("blues")  # `F7 Blues` is a title
    if re.match(r"[A-G]\S*\d", line):  # few titles start with a token like Dm7
        word_count -= 1
    return word_count >= sum(chord_scores) and any(map(str.isalnum, line))


def reject_ambiguous_line(line: str, next_line: str, is_first_line: bool) -> None:
    """Raise UserError if `line` would parse as music but could equally be a heading."""
    label, remainder = split_label(line)
    is_name_and_letter = remainder in ("A", "B") and line == f"{label} {remainder}"  # Chorus A
    if is_name_and_letter and not split_label(next_line)[0]:
        raise UserError(
            f"{line} is unclear. Write [{line}], or {label}: {remainder} for the chord."
        )
    if not is_first_line:
        return
    next_label, _ = split_label(next_line)
    if not label and _has_only_wordlike_chords(line):
        raise UserError(f"{line[:40]!r} is unclear. For a chord, write dim or m7b5.")
    if re.fullmatch(r"A( [A-C]){2,}", line) and next_label == "A":
        raise UserError(f"{line[:40]} is unclear. Start it with Form:, or put | between the bars.")
    may_be_field = try_parse_chord(remainder) or (label.casefold() == "chords" and next_label)
    if may_be_field and line.startswith(f"{label}:") and not is_section_name(label):
        raise UserError(
            f"It is unclear whether {line[:40]!r} is played. "
            f"Write [{label}] for a section, or start the line with #."
        )


def is_section_name(name: str) -> bool:
    """Return whether `name` is a section letter or a standard name such as `Verse 2`."""
    return bool(re.fullmatch(f"{_STANDARD_NAME}|{_SECTION_LETTER}|i", name))


def _split_tokens(line: str) -> list[str]:
    """Return the tokens of `line` that have a letter, without their punctuation."""
    tokens = (token.strip("()[].!?\"'“”") for token in re.split("[ ,;]", line))
    return [token for token in tokens if any(map(str.isalpha, token))]


def _has_only_wordlike_chords(text: str) -> bool:
    """Return whether `text` consists of chords that are also English words, as in `Do Do Do`."""
    return all(_WORDLIKE_CHORD_PATTERN.fullmatch(token) for token in text.split(" "))


@lru_cache(maxsize=4096)
def _score_token(token: str) -> float:
    """Return _WORD_SCORE, _AMBIGUOUS_SCORE or _CHORD_SCORE for `token`."""
    if _CHORDLIKE_PATTERN.match(token) or token.upper() in ("N.C", "NC"):
        return _CHORD_SCORE
    parts = re.split(r"[-/>→]+", token)  # C-G-Am-F
    if len(parts) > 1 and 2 * sum(bool(try_parse_chord(part)) for part in parts) > len(parts):
        return _CHORD_SCORE
    if try_parse_chord(token):
        is_also_word = token in ("A", "a") or _has_only_wordlike_chords(token)
        return _AMBIGUOUS_SCORE if is_also_word else _CHORD_SCORE
    return _AMBIGUOUS_SCORE if _may_be_mistyped_chord(token) else _WORD_SCORE


def _may_be_mistyped_chord(token: str) -> bool:
    """Return whether `token` resembles a chord with a missing or invalid root or quality."""
    if (len(token) == 1 and token != "I") or token.lower() in _QUALITY_WORDS:
        return True
    if match := re.fullmatch(r"[A-Ha-h]b?([^.]{1,7})", token):
        suffix = match[1].lower()
        is_unpronounceable = len(token) == 2 or not re.search(r"[aeiouy]|[^\x00-\x7f]", suffix)
        if is_unpronounceable or _is_misspelled_quality(suffix):
            return True
    return token[1:].removeprefix("b") in ("m", "-", *_QUALITY_WORDS)  # an invalid root, as in Xm


def _is_misspelled_quality(suffix: str) -> bool:
    if any(sorted(suffix) == sorted(word) for word in _QUALITY_WORDS):
        return True
    similar_words = get_close_matches(suffix, _QUALITY_WORDS, cutoff=_MIN_QUALITY_SIMILARITY)
    return any(word[0] == suffix[0] and abs(len(word) - len(suffix)) < 2 for word in similar_words)
