"""The exception that is shown to users, and suggestions for mistyped names."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

_MAX_COMPARED_LENGTH = 80  # difflib takes quadratic time
_OVERLONG_WORD = re.compile(r"\S{300,}")  # longer than a path that Windows accepts
_OVERLONG_LINE = re.compile(r".{1000,}")
_KEPT_WORD_END_LENGTH, _KEPT_LINE_END_LENGTH = 40, 200


class UserError(Exception):
    """An error that the user can correct. Its short message states the cause and the remedy."""

    def __str__(self) -> str:
        return shorten_message(super().__str__())


class InputFileError(UserError):
    """A file cannot be used. `reason` is a predicate of the file, such as "is empty"."""

    def __init__(self, path: object, reason: str, hint: str) -> None:
        super().__init__(f"{path} {reason}. {hint}")
        self.reason = reason
        self._arguments = path, reason, hint

    def __reduce__(self) -> tuple[object, ...]:
        """Let a worker process send the error to its parent."""
        return type(self), self._arguments


def shorten_message(message: str) -> str:
    """Replace the middle of each overlong word or line, which is echoed input, with an ellipsis."""
    message = _elide_matches(_OVERLONG_WORD, message, _KEPT_WORD_END_LENGTH)
    return _elide_matches(_OVERLONG_LINE, message, _KEPT_LINE_END_LENGTH)


def _elide_matches(pattern: re.Pattern[str], text: str, end_length: int) -> str:
    return pattern.sub(lambda match: f"{match[0][:end_length]}…{match[0][-end_length:]}", text)


def suggest_choices(invalid_name: str, choices: Iterable[str], max_listed: int = 8) -> str:
    """Return a sentence naming the `choices` similar to `invalid_name`, ignoring case.

    If none is similar, the sentence lists the first `max_listed` choices.
    """
    choices_by_key = {choice.casefold(): choice for choice in choices}
    similar_keys = get_close_matches(invalid_name.casefold()[:_MAX_COMPARED_LENGTH], choices_by_key)
    if similar_keys:
        return f"Did you mean {' or '.join(choices_by_key[key] for key in similar_keys)}?"
    names = list(choices_by_key.values())
    if not names:
        return "There are none to choose from."
    return f"Choose from {', '.join(names[:max_listed])}{', …' if len(names) > max_listed else '.'}"
