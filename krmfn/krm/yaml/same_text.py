"""Show that parts of two YAML documents hold the same data, without building that data.

kpt lays out every file anew, so a fresh render seldom has the bytes that are on disk. These proofs work in one
direction only: where they fail, the data may still be the same, and the caller has to compare it.
"""

import re
from collections.abc import Callable, Container
from typing import Any

from yaml import CBaseLoader, ScalarEvent, YAMLError

from krmfn.krm.yaml.document import Document
from krmfn.krm.yaml.lines import heading_end
from krmfn.krm.yaml.nodes import is_well_formed
from krmfn.krm.yaml.prefilter import Span, may_have_anchor

# From this size on, it pays to try a pattern before the parser.
_WORTH_A_PATTERN = 4_000
# The `+` of a block scalar that keeps the blank lines at its end.
_KEEPS_ENDING = re.compile(r"\+(?:(?<=[|>]\+)|(?<=[|>]\d\+))")
_BLOCK_HEADER = r"[|>][-+\d]{0,2}+[ \t]*+(?:\#|\n)"
_DEEPER = r"(?P=margin)(?(dash)[ ][ ])[ ]"
# A block scalar is matched only to be passed over, since its lines could look like anything.
_WRAPPED_OR_BLOCK = rf"""(?x)
    \n(?P<margin>[ ]*+)(?>(?P<dash>-[ ](?=\w[\w./-]*+:[ ]))?)
    (?:
        (?=[^\n|>]*+[|>])
        (?:
            # With no key or dash before its header, a block's lines may be less deep than that.
            (?=[ \t]*+(?>(?:[&!]\S*+[ \t]++)*){_BLOCK_HEADER})(?s:.*)
        |
            (?!\#)(?=.*?[ \t]{_BLOCK_HEADER}).*+(?>(?:\n(?:{_DEEPER}.*+|[ ]*+(?=\n)))*)
        )
    |
        # A plain or quoted string that goes on in deeper lines.
        \w[\w./-]*+:[ ](?P<wrapped>[^\s|>&!*\#\[{{].*+(?>(?:\n{_DEEPER}[ ]*+[^\s\#].*+)+))
    )"""
_COMMENT_BEFORE_BREAK = re.compile(r"#(?<![\w/]#).*\n")


def unlike_keys(
    old: Document, new: Document, are_alike: Callable[[str, str, str], bool], known_alike: Container[str] = ()
) -> list[str] | None:
    """The top-level keys that may hold other data in the base texts of two well-formed documents. None if any may.

    `are_alike` is given a key and its two texts, and answers as `differ_only_in_layout` does.
    """
    before, after = old.outline[0], new.outline[0]
    if not before or not after or list(before) != list(after):
        return None
    keys = []
    for key in before:
        if key in known_alike:
            continue
        sides = (old.base_text, before[key]), (new.base_text, after[key])
        first, second = (_section(*side) for side in sides)
        if first == second:
            continue
        # A quoted string may only imitate this key, or the next.
        if not all(is_well_formed(text[:start]) for text, (start, _) in sides):
            return None
        if not are_alike(key, first, second):
            if any(may_have_anchor(text, span) or not is_well_formed(text[slice(*span)]) for text, span in sides):
                return None
            keys.append(key)
    return keys


def _section(text: str, span: Span) -> str:
    """The lines of a key, without the comments above the document and the blank lines below it."""
    start, end = heading_end(text, span[0]), span[1]
    if end == len(text) and text.endswith("\n\n") and not _KEEPS_ENDING.search(text, start):
        while text.endswith("\n\n", start, end):
            end -= 1
    return text[start:end]


def differ_only_in_layout(first: str, second: str) -> bool:
    """Whether two well-formed texts can be shown to hold the same data, in the same order."""
    return (len(first) > _WORTH_A_PATTERN and _differ_only_in_wrapping(first, second)) or _have_same_events(
        first, second
    )


def _differ_only_in_wrapping(first: str, second: str) -> bool:
    """Whether one text is the other with its wrapped strings each on one line, which is all that kpt does to most CRDs.

    Only one side is changed. Joining lines where that is wrong makes it ill-formed, and so unlike the other.
    """
    shorter, longer = sorted((first, second), key=len)
    return f"\n{shorter}" == re.sub(_WRAPPED_OR_BLOCK, _on_one_line, f"\n{longer}")


def _on_one_line(match: re.Match[str]) -> str:
    lines, string = match[0], match["wrapped"]
    # Next to any of these, a line break is not the same as a space.
    if not string or " \n" in string or "\\\n" in string or "\t" in string or _COMMENT_BEFORE_BREAK.search(string):
        return lines
    return lines.removesuffix(string) + " ".join([line.lstrip(" ") for line in string.split("\n")])


def _have_same_events(first: str, second: str) -> bool:
    """Whether libyaml reads the same from both, but for the places and the kinds of quotes."""
    next_of_first: Any = CBaseLoader(first).get_event
    next_of_second: Any = CBaseLoader(second).get_event
    try:
        while one := next_of_first():
            other = next_of_second()
            if type(one) is not type(other):
                return False
            if type(one) is ScalarEvent:
                is_alike = one.value == other.value and one.implicit == other.implicit and one.tag == other.tag
                if not is_alike or one.anchor != other.anchor or (one.tag and one.style != other.style):
                    return False
            elif getattr(one, "anchor", None) != getattr(other, "anchor", None):
                return False
    except YAMLError:
        return False
    return True
