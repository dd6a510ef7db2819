"""YAML text as a tree of nodes that know their place in it, built from libyaml's events."""

from collections.abc import Iterator
from typing import Any

import yaml
from yaml import AliasEvent, CBaseLoader, DocumentStartEvent, MappingStartEvent, ScalarEvent, SequenceStartEvent

from krmfn.base import limits
from krmfn.base.results import Failure
from krmfn.base.text import readable
from krmfn.base.tree import Path, dotted
from krmfn.krm.yaml.scalars import Anchored, Bare, resolve

SCALAR, MAP, LIST, ALIAS = range(4)
FLOW = "flow"
_TYPED_TAGS = frozenset(f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null"))


class YamlError(Failure):
    """Text that is not YAML. It never quotes the text, which may hold a secret."""

    _CODE = "invalid-yaml"

    def __init__(self, problem: str, line: int, column: int) -> None:
        self.problem, self.line, self.column = problem, line, column
        super().__init__(f"line {line}, column {column}: {problem}")

    def shifted(self, lines: int) -> "YamlError":
        return YamlError(self.problem, self.line + lines, self.column)


class Node:
    """Nodes are cached and shared, so neither they nor their `value` may be changed."""

    __slots__ = ("anchor", "children", "end", "kind", "start", "style", "text", "unusual", "value")

    def __init__(self, kind: int, start: int, end: int, style: str, text: str, value: Any) -> None:
        self.kind = kind
        self.start = start
        self.end = end
        # A scalar's quote or block indicator, or FLOW.
        self.style = style
        self.text = text
        self.value = value
        # A list's items; a map's keys and values in turn; the node that an alias names.
        self.children: Any = ()
        self.anchor: str | None = None
        # An anchor, an alias, a merge key or a repeated key is in or below this node.
        self.unusual = False

    def entries(self) -> list[tuple["Node", "Node"]]:
        return list(zip(self.children[::2], self.children[1::2], strict=True))

    def is_merge_key(self) -> bool:
        return self.text == "<<" and self.kind == SCALAR and not self.style

    def followed(self) -> "Node":
        target: Node = self.children[0] if self.kind == ALIAS else self
        return target

    def members(self, merges_in_order: bool = False) -> dict[str, tuple["Node", "Node"]]:
        """A map's key and value nodes by name, merged ones included.

        In YAML a map's own keys beat merged ones. In helm, `merges_in_order`, whichever stands last wins.
        """
        own: dict[str, tuple[Node, Node]] = {}
        merged: dict[str, tuple[Node, Node]] = {}
        for key, value in self.entries():
            if key.is_merge_key():
                for source in reversed(_merge_sources(value)):
                    (own if merges_in_order else merged).update(source.members(merges_in_order))
            else:
                own[key.text] = (key, value)
        return merged | own


def _merge_sources(value: Node) -> list[Node]:
    value = value.followed()
    return [child.followed() for child in value.children] if value.kind == LIST else [value]


def copy(value: Any) -> Any:
    """A deep copy in which nothing is shared, so that an edit cannot leak through an alias."""
    kind = type(value)
    if kind is dict:
        return {key: item if type(item) is str else copy(item) for key, item in value.items()}
    return [copy(item) for item in value] if kind is list else value


def verbatim(node: Node, merges_in_order: bool = False) -> Any:
    """The node's data, with `Bare` text for each number and boolean."""
    node = node.followed()
    if node.kind == MAP:
        return {
            Bare(name) if key.value not in (name, None) else _key(name, value): verbatim(value, merges_in_order)
            for name, (key, value) in node.members(merges_in_order).items()
        }
    if node.kind == LIST:
        return [verbatim(child, merges_in_order) for child in node.children]
    return node.value if node.value is None or isinstance(node.value, str) else Bare(node.text)


def _key(name: str, value: Node) -> str:
    is_anchored = value.anchor or (value.unusual and value.kind == LIST and any(one.anchor for one in value.children))
    return Anchored(name) if is_anchored else name


def repeated_keys(node: Node) -> list[str]:
    """The paths of keys that stand more than once in one map."""
    return list(dict.fromkeys(dotted(path) for path, _ in repetitions(node)))


def repetitions(node: Node, path: Path = ()) -> Iterator[tuple[Path, list[Node]]]:
    """The path of each key that stands more than once in one map, and all of its nodes. `<<` may be repeated."""
    if node.unusual and node.kind == LIST:
        for at, child in enumerate(node.children):
            yield from repetitions(child, (*path, at))
    elif node.unusual and node.kind == MAP:
        namesakes: dict[str, list[Node]] = {}
        for key, value in node.entries():
            if not key.is_merge_key():
                namesakes.setdefault(key.text, []).append(key)
            yield from repetitions(value, (*path, key.text))
        yield from (((*path, name), keys) for name, keys in namesakes.items() if keys[1:])


def check(text: str) -> None:
    """Fail unless `text` is well-formed. Ten times as fast as `parse_all`, but blind to aliases and nesting."""
    try:
        CBaseLoader(text).raw_parse()  # type: ignore[attr-defined, unused-ignore]
    except yaml.YAMLError as error:
        raise _translated(error, text) from None


def is_well_formed(text: str) -> bool:
    """Whether `check` finds no fault."""
    try:
        check(text)
    except YamlError:
        return False
    return True


def parse_all(text: str) -> list[Node]:
    """The root node of each document."""
    try:
        return _Builder(text).documents()
    except yaml.YAMLError as error:
        raise _translated(error, text) from None


class _ParseCache:
    """Parsed texts. Nodes take twenty times their text's memory, so only so many are kept."""

    CHARACTERS = 700_000
    # Even the shortest text takes a few nodes.
    CHARACTERS_PER_ENTRY = 150

    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self.size = 0
        # Whether nodes have been dropped, so that a further look at a text may mean parsing it again.
        self.has_overflowed = False

    def parse(self, text: str) -> Node:
        """The root node of a text that holds one document."""
        node = self.nodes.get(text)
        if node is None:
            roots = parse_all(text) or [Node(SCALAR, 0, 0, "", "", None)]
            if len(roots) > 1:
                raise _error_at(text, roots[1].start, "a second document starts here; give only one")
            if self.size > self.CHARACTERS:
                self.nodes, self.size, self.has_overflowed = {}, 0, True
            node = self.nodes[text] = roots[0]
            self.size += len(text) + self.CHARACTERS_PER_ENTRY
        return node


parse_cache = _ParseCache()
parse = parse_cache.parse


class _Builder:
    def __init__(self, text: str) -> None:
        self.text = text
        self.next: Any = CBaseLoader(text).get_event
        self.anchors: dict[str, Node] = {}
        self.extents: dict[Node, tuple[int, int]] = {}
        self.expanded = 0

    def documents(self) -> list[Node]:
        roots = []
        while event := self.next():
            if type(event) is DocumentStartEvent:
                self.anchors = {}
                roots.append(self.node(self.next(), 1))
        return roots

    def node(self, event: Any, depth: int) -> Node:
        kind = type(event)
        if kind is ScalarEvent:
            text, style = event.value, event.style
            value = text if style else resolve(text)
            if event.tag:
                value = resolve(text) if event.tag in _TYPED_TAGS else _untagged(text, event.tag)
            node = Node(SCALAR, event.start_mark.index, event.end_mark.index, style, text, value)
            if style in ("|", ">"):
                node.end = self.end_of_block_scalar(node)
        elif kind is AliasEvent:
            return self.alias(event, depth)
        else:
            node = self.collection(event, depth)
        if event.anchor:
            node.anchor, node.unusual = event.anchor, True
            self.anchors[event.anchor] = node
        return node

    def end_of_block_scalar(self, node: Node) -> int:
        """libyaml's end lies after the blank lines that follow; they are content only under `|+`."""
        end = node.end
        if node.text.endswith("\n\n") or node.text == "\n":
            return end - (self.text[end - 1] == "\n")
        while self.text[end - 1] == "\n":
            end -= 1
        return end

    def collection(self, event: Any, depth: int) -> Node:
        start = event.start_mark.index
        if depth > limits.NESTING:
            raise _error_at(self.text, start, f"nested deeper than the limit of {limits.NESTING} levels; flatten it")
        children, unusual = [], False
        next_event = self.next
        while (kind := type(inner := next_event())) in _NODE_EVENTS:
            # Nine nodes in ten are plain scalars, and a call costs a fifth of their time.
            if kind is ScalarEvent and not (inner.style or inner.tag or inner.anchor):
                text = inner.value
                children.append(Node(SCALAR, inner.start_mark.index, inner.end_mark.index, "", text, resolve(text)))
                continue
            child = self.node(inner, depth + 1)
            children.append(child)
            unusual = unusual or child.unusual
        end = inner.end_mark.index if event.flow_style else children[-1].end
        node = Node(LIST, start, end, FLOW if event.flow_style else "", "", None)
        node.children, node.unusual = children, unusual
        if type(event) is SequenceStartEvent:
            node.value = [child.value for child in children]
        else:
            node.kind = MAP
            self.fill_map(node)
        return node

    def fill_map(self, node: Node) -> None:
        pairs = iter(node.children)
        node.value = data = {key.text: value.value for key, value in zip(pairs, pairs, strict=True)}
        if "" not in data and "<<" not in data and 2 * len(data) == len(node.children):
            return
        for key, value in node.entries():
            if key.followed().kind != SCALAR:
                problem = "a key is a map or a list; if this is a template such as {{ x }}, render or quote it"
                raise _error_at(self.text, key.start, problem)
            if key.is_merge_key() and any(source.kind != MAP for source in _merge_sources(value)):
                raise _error_at(self.text, key.start, "`<<` merges only maps; give it a map or an alias of one")
        node.unusual = True
        node.value = {name: value.value for name, (_, value) in node.members().items()}

    def alias(self, event: Any, depth: int) -> Node:
        start = event.start_mark.index
        target = self.anchors.get(event.anchor)
        if target is None:
            raise _error_at(self.text, start, "an alias names no finished anchor before it; if `*` is text, quote it")
        size, height = self.extent(target)
        self.expanded += size
        if self.expanded > limits.ALIAS_NODES:
            raise _error_at(self.text, start, f"aliases expand past the limit of {limits.ALIAS_NODES} nodes; use fewer")
        if depth + height > limits.NESTING + 1:
            raise _error_at(self.text, start, f"nested deeper than the limit of {limits.NESTING} levels; flatten it")
        node = Node(ALIAS, start, event.end_mark.index, "", target.text, target.value)
        node.children, node.unusual = (target,), True
        return node

    def extent(self, node: Node) -> tuple[int, int]:
        """How many nodes this one stands for, and how many levels."""
        node = node.followed()
        if node not in self.extents:
            size, height = 1 + len(node.text) // 256, 0
            for child in node.children:
                below = self.extent(child)
                size, height = size + below[0], max(height, below[1] + 1)
            self.extents[node] = size, height
        return self.extents[node]


_NODE_EVENTS = frozenset((ScalarEvent, AliasEvent, MappingStartEvent, SequenceStartEvent))


def _untagged(text: str, tag: str) -> str:
    """helm and Kubernetes take `!!binary` for the string that it encodes."""
    import binascii

    try:
        return readable(binascii.a2b_base64(text)) if tag == "tag:yaml.org,2002:binary" else text
    except ValueError:
        return text


def _error_at(text: str, index: int, problem: str) -> YamlError:
    return YamlError(problem, text.count("\n", 0, index) + 1, index - text.rfind("\n", 0, index))


def _translated(error: yaml.YAMLError, text: str) -> YamlError:
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        index = len(text.encode()[: getattr(error, "position", 0)].decode(errors="ignore"))
        return _error_at(text, index, "a control character is not allowed in YAML; remove or escape it")
    index = error.problem_mark.index
    problem = error.problem or ""
    line = text[text.rfind("\n", 0, index) + 1 :].partition("\n")[0]
    if "nesting depth" in problem:
        return _error_at(text, index, f"nested deeper than the limit of {limits.NESTING} levels; flatten it")
    if "\t" in line[: len(line) - len(line.lstrip())]:
        return _error_at(text, index, "a tab indents this line; YAML is indented with spaces")
    if "quoted scalar" in (error.context or "") and "unexpected" in problem and error.context_mark:
        return _error_at(text, error.context_mark.index, "this quote is never closed; close it")
    return _error_at(text, index, f"not valid YAML ({problem}); check the indentation and quotes here")
