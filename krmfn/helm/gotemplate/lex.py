"""Cut a Go template into its actions, and an action into its tokens. All that reads templates starts here."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from krmfn.base.text import to_text

STRING_PATTERN = r""""[^"\\\n]*(?:\\.[^"\\\n]*)*"|`[^`]*`|'(?:[^'\\\n]|\\.)*'"""
_COMMENT = r"(?:-\s)?/\*.*?\*/(?:\s-)?"
# What `actions` finds, as a pattern for Go, which has no atomic groups.
ACTION_PATTERN_FOR_GO = rf"(?s)\{{\{{(?:{_COMMENT}|(?:{STRING_PATTERN}|.)*?)\}}\}}"
# An action with no other opening inside.
_INNERMOST = r"(?s)\{\{(?>(?:[^{}]++|\{(?!\{)|\}(?!\}))*)\}\}"
_UNESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_INCLUDING = ("include", "template", "block")
_PUNCTUATION_AS_BLANKS = bytes.maketrans(b'(){}|=.,:"`\\', b" " * 12)


class ActionSpan(NamedTuple):
    """One `{{ }}` of a text."""

    start: int
    end: int
    # All that stands between the delimiters.
    inside: str
    # False if the text ends first.
    is_closed: bool

    @property
    def code(self) -> str:
        """What it runs: `inside` without trim markers. Empty for a comment."""
        return code_of(self.inside)

    def with_code(self, code: str) -> str:
        """Its text with other code, between the usual delimiters."""
        return "{{" + _with_code(self.inside, code) + "}}"


def actions(text: str, left: str = "{{", right: str = "}}") -> Iterator[ActionSpan]:
    """Each action of a template, comments included."""
    for match in _action_pattern(left, right).finditer(text):
        yield ActionSpan(match.start(), match.end(), match[1], bool(match[2]))


def with_codes(text: str, words: Iterable[str], change: Callable[[str], str]) -> str:
    """A template in which each closed action that holds one of `words` has the code that `change` gives for its own."""
    present = [word for word in words if word in text]

    @cache
    def changed(inside: str) -> str:
        is_meant = any(word in inside for word in present)
        return "{{" + (_with_code(inside, change(code_of(inside))) if is_meant else inside) + "}}"

    return _action_pattern("{{", "}}").sub(lambda match: changed(match[1]) if match[2] else match[0], text)


def _with_code(inside: str, code: str) -> str:
    old = code_of(inside)
    return inside.replace(old, code, 1) if old else inside


def codes(text: str) -> list[str]:
    """The code of each closed action that is no comment."""
    found = _action_pattern("{{", "}}").findall(text)
    return [code for inside, closing in found if closing and (code := code_of(inside))]


def insides(text: str) -> list[str]:
    """What stands between the delimiters of each action, once. Comments and an unclosed action count."""
    return list(dict.fromkeys(inside for inside, _ in _action_pattern("{{", "}}").findall(text)))


def readings(text: str) -> list[str]:
    """The templates that a file may be, or may hold once it is parsed as YAML or JSON.

    There an action in a quoted string has escapes, and a stray `{{` in a comment does not swallow the next action.
    """
    unescaped = re.sub(r'\\(["\\nrt])', lambda escape: _UNESCAPED.get(escape[1], escape[1]), text)
    wholes = list(dict.fromkeys((text, unescaped)))
    return [*wholes, *dict.fromkeys(action for whole in wholes for action in re.findall(_INNERMOST, whole))]


def words_of(code: str) -> set[str]:
    """The words in some code, those in strings and fields too. It is a quick way to rule it out."""
    # `str.translate` takes twenty times as long once a character is not ASCII.
    return set(to_text(code.encode(errors="replace").translate(_PUNCTUATION_AS_BLANKS)).split())


@lru_cache(maxsize=8)
def _action_pattern(left: str, right: str) -> re.Pattern[str]:
    closing = re.escape(right)
    code = rf"""(?>(?:[^"'`{re.escape(right[0])}]++|{STRING_PATTERN}|(?!{closing}).)*)"""
    return re.compile(rf"{re.escape(left)}((?>{_COMMENT})(?={closing})|{code})({closing}|\Z)", re.DOTALL)


def code_of(inside: str) -> str:
    """The code in what stands between an action's delimiters."""
    if inside[:1] == "-" and inside[1:2].isspace():
        inside = inside[1:]
    if inside[-1:] == "-" and inside[-2:-1].isspace():
        inside = inside[:-1]
    code = inside.strip()
    return "" if code.startswith("/*") else code


@lru_cache(maxsize=4096)
def tokens(code: str) -> tuple[str, ...]:
    """Strings, words such as `$a.b.c`, punctuation and runs of blanks. Joined, they give `code` again."""
    return tuple(re.findall(rf"""(?s)\s+|{STRING_PATTERN}|:=|[()|,=]|[^\s()|,=:"`']+|.""", code))


def functions(code: str) -> set[str]:
    """The names in an action that are neither fields, variables nor within strings."""
    return {token.partition(".")[0] for token in tokens(code) if token[0].isalpha()}


def is_string(token: str) -> bool:
    """Whether a token is a string literal."""
    return len(token) > 1 and token[0] in '"`'


def unquoted(token: str) -> str:
    """The text of a string literal. Escapes that JSON lacks, such as `\\x41`, leave it as written."""
    if token[0] == '"' and "\\" in token:
        import json

        try:
            return str(json.loads(token, strict=False))
        except ValueError:
            pass
    return token[1:-1]


def quoted(text: str) -> str:
    """A string literal for `text`."""
    import json

    return json.dumps(text, ensure_ascii=False)


def strings(code: str) -> list[str]:
    """The text of each string literal in an action."""
    return [unquoted(token) for token in tokens(code) if is_string(token)]


def included_names(code: str) -> list[str]:
    """The templates that an action includes by a name in quotes."""
    if not any(word in code for word in _INCLUDING):
        return []
    words = (token for token in tokens(code) if not token.isspace())
    return [unquoted(name) for word, name in pairwise(words) if word in _INCLUDING and is_string(name)]
