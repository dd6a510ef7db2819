"""What a span of YAML text cannot hold, told without parsing it. In doubt, the answer is that it may."""

import re
from collections.abc import Iterable, Iterator

from krmfn.base.text import longest_word

Span = tuple[int, int]
# In double quotes, an escape can spell a letter, or join two lines.
_ESCAPE = r"\\(?:(?:x|u00|U000000)(?:2[dD]|3\d|[4-7])|(?<=[\w-]\\)\n *[\w-])"
_ODD = frozenset("{[*!? \t")
_BLOCK_MAP = r"(?: *(?:#[^\n]*)?\n)* *[\w./-]+: *(?:#[^\n]*)?\n(?: *(?:#[^\n]*)?\n)*( +)[A-Za-z]"


def _places(text: str, span: Span, word: str) -> Iterator[int]:
    at = span[0] - 1
    while (at := text.find(word, at + 1, span[1])) >= 0:
        yield at


def may_hold(text: str, span: Span, words: Iterable[str], scalar: str = "") -> bool:
    """Whether it may hold all of `words` anywhere, and `scalar` as a whole value."""
    word = longest_word(scalar)
    alone = (_stands_alone(text, at, at + len(word)) for at in _places(text, span, word))
    if all(text.find(one, *span) >= 0 for one in (*words, word)) and (not scalar or word != scalar or any(alone)):
        return True
    return _may_hide_a_word(text, span)


def may_hold_any(text: str, span: Span, words: Iterable[str]) -> bool:
    """Whether it may hold one of `words` anywhere."""
    return any(text.find(word, *span) >= 0 for word in words) or _may_hide_a_word(text, span)


def _may_hide_a_word(text: str, span: Span) -> bool:
    return text.find("\\", *span) >= 0 and re.compile(_ESCAPE).search(text, *span) is not None


def _stands_alone(text: str, start: int, end: int) -> bool:
    """False for a word within prose, of which a CRD has megabytes."""
    before = text[max(0, start - 200) : start].rpartition("\n")[2]
    if before.rstrip()[-1:].isalnum() and "&" not in before and "!" not in before:
        return False
    return text[end : end + 200].lstrip(" \t")[:1] in "\n'\",]}#\\"


def may_have_anchor(text: str, span: Span) -> bool:
    return any(
        text[at - 1 : at] in " \t\n[{," and text[at + 1 : at + 2] not in " &\n" for at in _places(text, span, "&")
    )


def lacks_line(text: str, span: Span, key: str) -> bool:
    """Whether the span is one key with a block map, and `key`, which may be `<<`, is not written in that map."""
    body = re.compile(_BLOCK_MAP).match(text, *span)
    if not body or not key or key not in (longest_word(key), "<<"):
        return False
    margin = "\n" + body[1]
    starts = tuple(margin + lead for lead in ("", '"', "'", "? "))
    return not any(text.endswith(starts, 0, at) for at in _places(text, span, key))


def may_be_untidy(text: str, span: Span) -> bool:
    """Whether it may hold an anchor, an alias, a merge key, or a key that stands twice in one map."""
    section = text[span[0] : span[1]]
    if may_have_anchor(text, span) or "<<" in section:
        return True
    # The column and the keys of the innermost map, and of those around it.
    level, keys = -1, set[str]()
    outer: list[tuple[int, set[str]]] = []
    for line in section.split("\n"):
        rest = line.lstrip(" ")
        if not rest or rest[0] == "#":
            continue
        # A dash ends the map of the item before it.
        column = len(line) - len(rest)
        while level > column:
            level, keys = outer.pop()
        content = rest.lstrip(" -") if rest[0] == "-" else rest
        key, colon, value = content.partition(":")
        if (content[:1] in _ODD or value[1:2] in _ODD) and (_is_odd(content) or _is_odd(value.lstrip())):
            return True
        if colon:
            column, key = len(line) - len(content), key.strip("\"' \t")
            if level < column:
                outer.append((level, keys))
                level, keys = column, set()
            if key in keys or "\\" in key or line[column - 1 : column] == "-":
                return True
            keys.add(key)
    return False


def _is_odd(text: str) -> bool:
    """Whether it starts a map in flow style, an alias, a tag or an explicit key, or a list that may hold one."""
    if text[:1] == "[":
        return "{" in text or "*" in text
    return text[:1] in ("{", "*", "!", "?") and text[:2] not in ("{{", "{}")
