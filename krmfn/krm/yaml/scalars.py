"""What an unquoted scalar means to Kubernetes and helm, and when a string needs quotes."""

import re
from functools import cache
from typing import Any


class Bare(str):
    """A scalar as it was typed without quotes, such as `1.10` or `yes`. It is written back the same way."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"Bare({str.__repr__(self)})"


class Quoted(str):
    """A string that is written anew in one fixed style, whatever stood in its place."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"Quoted({str.__repr__(self)})"


class Anchored(str):
    """A key whose value has an anchor, or has one on a list item. It may be there only for its aliases."""

    __slots__ = ()


def _spellings(words: str, value: Any) -> dict[str, Any]:
    return {spelling: value for word in words.split() for spelling in (word, word.upper(), word.capitalize())}


# YAML 1.1 as go-yaml reads it, which is what the API server and helm use.
_WORDS: dict[str, Any] = {
    "": None,
    **_spellings("~ null", None),
    **_spellings("y yes on true", True),
    **_spellings("n no off false", False),
    **dict.fromkeys((".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF"), float("inf")),
    **dict.fromkeys(("-.inf", "-.Inf", "-.INF"), float("-inf")),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), float("nan")),
}
_NUMBER_START = frozenset("0123456789+-.")
_NUMBER_CHARACTERS = "0123456789+-._abcdefABCDEFxXoO"
_INDICATORS = frozenset("-?:,[]{}#&*!|>'\"%@` ")


def resolve(text: str) -> Any:
    """The value of an unquoted scalar."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in _NUMBER_START or text.strip(_NUMBER_CHARACTERS) or len(text) > 400:
        return text
    digits = text.replace("_", "")
    unsigned = digits.lstrip("+-")
    try:
        return int(digits, 8 if unsigned[:1] == "0" and unsigned.isdigit() else 0)
    except ValueError:
        pass
    try:
        number = float(digits)
    except ValueError:
        return text
    return text if number in (float("inf"), float("-inf")) else number


def resolved(value: Any) -> Any:
    """A copy of `value` in which every `Bare` scalar has its meaning. Keys stay text."""
    if isinstance(value, dict):
        return {str(key): resolved(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [resolved(item) for item in value]
    return resolve(str(value)) if isinstance(value, Bare) else value


def as_text(value: Any) -> str:
    """A scalar as a string field would hold it."""
    if value is None:
        return ""
    return ("true" if value else "false") if isinstance(value, bool) else str(value)


@cache
def _other_types() -> re.Pattern[str]:
    # Typed by some other reader: YAML 1.1's sexagesimals and dates, and numbers too large for Go.
    return re.compile(
        r"[-+]?[\d_]+(:[0-5]?\d)+(\.[\d_]*)?|\d{4}-\d\d?-\d\d?([Tt ].*)?"
        r"|[-+]?[\d_]*\.?[\d_]*([eE][-+]?\d+)?|[-+]?0[xob][\da-fA-F_]+"
    )


def is_plain(text: str, flow: bool = False) -> bool:
    """Whether every YAML reader takes `text`, unquoted, for this very string."""
    if text in _WORDS or text in ("=", "<<") or not text.isprintable():
        return False
    if text[0] in _INDICATORS and not (text[0] == "-" and text[1:2] not in ("", " ") and text[:3] != "---"):
        return False
    if text[-1] in " :" or ": " in text or " #" in text or text[:3] == "...":
        return False
    if flow and any(character in text for character in ",[]{}:?"):
        return False
    if text[0] in _NUMBER_START or text[0] == "_":
        return len(text) <= 400 and resolve(text) is text and not _other_types().fullmatch(text)
    return True
