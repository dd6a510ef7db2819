"""One chart's entries from a repository's index.yaml, which may be tens of megabytes long.

The chart's lines are cut out as text. A quoted string can imitate a key, so libyaml first confirms that the text
before the cut is complete. An index of any other shape is walked as events; none of it becomes objects.
"""

import codecs
import json
import re
from functools import cached_property
from typing import Any

import yaml
from yaml import CBaseLoader

from krmfn.base import limits
from krmfn.base.results import Failure, suggest
from krmfn.charts.remote.index_entry import Entry, entry_of
from krmfn.krm.yaml.load import utf8

_NULLS = ("", "~", "null", "Null", "NULL")
# What to keep of a node: all, nothing, or of a map these keys. The key None stands for every other key.
_Wanted = bool | dict[str | None, Any]
_ENTRY: dict[str | None, _Wanted] = {
    **dict.fromkeys(("name", "version", "type", "urls", "digest"), True),
    "maintainers": {"name": True},
    "dependencies": {"name": True, "alias": True},
}


class NotAnIndex(Failure):
    pass


class UnknownChart(Failure):
    pass


class Index:
    def __init__(self, raw: bytearray) -> None:
        """It takes `raw` over, since a copy would double the run's memory."""
        if raw.startswith(codecs.BOM_UTF8):
            del raw[:3]
        self.raw = raw if raw[:2].isascii() and b"\0" not in raw[:2] else bytearray(utf8(bytes(raw)))
        # Offsets that are known to start a chart's key.
        self._keys: set[int] = set()
        self._json = self._from_json()

    def entries(self, name: str) -> list[Entry]:
        """In the index's order."""
        charts = self._json if self._json is not None else self.sliced(name) or self.walked(name)
        if name not in charts:
            raise UnknownChart(f'has no chart "{name}"; {suggest(name, charts)}')
        listed = charts[name] if isinstance(charts[name], list) else []
        return [entry_of(fields) for fields in listed if isinstance(fields, dict)]

    def _from_json(self) -> dict[str, Any] | None:
        def trimmed(fields: dict[str, Any]) -> dict[str, Any]:
            if not isinstance(fields.get("version"), str) or "entries" in fields:
                return fields
            kept = {key: value for key, value in fields.items() if key in _ENTRY or key == "alias"}
            if isinstance(kept.get("urls"), list):
                kept["urls"] = [_recoded(url) for url in kept["urls"][:1]]
            if isinstance(kept.get("maintainers"), list) and None not in kept["maintainers"]:
                del kept["maintainers"]
            return kept

        if self.raw[:4096].lstrip()[:1] != b"{":
            return None
        # Decoded as UTF-8, one emoji would make every character take four bytes.
        text = self.raw.decode("latin-1")
        self.raw.clear()
        try:
            charts = _charts(json.loads(text, object_hook=trimmed, parse_float=str, parse_int=str))
        except (ValueError, RecursionError):
            self.raw += text.encode("latin-1")
            return None
        return {_recoded(name): entries for name, entries in charts.items()}

    @cached_property
    def _has_odd_line_ends(self) -> bool:
        raw = self.raw
        if b"\r" in raw and raw.count(b"\r") != raw.count(b"\r\n"):
            return True
        return not raw.isascii() and any(end.encode() in raw for end in "\x85\u2028\u2029")

    def sliced(self, name: str) -> dict[str, Any] | None:
        """None unless the cut is sure."""
        raw = self.raw
        head = re.compile(rb"^entries: *\r?\n(?>(?: *(?:#.*|\r)?\n)*)( +)", re.MULTILINE).search(raw, 0, 65536)
        if not head or self._has_odd_line_ends:
            return None
        first, margin = head.start(1), bytes(head[1])
        after = re.compile(rb"\n[^ \r\n#]").search(raw, first)
        last = after.start() + 1 if after else len(raw)
        key = re.compile(rb"\n%s[\"']?%s[\"']? *:" % (margin, re.escape(name.encode(errors="replace"))))
        starts = [match.start() + 1 for match in key.finditer(raw, first - 1, last)]
        if len(starts) != 1 or raw.count(b"entries", 0, first) + raw.count(b"entries", last) != 1:
            return None
        following = re.compile(rb"\n%s(?!-[ \r\n])[^ \t\r\n#]" % margin).search(raw, starts[0], last)
        start, end = starts[0], following.start() + 1 if following else last
        try:
            if not self._keys and "entries" not in (_read(_Part(raw, 0, first), {None: False}) or {}):
                return None
            self._keys.add(first)
            sure = max(offset for offset in self._keys.copy() if offset <= start)
            CBaseLoader(_Part(raw, sure, start)).raw_parse()  # type: ignore[attr-defined, unused-ignore]
            self._keys.add(start)
            charts = _read(_Part(raw, start, end), {name: _ENTRY})
        except (yaml.YAMLError, Failure, TypeError):
            return None
        return charts if isinstance(charts, dict) and name in charts else None

    def walked(self, name: str) -> dict[str, Any]:
        """Every chart's name, with the entries of only this one."""
        try:
            return _charts(_read(_Part(self.raw, 0, len(self.raw)), {"entries": {name: _ENTRY, None: False}}))
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            raise NotAnIndex("it is not valid YAML" + (f" at line {mark.line + 1}" if mark else "")) from None


def _charts(document: Any) -> dict[str, Any]:
    charts = (document["entries"] or {}) if isinstance(document, dict) and "entries" in document else None
    if not isinstance(charts, dict):
        raise NotAnIndex("it has no `entries`")
    return charts


def _recoded(text: Any) -> Any:
    try:
        return text.encode("latin-1").decode() if isinstance(text, str) else text
    except UnicodeError:
        return text


class _Part:
    """A file over part of the index, which spares a copy."""

    def __init__(self, raw: bytearray, start: int, end: int) -> None:
        self.raw, self.start, self.end = raw, start, end

    def read(self, size: int = 16384, /) -> bytes:
        start, self.start = self.start, min(self.start + size, self.end)
        return bytes(self.raw[start : self.start])


def _read(part: _Part, wanted: _Wanted) -> Any:
    """What is wanted of the first document. Scalars stay text."""
    next_event: Any = CBaseLoader(part).get_event
    anchors: dict[str, Any] = {}
    ends = (yaml.MappingEndEvent, yaml.SequenceEndEvent)

    def node(event: Any, wanted: _Wanted, depth: int) -> Any:
        kind = type(event)
        if kind is yaml.AliasEvent:
            if wanted and event.anchor not in anchors:
                raise NotAnIndex("an alias in it names no anchor")
            return anchors.get(event.anchor)
        if depth > limits.NESTING:
            raise NotAnIndex(f"it is nested deeper than the limit of {limits.NESTING} levels")
        wanted = True if event.anchor else wanted
        value: Any
        if kind is yaml.ScalarEvent:
            value = event.value if event.style or event.value not in _NULLS else None
        elif kind is yaml.SequenceStartEvent or not wanted:
            value = []
            while type(inner := next_event()) not in ends:
                if wanted:
                    value.append(node(inner, wanted, depth + 1))
                elif type(inner) is not yaml.ScalarEvent or inner.anchor:
                    node(inner, False, depth + 1)
        else:
            value = mapping(wanted, depth)
        if event.anchor:
            anchors[event.anchor] = value
        return value

    def mapping(wanted: _Wanted, depth: int) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        while type(event := next_event()) not in ends:
            key = node(event, True, depth + 1)
            key = key if isinstance(key, str) else ""
            inner = wanted if isinstance(wanted, bool) or key == "<<" else wanted.get(key, False)
            value = node(next_event(), inner, depth + 1)
            if key == "<<":
                for merged in value if isinstance(value, list) else [value]:
                    fields = merged | fields if isinstance(merged, dict) else fields
            elif inner or (isinstance(wanted, dict) and None in wanted):
                fields[key] = value
        return fields

    next_event()
    return node(next_event(), wanted, 1) if type(next_event()) is yaml.DocumentStartEvent else None
