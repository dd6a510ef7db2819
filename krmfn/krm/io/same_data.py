"""Whether two resources hold the same data. What their texts show to be alike is not parsed."""

from collections.abc import Sequence
from functools import partial

from krmfn.base.tree import Path
from krmfn.krm.io.kpt_stamps import data_without_stamps
from krmfn.krm.io.schema_notes import NO_NOTES, SchemaNotes, schema_span
from krmfn.krm.resource import Resource, document
from krmfn.krm.yaml.compare import same
from krmfn.krm.yaml.nodes import repetitions
from krmfn.krm.yaml.same_text import differ_only_in_layout, unlike_keys


def same_data(old: Resource, new: Resource, notes: SchemaNotes = NO_NOTES) -> bool:
    """Whether two resources differ at most in their layout, their comments and kpt's stamps.

    As after `keys_to_compare`, data that either has handed out must not be used afterwards.
    """
    keys = keys_to_compare(old, new, notes)
    if keys == []:
        return True
    has_same_values = same(data_without_stamps(old, keys), data_without_stamps(new, keys), ordered=False)
    return has_same_values and not repeats_more_keys(old, new, keys)


def repeats_more_keys(old: Resource, new: Resource, keys: Sequence[str] | None = None) -> bool:
    """Whether `old` has a key twice that `new` does not, in these top-level keys or in any. kubectl refuses that."""
    repeated = _repeated(old, keys)
    return bool(repeated) and not repeated <= _repeated(new, keys)


def _repeated(resource: Resource, keys: Sequence[str] | None) -> set[Path]:
    written = document(resource)
    if keys is None:
        return {path for path, _ in repetitions(written.root())}
    return {path for key in keys if (node := written.node(key)) for path, _ in repetitions(node, (key,))}


def keys_to_compare(old: Resource, new: Resource, notes: SchemaNotes = NO_NOTES) -> Sequence[str] | None:
    """The top-level keys whose data may differ between two resources. None if any may.

    Edits of `new` that only give it the data of `old` need never become text. Any other edits of either are settled,
    so data that they have handed out must not be used afterwards.
    """
    before, after = document(old), document(new)
    before.settle()
    edits = after.independent_edits()
    if not edits or not all(same(before.peek(key), value) for key, value in edits.items()):
        after.settle()
        edits = {}
        if before.text == after.text:
            return []
    has_schemas = schema_span(old) and schema_span(new)

    def are_alike(key: str, first: str, second: str) -> bool:
        prove = partial(differ_only_in_layout, first, second)
        return notes.holds("alike", (first, second), prove) if has_schemas and key == "spec" else prove()

    return unlike_keys(before, after, are_alike, known_alike=edits)
