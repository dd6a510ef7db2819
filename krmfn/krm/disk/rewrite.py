"""The new bytes of a file whose resources have changed, which differ from the old in as few lines as they can."""

import json
from collections import Counter
from collections.abc import Container, Sequence

from krmfn.base.text import GO_JSON_ESCAPES
from krmfn.krm.io.kpt_stamps import carry_stamps
from krmfn.krm.io.read import read_stream
from krmfn.krm.io.same_data import repeats_more_keys, same_data
from krmfn.krm.io.schema_notes import NO_NOTES, SchemaNotes
from krmfn.krm.io.write import as_written, drop_bookkeeping, in_place_of, write_documents
from krmfn.krm.resource import Identity, Resource, as_typed, document, identity, is_encrypted
from krmfn.krm.yaml.kpt_layout import kpt_layout
from krmfn.krm.yaml.lines import heading_end
from krmfn.krm.yaml.splice import splice


def rewritten(
    path: str,
    on_disk: bytes,
    items: Sequence[Resource],
    read_from_it: Container[Resource],
    for_kpt: bool,
    notes: SchemaNotes = NO_NOTES,
) -> bytes:
    """The file with these resources. It is `on_disk` itself if nothing but their layout differs.

    Those in `read_from_it` were at most edited in place, and are written as they are. The others were made by a step.
    With `for_kpt`, those are laid out so that kpt will find nothing to change.
    """
    stream = read_stream(on_disk, notes)
    unchanged = write_documents(stream.items, stream.tail)
    earlier: dict[Identity, list[Resource]] = {}
    for item in reversed(stream.items):
        earlier.setdefault(identity(item), []).append(item)
    written = []
    for item in items:
        drop_bookkeeping(item)
        document(item).settle()
        # A file's only resource takes the place of the one before, even under another name.
        namesakes = stream.items[:] if len(items) == len(stream.items) == 1 else earlier.get(identity(item))
        old = namesakes.pop() if namesakes else None
        if item in read_from_it:
            written.append(item)
        elif written or old is None or old is stream.items[0]:
            written.append(_made_anew(item, old, for_kpt, notes))
        else:
            # It moves to the top of the file, and leaves its `---` behind.
            written.append(_made_anew(item, Resource(document(old).source), for_kpt, notes))
    pieces = write_documents(written, stream.tail)
    if pieces == unchanged:
        return on_disk
    return _as_json(written, on_disk, stream.items) if path.endswith(".json") else b"".join(pieces)


def _made_anew(new: Resource, old: Resource | None, for_kpt: bool, notes: SchemaNotes) -> Resource:
    """What to write for a resource that a step has made, whose place `old` has on disk."""
    if old is None:
        return Resource(kpt_layout(as_written(new))) if for_kpt else new
    if as_written(new) == old.text or same_data(old, new, notes):
        return old
    carry_stamps(old, new)
    text = as_written(new)
    if for_kpt and kpt_layout(old.text) == old.text:
        return in_place_of(old, kpt_layout(text))
    if is_encrypted(new) or repeats_more_keys(old, new):
        # Splicing would leave a repeated key, and the order of keys, on which a MAC depends.
        return in_place_of(old, text)
    # The file has the chart's own layout, or that of some formatter. Take whichever text changes fewer lines.
    spliced = _heading(text) + splice(old.text.removeprefix(_heading(old.text)), as_typed(new))
    return in_place_of(old, min(text, spliced, key=lambda candidate: _lines_changed(old.text, candidate)))


def _heading(text: str) -> str:
    """The comments at the top, which say where a resource came from."""
    return text[: heading_end(text)]


def _lines_changed(old: str, new: str) -> int:
    before, after = Counter(old.splitlines()), Counter(new.splitlines())
    return (before - after).total() + (after - before).total()


def _as_json(items: Sequence[Resource], on_disk: bytes, earlier: Sequence[Resource]) -> bytes:
    """As kpt writes it, if kpt has written the file before."""
    return _json_text(items, as_kpt=on_disk == _json_text(earlier, as_kpt=True))


def _json_text(items: Sequence[Resource], as_kpt: bool) -> bytes:
    text = "".join(json.dumps(item.data(), indent=2, sort_keys=as_kpt, ensure_ascii=False) + "\n" for item in items)
    return (text.translate(GO_JSON_ESCAPES) if as_kpt else text).encode()
