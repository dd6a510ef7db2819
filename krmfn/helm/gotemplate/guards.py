"""The resources that a chart prints only under a condition that reads `.Capabilities.APIVersions`.

This is read from the templates alone, and errs on the side of finding too many.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from krmfn.base.lazy import cached
from krmfn.base.text import to_text
from krmfn.helm.gotemplate import lex
from krmfn.helm.gotemplate.chart_files import is_template
from krmfn.helm.gotemplate.parse import OPENS_A_BLOCK, Action

_API_LIST = "APIVersions"
_API_VERSION_OR_KIND = re.compile(r"""(?m)^(apiVersion|kind):[ \t]*["']?([\w./-]*)""")


class GuardedResource(NamedTuple):
    """A resource in a template, and what decides whether it is printed."""

    template: str
    # Each is empty if the template computes it.
    api_version: str
    kind: str
    # The code of the `if`s whose first branch it stands in, in the template itself.
    required: tuple[str, ...]
    # The code of all conditions around it, and of the variables and helpers that those use.
    codes: frozenset[str]
    # What those helpers print.
    texts: frozenset[str]


class _Branch(NamedTuple):
    """The conditions around some part of a template."""

    conditions: tuple[str, ...] = ()
    required: tuple[str, ...] = ()


class _Body:
    """A template file without its `define`s, or one `define`."""

    def __init__(self) -> None:
        self.codes: list[str] = []
        self.texts: list[str] = []
        # The branch, the apiVersion and the kind of each.
        self.resources: list[tuple[_Branch, str, str]] = []
        # The branch and the code of each action that may print another template.
        self.includes: list[tuple[_Branch, str]] = []
        # Each branch that has an action. The `end` of a block stands within it.
        self.branches: dict[_Branch, None] = {}
        # By variable: the actions that assign to it, and the conditions around those.
        self.assignments: dict[str, set[str]] = {}
        self._api_version = ""

    def add_text(self, text: str, branch: _Branch) -> None:
        self.texts.append(text)
        for key, value in _API_VERSION_OR_KIND.findall(text):
            if key == "apiVersion":
                self._api_version = value
            else:
                self.resources.append((branch, self._api_version, value))

    def add_action(self, action: Action, branch: _Branch) -> None:
        self.codes.append(action.code)
        self.branches[branch] = None
        if "$" in action.code and "=" in action.code:
            for variable in action.expression.variables:
                self.assignments.setdefault(variable, set()).update((action.code, *branch.conditions))
        if action.keyword in ("", "template", "block") and lex.included_names(action.code):
            self.includes.append((branch, action.code))

    def with_assignments(self, codes: Iterable[str]) -> set[str]:
        """The given actions, and those that give their variables a value."""
        found = set(codes)
        pending = list(found)
        for code in pending:
            for variable in re.findall(r"\$\w+", code):
                pending += (new := self.assignments.get(variable, set()) - found)
                found |= new
        return found


class Guards:
    """Finds the guarded resources in a chart's `files`, which include those of its subcharts."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._texts = {name: to_text(content) for name, content in files.items() if is_template(name)}
        self._bodies: dict[str, _Body] = {}
        self._defines: dict[str, list[_Body]] = {}
        self._resources_by_define: dict[str, list[GuardedResource]] = {}
        for name, text in self._texts.items():
            if re.search(r"\{\{-?\s*(define|block)\b", text):
                self._body_of(name)

    def guarded_resources(self) -> Iterator[GuardedResource]:
        """Each resource whose conditions read the list of APIs, once for each template that prints it."""
        for name, text in self._texts.items():
            is_printed = not name.rpartition("/")[2].startswith("_") and not name.endswith("/NOTES.txt")
            if is_printed and any(word in text for word in self._words_that_read_list):
                body = self._body_of(name)
                for resource in self._resources_of(body) or self._unknown_resources_of(body):
                    if any(_API_LIST in code for code in resource.codes):
                        yield resource._replace(template=name)

    @cached
    def _words_that_read_list(self) -> list[str]:
        """`APIVersions`, and the name of each helper that reads the list or includes one that does."""
        callers: dict[str, set[str]] = {}
        for name, bodies in self._defines.items():
            for code in (code for body in bodies for code in body.codes):
                for helper in lex.included_names(code):
                    callers.setdefault(helper, set()).add(name)
                if _API_LIST in code:
                    callers.setdefault(_API_LIST, set()).add(name)
        words = [_API_LIST]
        for word in words:
            words += sorted(callers.pop(word, ()))
        return list(dict.fromkeys(words))

    def _resources_of(self, body: _Body) -> list[GuardedResource]:
        """Each resource that a body prints itself or through a helper."""
        found = []
        for branch, api_version, kind in body.resources:
            codes, texts = self._with_helpers(body.with_assignments(branch.conditions))
            found.append(GuardedResource("", api_version, kind, branch.required, codes, texts))
        for branch, code in body.includes:
            for inner in (one for name in lex.included_names(code) for one in self._resources_of_define(name)):
                codes, texts = self._with_helpers(body.with_assignments(branch.conditions))
                # The helper's conditions may test what it is given.
                codes |= body.with_assignments([code]) | inner.codes
                found.append(inner._replace(required=branch.required, codes=codes, texts=texts | inner.texts))
        return list(dict.fromkeys(found))

    def _unknown_resources_of(self, body: _Body) -> list[GuardedResource]:
        """A resource of unknown kind for each branch, for a body with no `kind:` line, as with `toYaml` or `tpl`."""
        return [
            GuardedResource("", "", "", branch.required, *self._with_helpers(body.with_assignments(branch.conditions)))
            for branch in body.branches
        ]

    def _resources_of_define(self, name: str) -> list[GuardedResource]:
        if name not in self._resources_by_define:
            # A helper may include itself.
            self._resources_by_define[name] = []
            found = [resource for body in self._defines.get(name, ()) for resource in self._resources_of(body)]
            self._resources_by_define[name] = _joined_by_kind(found)
        return self._resources_by_define[name]

    def _with_helpers(self, conditions: set[str]) -> tuple[frozenset[str], frozenset[str]]:
        """Some conditions with the code of the helpers that they include, and the text of those helpers."""
        codes = list(conditions)
        texts: set[str] = set()
        seen: set[str] = set()
        for code in codes:
            for name in set(lex.included_names(code)) - seen:
                seen.add(name)
                for body in self._defines.get(name, ()):
                    codes += body.codes
                    texts.update(body.texts)
        return frozenset(codes), frozenset(texts)

    def _body_of(self, template: str) -> _Body:
        if template not in self._bodies:
            self._bodies[template] = self._read(self._texts[template])
        return self._bodies[template]

    def _read(self, text: str) -> _Body:
        """Read a file, and note its `define`s."""
        top = _Body()
        stack, done = [(top, _Branch())], 0
        for span in lex.actions(text):
            body, branch = stack[-1]
            body.add_text(text[done : span.start], branch)
            done, action = span.end, Action(span.code)
            body.add_action(action, branch)
            if action.keyword in ("define", "block"):
                stack.append((_Body(), _Branch()))
                self._defines.setdefault("".join(lex.strings(action.code)[:1]), []).append(stack[-1][0])
            elif action.keyword in OPENS_A_BLOCK:
                required = (*branch.required, action.code) if action.keyword == "if" else branch.required
                stack.append((body, _Branch((*branch.conditions, action.code), required)))
            elif action.keyword.startswith("else") and len(stack) > 1:
                stack[-1] = body, _Branch((*branch.conditions, action.code), stack[-2][1].required)
            elif action.keyword == "end" and len(stack) > 1:
                stack.pop()
        top.add_text(text[done:], _Branch())
        return top


def _joined_by_kind(resources: Sequence[GuardedResource]) -> list[GuardedResource]:
    """One resource for each kind, so that helpers which include each other many times do not multiply them."""
    by_kind: dict[tuple[str, str], GuardedResource] = {}
    for one in resources:
        first = by_kind.get((one.api_version, one.kind), one)
        by_kind[one.api_version, one.kind] = first._replace(
            codes=first.codes | one.codes, texts=first.texts | one.texts
        )
    return list(by_kind.values())
