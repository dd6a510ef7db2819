"""One YAML map, kept as its text and parsed one top-level key at a time."""

import marshal
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache
from typing import Any

from krmfn.base.tree import dig
from krmfn.krm.yaml import dump, prefilter
from krmfn.krm.yaml.compare import same
from krmfn.krm.yaml.lines import has_other_breaks
from krmfn.krm.yaml.load import unix_lines
from krmfn.krm.yaml.nodes import MAP, Node, YamlError, check, copy, parse, parse_cache, repeated_keys
from krmfn.krm.yaml.sections import below_key, map_members
from krmfn.krm.yaml.splice import splice

# Below this size, parsing a whole section is cheaper than cutting it up. Above it lie CRD schemas.
LARGE = 16_000
ABSENT: Any = object()
# Asked for again and again, and small.
_REMEMBERED = ("apiVersion", "kind")


class _Packed(bytes):
    """A key's data, in a tenth of the memory."""

    __slots__ = ()


class Document:
    __slots__ = ("_edits", "_has_sought_anchors", "_known", "_packed", "_spans", "_text", "_trusted", "crlf", "source")

    def __init__(self, source: str) -> None:
        self.source = source
        self.crlf = "\r" in source and "\r\n" in source
        self._reset(_terminated(unix_lines(source)))

    def _reset(self, text: str) -> None:
        self._text = text
        # The data that steps were handed, and may have changed. ABSENT marks a removed key.
        self._edits: dict[str, Any] = {}
        self._known: dict[object, Any] = {}
        # The unedited data of small keys, in a list too long for the parse cache. Without it, each pass of a step
        # over that list would parse every item again.
        self._packed: dict[str, bytes] = {}
        # Where each key stands, packed since that can take more memory than the text. None: no key can be read alone.
        self._spans: bytes | None = ABSENT
        # How far the text is known to be cut at true boundaries.
        self._trusted = 0
        self._has_sought_anchors = False

    @property
    def outline(self) -> Any:
        """What has been found out about the unedited text, as plain data. Setting it spares searching a CRD again."""
        return self._sections(), self._trusted, self._known

    @outline.setter
    def outline(self, outline: Any) -> None:
        spans, self._trusted, self._known = outline
        self._spans = marshal.dumps(spans, 2) if spans else None

    def _sections(self) -> dict[str, tuple[int, int]] | None:
        if self._spans is ABSENT:
            spans = None if has_other_breaks(self._text) else map_members(self._text)
            self._spans = marshal.dumps(spans, 2) if spans else None
        return None if self._spans is None else _unpacked_spans(self._spans)

    def _section(self, key: str) -> str | None:
        """The text of one key, if it can be read and edited alone."""
        span = self._span(key)
        return self._text[span[0] : span[1]] if span else None

    def _span(self, key: str) -> tuple[int, int] | None:
        """Where one key stands, if it can be read and edited alone."""
        spans = self._sections()
        if spans is None or key not in spans:
            return None
        start, end = spans[key]
        if start > self._trusted:
            try:
                for first, last in spans.values():
                    if self._trusted <= first < start:
                        _check(self._text[first:last])
            except YamlError:
                self._spans = None
                return None
            self._trusted = start
        return start, end

    def node(self, key: str) -> Node | None:
        """The node of a top-level key, as the text has it."""
        if span := self._span(key):
            start, end = span
            is_large = end - start > LARGE
            try:
                root = _parse_large(self._text, start, end) if is_large else parse(self._text[start:end])
                if not root.unusual and len(root.children) == 2:
                    if parse_cache.has_overflowed and not is_large:
                        self._keep_packed(key, root.children[1].value)
                    return root.children[1]  # type: ignore[no-any-return]
            except YamlError:
                pass
            # An alias may tie this section to another.
            self._spans = None
        if self._spans is not None:
            return None
        member = self.root().members().get(key)
        return member[1] if member else None

    def _keep_packed(self, key: str, value: Any) -> None:
        if key not in self._edits and key not in _REMEMBERED and (key == "metadata" or not _is_few_strings(value)):
            self._packed[key] = marshal.dumps(value, 2)

    def _is_packed(self, key: str) -> bool:
        # Once the sections cannot be read alone, only the whole text says what a key holds.
        return key in self._packed and self._spans is not None

    def root(self) -> Node:
        root = parse(self._text)
        if root.kind != MAP:
            raise YamlError("this document is not a map; a resource starts with apiVersion and kind", 1, 1)
        return root

    def keys(self) -> list[str]:
        for key in list(self._sections() or ())[-1:]:
            self._span(key)
        written = dict.fromkeys(self._sections() or self.root().value)
        return [key for key in written | self._edits if self._edits.get(key) is not ABSENT]

    def keys_mentioning(self, *words: str, scalar: str = "", only: str | None = None) -> list[str]:
        """The keys in or below which all `words` and a whole `scalar` may stand. The others are not parsed."""
        return self._keys_where(lambda text, span: prefilter.may_hold(text, span, words, scalar), only)

    def keys_mentioning_any(self, words: Collection[str]) -> list[str]:
        """The keys in or below which one of `words` may stand. The others are not parsed."""
        return self._keys_where(lambda text, span: prefilter.may_hold_any(text, span, words), None)

    def _keys_where(self, may_hold: Callable[[str, prefilter.Span], bool], only: str | None) -> list[str]:
        text = self._text
        spans = self._sections() or {}
        if not self._has_sought_anchors:
            for key, span in spans.items():
                # An alias can bring the words from another section. Parsing the one with the anchor tells.
                if prefilter.may_have_anchor(text, span):
                    self.node(key)
            self._has_sought_anchors = True
        if self._spans is None:
            return [key for key in self.keys() if only in (None, key)]
        found = [
            key
            for key, span in spans.items()
            if only in (None, key) and key not in self._edits and may_hold(text, span)
        ]
        return found + [key for key, value in self._edits.items() if only in (None, key) and value is not ABSENT]

    def unedited_text(self, keys: Iterable[str]) -> str | None:
        """A text that has these keys as they are now, if one is at hand. Other keys may have changed since."""
        return self._text if self._edits.keys().isdisjoint(keys) else None

    def lacks(self, key: str, inner: str) -> bool:
        """Whether the lines alone show that a top-level map has no key `inner`. False if they cannot."""
        span = None if key in self._edits else (self._sections() or {}).get(key)
        return span is not None and all(self._lacks_line(key, span, name) for name in (inner, "<<"))

    def _lacks_line(self, key: str, span: prefilter.Span, inner: str) -> bool:
        if (key, inner) not in self._known:
            self._known[key, inner] = prefilter.lacks_line(self._text, span, inner)
        return bool(self._known[key, inner])

    def get(self, key: str) -> Any:
        """A key's data, to read or change; ABSENT if there is none."""
        if key in self._edits:
            self._edits[key] = _unpacked(self._edits[key])
        elif self._is_packed(key):
            self._edits[key] = marshal.loads(self._packed[key])
        elif node := self.node(key):
            self._edits[key] = copy(node.value)
        else:
            return ABSENT
        if key in self._packed:
            # A dict keeps its size when it loses a key.
            self._packed = {other: data for other, data in self._packed.items() if other != key}
        return self._edits[key]

    def set(self, key: str, value: Any) -> None:
        self._edits[key] = value

    def peek(self, key: str, *below: str) -> Any:
        """The data at a path; None if there is none. Documents with equal text share it, so it must not be changed."""
        if key in self._edits:
            value = _unpacked(self._edits[key])
            return None if value is ABSENT else dig(value, *below)
        if key in self._known:
            return dig(self._known[key], *below) if below else self._known[key]
        if self._is_packed(key):
            return dig(marshal.loads(self._packed[key]), *below)
        if below and len(self._text) > LARGE and self.lacks(key, below[0]):
            return None
        if below and len(self._text) > LARGE and (section := self._section(key)) and len(section) > LARGE:
            try:
                return _peek_large(section, below)
            except YamlError:
                pass
        node = self.node(key)
        if node and key in _REMEMBERED:
            self._known[key] = node.value
        return dig(node.value, *below) if node else None

    @property
    def text(self) -> str:
        """The text with all edits so far. Data that was handed out stays live."""
        return self._spliced() if self._edits else self._text

    @property
    def base_text(self) -> str:
        """The text without the edits that are still to be written into it. `outline` describes this one."""
        return self._text

    def independent_edits(self) -> dict[str, Any] | None:
        """By key, the edited data, to read only. None if writing it might change more than those keys' own lines."""
        if any(value is ABSENT or not self.node(key) for key, value in self._edits.items()) or self._spans is None:
            return None
        return {key: _unpacked(value) for key, value in self._edits.items()}

    def check_edits(self) -> None:
        """Fail if the edits hold what YAML cannot."""
        for value in self._edits.values():
            if value is not ABSENT and type(value) is not _Packed:
                dump.check(value)

    def pack(self) -> None:
        """Keep the edits in less memory. The data that was handed out must not be used afterwards."""
        try:
            self._edits = {
                key: value if type(value) is _Packed else _Packed(marshal.dumps(value, 2))
                for key, value in self._edits.items()
            }
        except ValueError:
            self.settle()

    def settle(self) -> None:
        """Write the edits into the text and let go of the data, which must not be used afterwards."""
        if self._edits:
            self.rewrite(self._spliced())

    def rewrite(self, text: str) -> None:
        if text != self._text:
            self.source = text.replace("\n", "\r\n") if self.crlf else text
        self._reset(text)

    def text_of(self, key: str) -> str:
        """The lines of one top-level key, with all edits; the whole text, if they cannot be read alone."""
        self.settle()
        self.node(key)
        return self._section(key) or self._text

    def replace_text_of(self, key: str, text: str) -> None:
        """Put `text` in the place of what `text_of` gave."""
        start, end = (self._sections() or {}).get(key, (0, len(self._text)))
        self.rewrite(self._text[:start] + text + self._text[end:])

    def _spliced(self) -> str:
        edits = {key: _unpacked(value) for key, value in self._edits.items()}
        sections = self._sections()
        added = {key: value for key, value in edits.items() if value is not ABSENT and key not in (sections or ())}
        last = next(reversed(sections or ()), "")
        nodes = {key: self.node(key) for key in ((*edits, last) if added else edits)}
        if self._spans is None or sections is None or any(value is ABSENT for value in edits.values()):
            data = self.root().value | edits
            return splice(self._text, {key: value for key, value in data.items() if value is not ABSENT})
        pieces, done = [], 0
        for key, (start, end) in sections.items():
            node = nodes.get(key)
            if node is not None:
                data = {key: edits.get(key, node.value), **(added if key == last else {})}
                if len(data) > 1 or not same(node.value, data[key]):
                    pieces += [self._text[done:start], splice(self._text[start:end], data)]
                    done = end
        return "".join([*pieces, self._text[done:]]) if pieces else self._text

    def tidy(self) -> list[str]:
        """Spell out aliases and drop repeated keys, whose paths are returned. Large CRD schemas are not searched."""
        self.settle()
        is_crd = self.peek("kind") == "CustomResourceDefinition"
        for key, (start, end) in (self._sections() or {}).items():
            if (end - start <= LARGE or not is_crd) and prefilter.may_be_untidy(self._text, (start, end)):
                self.node(key)
        if self._spans is not None or not (root := self.root()).unusual:
            return []
        self.rewrite(splice(self._text, root.value, tidy=True))
        return repeated_keys(root)


def document_of(data: dict[str, Any]) -> Document:
    return Document(dump.dump(data))


def _unpacked(value: Any) -> Any:
    return marshal.loads(value) if type(value) is _Packed else value


@lru_cache(maxsize=1024)
def _unpacked_spans(packed: bytes) -> dict[str, tuple[int, int]]:
    spans: dict[str, tuple[int, int]] = marshal.loads(packed)
    return spans


def _is_few_strings(value: Any) -> bool:
    """Whether it is like a ConfigMap's data, which is soon parsed again, and which packing would make no smaller."""
    return isinstance(value, dict) and len(value) <= 8 and all(type(item) is str for item in value.values())


@lru_cache(maxsize=2)
def _parse_large(text: str, start: int, end: int) -> Node:
    """A large section's node. A step may ask for it once for each field, and cutting it out reads all of it."""
    return parse(text[start:end])


def _check(section: str) -> None:
    # A small section is likely to be wanted soon, and is then at hand.
    if len(section) < 200:
        parse(section)
    else:
        check(section)


def _terminated(text: str) -> str:
    if text.endswith("\n"):
        return text
    if "|" not in text and ">" not in text:
        return text + "\n"
    # The new line end would become part of a block scalar that ends the text.
    root = parse(text)
    return splice(text + "\n", root.value) if root.kind == MAP else text + "\n"


def _peek_large(member: str, path: tuple[str, ...]) -> Any:
    """The data at `path` within the value of a one-key map."""
    body = below_key(member) if path and len(member) > LARGE else None
    spans = map_members(body) if body else None
    if not body or not spans:
        return dig(next(iter(parse(member).value.values())), *path)
    if path[0] not in spans:
        return None
    start, end = spans[path[0]]
    for first, last in spans.values():
        if first < start:
            check(body[first:last])
    return _peek_large(body[start:end], path[1:])
