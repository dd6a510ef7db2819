"""Which of the watched functions a chart can call, told without running it."""

import itertools
from collections.abc import Collection, Iterable, Mapping, Set
from functools import lru_cache
from typing import Any, NamedTuple

from krmfn.base.lazy import cached
from krmfn.base.text import to_text
from krmfn.helm.gotemplate import lex
from krmfn.helm.gotemplate.chart_files import flattened
from krmfn.helm.gotemplate.functions import (
    CLOCK,
    DATE_FORMATTERS,
    GENERATORS,
    TIME_COMPARISONS,
    TIME_SPELLINGS,
    WATCHED,
)
from krmfn.helm.gotemplate.lexed import LexedFiles
from krmfn.helm.gotemplate.parse import Statement, defined_templates, parse
from krmfn.helm.gotemplate.tpl_texts import TplTexts

# Among the names of included templates: one whose name is computed, and whatever `tpl` is given.
_COMPUTED_NAME, _TPL = "\0computed", "\0tpl"
_DEFINING = frozenset(("define", "block"))
_INCLUDING = frozenset(("include", "template", "block", "tpl"))


class _Calls(NamedTuple):
    """What some actions call directly."""

    # Only the watched ones.
    functions: frozenset[str]
    includes: frozenset[str]


class ChartScan:
    """One chart with one set of values. A file is parsed only if its words show that it may matter."""

    def __init__(self, files: Mapping[str, bytes], values: Mapping[str, Any]) -> None:
        # With those of subcharts that are archives.
        self.files = dict(flattened(files))
        self.lexed = LexedFiles(self.files)
        self.tpl = TplTexts(self.lexed, values)
        self._statements_by_file: dict[str, list[Statement]] = {}
        self._calls_by_name: dict[str, _Calls] = {}

    @cached
    def functions(self) -> frozenset[str]:
        """Those that the chart may call. Missing one would rotate a password, so even unused templates count."""
        return self.functions_through_tpl.union(*self._functions_by_template.values())

    def calls_watched(self, template: str) -> bool:
        """Whether a template's own code has a call of a watched function, and not just the word in a string."""
        if template in self._functions_by_template:
            return bool(self._functions_by_template[template])
        return self.lexed.mentions(template, WATCHED)

    @cached
    def _functions_by_template(self) -> dict[str, frozenset[str]]:
        return {
            name: _called_in(self.lexed.codes_of(name), WATCHED & words)
            for name, words in self.lexed.words_by_template.items()
            if words & WATCHED and ("define" in words or not self._is_only_notes(name))
        }

    def _is_only_notes(self, template: str) -> bool:
        """What NOTES.txt prints is no part of the output, unless another template includes it."""
        if not template.endswith("/NOTES.txt"):
            return False
        others = (name for name in self.lexed.words_by_template if b"NOTES.txt" in self.files[name])
        return not any("NOTES.txt" in code for name in others for code in self.lexed.codes_of(name))

    @cached
    def functions_through_tpl(self) -> frozenset[str]:
        """Those that a text which the chart gives to `tpl` may call."""
        if not self.tpl.is_called:
            return frozenset()
        return _watched_in(action.code for action in self.tpl.actions(WATCHED)) | self.tpl.named_generators

    @cached
    def _has_indirect_calls(self) -> bool:
        """Whether an `include` or a `tpl` may lead to a watched function."""
        callers = (name for name, functions in self._functions_by_template.items() if functions)
        return bool(self.functions_through_tpl) or any(self.lexed.mentions(name, _DEFINING) for name in callers)

    def functions_of(self, source: str) -> frozenset[str]:
        """Those that the template named in a `# Source:` comment can call."""
        if not self.functions:
            return frozenset()
        if not self._has_indirect_calls:
            return _calls_of(self._statements_of(source, WATCHED)).functions
        calls = _calls_of(self._statements_of(source, WATCHED | _INCLUDING))
        functions, seen = calls.functions, set(calls.includes)
        pending = list(seen)
        while pending:
            included = self._calls_of_included(pending.pop())
            functions |= included.functions
            pending += included.includes - seen
            seen |= included.includes
        return functions

    def always_generates(self, source: str) -> bool:
        """Whether that template prints a generated value whatever the values are."""
        sure = GENERATORS - DATE_FORMATTERS.keys()
        return any(
            not action.keyword
            and _watched_in([action.code]) & sure
            and not any(sign in action.code for sign in ("$", ".Values", "include"))
            for action, _ in self._statements_of(source, sure)
        )

    @cached
    def may_decide_by_clock(self) -> bool:
        """Whether the chart may do more with the time than print it. Then no probe shows what other dates give."""
        readers = [name for name, functions in self._functions_by_template.items() if functions & CLOCK]
        # What an `include` or a `tpl` prints goes to its caller, which may compare it.
        if self.functions_through_tpl & CLOCK or any(self.lexed.mentions(name, _DEFINING) for name in readers):
            return True
        codes = (code for name in readers for code in self.lexed.codes_of(name))
        return not all(_only_prints_time(code) for code in codes if CLOCK & lex.functions(code))

    @cached
    def _templates_by_source(self) -> dict[str, list[str]]:
        by_source: dict[str, list[str]] = {}
        for name in self.lexed.words_by_template:
            by_source.setdefault(_below_templates(name), []).append(name)
        return by_source

    def _statements_of(self, source: str, wanted: Set[str]) -> list[Statement]:
        """Those of the templates that `source` may mean, and that have any of the `wanted` words."""
        names = self._templates_by_source.get(_below_templates(source), ())
        return [statement for name in names if self.lexed.mentions(name, wanted) for statement in self._parsed(name)]

    def _parsed(self, name: str) -> list[Statement]:
        if name not in self._statements_by_file:
            self._statements_by_file[name] = parse(to_text(self.files[name]))
        return self._statements_by_file[name]

    @cached
    def _defines(self) -> dict[str, list[Statement]]:
        """The statements of all templates of each name."""
        defines: dict[str, list[Statement]] = {}
        for file, words in self.lexed.words_by_template.items():
            if words & _DEFINING:
                for name, body in defined_templates(self._parsed(file)):
                    defines.setdefault(name, []).extend(body)
        return defines

    def _calls_of_included(self, name: str) -> _Calls:
        if name not in self._calls_by_name:
            if name == _TPL:
                calls = _calls_in(action.code for action in self.tpl.actions(WATCHED | _INCLUDING))
                calls = calls._replace(functions=calls.functions | self.tpl.named_generators)
            elif name == _COMPUTED_NAME:
                calls = _Calls(functions=frozenset(), includes=frozenset(self._defines))
            else:
                calls = _calls_of(self._defines.get(name, []))
            self._calls_by_name[name] = calls
        return self._calls_by_name[name]


def _below_templates(name: str) -> str:
    """helm names a subchart by its alias, so a template is known here only by its path below `templates`."""
    return f"/{name}".partition("/templates/")[2]


def _calls_of(statements: list[Statement]) -> _Calls:
    """The calls that running these statements can make. A `define` among them only runs when it is included."""
    codes, pending = [], list(statements)
    for action, body in pending:
        if action.keyword != "define":
            codes.append(action.code)
            pending += body
    return _calls_in(codes)


def _calls_in(codes: Iterable[str]) -> _Calls:
    distinct = set(codes)
    return _Calls(_watched_in(distinct), frozenset().union(*map(_included_by, distinct)))


def _watched_in(codes: Iterable[str]) -> frozenset[str]:
    """The watched functions that some actions call. Few mention any, and only those are cut into tokens."""
    distinct = set(codes)
    return _called_in(distinct, WATCHED & lex.words_of(" ".join(distinct)))


def _called_in(codes: Collection[str], functions: Iterable[str]) -> frozenset[str]:
    """Those of the functions that the actions call, and do not only mention."""
    return frozenset(name for name in functions if any(name in code and name in lex.functions(code) for code in codes))


def _only_prints_time(code: str) -> bool:
    is_assignment = not {":=", "="}.isdisjoint(lex.tokens(code))
    return lex.functions(code) <= TIME_SPELLINGS and not is_assignment and not TIME_COMPARISONS & lex.words_of(code)


@lru_cache(maxsize=4096)
def _included_by(code: str) -> frozenset[str]:
    if not any(word in code for word in _INCLUDING):
        return frozenset()
    words = [token for token in lex.tokens(code) if not token.isspace()]
    included = set(lex.included_names(code))
    if "tpl" in words:
        included.add(_TPL)
    is_computed = any(word == "include" and not lex.is_string(name) for word, name in itertools.pairwise(words))
    # A file is included by a computed name too, but only for its checksum.
    if is_computed and "BasePath" not in code:
        included.add(_COMPUTED_NAME)
    return frozenset(included)
