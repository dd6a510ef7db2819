"""Have helm evaluate the Go templates of an ApplicationSet as Argo CD would, many in one run."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from krmfn.base.results import Failure
from krmfn.base.text import readable
from krmfn.helm.binary import Helm, HelmFailure
from krmfn.helm.gotemplate import lex
from krmfn.helm.gotemplate.calls import CallRewriter, FunctionCall
from krmfn.helm.own_chart import evaluate
from krmfn.helm.stderr import template_fault
from krmfn.krm.config import fault

# Some templates, and the parameters that they are evaluated with.
Job = tuple[Sequence[str], Mapping[str, Any]]

# helm cannot be given functions, so each of Argo CD's becomes an expression over its arguments.
_FUNCTIONS = {
    "normalize": 'include "krmfn.normalize" {last}',
    "slugify": 'include "krmfn.slugify" (list {all})',
    # helm's own reads only maps, and hides an error in its result.
    "fromJson": 'mustFromJson (default "null" {last})',
    "fromYaml": 'mustFromJson (include "krmfn.fromYaml" {last})',
}
_ONLY_HELM_HAS = frozenset(
    {
        "fromJsonArray",
        "fromToml",
        "getHostByName",
        "include",
        "lookup",
        "mustToYaml",
        "required",
        "toToml",
        "toYamlPretty",
    }
)
# In Argo CD a cluster's labels and annotations are maps of strings, whose zero value is an empty string.
_MAPS_OF_STRINGS = (".metadata.labels", ".metadata.annotations")
_HELPERS = """\
{{- define "krmfn.normalize" }}{{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}{{ end }}
{{- define "krmfn.slugify" }}{{ $size := 50 }}{{ $isSmart := true }}
{{- if gt (len .) 1 }}{{ $size = int (first .) }}{{ end }}{{ if gt (len .) 2 }}{{ $isSmart = index . 1 }}{{ end }}
{{- $name := include "krmfn.normalize" (last .) }}{{ if not $isSmart }}{{ $name = trunc $size $name }}{{ end }}
{{- $slug := regexReplaceAll "[-.]+" $name "-" | trimAll "-" }}
{{- if and (gt $size 0) (gt (len $slug) $size) }}
{{- $slug = regexReplaceAll "-[^-]*$" (trunc (int (add1 $size)) $slug) "" | trunc $size }}
{{- end }}{{ $slug }}
{{- end }}
{{- define "krmfn.fromYaml" }}{{ $data := fromYaml . }}
{{- if and (eq (len $data) 1) (hasKey $data "Error") }}{{ fail "fromYaml was given no map in YAML" }}{{ end }}
{{- toJson $data }}
{{- end }}
"""
# As JSON in a string, the parameters keep their nulls.
_CALLER = """\
{{ range $job := mustFromJson .Values.jobs }}{{ range $job.templates }}
{{- include (print "set/templates/_" .) $job.parameters | b64enc }},{{ end }}{{ end }}"""


def evaluated(jobs: Sequence[Job], fields: Mapping[str, str], missing_key: str, helm: Helm) -> list[list[str]]:
    """Evaluate each template of each job. `fields` has each template, and where it stands.

    `missing_key` is Go's option of that name, which says what a key that a map lacks comes to.
    """
    numbers = {template: str(number) for number, template in enumerate(fields)}
    templates = {f"_{numbers[text]}": _rewritten(text, field, missing_key) for text, field in fields.items()}
    given = [{"templates": [numbers[text] for text in texts], "parameters": parameters} for texts, parameters in jobs]
    values = json.dumps({"jobs": json.dumps(given)})
    try:
        results = iter(evaluate(helm, "set", {"_helpers": _HELPERS, **templates}, _CALLER, values))
    except HelmFailure as failure:
        raise _complaint(failure.stderr, fields) from None
    return [[readable(next(results)) for _ in texts] for texts, _ in jobs]


def _rewritten(template: str, field: str, missing_key: str) -> str:
    """Rewrite a template for helm. Every line keeps its number."""
    pieces, done = [], 0
    for action in lex.actions(template):
        if not action.is_closed:
            raise Failure(fault(field, "a {{ is never closed; add the }}"))
        if unknown := sorted(lex.functions(action.code) & _ONLY_HELM_HAS):
            raise Failure(fault(field, f"Argo CD has no function {unknown[0]}; use one of Sprig's"))
        pieces += [template[done : action.start], action.with_code(_ForHelm(missing_key).rewrite(action.code))]
        done = action.end
    return "".join([*pieces, template[done:]])


class _ForHelm(CallRewriter):
    def __init__(self, missing_key: str) -> None:
        self._missing_key = missing_key
        # The rewritten operands that stand for a cluster's labels or annotations.
        self._maps_of_strings: set[str] = set()

    def operand(self, head: str, fields: str) -> str:
        """In helm, `.a.b` fails if `a` is missing and not if `b` is. In Go, neither fails, or with an option both."""
        if not fields or head[:1].isalpha():
            return head + fields
        text = head
        for name in fields[1:].split("."):
            # Other names may belong to what a function returns, as in `(semver .v).Major` and `(split "/" .path)._0`.
            if self._missing_key == "error" and (name[0].islower() or (not text and name[0] != "_")):
                text = f'(index (pluck "{name}" {text or "."}) 0)'
            else:
                text = f"{text}.{name}" if text == head else f"({text}).{name}"
        if fields.endswith(_MAPS_OF_STRINGS):
            self._maps_of_strings.add(text)
        elif self._missing_key == "zero" and fields.rpartition(".")[0].endswith(_MAPS_OF_STRINGS):
            return f'(default "" {text})'
        return text

    def call(self, call: FunctionCall) -> str | None:
        function, arguments = call.function, call.arguments
        if function == "index" and len(arguments) == 2 and arguments[0] in self._maps_of_strings:
            return f'default "" (index {" ".join(arguments)})'
        if function in _FUNCTIONS and arguments:
            return _FUNCTIONS[function].format(last=arguments[-1], all=" ".join(arguments))
        return None


def _complaint(stderr: str, fields: Mapping[str, str]) -> Failure:
    found = template_fault(stderr, r"set/templates/_\d+")
    if not found.template:
        return Failure(f"a template fails: {found.cause}")
    template, field = list(fields.items())[int(found.template.rpartition("_")[2])]
    cause = f"at <{found.code}>: {found.cause}" if found.code else found.cause
    if missing := re.match(r'(?:index \()?pluck "(\w+)"', found.code):
        cause = f'the parameters have no key "{missing[1]}"; give each of them one, or read it with `dig`'
    elif undefined := re.match(r'function "(\w+)" not defined', cause):
        cause += f"; with goTemplate, a parameter starts with a dot, as in .{undefined[1]}"
    line = f"line {found.line}: " if "\n" in template.strip() else ""
    return Failure(fault(field, line + cause))
