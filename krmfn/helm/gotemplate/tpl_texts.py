"""What a chart's values, files and strings could give to `tpl`, which runs any text as a template."""

import re
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from typing import Any

from krmfn.base.lazy import cached
from krmfn.base.results import Failure
from krmfn.base.text import to_text
from krmfn.base.tree import walk
from krmfn.helm.gotemplate import lex
from krmfn.helm.gotemplate.chart_files import is_crd_file, is_template, own_path
from krmfn.helm.gotemplate.functions import UNMISTAKABLE
from krmfn.helm.gotemplate.lexed import LexedFiles
from krmfn.release.values import parse_values

# A file in crds/ that is larger holds a generated schema, and takes long to search.
_LARGE_CRD = 50_000
# An action with both runs a template that no search can read.
_TPL_OF_ENCODED = frozenset(("tpl", "b64dec"))
# It stands for whichever generator such a template may call.
_ANY_GENERATOR = "randAlphaNum"


class TplTexts:
    """Those of one chart with one set of values. Each may as well be only printed."""

    def __init__(self, lexed: LexedFiles, values: Mapping[str, Any]) -> None:
        self._lexed, self._files, self._values = lexed, lexed.files, dict(values)
        self._templates_by_file: dict[str, list[str]] = {}

    @cached
    def is_called(self) -> bool:
        """Whether any template may call `tpl`."""
        return bool(self._lexed.templates_with_all({"tpl"}))

    def actions(self, wanted: Set[str]) -> Iterator[lex.ActionSpan]:
        """The actions in them. Files whose actions have none of the `wanted` words are passed over."""
        pending = _templates_among(self._values)
        for name in self._files_with_actions:
            if self._lexed.mentions(name, wanted):
                pending += self._templates_in(name)
        for text in pending:
            for action in lex.actions(text):
                if action.is_closed and action.code:
                    yield action
                    pending += _templates_in_strings(action.code)

    @cached
    def named_generators(self) -> frozenset[str]:
        """The generators that they name, even outside of any action.

        A chart can make a call of a name, as in `printf "{{ %s 8 }}" "randAlpha"`, or by replacing `[[` and `]]`.
        """
        if not self.is_called:
            return frozenset()
        lexed = self._lexed
        naming = (name for name, words in lexed.words_by_template.items() if words & UNMISTAKABLE)
        codes = (code for name in naming for code in lexed.codes_of(name) if lex.words_of(code) & UNMISTAKABLE)
        strings = "\n".join([*_strings_in(self._values), *(text for code in codes for text in lex.strings(code))])
        found = {name for name in UNMISTAKABLE if name in strings}
        for name, content in self._files.items():
            if self._may_be_read(name) and not name.endswith(".md"):
                found.update(spelled_in(content, UNMISTAKABLE))
        decoding = (code for name in lexed.templates_with_all(_TPL_OF_ENCODED) for code in lexed.codes_of(name))
        if any(lex.words_of(code) >= _TPL_OF_ENCODED for code in decoding):
            found.add(_ANY_GENERATOR)
        return frozenset(found)

    @cached
    def _files_with_actions(self) -> list[str]:
        files = self._files.items()
        return [name for name, content in files if is_template(name) or (self._may_be_read(name) and b"{{" in content)]

    def _templates_in(self, name: str) -> list[str]:
        """The texts with actions that a file could give to `tpl`."""
        if name not in self._templates_by_file:
            if is_template(name):
                texts = [text for code in self._lexed.codes_of(name) for text in _templates_in_strings(code)]
            else:
                texts = _templates_in_file(name, self._files[name])
            self._templates_by_file[name] = texts
        return self._templates_by_file[name]

    def _may_be_read(self, name: str) -> bool:
        """Whether a file is no template, and a template may get at its text."""
        if is_template(name) or (is_crd_file(name) and len(self._files[name]) > _LARGE_CRD):
            return False
        return own_path(name) in ("values.yaml", "Chart.yaml") or self._reads_files

    @cached
    def _reads_files(self) -> bool:
        """Whether the chart may use `.Files`."""
        own = (content for name, content in self._files.items() if is_template(name) or own_path(name) == "values.yaml")
        given = _templates_among(self._values)
        return any(b"Files" in content for content in own) or any("Files" in text for text in given)


def spelled_in(text: bytes, words: Set[str], after: tuple[bytes, ...] = (b"",)) -> Iterator[str]:
    """Each of the words that directly follows one of `after`, in a line that is no comment."""
    for word in words:
        if word.encode() in text and any(_follows(match, after) for match in re.finditer(word.encode() + rb"\b", text)):
            yield word


def _follows(match: re.Match[bytes], after: tuple[bytes, ...]) -> bool:
    text, start = match.string, match.start()
    if not text.endswith(after, 0, start):
        return False
    return not text[text.rfind(b"\n", 0, start) + 1 : start].lstrip().startswith(b"#")


def _strings_in(values: dict[str, Any]) -> list[str]:
    """The keys and strings among values."""
    return [text for path, value in walk(values) for text in (path[-1], value) if isinstance(text, str)]


def _templates_among(values: dict[str, Any]) -> list[str]:
    return [text for text in _strings_in(values) if "{{" in text]


def _templates_in_strings(code: str) -> list[str]:
    return [text for text in lex.strings(code) if "{{" in text] if "{{" in code else []


def _templates_in_file(name: str, content: bytes) -> list[str]:
    if own_path(name) == "values.yaml":
        with suppress(Failure):
            return _templates_among(parse_values(content, name))
    return lex.readings(to_text(content))
