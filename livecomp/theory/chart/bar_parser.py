"""Parsing the music lines of a chart into bars: chords, beat slashes, repeats and endings."""

import re
from itertools import groupby, pairwise

from livecomp.errors import UserError
from livecomp.theory.chart.model import MAX_BARS, MAX_CHORDS_PER_BAR, Bar
from livecomp.theory.chart.navigation import MARK_PATTERN, NavigationExpander
from livecomp.theory.chart.written_form import BAR_LIMIT_MESSAGE, MAX_PLAY_COUNT, MAX_REPEAT_DEPTH
from livecomp.theory.chord import NO_CHORD_SYMBOL
from livecomp.theory.symbols import normalize_symbol, try_parse_chord
from livecomp.timing.meter import COMMON_TIME, Meter

MAX_SLOTS_PER_BAR = 384

_TOKEN_PATTERN = re.compile(
    rf"(?P<mark>{MARK_PATTERN.pattern})"
    r"""
    | (?: \  | (?<![^ |:=]) ) [(\[]? (?P<meter> \d{1,2} \ ?/\ ? \d{1,2} ) [)\]]? (?![^ |,;)}])
    | (?P<bar_line> :?\|+(?:\]|\.(?=\ *(?:$|\(?[xX×\d])))?:? | \[\|?:? | :?\] | :: | [{}] )
    | \(? (?: [xX×] \ ? (?P<count_after_x>\d+) | (?P<count_before_x>\d+) \ ? [xX×] ) \)? (?![^\s|])
    | (?P<ending> \d\.?(?:[,-]\ ?\d\.?)+ | N\d | \d[.)] | \(\d\.?\) | (?<=[|\[])\d ) (?![\d/])
    | (?P<word> (?: [^\s|,()\[\]{}:<𝄋𝄌]+
                  | \ ?\( (?![A-G]|[xX×]\ ?\d|\d+\ ?[xX×]|(?i:to\ |fine)) [^()|]{0,50} \) )+ )
    | (?P<other_character> [^\s,] )
    """,
    re.VERBOSE,
)
_PARENTHESIZED_CHORDS_PATTERN = re.compile(r"\(([A-GN][^()|]*(?:\([^()|]*\)[^()|]*)?)\)")
_BRACKETED_WORD_PATTERN = re.compile(r"\[ ?([^\s\[\]|]+) ?\]")
_NO_CHORD_PATTERN = re.compile(r"(?i)N\.?C\.?|N/C")
_SIMILE_PATTERN = re.compile(r"(?<![^ |])[.•·]/[.•·](?![^ |:])")  # ./. means %
_HOLD_SIGNS = ("/", ".", "-", "%")  # each continues the previous chord for one slot


class BarParser:
    """Parses music lines, in order, into `bars`, with repeats and jumps expanded.

    `first_meter` is that of the first bar, if stated. All methods may raise UserError.
    """

    def __init__(self, meter: Meter | None) -> None:
        self.bars: list[Bar] = []
        self.first_meter = meter
        self.has_repeats = False
        self.jump_index: int | None = None  # of the first bar that D.C. or D.S. repeats
        self._meter: Meter | None = None  # after a change
        self._has_bar_lines = True
        self._navigation = NavigationExpander()
        self._pending_words: list[str] = []  # of the bar being parsed
        self._pending_label = ""
        # Indices into `bars`.
        self._open_repeat_starts: list[int] = []
        self._implicit_repeat_start: int | None = 0  # for a :| that has no |:
        self._first_ending_start: int | None = None
        self._later_ending_start: int | None = None  # of a second or later ending
        self._ending_body: list[Bar] = []  # the bars that precede each ending
        self._ending_pass_count = 1  # of the open ending: 2 for `1,2.`
        self._next_ending_number = 1
        self._expects_next_ending = False

    def parse_line(self, line: str, has_bar_lines: bool) -> None:
        """Append the bars of `line`. Without bar lines, a chord with no beat marks is a bar."""
        self._has_bar_lines = has_bar_lines
        tokens = _tokenize_line(line)
        if not self._has_bar_lines and _has_mixed_separators(tokens):
            raise UserError("It is unclear which chords share a bar. Put | between the bars.")
        line_start = len(self.bars)
        previous_text = ""
        for token, next_token in pairwise([*tokens, None]):
            assert token
            if sign := token["bar_line"]:
                if sign == previous_text == "|":
                    raise UserError("A bar is empty. Write % to repeat a bar, or N.C. for silence.")
                self._parse_bar_line(sign, _parse_play_count(_get_count_digits(next_token) or "2"))
            elif token["meter"]:
                self._set_meter(Meter.parse(token["meter"]))
                continue
            elif token["mark"]:
                self._parse_mark(token, next_token)
                if token["jump"]:
                    line_start = len(self.bars)
            elif token["ending"]:
                self._parse_ending(token["ending"])
            elif not (count_digits := _get_count_digits(token)):
                self._pending_words.append(token[0].strip())
            elif not _is_repeat_end(previous_text):  # a count after :| was used by that bar line
                if next_token:
                    raise UserError(f"Put {token[0]} after :| or at the end of a line.")
                self._finish_bar()
                if line_start == len(self.bars):
                    raise UserError(f"{token[0]} has no bars on its line. Put it after them.")
                line_bars = [bar._replace(label="") for bar in self.bars[line_start:]]
                self._repeat_bars(line_bars, _parse_play_count(count_digits) - 1)
            previous_text = token[0]
        self._finish_bar()

    def repeat_bars_from(self, start_index: int, count_digits: str) -> None:
        """Repeat the bars from `start_index` on, so that they are played `count_digits` times."""
        self._repeat_bars(self.bars[start_index:], _parse_play_count(count_digits) - 1)

    def start_section(self, label: str) -> None:
        """Give `label` to the next written bar."""
        self._pending_label = label

    def add_written_bars(self, bars: list[Bar]) -> None:
        """Append `bars` that are written in the chart, as opposed to produced by a repeat."""
        if bars and self._pending_label:
            bars = [bars[0]._replace(label=self._pending_label), *bars[1:]]
            self._pending_label = ""
        self._append_bars(bars)
        if self._first_ending_start is None:  # the pass after a jump skips first endings
            self._navigation.add_bars(bars)

    def check_complete(self) -> None:
        """At the end of the chart, raise UserError if a repeat or a jump is incomplete."""
        self._check_repeats_are_closed()
        self._navigation.check_complete()

    def _set_meter(self, meter: Meter) -> None:
        if self._pending_words and self._has_bar_lines:
            raise UserError(f"Put {meter} before the first chord of its bar.")
        self._finish_bar()
        if not self.bars and not self.first_meter:
            self.first_meter = meter
        self._meter = meter

    def _check_repeats_are_closed(self) -> None:
        if self._open_repeat_starts or self._first_ending_start is not None:
            raise UserError("A repeat is never closed. End it with :|.")
        if self._expects_next_ending:
            raise UserError(
                f"An ending has no second pass. Start the next with {self._next_ending_number}. "
                "after the :|."
            )

    def _parse_mark(self, mark: re.Match[str], next_token: re.Match[str] | None) -> None:
        if self._has_bar_lines:
            if self._navigation.is_bar_start_mark(mark):
                if self._pending_words:
                    raise UserError(f"Put {mark[0]} before the first chord of its bar.")
            elif next_token and next_token["word"]:
                raise UserError(f"Put {mark[0]} after the last chord of its bar.")
        self._finish_bar()
        if self._first_ending_start is not None:
            raise UserError(f"{mark[0]} is in a first ending. Write the bars out in playing order.")
        if mark["jump"]:
            self._check_repeats_are_closed()
        if repeated_bars := self._navigation.apply_mark(mark):
            self.jump_index = len(self.bars)
            self._repeat_bars(repeated_bars, 1)
            self._implicit_repeat_start = len(self.bars)

    def _parse_bar_line(self, sign: str, play_count: int) -> None:
        """Finish the bar. If `sign` ends a repeat, its bars are played `play_count` times."""
        self._finish_bar()
        if _is_repeat_end(sign):
            self._close_repeat(play_count)
        if sign.endswith((":", "{")):
            is_in_first_ending = self._first_ending_start is not None
            if len(self._open_repeat_starts) == MAX_REPEAT_DEPTH or is_in_first_ending:
                raise UserError(
                    f"Repeats nest at most {MAX_REPEAT_DEPTH} deep, and not inside an ending. "
                    "Close one with :|."
                )
            self._open_repeat_starts.append(len(self.bars))

    def _close_repeat(self, play_count: int) -> None:
        open_starts = self._open_repeat_starts
        if self._later_ending_start is not None and not open_starts:
            self._navigation.remove_last_bars(len(self.bars) - self._later_ending_start)
            self._close_ending(self._later_ending_start, play_count)
            return
        start = open_starts.pop() if open_starts else self._implicit_repeat_start
        if start is None or start == len(self.bars):
            raise UserError("This :| has no bars to repeat. Start them with |:.")
        if self._first_ending_start is None:
            self._repeat_bars(self.bars[start:], play_count - 1)
            self._implicit_repeat_start, self._later_ending_start = len(self.bars), None
        else:
            self._ending_body = self.bars[start : self._first_ending_start]
            self._close_ending(self._first_ending_start, play_count)

    def _close_ending(self, ending_start: int, play_count: int) -> None:
        """Append any other passes through this ending, then the bars before the next ending."""
        extra_pass_count = max(play_count - 2, self._ending_pass_count - 1)
        self._repeat_bars(self._ending_body + self.bars[ending_start:], extra_pass_count)
        self._append_bars(self._ending_body)
        self._first_ending_start = self._later_ending_start = self._implicit_repeat_start = None
        self._expects_next_ending = True

    def _parse_ending(self, text: str) -> None:
        numbers = [int(digit) for digit in re.findall(r"\d", text)]
        is_valid = not self._pending_words and self._first_ending_start is None
        is_next = self._expects_next_ending and numbers[0] == self._next_ending_number
        if "-" not in text and numbers != list(range(numbers[0], numbers[-1] + 1)):
            is_valid = False
        if is_valid and is_next:
            self._later_ending_start = len(self.bars)
        elif is_valid and numbers[0] == 1:
            self._first_ending_start, self._later_ending_start = len(self.bars), None
        else:
            raise UserError(
                f"Ending {text.strip('N().')} is out of place. Write endings as "
                "|: C |1. G :|2. F :|3. C |, and leave out bar numbers."
            )
        self._expects_next_ending = False
        self._next_ending_number = numbers[-1] + 1
        self._ending_pass_count = max(numbers[-1] - numbers[0], 0) + 1

    def _repeat_bars(self, bars: list[Bar], copy_count: int) -> None:
        self.has_repeats = True
        self._append_bars(bars, copy_count)

    def _append_bars(self, bars: list[Bar], copy_count: int = 1) -> None:
        if len(self.bars) + len(bars) * copy_count > MAX_BARS:
            raise UserError(BAR_LIMIT_MESSAGE)
        self.bars += bars * copy_count

    def _finish_bar(self) -> None:
        """Convert the pending words to one bar or, in a chart with no bar lines, to a bar each."""
        words, self._pending_words = self._pending_words, []
        if not words:
            return
        if self._expects_next_ending:
            self._check_repeats_are_closed()
        if self._has_bar_lines:
            self._add_bar(words)
            return
        if len(words) == 1 and not try_parse_chord(words[0]):
            parts = re.split(r"->|[-→]", words[0])  # C-G-Am-F
            if all(map(try_parse_chord, parts)):
                words = parts
        if any(not word.strip("/.") or word.endswith("//") for word in words):
            self._add_beats(words)
            return
        for word in words:
            if word not in ("-", "->", "→"):
                self._add_bar([word])

    @property
    def _current_meter(self) -> Meter:
        return self._meter or self.first_meter or COMMON_TIME

    def _add_beats(self, words: list[str]) -> None:
        """Add the bars of `C / / / F / G /`, in which each chord and each mark is one beat."""
        symbols, beat_count = self._expand_slots(words), self._current_meter.beats_per_bar
        if len(symbols) % beat_count:
            raise UserError(
                f"These {len(symbols)} beats do not fill bars of {self._current_meter}, so they "
                "need bar lines. Write them as C / / G | F."
            )
        for start in range(0, len(symbols), beat_count):
            self._add_slots(symbols[start : start + beat_count])

    def _add_slots(self, symbols: list[str]) -> None:
        self.add_written_bars([Bar.from_symbols(symbols)._replace(meter=self._meter)])

    def _add_bar(self, words: list[str]) -> None:
        if words in (["%"], ["%%"]):
            self._add_simile_bars(words[0])
            return
        are_dashes_separators = (
            len(words) % 2 == 1 and set(words[1::2]) == {"-"} and "-" not in words[::2]
        )  # C - G - Am
        meter = self._current_meter
        if are_dashes_separators and len(words) not in (meter.numerator, meter.beats_per_bar):
            words = words[::2]
        symbols = self._expand_slots(words)
        if len(list(groupby(symbols))) > MAX_CHORDS_PER_BAR:
            raise UserError(f"A bar holds at most {MAX_CHORDS_PER_BAR} chords. Add bar lines.")
        self._add_slots(symbols)

    def _add_simile_bars(self, sign: str) -> None:
        """Copy the last bar for `%`, or the last two bars for `%%`."""
        bar_count = len(sign)
        if len(self.bars) < bar_count:
            raise UserError(f"{sign} has nothing before it to repeat. Start with a chord.")
        self.add_written_bars(
            [
                bar._replace(is_simile=bar_count == 1, meter=self._meter, label="")
                for bar in self.bars[-bar_count:]
            ]
        )

    def _expand_slots(self, words: list[str]) -> list[str]:
        """Return the normalized chord symbol of each slot in the bar that `words` describe."""
        symbols: list[str] = []
        for word in words:
            text = word.rstrip("/") if word.strip(".") else ""
            hold_count = len(word) - len(text)  # of the slashes in C/// or the dots in ...
            if text in _HOLD_SIGNS:
                hold_count += 1
            elif text:
                is_no_chord = _NO_CHORD_PATTERN.fullmatch(text)
                symbols.append(NO_CHORD_SYMBOL if is_no_chord else normalize_symbol(text))
            if not symbols and not self.bars:
                raise UserError(f"{word[0]} has no chord before it to hold. Start with a chord.")
            held_symbol = symbols[-1] if symbols else self.bars[-1].symbols[-1]
            symbols += [held_symbol] * hold_count
            if len(symbols) > MAX_SLOTS_PER_BAR:
                raise UserError(
                    f"A bar holds at most {MAX_CHORDS_PER_BAR} chords and {MAX_SLOTS_PER_BAR} "
                    "beat marks. Add bar lines."
                )
        return symbols


def _tokenize_line(line: str) -> list[re.Match[str]]:
    line = _SIMILE_PATTERN.sub("%", _remove_chord_brackets(line))
    line = _PARENTHESIZED_CHORDS_PATTERN.sub(r" \1 ", line)
    return list(_TOKEN_PATTERN.finditer(line))


def _remove_chord_brackets(line: str) -> str:
    """Unwrap a line such as `[C] [G] | [F]`. Among bare chords, `[B]` is rejected as ambiguous."""
    is_fully_bracketed = not _BRACKETED_WORD_PATTERN.sub("", line).strip("|:%/. ")
    if is_fully_bracketed:
        return _BRACKETED_WORD_PATTERN.sub(r" \1 ", line) if "|" in line else line
    if label := re.search(r"\[[A-G][1-4]?\](?![^\W\d])", line):
        raise UserError(f"{label[0]} is unclear. Start a new line with it, or remove the brackets.")
    return line


def _has_mixed_separators(tokens: list[re.Match[str]]) -> bool:
    """Return whether commas separate some chords and only spaces others, as in `Dm7 G7, C`."""
    separators = [
        token.string[token.end() : next_token.start()]
        for token, next_token in pairwise(tokens)
        if token["word"] and next_token["word"]
    ]
    return len({"," in separator for separator in separators}) > 1


def _is_repeat_end(sign: str) -> bool:
    return sign != ":" and sign.startswith((":", "}"))


def _get_count_digits(token: re.Match[str] | None) -> str | None:
    """Return the digits of `token` if it is a play count such as `x3` or `3x`."""
    return (token["count_after_x"] or token["count_before_x"]) if token else None


def _parse_play_count(digits: str) -> int:
    if len(digits) > len(str(MAX_PLAY_COUNT)) or int(digits) == 0:
        raise UserError(f"A passage is played 1 to {MAX_PLAY_COUNT} times, not {digits[:12]}.")
    return int(digits)
