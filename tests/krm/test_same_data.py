"""Showing from their text that two resources hold the same data."""

import itertools

import pytest

from krmfn.base.cache import Cache
from krmfn.base.results import Failure
from krmfn.krm.io.read import read_stream
from krmfn.krm.io.same_data import keys_to_compare, same_data
from krmfn.krm.io.schema_notes import SchemaNotes
from krmfn.krm.resource import Resource, document
from krmfn.krm.yaml import same_text
from krmfn.krm.yaml.compare import same
from krmfn.krm.yaml.document import LARGE

HEAD = "apiVersion: v1\nkind: CustomResourceDefinition\nmetadata:\n  name: a.example.com\n"
PADDING = f"  padding: {'x' * LARGE}\n"
# Each `~` becomes a space, and also a line break with several indentations.
WRAPPABLE = [
    "  a: one~two\n",
    "  a: one ~two\n",
    "  a: one\t~two\n",
    "  a: 'one~two'\n",
    '  a: "one\\~two"\n',
    "  a: one~# two\n",
    "  a: 'one' # two~b: c\n",
    "  a: [x,\n  y: z,#c~w]\n",
    "  a:\n  - b: one~two\n",
    "  a:\n  - b: one~c: d\n",
    "  a: |\n    b: one~two\n",
    "  a: |\n    x\n\n    b: one~two\n",
    "  a: >- # why\n    b: one~two\n",
    "  a:   !!str &x |2\n    b: one~two\n",
    "  'a b': |\n    b: one~two\n",
    "  a:\n  - |\n    b: one~two\n",
    "  a:\n  - c: |\n      b: one~two\n",
    "  a:\n          |\n    b: one~two\n",
    "  a:\n  # |\n          |\n    b: one~two\n",
    '  a:\n    b: "x\n  k: y"~c: d\n',
]


def crd(spec, padding=PADDING, head=HEAD):
    return f"{head}spec:\n{padding}{spec}"


def no_parser(first, second):
    raise AssertionError("the texts were parsed")


def readable(texts):
    for text in texts:
        try:
            yield text, read_stream(text.encode()).items[0].data()
        except Failure:
            continue


@pytest.mark.parametrize("padding", [PADDING, ""], ids=["large", "small"])
def test_the_answer_is_that_of_the_parsed_data_wherever_a_line_is_broken(padding):
    answers = set()
    for spec in WRAPPABLE:
        gaps = [" ", "\n\n      ", *("\n" + " " * depth for depth in (2, 4, 5, 6, 8))]
        variants = list(readable(crd(spec.replace("~", gap), padding) for gap in gaps))
        for (one, its_data), (other, other_data) in itertools.combinations(variants, 2):
            answers.add(expected := same(its_data, other_data, ordered=False))
            assert same_data(Resource(one), Resource(other)) == expected, (one[-60:], other[-60:])
    assert answers == {True, False}


@pytest.mark.parametrize("padding", [PADDING, ""], ids=["large", "small"])
@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("  a: 1\n", "  a: '1'\n", False),
        ("  a: 1\n", "  a: !!str 1\n", False),
        ("  a: x\n", "  a: 'x'\n", True),
        ("  a: []\n", "  a: {}\n", False),
        ("  a: |+\n    x\n", "  a: |+\n    x\n\n", False),
        ("  a: |2+\n    x\n", "  a: |2+\n    x\n\n", False),
        ("  a: 1\n  b: 2\n", "  b: 2\n  a: 1\n", True),
        ("  a: &x 1\n  b: &y 2\n  c: *x\n", "  a: &x 1\n  b: &y 2\n  c: *y\n", False),
        ("  a: &x 1\n  b: &y 2\nz: *x\n", "  a: &y 1\n  b: &x 2\nz: *x\n", False),
        ('  a: "x\nb:  1\nc: y"\n', '  a: "x\nb: 1\nc: y"\n', False),
        ('  a: "x\nb: y"\n', '  a: "x\n\nb: y"\n', False),
        ("  a: 1\n", "  a: 1\nstatus: {}\n", False),
    ],
)
def test_look_alikes(one, other, expected, padding):
    assert same_data(Resource(crd(one, padding)), Resource(crd(other, padding))) == expected


def test_a_pending_edit_counts():
    old, new = Resource(crd("  a: 1\n")), Resource(crd("  a: 1\n"))
    new.labels["team"] = "web"
    assert keys_to_compare(old, new) == ["metadata"] and not same_data(old, new)


def test_an_edit_that_gives_the_old_data_is_never_written():
    old, new = Resource(crd("  a: 1\n", head=HEAD + "  labels: {team: web}\n")), Resource(crd("  a: 1\n"))
    new.labels["team"] = "web"
    assert keys_to_compare(old, new) == []
    assert "team" not in document(new).base_text and "team: web" in new.text


@pytest.mark.parametrize(
    ("old", "new", "edit", "expected"),
    [
        ("a: {x: 1}\nb: 2\n", "a: {}\nb: 3\n", lambda item: item["a"].update(x=1), False),
        ("a: {x: 1}\n", "a: {}\n", lambda item: item["a"].update(x="1"), False),
        ("a: {x: 1}\n", "a: {}\n", lambda item: item["a"].update(x=True), False),
        ("a: {x: 1, y: 2}\n", "a: {y: 2}\n", lambda item: item["a"].update(x=1), True),
        ("a: 1\nb: 2\n", "a: 1\n", lambda item: item.update(b=2), True),
        ("a: 1\n", "a: 1\n", lambda item: item.update(b=None), False),
        ("a: 1\n", "a: 1\nb: 2\n", lambda item: item.update(b=None), False),
        ("a: 1\n", "a: 1\nb: 2\n", lambda item: item.pop("b"), True),
        ("a: 1\nb: 2\n", "a: 1\nb: 2\n", lambda item: item.pop("b"), False),
        # The alias keeps the value that it had before the edit.
        ("a: &n {x: 1}\nb: *n\n", "a: &n {x: 2}\nb: *n\n", lambda item: item["a"].update(x=1), False),
        ("a: &n {x: 1}\nb: *n\n", "a: {x: 2}\nb: {x: 1}\n", lambda item: item["a"].update(x=1), True),
    ],
)
def test_pending_edits_are_compared_as_their_text_would_be(old, new, edit, expected):
    before, after = Resource(HEAD + old), Resource(HEAD + new)
    edit(after)
    assert same_data(before, after) == expected


def test_what_kpt_does_to_a_crd_needs_no_parser(monkeypatch):
    monkeypatch.setattr(same_text, "_have_same_events", no_parser)
    block = "  b: |-\n    c: one\n      two\n"
    fresh = crd(f"  a: it's one\n    two\n{block}  d:\n  - e: 'one\n      two'\n    f: g\n\n")
    on_disk = "# Generated\n" + crd(f"  a: it's one two\n{block}  d:\n  - e: 'one two'\n    f: g\n")
    assert keys_to_compare(Resource(on_disk), Resource(fresh)) == []


def test_notes_are_kept_of_schemas_alone_and_serve_only_the_same_texts_and_build(tmp_path, monkeypatch):
    def compared(one, other, build="1"):
        notes = SchemaNotes(Cache(str(tmp_path)), lambda: build)
        old, new = (read_stream(text.encode(), notes).items[0] for text in (one, other))
        return same_data(old, new, notes)

    indented, compact = "  a:\n    - 1\n", "  a:\n  - 1\n"
    secret = HEAD.replace("CustomResourceDefinition", "SecretStore")
    assert compared(crd(indented, head=secret), crd(compact, head=secret)) and not list(tmp_path.iterdir())

    assert compared(crd(indented), crd(compact))
    assert not compared(crd(indented), crd(compact.replace("1", "2")))
    assert not compared(crd(indented), crd(compact, head=HEAD + "  labels: {a: b}\n"))
    for broken in (crd("  a: [1\n"), crd(compact, head=HEAD + "  a: 'b\n"), crd(compact) + "status: [\n"):
        with pytest.raises(Failure, match="line "):
            compared(crd(indented), broken)

    monkeypatch.setattr(same_text, "_have_same_events", no_parser)
    assert compared(crd(indented), crd(compact))
    with pytest.raises(AssertionError, match="parsed"):
        compared(crd(indented), crd(compact), build="2")
