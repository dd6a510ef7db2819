"""Have helm evaluate a Go template over a request."""

import re
from pathlib import Path

from krmfn.base.results import Failure
from krmfn.base.text import to_text
from krmfn.crossplane.functions.go_templating.request import assignment
from krmfn.crossplane.functions.go_templating.rewrite import Syntax, rewritten
from krmfn.crossplane.protocol.data import Data
from krmfn.helm.binary import Helm, HelmFailure
from krmfn.helm.own_chart import evaluate
from krmfn.helm.stderr import template_fault
from krmfn.krm.context import Settings

_PATH = "go/templates/_template"
_HELPERS = Path(__file__).with_name("helpers")


def evaluated(template: str, syntax: Syntax, request: Data, settings: Settings) -> str:
    """What the template prints."""
    try:
        for_helm = rewritten(template, syntax)
    except Failure as failure:
        raise Failure(f"the template, {failure}") from None
    templates = {f"_{path.name}": path.read_text() for path in _HELPERS.glob("*.tpl")} | {"_template": for_helm}
    caller = f'{assignment(request)}{{{{ include "{_PATH}" $request | b64enc }}}},'
    try:
        (printed,) = evaluate(Helm(settings), "go", templates, caller)
    except HelmFailure as failure:
        raise Failure(_complaint(failure.stderr)) from None
    return to_text(printed)


def _complaint(stderr: str) -> str:
    """helm's error, in terms of the template as it was written."""
    fault = template_fault(stderr, _PATH)
    if not fault.template:
        has_line = re.match(r"line \d+: ", fault.cause)
        return f"the template, {fault.cause}" if has_line else f"the template fails: {fault.cause}"
    # What krmfn has rewritten would only puzzle.
    is_as_written = fault.code and '"krmfn.' not in fault.code and "$krmfn" not in fault.code
    place = f"at <{fault.code}>: " if is_as_written else ""
    return f"the template, line {fault.line}: {place}{fault.cause}"
