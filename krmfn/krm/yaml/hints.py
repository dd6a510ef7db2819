"""What a span of YAML text cannot hold, told without parsing it. In doubt, the answer is that it may."""

import re
from collections.abc import Iterable, Iterator

Span = tuple[int, int]
# In double quotes, an escape can spell a letter, or join two lines.
_ESCAPE = r"\\(?:(?:x|u00|U000000)(?:2[dD]|3\d|[4-7])|(?<=[\w-]\\)\n *[\w-])"
_BLOCK_MAP = r"(?: *(?:#[^\n]*)?\n)* *[\w./-]+: *(?:#[^\n]*)?\n(?: *(?:#[^\n]*)?\n)*( +)[A-Za-z]"


def _places(text: str, span: Span, word: str) -> Iterator[int]:
    at = span[0] - 1
    while (at := text.find(word, at + 1, span[1])) >= 0:
        yield at


def longest_word(text: str) -> str:
    """A part of a string that stands in YAML just so, whatever its quotes and line breaks."""
    return max(re.split(r"[^A-Za-z0-9_-]", text), key=len)


def may_hold(text: str, span: Span, words: Iterable[str], scalar: str = "") -> bool:
    """Whether it may hold all of `words` anywhere, and `scalar` as a whole value."""
    word = longest_word(scalar)
    alone = (_stands_alone(text, at, at + len(word)) for at in _places(text, span, word))
    if all(text.find(one, *span) >= 0 for one in (*words, word)) and (not scalar or word != scalar or any(alone)):
        return True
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


def lacks_key(text: str, span: Span, key: str) -> bool:
    """Whether the span is one key with a block map, and `key` is not among that map's keys."""
    body = re.compile(_BLOCK_MAP).match(text, *span)
    if not body or not key or longest_word(key) != key:
        return False
    margin = "\n" + body[1]
    starts = tuple(margin + lead for lead in ("", '"', "'", "? "))
    return not any(text.endswith(starts, 0, at) for word in (key, "<<") for at in _places(text, span, word))


def may_be_untidy(text: str, span: Span) -> bool:
    """Whether it may hold an anchor, an alias, a merge key, or a key that stands twice in one map."""
    section = text[span[0] : span[1]]
    if may_have_anchor(text, span) or "<<" in section:
        return True
    maps: list[tuple[int, set[str]]] = [(-1, set())]
    for line in section.split("\n"):
        content = line.lstrip(" -")
        key, colon, value = content.partition(":")
        if content[:1] == "#" or not line.strip():
            continue
        # Flow style, an alias, a tag, an explicit key, or an escape in a key.
        for start in (content, value.lstrip()):
            in_list = start[:1] == "[" and ("{" in start or "*" in start)
            if in_list or (start[:1] in ("{", "*", "!", "?") and start[:2] not in ("{{", "{}")):
                return True
        # A dash ends the map of the item before it.
        column = len(line) - len(line.lstrip(" "))
        while maps[-1][0] > column:
            maps.pop()
        if colon:
            column, key = len(line) - len(content), key.strip("\"' \t")
            if maps[-1][0] < column:
                maps.append((column, set()))
            if key in maps[-1][1] or (content[0] == '"' and "\\" in key) or line[column - 1 : column] == "-":
                return True
            maps[-1][1].add(key)
    return False
