"""The changes that krmfn makes to a copy of a chart before helm runs it.

In every run `keys` is sorted, since Go gives them in a random order. In a probing run the clock is shifted too. In a
recipe run the clock is fixed, and each random function has a stand-in. Under `capabilities: cluster`, every run reads
another list of APIs.

Only templates are edited. A value or a file may hold another tool's `{{ }}` that is only printed, so those stay as
they are. Instead, each `tpl` passes its text through a helper template, which swaps the actions in it.
"""

import re
from collections.abc import Sequence

from krmfn.base.record import Record
from krmfn.base.results import Failure
from krmfn.base.text import to_bytes, to_text
from krmfn.helm.gotemplate import api_list, lex, stand_ins
from krmfn.helm.gotemplate.calls import CallRewriter, FunctionCall
from krmfn.helm.gotemplate.chart_files import is_template
from krmfn.helm.gotemplate.functions import AGES, CLOCK, DATE_FORMATTERS, RANDOM
from krmfn.helm.gotemplate.scan import ChartScan

HELPER_FILE = "templates/_krmfn.tpl"
_HELPER_NAME = "krmfn.forTpl"
# An action is looked up as it is, and then as one line, since `toYaml` and `indent` reflow it on its way to `tpl`.
# One that is not found was put together by a template, as with `printf`. Only the plain calls in it are changed.
_HELPER = """\
{{- define "NAME" }}{{ $swaps := dict SWAPS }}{{ $actions := regexFindAll ACTION . -1 }}
{{- range $at, $text := regexSplit ACTION . -1 }}{{ $text }}
{{- if lt $at (len $actions) }}{{ $action := index $actions $at }}
{{- with get $swaps $action | default (get $swaps (regexReplaceAll LINE_BREAK $action " ")) }}{{ . }}
{{- else }}{{ $strings := regexFindAll STRING $action -1 }}
{{- range $at, $code := regexSplit STRING $action -1 }}{{ CHANGED_CODE }}
{{- if lt $at (len $strings) }}{{ index $strings $at }}{{ end }}
{{- end }}{{ end }}{{ end }}{{ end }}{{ end }}
"""
_LINE_BREAK = r"\s*\n\s*"
# Each has the character before the function's name as its first group.
_PLAIN_NOW = r"([\s({|=])now\b"
_PLAIN_KEYS = r"([\s({|=])(keys(?:\s+[\w.$]+)?)(\s*(?:[|)]|-?\}\}))"
# The types of argument that a date formatter takes for a time.
_TIME_TYPES = '(list "time.Time" "*time.Time" "int" "int32" "int64")'


class Changes(Record):
    """What is rewritten for one run."""

    sorts_keys: bool = True
    # In seconds.
    clock_shift: int = 0
    is_recipe: bool = False
    # All that `.Capabilities.APIVersions` is to hold. Empty: what helm puts there.
    api_versions: Sequence[str] = ()


def rewritten_templates(scan: ChartScan, wanted: Changes) -> dict[str, bytes]:
    """The templates that change, and the helper if they need it."""
    rewriter = _Rewriter(wanted, wraps_tpl=False)
    if not rewriter.words:
        return {}
    helper = api_list.helper_template(wanted.api_versions) if wanted.api_versions else ""
    if rewriter.sets_clock or any(map(rewriter.changes, scan.tpl.actions(rewriter.words))):
        rewriter = _Rewriter(wanted, wraps_tpl=True)
        helper += _helper(scan, rewriter)
    changes = {HELPER_FILE: to_bytes(helper)} if helper else {}
    for name, content in scan.files.items():
        if is_template(name) and scan.lexed.mentions(name, rewriter.words):
            rewritten = to_bytes(rewriter.template(to_text(content)))
            if rewritten != content:
                changes[name] = rewritten
    return changes


class _Rewriter(CallRewriter):
    def __init__(self, wanted: Changes, wraps_tpl: bool) -> None:
        self.clock_shift, self.is_recipe = wanted.clock_shift, wanted.is_recipe
        self.sets_clock = bool(self.clock_shift) or self.is_recipe
        self.sets_apis = bool(wanted.api_versions)
        self.now = stand_ins.NOW if self.is_recipe else f"(now.Add {self.clock_shift * 10**9})"
        # Those whose calls it changes.
        self.functions = {"keys"} if wanted.sorts_keys else set()
        if self.sets_clock:
            self.functions |= CLOCK
        if self.is_recipe:
            self.functions |= RANDOM
        if wraps_tpl:
            self.functions.add("tpl")
        # An action that has none of these stays as it is.
        self.words = self.functions | api_list.WORDS if self.sets_apis else self.functions
        self._any_word = re.compile("|".join(map(re.escape, sorted(self.words))))

    def mentions_word(self, code: str) -> bool:
        return bool(self.words) and self._any_word.search(code) is not None

    def changes(self, action: lex.ActionSpan) -> bool:
        return self.new_code(action.code) != action.code

    def new_code(self, code: str) -> str:
        if not self.mentions_word(code) or (not self.sets_apis and self.functions.isdisjoint(lex.functions(code))):
            return code
        try:
            return self.rewrite(code)
        except Failure:
            return code

    def template(self, text: str) -> str:
        return lex.with_codes(text, self.words, self.new_code)

    def operand(self, head: str, fields: str) -> str:
        if head == "uuidv4" and self.is_recipe:
            return f'(print "{stand_ins.TOKEN}")'
        if head == "now" and self.sets_clock:
            return self.now + fields
        return api_list.rewritten_operand(head, fields) if self.sets_apis else head + fields

    def call(self, call: FunctionCall) -> str | None:
        if self.sets_apis and (replaced := api_list.rewritten_call(call)):
            return replaced
        function, arguments = call.function, list(call.arguments)
        if function not in self.functions or not arguments:
            return None
        if function == "keys":
            return None if call.piped_into in ("sortAlpha", "len") else _sorted_keys(arguments)
        if function in RANDOM:
            return stand_ins.stand_in(function, arguments)
        if function == "tpl":
            arguments[0] = f'(include "{_HELPER_NAME}" {arguments[0]})'
        elif function in AGES:
            arguments[0] = self._earlier_if_time(arguments[0])
        elif (at := DATE_FORMATTERS[function]) < len(arguments):
            arguments[at] = f"(ternary {arguments[at]} {self.now} (has (typeOf {arguments[at]}) {_TIME_TYPES}))"
        return " ".join([function, *arguments])

    def _earlier_if_time(self, value: str) -> str:
        """Moving a time back makes it as much older as moving the clock on would."""
        is_time = f'(typeIs "time.Time" {value})'
        return f'(ternary (dateModify "{-self.clock_shift}s" (ternary {value} now {is_time})) {value} {is_time})'


def _sorted_keys(maps: list[str]) -> str:
    """`keys` gives those of each map in turn, so each is sorted by itself."""
    if len(maps) == 1:
        return f"keys {maps[0]} | sortAlpha"
    return "concat " + " ".join(f"(keys {one_map} | sortAlpha)" for one_map in maps) + " | toStrings"


def _helper(scan: ChartScan, rewriter: _Rewriter) -> str:
    swaps: dict[str, str] = {}
    for action in scan.tpl.actions(rewriter.words):
        if not rewriter.mentions_word(action.code):
            continue
        written = "{{" + action.inside + "}}"
        swaps[written] = action.with_code(rewriter.new_code(action.code))
        # Reflowing would change such a string, and the swap must not undo that.
        if not any("\n" in token for token in lex.tokens(action.code) if lex.is_string(token)):
            swaps.setdefault(re.sub(_LINE_BREAK, " ", written, flags=re.ASCII), swaps[written])
    changed_code = f'regexReplaceAll `{_PLAIN_KEYS}` $code "${{1}}${{2}} | sortAlpha${{3}}"'
    if rewriter.sets_clock:
        changed_code = f"regexReplaceAll `{_PLAIN_NOW}` ({changed_code}) `${{1}}{rewriter.now}`"
    if rewriter.sets_apis:
        for pattern, replacement in api_list.PLAIN_REPLACEMENTS:
            changed_code = f"regexReplaceAll `{pattern}` ({changed_code}) `{replacement}`"
    parts = {
        "NAME": _HELPER_NAME,
        "SWAPS": " ".join(lex.quoted(text) for swap in swaps.items() for text in swap),
        "ACTION": lex.quoted(lex.ACTION_PATTERN_FOR_GO),
        "STRING": lex.quoted(lex.STRING_PATTERN),
        "LINE_BREAK": lex.quoted(_LINE_BREAK),
        "CHANGED_CODE": changed_code,
    }
    return re.sub("|".join(parts), lambda placeholder: parts[placeholder[0]], _HELPER)
