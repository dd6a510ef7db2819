"""A document as `crossplane render` prints it, so that people's golden files stay as they are.

Kubernetes' serializer writes with go-yaml 2, whose emitter is a port of libyaml's. So libyaml lays out, folds and
escapes, and this file has what go-yaml decides before that: the order of keys, and the style of each scalar.
"""

import io
import re
from collections.abc import Iterator
from functools import cmp_to_key
from typing import Any

import yaml
from yaml import CBaseDumper

from krmfn.base.results import Failure
from krmfn.crossplane.go_values import printed
from krmfn.crossplane.protocol.data import canonical
from krmfn.krm.yaml.scalars import as_text, resolve

_SEXAGESIMAL = re.compile(r"[-+]?[0-9][0-9_]*(?::[0-5]?[0-9])+(?:\.[0-9_]*)?")
_CLOCK = r"(?:[01]?\d|2[0-3]):[0-5]?\d:[0-5]?\d(?:[.,]\d+)?"
_TIMESTAMP = re.compile(rf"(\d{{4}})-(\d\d?)-(\d\d?)(?:[Tt]{_CLOCK}(?:Z|[-+]\d\d:\d\d)| +{_CLOCK})?", re.ASCII)
# go-yaml overflows on more digits.
_LONGEST_NUMBER = 18
# Far past any integer of Go's, and short of what overflows a float.
_LARGEST_ROUNDED = 1e300


def document_text(document: Any) -> str:
    """One document, with its `---`."""
    text = io.StringIO()
    emitter = CBaseDumper(text, allow_unicode=True, width=80)
    start = [yaml.StreamStartEvent(), yaml.DocumentStartEvent()]
    try:
        for event in (*start, *_events(canonical(document)), yaml.DocumentEndEvent()):
            emitter.emit(event)
    except UnicodeEncodeError:
        raise Failure(
            "a string holds a byte that is not UTF-8, or half of a surrogate pair; pass it as UTF-8"
        ) from None
    return f"---\n{text.getvalue()}"


def _events(value: Any) -> Iterator[yaml.Event]:
    if isinstance(value, dict):
        yield yaml.MappingStartEvent(None, None, True, flow_style=False)
        for key in sorted(value, key=cmp_to_key(_compared)):
            # go-yaml leaves this key bare, and so writes a merge where there was none.
            yield _scalar(key, '"' if key == "<<" else _style(key))
            yield from _events(value[key])
        yield yaml.MappingEndEvent()
    elif isinstance(value, list):
        yield yaml.SequenceStartEvent(None, None, True, flow_style=False)
        for item in value:
            yield from _events(item)
        yield yaml.SequenceEndEvent()
    elif isinstance(value, str):
        yield _scalar(value, _style(value))
    elif type(value) in (int, float):
        yield _scalar(_number(value))
    else:
        yield _scalar(as_text(value) or "null")


def _scalar(text: str, style: str = "") -> yaml.ScalarEvent:
    return yaml.ScalarEvent(None, None, (True, True), text, style=style)


def _number(number: float) -> str:
    """Each number has been a float64, and then JSON, which go-yaml reads as an integer where it fits one."""
    if not 2**53 <= abs(number) < _LARGEST_ROUNDED:
        return printed(number)
    from decimal import Decimal

    rounded = int(Decimal(repr(float(number))))
    return str(rounded) if -(2**63) <= rounded < 2**64 else printed(float(number))


def _style(text: str) -> str:
    """Empty for plain. libyaml then takes single quotes where the syntax needs quotes."""
    if "\n" in text:
        return "|"
    if resolve(text) is not text or _SEXAGESIMAL.fullmatch(text) or _is_timestamp(text):
        return '"'
    return ""


def _is_timestamp(text: str) -> bool:
    if not (match := _TIMESTAMP.fullmatch(text)):
        return False
    from datetime import date

    year, month, day = map(int, match.groups())
    try:
        # Go has a year 0, whose calendar is that of 2000.
        date(year or 2000, month, day)
    except ValueError:
        return False
    return True


def _compared(one: str, other: str) -> int:
    """go-yaml's order of keys: a letter comes after anything else, and a run of digits counts as a number."""
    at = next((at for at, (first, second) in enumerate(zip(one, other, strict=False)) if first != second), None)
    if at is None:
        return len(one) - len(other)
    # Within a number a zero is no leading one, so a 1 is put before the rest of both numbers.
    is_within = "0" in (one[at], other[at]) and re.search(r"[1-9]0*\Z", one[:at])
    lead = "1" if is_within else "0"
    return -1 if _rank(one[at:], lead) < _rank(other[at:], lead) else 1


def _rank(rest: str, lead: str) -> tuple[bool, int, int, str]:
    """What a key is sorted by, given its `rest` from the first character that differs."""
    digits = rest[: len(rest) - len(rest.lstrip("0123456789"))][:_LONGEST_NUMBER]
    return rest[0].isalpha(), int(lead + digits), len(digits), rest[0]
