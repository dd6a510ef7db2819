"""Prove that a run of helm calls no watched function, by making each such call fail.

Most charts that mention a generator never reach it with the values that they are given. If such a run ends well, it
has printed what the chart itself would, and every other run will print the same.
"""

import re
from collections.abc import Mapping, Set

from krmfn.base.text import to_bytes, to_text
from krmfn.helm.gotemplate import lex
from krmfn.helm.gotemplate.chart_files import is_template, own_path
from krmfn.helm.gotemplate.functions import RANDOM, WATCHED
from krmfn.helm.gotemplate.scan import ChartScan

# Of the other watched names, `date`, `values` and their like are everyday strings.
_TELLING_NAMES = (RANDOM | {"now"}) - {"values"}
# Among values, these mean a call wherever they stand, as in `[[ randAlpha 8 ]]` for a chart that replaces the brackets.
_RARE_WORDS = _TELLING_NAMES - {"now", "shuffle", "bcrypt", "htpasswd"}
# An action with both may run a template that no search can read.
_TPL_OF_ENCODED = frozenset({"tpl", "b64dec"})
# What stands before a string's first word, in a template's code or among values.
_OPENINGS = (b' "', b'("', b" `", b"(`", b" '", b": ", b"- ")


def shows_all_calls(scan: ChartScan, values: bytes) -> bool:
    """Whether each call of a watched function stands in a template's own code, where a tripwire can replace it."""
    if not scan.templates_with_all({"tpl"}):
        return True
    if scan.functions and any(WATCHED & lex.functions(action.code) for action in scan.tpl_actions(WATCHED)):
        return False
    decoding = scan.templates_with_all(_TPL_OF_ENCODED)
    if any(lex.words_of(code) >= _TPL_OF_ENCODED for template in decoding for code in scan.codes_of(template)):
        return False
    # A call for `tpl` can be put together from a string, as in `printf "{{ %s 8 }}" "randAlpha"`.
    value_texts = [values, *(content for name, content in scan.files.items() if own_path(name) == "values.yaml")]
    templates = [text for name, text in scan.files.items() if is_template(name) and scan.mentions(name, _TELLING_NAMES)]
    if any(_has_word(text, _RARE_WORDS, after=(b"",)) for text in value_texts):
        return False
    return not any(_has_word(text, _TELLING_NAMES, after=_OPENINGS) for text in (*value_texts, *templates))


def _has_word(text: bytes, words: Set[str], after: tuple[bytes, ...]) -> bool:
    """Whether one of the words directly follows one of `after`, in a line that is no comment."""
    for word in words:
        if word.encode() not in text:
            continue
        for match in re.finditer(word.encode() + rb"\b", text):
            start = match.start()
            if text.endswith(after, 0, start):
                line = text[text.rfind(b"\n", 0, start) + 1 : start]
                if not line.lstrip().startswith(b"#"):
                    return True
    return False


def with_tripwires(scan: ChartScan, rewritten: Mapping[str, bytes]) -> dict[str, bytes]:
    """The `rewritten` templates and any further ones, with `fail` in the place of each watched function."""
    changes = dict(rewritten)
    for name, content in scan.files.items():
        if is_template(name) and scan.calls_watched(name):
            changes[name] = to_bytes(lex.with_codes(to_text(rewritten.get(name, content)), WATCHED, _failing))
    return changes


def _failing(code: str) -> str:
    """Whatever its arguments are, `fail` is an error only once it is reached."""
    return "".join("fail" if token.partition(".")[0] in WATCHED else token for token in lex.tokens(code))
