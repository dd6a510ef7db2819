"""The words and the code in the actions of a chart's files. Each file is lexed once, and only if it may matter."""

from collections.abc import Mapping, Set
from typing import NamedTuple

from krmfn.base.lazy import cached
from krmfn.base.text import to_text
from krmfn.helm.gotemplate import lex
from krmfn.helm.gotemplate.chart_files import is_template


class _Actions(NamedTuple):
    """Those of one file."""

    # What stands within each, once.
    insides: list[str]
    # The words in those, a quick way to rule the file out.
    words: set[str]


class LexedFiles:
    """A chart's files, by their paths."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.files = files
        self._actions_by_file: dict[str, _Actions] = {}

    def mentions(self, name: str, wanted: Set[str]) -> bool:
        """Whether the actions of a file have any of these words."""
        # Searching is quicker than lexing for a single word, or in a file that is no template and may be binary.
        is_searched = name not in self._actions_by_file and (len(wanted) == 1 or not is_template(name))
        if is_searched and not any(word.encode() in self.files[name] for word in wanted):
            return False
        return not wanted.isdisjoint(self._actions(name).words)

    def codes_of(self, name: str) -> list[str]:
        """The code of each of a file's actions, once. Unlike in `lex.codes`, one that is never closed counts."""
        return [code for inside in self._actions(name).insides if (code := lex.code_of(inside))]

    def templates_with_all(self, words: Set[str]) -> list[str]:
        """The templates whose actions have each of these words."""
        return [name for name, its_words in self.words_by_template.items() if its_words >= words]

    @cached
    def words_by_template(self) -> dict[str, set[str]]:
        """The words in the actions of each template."""
        return {name: self._actions(name).words for name in self.files if is_template(name)}

    def _actions(self, name: str) -> _Actions:
        if name not in self._actions_by_file:
            text = to_text(self.files[name])
            readings = [text] if is_template(name) else lex.readings(text)
            insides = [inside for reading in readings for inside in lex.insides(reading)]
            self._actions_by_file[name] = _Actions(insides, lex.words_of(" ".join(insides)))
        return self._actions_by_file[name]
