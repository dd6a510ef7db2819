"""What kpt itself changes in the resources that it writes."""

import re
from collections.abc import Sequence
from typing import Any

from krmfn.krm.annotations import BLUEPRINT
from krmfn.krm.resource import Resource, document, is_kptfile
from krmfn.krm.yaml.comments import fields
from krmfn.krm.yaml.dump import inline
from krmfn.krm.yaml.scalars import as_text

_FOLDED = re.compile(r" >[-+\d]*(?: +#.*)?\n")


def data_without_stamps(resource: Resource, keys: Sequence[str] | None = None) -> dict[str, Any]:
    """Its data, or that of some top-level keys, in a form that is the same before and after kpt has written it."""
    data = resource.data() if keys is None else {key: resource.peek(key) for key in keys}
    # Newer kpt records each render there.
    if is_kptfile(resource):
        data.pop("status", None)
    if isinstance(metadata := data.get("metadata"), dict):
        if BLUEPRINT in resource.annotations:
            del metadata["annotations"][BLUEPRINT]
        if own := _blueprints(resource, by_kpt=False):
            metadata["annotations"][BLUEPRINT] = ",".join(own)
        data["metadata"] = {key: value for key, value in metadata.items() if value not in (None, {})}
    return data


def carry_stamps(earlier: Resource, resource: Resource) -> None:
    """Give a resource the stamp that kpt has put on the one that it replaces."""
    stamps = _blueprints(earlier, by_kpt=True)
    if not stamps or _blueprints(resource, by_kpt=True):
        return
    if own := _blueprints(resource, by_kpt=False):
        resource.annotations[BLUEPRINT] = ",".join(own + stamps)
    else:
        annotate_as_kpt(resource, BLUEPRINT, ",".join(stamps))


def _blueprints(resource: Resource, by_kpt: bool) -> list[str]:
    """The entries of its blueprint annotation that kpt has added, or else all the others."""
    names = as_text(resource.annotations.get(BLUEPRINT)).split(",")
    return [name for name in names if name and name.startswith("kpt-") == by_kpt]


def quote_folded_strings(resource: Resource) -> None:
    """Put each `>` string into double quotes, as kpt does to a resource that passes through a step."""
    document(resource).settle()
    text = resource.text
    if not _FOLDED.search(text):
        return
    pieces, done = [], 0
    for field in fields(text):
        start, end = field.span
        if field.is_folded and text.startswith(">", start) and start >= done:
            pieces += [text[done:start], inline(field.text, '"'), f" # {field.comment}" if field.comment else ""]
            done = end
    document(resource).rewrite("".join(pieces) + text[done:])


def annotate_as_kpt(resource: Resource, name: str, value: str) -> None:
    """Set an annotation, in the single quotes that kpt gives its own."""
    resource.ensure("metadata", "annotations")[name] = value
    text = document(resource).text_of("metadata")
    start, end = next(field.span for field in fields(text) if field.path == ("metadata", "annotations", name))
    document(resource).replace_text_of("metadata", text[:start] + inline(value, "'") + text[end:])
