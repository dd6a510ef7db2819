"""Names and namespaces within a text: host names, `namespace/name`, accounts, and values whose key names a kind.

A word counts only if it is the name of an item, and stands where a reference would.
"""

import re
from collections.abc import Sequence

from krmfn.base.record import Record
from krmfn.krm.fields.field_spec import values
from krmfn.krm.references.find_names import Text
from krmfn.krm.references.moves import Moves, Target, Wanted
from krmfn.krm.references.name_table import HOST, JOB, NAMESPACE, TRAEFIK_KINDS, kinds_named_by
from krmfn.krm.resource import Resource

_WORD = re.compile(r"[\w-]+")
_VARIABLE = r"\$\(\w+\)|\$\{\w+\}"
_TRAEFIK_ENDING = "@kubernetescrd"
_TRAEFIK_NAME = re.compile(rf"(?<![\w.-])[\w.-]++(?={_TRAEFIK_ENDING})")
# A group of accounts, one account, `prefix/name`, or any other word, which may be a host name.
_MENTION = re.compile(
    r"system:serviceaccounts:(?P<group>[\w-]+)"
    r"|(?P<lead>system:serviceaccount:|/ns/)(?P<space>[\w-]+)(?P<joint>:|/sa/)(?P<account>[\w.-]*\w)"
    rf"|(?<![\w./:@-])(?P<prefix>{_VARIABLE}|[\w-]+)/(?P<name>[\w.-]++)(?![/@])"
    rf"|(?P<dotted>(?>(?:{_VARIABLE}|[\w*.-])+))"
)
# A key and what parts it from one of its values. It is written backwards, to start at the value.
_KEY = re.compile(
    r"""(?>(?:["']?\ ?,[^\s,=]*+)*) [\\"'\[]*+                # earlier values of a list, and opening quotes
        (?: (?:\ ?~?= | \ +: | (?<=["']):) [\\"']*+\ ?([\w.-]+)  # key=, key=~, key: and "key":
          | \ ([\w.-]+--)(?!\S)                               # --flag and a space
        )""",
    re.VERBOSE,
)
_VALUE_END = re.compile(r"""$|[\s,;)}\]"'\\]""")
_PORT = re.compile(r":(\d+)(?![\w.@-])")
# What stands before the host of a URL, backwards too.
_AUTHORITY = re.compile(r"(?:@[^\s/]*)?/?//:")
# What follows the user's name in a URL.
_USER = re.compile(r"(?::[^\s/@]*)?@")
# How many characters before and after a match are looked at.
_CONTEXT_LENGTH = 300


class FollowedText(Record):
    """A text with all that it mentions at its new place, and what could not follow."""

    text: str
    # What it names without a namespace, in a way that cannot follow it to another.
    parted: Sequence[Target] = ()
    # The namespaces that it names, and that only some of their pods leave.
    split: Sequence[str] = ()


def followed_text(moves: Moves, referrer: Resource, field: Text) -> FollowedText:
    """What becomes of one of the referrer's texts."""
    rewriter = _Rewriter(moves, referrer)
    text = rewriter.followed(field)
    return FollowedText(text=text, parted=rewriter.parted, split=rewriter.split)


class _Rewriter:
    """Rewrites one text, and collects what a `FollowedText` reports."""

    def __init__(self, moves: Moves, referrer: Resource) -> None:
        self.moves, self.referrer, self.words = moves, referrer, moves.words_for(referrer)
        self.parted: list[Target] = []
        self.split: list[str] = []

    def followed(self, field: Text) -> str:
        text = field.text
        if field.form == "hosts of" and "/" in text:
            namespace, _, host = text.partition("/")
            return f"{self._namespace(namespace)}/{self._mentions(field._replace(text=host))}"
        if field.form == "dotted" or (field.form == "slashed" and _WORD.fullmatch(text) and text != "mesh"):
            return self._with_namespace(field)
        if _TRAEFIK_ENDING in text:
            field = field._replace(text=_TRAEFIK_NAME.sub(self._traefik_name, text))
        return self._mentions(field)

    def _mentions(self, field: Text) -> str:
        if self.words.isdisjoint(_WORD.findall(field.text)):
            return field.text
        return _MENTION.sub(lambda match: self._mention(match, field), field.text)

    def _with_namespace(self, field: Text) -> str:
        """The new form of a name that may be spelled with its namespace, and that gains one if it must."""
        name, _, rest = field.text.partition(".")
        namespace, dot, domain = rest.partition(".")
        wanted = Wanted(field.kinds or (), name, namespace)
        if namespace:
            namespace, name = self._stated_place(wanted)
        elif target := self._find(wanted):
            name = target.after.name
            if self.moves.are_parted(self.referrer, target):
                namespace = target.after.namespace or self.moves.places.home
        else:
            namespace = self.moves.kept_namespace(self.referrer, wanted)
        if not namespace:
            return name
        return f"{name}.{namespace}{dot}{domain}" if field.form == "dotted" else f"{namespace}/{name}"

    def _traefik_name(self, match: re.Match[str]) -> str:
        """The new form of `namespace-name`, where both may hold dashes."""
        text = match[0]
        for dash in re.finditer("-", text[:64]):
            wanted = Wanted(TRAEFIK_KINDS, text[dash.end() :], text[: dash.start()])
            if wanted.namespace and (self._find(wanted) or wanted.namespace in self.moves.renamed_namespaces):
                return "-".join(self._stated_place(wanted))
        return text

    def _mention(self, match: re.Match[str], field: Text) -> str:
        """The new text of one match of `_MENTION`."""
        if self.words.isdisjoint(_WORD.findall(match[0])):
            return match[0]
        if match["group"]:
            return f"system:serviceaccounts:{self._namespace(match['group'])}"
        if match["account"]:
            namespace, name = self._stated_place(Wanted(("ServiceAccount",), match["account"], match["space"]))
            return f"{match['lead']}{namespace}{match['joint']}{name}"
        kinds = _kinds_at(match, field)
        if match["prefix"]:
            return self._slashed(match, kinds)
        word = match[0].rstrip(".")
        return self._dotted(word, match, kinds) + match[0][len(word) :]

    def _slashed(self, match: re.Match[str], kinds: Sequence[str] | None) -> str:
        """The new form of `prefix/name`. `kinds` is as `_kinds_at` gives it."""
        prefix, name = match["prefix"], match["name"]
        if ".svc" in name:
            # Istio's `namespace/host`.
            return f"{self._namespace(prefix)}/{self._host(name) or name}"
        if kinds is None:
            return match[0]
        kinds = [kind for kind in kinds if kind not in (HOST, JOB, NAMESPACE)]
        if _is_namespace_variable(prefix):
            return f"{prefix}/{self._local_name(Wanted(kinds, name, is_guess=not kinds))}"
        wanted = Wanted(kinds, name, prefix, is_guess=not kinds)
        if match.string.startswith(":", match.end()):
            wanted = Wanted(("Service",), name, prefix, is_guess=True)
            if not self._serves(wanted, _PORT.match(match.string, match.end())):
                return match[0]
        return "/".join(self._stated_place(wanted))

    def _dotted(self, word: str, match: re.Match[str], kinds: Sequence[str] | None) -> str:
        """The new form of a host name or a single word, judged by what stands around it."""
        before, after = _reversed_before(match), match.string[match.end() : match.end() + _CONTEXT_LENGTH]
        is_in_url = _AUTHORITY.match(before) is not None
        is_in_path = before.startswith("/") and not is_in_url and ".svc" not in word
        if is_in_path or after.startswith("://") or (is_in_url and _USER.match(after)):
            return word
        if "." in word and (host := self._host(word)):
            return host
        is_value, port = _VALUE_END.match(after) is not None, _PORT.match(after)
        is_address = kinds is not None and self._serves(Wanted(("Service",), word), port)
        if is_in_url or is_address or (kinds == (HOST,) and (is_value or port)):
            return self._short_host(word)
        if not kinds or not is_value:
            return word
        return self._value(word, kinds, before)

    def _value(self, word: str, kinds: Sequence[str], before: str) -> str:
        """The new form of a word whose key says what it names."""
        if NAMESPACE in kinds:
            return self._namespace(word)
        if JOB in kinds:
            is_service = "{" in before and word not in self.moves.job_labels
            return self._local_name(Wanted(("Service",), word), may_part=True) if is_service else word
        if self.referrer.kind == "Secret" and "Service" not in kinds:
            # A `client-secret` is a password, whatever else has that name.
            return word
        return self._local_name(Wanted(kinds, word))

    def _host(self, host: str) -> str | None:
        """The new form of `[pod.]service.namespace[.svc...]` or `pod.service`; None if it is no such name."""
        labels = host.split(".")
        if labels[1:2] == ["svc"] and labels[2:3] != ["svc"]:
            return ".".join([self._namespace(labels[0]), *labels[1:]])
        is_full = "svc" in labels[2:]
        end = labels.index("svc", 2) if is_full else len(labels)
        *pod, name, namespace = labels[:end]
        if _is_namespace_variable(namespace):
            return ".".join([*self._pod(pod, ""), self._local_name(Wanted(("Service",), name)), *labels[end - 1 :]])
        if is_full and name[:1] in ("", "*", "$"):
            return ".".join([*pod, name, self._namespace(namespace), *labels[end:]])
        wanted = Wanted(("Service",), name, namespace, is_guess=not is_full)
        if is_full or self._find(wanted):
            return ".".join([*self._pod(pod, namespace), *reversed(self._stated_place(wanted)), *labels[end:]])
        if not pod and name.rpartition("-")[2].isdecimal() and self._find(Wanted(("Service",), namespace)):
            return ".".join([*self._pod([name], ""), self._short_host(namespace)])
        return None

    def _pod(self, labels: list[str], namespace: str) -> list[str]:
        """The new form of the labels before a Service's name, of which the last may be a pod of a StatefulSet."""
        workload, dash, number = labels[-1].rpartition("-") if labels else ("", "", "")
        target = self._find(Wanted(("StatefulSet",), workload, namespace))
        return [*labels[:-1], f"{target.after.name}{dash}{number}"] if target else labels

    def _short_host(self, name: str) -> str:
        """The new form of a host that is only a Service's name. It gains a namespace if the step parts the two."""
        target = self._find(Wanted(("Service",), name))
        if target and self.moves.are_parted(self.referrer, target):
            return f"{target.after.name}.{self.moves.places.namespace_of(target.after)}"
        return target.after.name if target else name

    def _serves(self, service: Wanted, port: re.Match[str] | None) -> bool:
        """Whether `name:port` is a Service's address, and not an image such as `redis:7`."""
        if port is None or (target := self._find(service)) is None:
            return False
        ports = values(target.resource, "spec/ports/port")
        return port[1] in map(str, ports) if ports else len(port[1]) > 1

    def _stated_place(self, wanted: Wanted) -> tuple[str, str]:
        return self.moves.stated_place(self.referrer, wanted)

    def _local_name(self, wanted: Wanted, may_part: bool = False) -> str:
        """The new name of something in the referrer's own namespace."""
        target = self._find(wanted)
        if target and self.moves.are_parted(self.referrer, target) and not may_part:
            self.parted.append(target)
        return target.after.name if target else wanted.name

    def _namespace(self, namespace: str) -> str:
        """The new form of a namespace that stands by itself."""
        moves = self.moves
        if namespace in moves.split_namespaces and moves.places.namespace_of(moves.places[self.referrer]) != namespace:
            self.split.append(namespace)
            return namespace
        return moves.namespace_for(self.referrer, namespace)

    def _find(self, wanted: Wanted) -> Target | None:
        return self.moves.find(self.referrer, wanted)


def _is_namespace_variable(word: str) -> bool:
    """Whether a word is a variable that holds the pod's own namespace."""
    return word.startswith("$") and "NAMESPACE" in word.upper()


def _reversed_before(match: re.Match[str]) -> str:
    """What stands before a match on its line, backwards, so that a pattern can start at the match."""
    return match.string[max(0, match.start() - _CONTEXT_LENGTH) : match.start()].rpartition("\n")[2][::-1]


def _kinds_at(match: re.Match[str], field: Text) -> Sequence[str] | None:
    """What a value at this place names, by the key before it or else by that of the field."""
    if key := _KEY.match(_reversed_before(match)):
        return kinds_named_by((key[1] or key[2])[::-1])
    head = match.string[max(0, match.start() - _CONTEXT_LENGTH) : match.start()]
    is_whole = (not head or head.rstrip(" ").endswith(",")) and match.string[match.end() : match.end() + 1] != " "
    if is_whole or field.kinds is None:
        return field.kinds
    return ()
