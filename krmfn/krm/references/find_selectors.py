"""Find the label selectors of a resource, by the tables and by their shape."""

import re
from collections.abc import Iterator
from typing import Any

from krmfn.base.tree import Path, dig
from krmfn.krm.fields.field_spec import located
from krmfn.krm.kube.kinds import CRD
from krmfn.krm.kube.operators import is_custom
from krmfn.krm.references.kinds import POD_NAME, RUNTIME_LABELS, is_policy_or_config
from krmfn.krm.references.places import Places
from krmfn.krm.references.pods import last_key, maps_mentioning
from krmfn.krm.references.selector_table import (
    ANY_KIND,
    LABEL_SOURCES,
    METRIC_KEYS,
    NAMESPACE_LABELS,
    POD,
    POD_NAMESPACE_LABEL,
    SELECTOR_FIELDS,
    SELECTOR_KEYS,
)
from krmfn.krm.references.selectors import Query, Selector, WrittenRequirement
from krmfn.krm.resource import Resource
from krmfn.krm.select.labels import Requirement
from krmfn.krm.yaml.scalars import as_text

_WITHOUT_SELECTORS = (CRD, "ClusterRoleBinding", "ConfigMap", "Role", "RoleBinding", "Secret", "ServiceAccount")


def selectors_in(resource: Resource, places: Places) -> Iterator[Selector]:
    """The selectors of one of the items."""
    kind, namespace = places.kinds[resource], places.namespace_of(places[resource])
    if kind in _WITHOUT_SELECTORS or resource in places.local_config or is_policy_or_config(resource):
        return
    fields = {at: field for field in SELECTOR_FIELDS.get(kind, ()) for at, _ in located(resource, field.path)}
    # The map that each map is in, or whose list it is in.
    holders: dict[Path, dict[Any, Any]] = {}
    # "elector" is in both `selector` and `podSelector`.
    for at, found in maps_mentioning(resource, "elector", *{last_key(at) for at in fields}):
        holders[at] = found
        field = fields.get(at)
        selected = field.kind if field else _selected_by_shape(at, found)
        if not selected:
            continue
        is_plain = field is not None and field.is_plain
        if is_plain and not found:
            continue
        holder = holders.get(at[:-1], {})
        if selected == ANY_KIND and _is_only_for_pods(holder):
            selected = POD
        written = tuple(_entries(at, found) if is_plain else _requirements(at, found))
        scope = tuple(one for one in written if one.requirement[:2] == (POD_NAMESPACE_LABEL, "In"))
        written = tuple(one for one in written if one.requirement.key != POD_NAMESPACE_LABEL)
        query = Query(selected, None, tuple(one.requirement for one in written))
        yield _scoped(Selector(resource, at, query, written, scope), holder, namespace)


def text_selectors_in(resource: Resource, places: Places) -> Iterator[tuple[Path, set[str]]]:
    """The selectors that a custom resource writes as a text, such as `app == 'web'`, each with its words."""
    if not is_custom(places.kinds[resource]) or resource in places.local_config or is_policy_or_config(resource):
        return
    for at, found in maps_mentioning(resource, "elector"):
        for key, text in found.items():
            if isinstance(text, str) and key.endswith("elector"):
                yield (*at, key), set(re.findall(r"[\w./-]+", text))


def _selected_by_shape(at: Path, found: dict[Any, Any]) -> str:
    """The kind that a map selects, by its key and its own keys. Empty if it is no label selector."""
    key = last_key(at)
    if not key.endswith("elector") or any(step in METRIC_KEYS for step in at):
        return ""
    if key.lower().endswith("namespaceselector"):
        return "Namespace"
    if not found.keys() <= {"matchLabels", "matchExpressions"}:
        return ""
    return SELECTOR_KEYS.get(key) or key[0].upper() + key[1:].removesuffix("Selector")


def _is_only_for_pods(webhook: dict[Any, Any]) -> bool:
    rules = webhook.get("rules") or webhook.get("resourceRules")
    return isinstance(rules, list) and all(dig(rule, "resources") == ["pods"] for rule in rules)


def _scoped(selector: Selector, holder: dict[Any, Any], namespace: str | None) -> Selector:
    """The selector with the namespaces that the fields beside it give, or else that of its resource."""
    if selector.query.kind == "Namespace":
        return selector
    beside = selector.path[:-1]
    own_key = last_key(selector.path).removesuffix("Selector") + "NamespaceSelector"
    key = own_key if own_key in holder else "namespaceSelector"
    scope = [*selector.scope, *_namespace_list((*beside, "namespaces"), holder.get("namespaces"))]
    found = holder.get(key)
    if isinstance(found, dict):
        named = [*_namespace_list((*beside, key, "matchNames"), found.get("matchNames"))]
        named += [one for one in _requirements((*beside, key), found) if _names_namespaces(one.requirement)]
        # To a monitor, an empty one means its own namespace.
        is_monitor = key != own_key and selector.path[-1] == "selector"
        if found.get("any") or not (named or is_monitor):
            return selector
        scope += named
    if scope:
        names = frozenset(name for one in scope for name in one.requirement.values)
        return selector._replace(query=selector.query._replace(namespaces=names), scope=tuple(scope))
    if namespace is None:
        return selector
    return selector._replace(query=selector.query._replace(namespaces=frozenset([namespace])), is_local=True)


def _names_namespaces(requirement: Requirement) -> bool:
    return requirement.key in NAMESPACE_LABELS and requirement.operator == "In"


def _namespace_list(at: Path, names: Any) -> Iterator[WrittenRequirement]:
    """A list of namespaces as one requirement; nothing if it is empty."""
    if isinstance(names, list) and names:
        yield WrittenRequirement(Requirement(NAMESPACE_LABELS[0], "In", tuple(map(as_text, names))), at, names)


def _requirements(at: Path, selector: dict[Any, Any]) -> Iterator[WrittenRequirement]:
    """The requirements of a selector that has `matchLabels` or `matchExpressions`."""
    yield from _entries((*at, "matchLabels"), selector.get("matchLabels"))
    expressions = selector.get("matchExpressions")
    if not isinstance(expressions, list):
        return
    for index, expression in enumerate(expressions):
        key, values = as_text(dig(expression, "key")), dig(expression, "values")
        if key and key not in RUNTIME_LABELS:
            values = values if isinstance(values, list) else []
            requirement = _requirement(key, as_text(expression.get("operator")), values)
            yield WrittenRequirement(requirement, (*at, "matchExpressions", index, "values"), values)


def _entries(at: Path, labels: Any) -> Iterator[WrittenRequirement]:
    """The requirements of a plain map of labels."""
    if not isinstance(labels, dict):
        return
    for key, value in labels.items():
        if key not in RUNTIME_LABELS:
            yield WrittenRequirement(_requirement(key, "In", [value]), (*at, key), as_text(value))


def _requirement(key: str, operator: str, values: list[Any]) -> Requirement:
    """A requirement as it is compared: a key loses Cilium's source, and a pod's name its number."""
    texts = map(as_text, values)
    source, _, rest = key.partition(":")
    if rest and source in LABEL_SOURCES:
        key = rest
    if key == POD_NAME:
        return Requirement(key, operator, tuple(dict.fromkeys(text.rpartition("-")[0] for text in texts)))
    return Requirement(key, operator, tuple(texts))
