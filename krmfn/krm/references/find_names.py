"""Find the fields of a resource that name another, and the texts that may mention one."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from krmfn.base.tree import Path
from krmfn.krm.fields.field_spec import located
from krmfn.krm.kube.kinds import CRD
from krmfn.krm.kube.operators import full_kind
from krmfn.krm.references.kinds import is_policy_or_config
from krmfn.krm.references.moves import Wanted
from krmfn.krm.references.name_table import (
    ANNOTATIONS,
    KEY_HOLDERS,
    NAME_FIELDS,
    NAMESPACE,
    ONLY_AS_TEXT,
    Form,
    NameField,
    kinds_named_by,
)
from krmfn.krm.references.pods import last_key
from krmfn.krm.resource import Resource, document

# kpt's and kubectl's records of how a resource once was, and what `follow` reads by itself.
_UNREAD_ANNOTATIONS = ("config.k", "internal.", "krmfn.dev/", "kubectl.kubernetes.io/")
# To search a text for more than these takes as long as to parse it.
_MOST_WORDS_TO_SEARCH = 100
_UNREAD_KEYS = frozenset(("apiVersion", "kind", "labels", "metadata", "sops", "status"))


class Name(NamedTuple):
    """A field whose whole value is a name."""

    path: Path
    wanted: Wanted
    # Where the target's namespace is written, or may be added. None if the field cannot say.
    namespace_path: Path | None = None


class Text(NamedTuple):
    """A field that may spell names and namespaces in some way."""

    path: Path
    text: str
    # What its whole value names, if that is known. None if a whole value is no name here.
    kinds: Sequence[str] | None
    # How a table says that it is spelled.
    form: Form = "plain"


def names_in(resource: Resource, plurals: dict[str, str], words: frozenset[str] | None = None) -> list[Name | Text]:
    """Each field that may name a resource. `plurals` gives the kinds that an RBAC rule may mean.

    With `words`, a part of the resource that holds none of them may be skipped, which spares parsing it.
    """
    kind = full_kind(resource)
    found = {one.path: one for field in NAME_FIELDS.get(kind, ()) for one in _from_table(resource, field)}
    if kind in ("ClusterRole", "Role"):
        found |= {one.path: one for one in _resource_names(resource, plurals)}
    by_shape = [*_annotation_texts(("metadata", "annotations"), document(resource).peek("metadata", "annotations"))]
    if kind not in (CRD, "ClusterRole", "Role") and not is_policy_or_config(resource):
        for key in _keys_to_search(resource, kind, words):
            if key not in _UNREAD_KEYS:
                _add_by_shape((key,), document(resource).peek(key), by_shape)
    # A namespace beside a name follows that name's target, and so is no text of its own.
    namespace_paths = {one.namespace_path for one in (*found.values(), *by_shape) if isinstance(one, Name)}
    return [
        *found.values(),
        *(
            one
            for one in by_shape
            if one.path not in found and (isinstance(one, Name) or one.path not in namespace_paths)
        ),
    ]


def _keys_to_search(resource: Resource, kind: str, words: frozenset[str] | None) -> list[str]:
    """The top-level keys that may hold one of the words. A Secret's base64 hides them, so it is searched whole."""
    if words is None or len(words) > _MOST_WORDS_TO_SEARCH or kind == "Secret":
        return list(resource)
    return document(resource).keys_mentioning_any(_shortest(words))


@lru_cache(maxsize=8)
def _shortest(words: frozenset[str]) -> list[str]:
    """The words that hold none of the others. A chart's names mostly start with one of its names."""
    return [word for word in words if not any(other in word and other != word for other in words)]


def _from_table(resource: Resource, field: NameField) -> Iterator[Name | Text]:
    """The references that stand at one field of `NAME_FIELDS`."""
    parent, _, key = field.path.rpartition("/")
    if field.form not in ("plain", "object"):
        texts = ((at, text) for at, text in located(resource, field.path) if isinstance(text, str))
        yield from (Text(at, text, (field.kind,), field.form) for at, text in texts)
    elif key == "name" or field.form == "object":
        for at, holder in located(resource, parent):
            if not isinstance(holder, dict) or not isinstance(holder.get(key), str) or _is_user_or_group(holder):
                continue
            if "@" in holder[key]:
                # Traefik's name for what one of its providers has.
                yield Text((*at, key), holder[key], None)
            else:
                name = _object_name(at, holder | {"name": holder[key]}, (field.kind,), field.form == "object")
                yield name._replace(path=(*at, key))
    else:
        kinds = [other.kind for other in NAME_FIELDS[full_kind(resource)] if other.path == field.path]
        names = ((at, name) for at, name in located(resource, field.path) if isinstance(name, str))
        yield from (Name(at, Wanted(kinds, name)) for at, name in names)


def _object_name(at: Path, holder: dict[str, Any], kinds: Sequence[str], takes_namespace: bool = False) -> Name:
    """The reference that a map with a `name` is."""
    kind, namespace = holder.get("kind"), holder.get("namespace")
    group = holder.get("apiGroup", holder.get("group"))
    if isinstance(holder.get("apiVersion"), str):
        group = holder["apiVersion"].rpartition("/")[0]
    wanted = Wanted(
        kinds=(kind,) if kind and isinstance(kind, str) else kinds,
        name=holder["name"],
        namespace=namespace if isinstance(namespace, str) else "",
        group=group if isinstance(group, str) else None,
        is_guess=not (kind or kinds),
    )
    return Name((*at, "name"), wanted, (*at, "namespace") if takes_namespace or wanted.namespace else None)


def _is_user_or_group(holder: dict[str, Any]) -> bool:
    return holder.get("kind") in ("Group", "User") and "rbac" in str(holder.get("apiGroup") or "rbac")


def _resource_names(role: Resource, plurals: dict[str, str]) -> Iterator[Name]:
    """The references among the `resourceNames` of a role's rules."""
    for at, rule in located(role, "rules"):
        if not isinstance(rule, dict) or not isinstance(names := rule.get("resourceNames"), list):
            continue
        listed = rule.get("resources")
        resources = [str(one).partition("/")[0] for one in listed] if isinstance(listed, list) else ["*"]
        kinds = [plurals[plural] for plural in resources if plural in plurals]
        if kinds or "*" in resources:
            wanted = ((index, Wanted(kinds, name)) for index, name in enumerate(names) if isinstance(name, str))
            yield from (Name((*at, "resourceNames", index), one) for index, one in wanted)


def plurals_of(kinds: set[str]) -> dict[str, str]:
    """Kinds by the names that RBAC knows them by. Secrets and ConfigMaps are always there, as programs make those."""
    plurals: dict[str, str] = {}
    for kind in sorted({*kinds, "ConfigMap", "Secret"}):
        word = kind.lower()
        plurals |= dict.fromkeys((f"{word}s", f"{word}es", f"{word.removesuffix('y')}ies"), kind)
    return plurals | {"endpoints": "Service"}


def _annotation_texts(at: Path, annotations: Any) -> Iterator[Name | Text]:
    if not isinstance(annotations, dict):
        return
    for key, text in annotations.items():
        if isinstance(text, str) and not key.startswith(_UNREAD_ANNOTATIONS):
            kinds = ANNOTATIONS.get(key) or kinds_named_by(key.rpartition("/")[2])
            yield Text((*at, key), text, kinds)


def _add_by_shape(at: Path, value: Any, found: list[Name | Text]) -> None:
    """Add to `found` the names and texts that stand at or below a field."""
    if isinstance(value, str):
        found.append(Text(at, value, kinds_named_by(last_key(at))))
    elif isinstance(value, list):
        flag = ""
        for index, item in enumerate(value):
            if flag and isinstance(item, str):
                found.append(Text((*at, index), item, kinds_named_by(flag)))
            else:
                _add_by_shape((*at, index), item, found)
            flag = item if isinstance(item, str) and item.startswith("-") and "=" not in item else ""
    elif isinstance(value, dict):
        _add_from_map(at, value, found)


def _add_from_map(at: Path, holder: dict[str, Any], found: list[Name | Text]) -> None:
    """Add to `found` the reference that a map itself is, if any, and those below it."""
    name = holder.get("name")
    if isinstance(name, str) and at[0] not in ("data", "stringData"):
        kinds = [kind for kind in kinds_named_by(last_key(at)) or () if kind not in ONLY_AS_TEXT]
        if _is_user_or_group(holder):
            found.append(Text((*at, "name"), name, None))
        elif isinstance(holder.get("value"), str):
            found.append(Text((*at, "value"), holder["value"], kinds_named_by(name)))
            return
        elif _is_name_and_key(holder) and not set(kinds).intersection(KEY_HOLDERS):
            found.append(_object_name(at, holder, KEY_HOLDERS))
        elif kinds == [NAMESPACE]:
            found.append(Text((*at, "name"), name, kinds))
        elif kinds or holder.get("kind") or holder.get("namespace"):
            found.append(_object_name(at, holder, kinds))
    for key, item in holder.items():
        if key == "metadata" and isinstance(item, dict):
            found += _annotation_texts((*at, key, "annotations"), item.get("annotations"))
        elif isinstance(item, str):
            if key not in ("image", "name") or at[0] in ("data", "stringData"):
                found.append(Text((*at, key), item, kinds_named_by(key)))
        elif _is_name_and_key(item) or not _holds_labels_or_selector(key, holder):
            _add_by_shape((*at, key), item, found)


def _is_name_and_key(value: Any) -> bool:
    """Whether a value has the shape of a `secretKeyRef`."""
    return isinstance(value, dict) and "key" in value and value.keys() - {"namespace", "optional"} == {"name", "key"}


def _holds_labels_or_selector(key: str, holder: dict[str, Any]) -> bool:
    """Whether a key of a map holds labels, a selector, or the namespaces that an affinity's selector looks in."""
    # With no first letter, these fit both `labels` and `podLabels`.
    return key.endswith(("elector", "abels")) or (key == "namespaces" and "topologyKey" in holder)
