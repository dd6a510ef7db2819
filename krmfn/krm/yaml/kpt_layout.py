"""Lay YAML out as kpt does when it writes a file.

kpt's emitter is a port of libyaml's, so libyaml does most of the work. The comments, which it drops, are put back.
"""

import io
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from yaml import AliasEvent, CBaseDumper, CBaseLoader, ScalarEvent, YAMLError

from krmfn.krm.yaml.lines import column_of, line_end, line_start

_COMMENT_LINES = re.compile(r"^[ \t]*#.*(?:\n\s*#.*)*", re.M)
_LINE_COMMENT = re.compile(r"[^\n#]*(#.*)")
_DASHES = re.compile(r" *(?:- )*")


class _Scalar(NamedTuple):
    """Where a key or a value stands in a text."""

    start: int
    end: int
    style: str


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def kpt_layout(text: str) -> str:
    """One document, indented by two, with lists at their key's column, and with no line wrapped.

    A comment in an odd place may come out elsewhere than kpt would put it.
    """
    bare, old = _without_comments(text)
    new = [_scalar(event) for event in _events(bare) if _is_written(event)]
    if len(old) != len(new):
        # The emitter has made a string of a null, as it does for `{a: }`.
        return text
    edits = [edit for scalar in new for edit in _go_endings(bare, scalar)]
    for at in range(len(old) + 1):
        edits += _comments_before(at, text, old, bare, new)
    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: edit.start):
        pieces += [bare[done : edit.start], edit.text]
        done = edit.end
    result = "".join(pieces) + bare[done:]
    # A comment may have landed within a string of several lines.
    return result if done == 0 or _values(result) == _values(bare) else text


def _events(text: str) -> Iterator[Any]:
    return iter(CBaseLoader(text).get_event, None)


def _values(text: str) -> list[str] | None:
    try:
        return [event.value for event in _events(text) if type(event) is ScalarEvent]
    except YAMLError:
        return None


def _is_written(event: Any) -> bool:
    """Whether it is a scalar or an alias that takes up room, as the null in `key:` does not."""
    return type(event) in (ScalarEvent, AliasEvent) and event.end_mark.index > event.start_mark.index


def _scalar(event: Any) -> _Scalar:
    return _Scalar(event.start_mark.index, event.end_mark.index, getattr(event, "style", ""))


def _without_comments(text: str) -> tuple[str, list[_Scalar]]:
    """What libyaml makes of a text, and where the scalars stood before."""
    output = io.StringIO()
    emitter: Any = CBaseDumper(output, indent=2, width=-1, allow_unicode=True)
    scalars = []
    for event in _events(text):
        if _is_written(event):
            scalars.append(_scalar(event))
        if type(event) is ScalarEvent and not event.style and not event.tag:
            # It may be quoted without a tag.
            event.implicit = (True, True)
            event.style = "|" if "\n" in event.value else ""
        emitter.emit(event)
    # libyaml marks the end of a document that has a `|+`.
    return re.sub(r"(?<=\n)\.\.\.\n\Z", "", output.getvalue()), scalars


def _go_endings(bare: str, scalar: _Scalar) -> Iterator[_Edit]:
    """Edits for where kpt's emitter differs from libyaml's: the end of a `'` or `>` string with a final newline."""
    if scalar.style == "'":
        last_line = bare.rfind("\n", scalar.start, scalar.end) + 1
        if last_line and bare[last_line : scalar.end].strip() == "'":
            yield _Edit(last_line, scalar.end, "'")
    elif scalar.style == ">" and bare.startswith(">\n", scalar.start):
        yield _Edit(scalar.end, scalar.end, "\n")


def _comments_before(at: int, text: str, old: list[_Scalar], bare: str, new: list[_Scalar]) -> Iterator[_Edit]:
    """Put into `bare` the comments that `text` has between the scalar number `at` and the one before."""
    start = old[at - 1].end if at else 0
    end = old[at].start if at < len(old) else len(text)
    if at and (comment := _line_comment(text, old[at - 1], end)):
        is_block = new[at - 1].style in ("|", ">")
        place = line_end(bare, new[at - 1].start if is_block else new[at - 1].end)
        yield _Edit(place, place, f" {comment}")
    for lines in _COMMENT_LINES.finditer(text, start, end):
        place = line_start(bare, new[at].start) if at < len(old) else len(bare)
        column = _indentation(bare, place)
        is_deeper = _indentation(text, lines.start()) > _indentation(text, end)
        has_gap_above = not text[line_start(text, lines.start() - 1) : lines.start()].strip()
        has_gap_below = not text[lines.end() : line_end(text, lines.end() + 1)].strip()
        gap = ""
        # Such a comment belongs to what stands above it.
        if at and (is_deeper or (has_gap_below and not has_gap_above and at < len(old))):
            above = _column_of_entry(bare, new[at - 1])
            if above >= column:
                gap = "\n" if above == column and at < len(old) else ""
                column = above
        indented = (" " * column + line.strip() if line.strip() else "" for line in lines[0].split("\n"))
        yield _Edit(place, place, "\n".join(indented) + "\n" + gap)


def _line_comment(text: str, scalar: _Scalar, limit: int) -> str:
    """The comment that follows a scalar on its line, or a block scalar on its first line."""
    if scalar.style in ("|", ">"):
        found = _LINE_COMMENT.match(text, scalar.start)
    else:
        found = _LINE_COMMENT.match(text, scalar.end, limit)
    return found[1] if found else ""


def _indentation(text: str, index: int) -> int:
    line = text[line_start(text, index) : line_end(text, index)]
    return len(line) - len(line.lstrip(" "))


def _column_of_entry(bare: str, scalar: _Scalar) -> int:
    """That of the key that a scalar is or follows; for an item of a list, that of its dash."""
    dashes = _DASHES.match(bare, line_start(bare, scalar.start))
    assert dashes
    is_item = dashes.end() == scalar.start and dashes[0].endswith("- ") and not bare.startswith(":", scalar.end)
    return column_of(bare, dashes.end()) - (2 if is_item else 0)
