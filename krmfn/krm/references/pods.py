"""The pods that a resource stands for: itself, its templates, or those that an operator makes from it."""

from typing import Any, NamedTuple

from krmfn.base.tree import Path, dig
from krmfn.krm.kube.operators import ARGO, full_kind, is_custom
from krmfn.krm.kube.workloads import POD_TEMPLATES
from krmfn.krm.references.kinds import POD_LABELS, is_policy_or_config
from krmfn.krm.resource import Resource, document

_TEMPLATES = {**POD_TEMPLATES, f"Rollout.{ARGO}": "spec/template"}
_COLLECTIONS = (dict, list)


class Pods(NamedTuple):
    """Pods that are all alike."""

    # Where their `metadata` and `spec` are. None if an operator makes them from no template.
    template: Path | None
    # The path of the map with the labels and annotations that the user gives them.
    metadata_path: Path
    # That map, to read only. None if there is none.
    metadata: Any


def pods_of(resource: Resource) -> list[Pods]:
    """The pods of a resource, one entry for each template. Empty if it has none."""
    kind, peek = full_kind(resource), document(resource).peek
    if kind == "Pod":
        return [Pods((), ("metadata",), peek("metadata"))]
    if kind in _TEMPLATES:
        keys = _TEMPLATES[kind].split("/")
        if is_custom(kind) and not isinstance(peek(*keys), dict):
            return []
        return [Pods(tuple(keys), (*keys, "metadata"), peek(*keys, "metadata"))]
    if not is_custom(kind) or is_policy_or_config(resource):
        return []
    found = []
    # "emplate" is in both `template` and `jobTemplate`.
    for at, holder in maps_mentioning(resource, "emplate", "podMetadata", "podLabels"):
        key = last_key(at)
        if key.lower().endswith(("template", "templatespec")) and isinstance(dig(holder, "spec", "containers"), list):
            found.append(Pods(at, (*at, "metadata"), holder.get("metadata")))
        elif key == "podTemplate":
            found.append(Pods(None, (*at, "metadata"), holder.get("metadata")))
        elif key == "podMetadata":
            found.append(Pods(None, at, holder))
        elif key == "podLabels":
            found.append(Pods(None, at, {"labels": holder}))
    if not found and kind in POD_LABELS:
        return [Pods(None, (), None)]
    return found


def maps_mentioning(resource: Resource, *words: str) -> list[tuple[Path, dict[Any, Any]]]:
    """The maps, to read only, in each top-level field that may hold one of the words. The others are not parsed."""
    text = document(resource)
    found: list[tuple[Path, dict[Any, Any]]] = []
    for key in text.keys_mentioning_any(words):
        if key not in ("metadata", "status") and isinstance(value := text.peek(key), _COLLECTIONS):
            _add_maps((key,), value, found)
    return found


def _add_maps(at: Path, value: Any, found: list[tuple[Path, dict[Any, Any]]]) -> None:
    """Add to `found` the maps at and below a map or a list, parents first."""
    if isinstance(value, dict):
        found.append((at, value))
    for step, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, _COLLECTIONS):
            _add_maps((*at, step), item, found)


def last_key(at: Path) -> str:
    """The key of a field, or of the list that it is in."""
    for step in reversed(at):
        if isinstance(step, str):
            return step
    return ""
