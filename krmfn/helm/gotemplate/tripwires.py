"""Prove that a run of helm calls no watched function, by making each such call fail.

Most charts that mention a generator never reach it with the values that they are given. If such a run ends well, it
has printed what the chart itself would, and every other run will print the same.
"""

from collections.abc import Mapping

from krmfn.base.text import to_bytes, to_text
from krmfn.helm.gotemplate import lex
from krmfn.helm.gotemplate.chart_files import is_template, own_path
from krmfn.helm.gotemplate.functions import RANDOM, WATCHED
from krmfn.helm.gotemplate.scan import ChartScan
from krmfn.helm.gotemplate.tpl_texts import spelled_in

# Of the other watched names, `date`, `values` and their like are everyday strings.
_TELLING_NAMES = (RANDOM | {"now"}) - {"values"}
# What stands before a string's first word, in a template's code or among values.
_OPENINGS = (b' "', b'("', b" `", b"(`", b" '", b": ", b"- ")


def shows_all_calls(scan: ChartScan, values: bytes) -> bool:
    """Whether each call of a watched function stands in a template's own code, where a tripwire can replace it."""
    if not scan.tpl.is_called:
        return True
    if scan.functions_through_tpl:
        return False
    # A call for `tpl` can be put together from a string, as in `printf "{{ %s }}" "now"`.
    value_texts = [values, *(content for name, content in scan.files.items() if own_path(name) == "values.yaml")]
    templates = [
        text for name, text in scan.files.items() if is_template(name) and scan.lexed.mentions(name, _TELLING_NAMES)
    ]
    return not any(any(spelled_in(text, _TELLING_NAMES, _OPENINGS)) for text in (*value_texts, *templates))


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
