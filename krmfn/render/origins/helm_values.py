"""The values that a chart's templates get, as helm itself tells them."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from krmfn.base.results import Failure
from krmfn.base.text import from_base64
from krmfn.charts.metadata import read_map
from krmfn.helm import stderr
from krmfn.helm.binary import Helm, HelmFailure
from krmfn.helm.call import HelmCall
from krmfn.helm.gotemplate.chart_files import own_path
from krmfn.helm.own_chart import run_own_chart
from krmfn.krm.kube.kinds import KUBE_VERSION
from krmfn.krm.yaml.dump import dump
from krmfn.krm.yaml.load import load
from krmfn.release.values import Values

_TEMPLATE = b"""\
{{- define "subcharts" -}}
{{- $found := dict -}}
{{- range $key, $chart := .Subcharts }}{{ $_ := set $found $key (include "subcharts" $chart | fromJson) }}{{ end -}}
{{- toJson $found -}}
{{- end -}}
answer: {{ list .Values (include "subcharts" . | fromJson) | mustToJson | b64enc | quote }}
"""


class HelmValues(NamedTuple):
    """`.Values`, and the keys that lead to each subchart that is switched on."""

    values: dict[str, Any]
    subcharts: set[tuple[str, ...]]


def helm_values(helm: Helm, files: Mapping[str, bytes], values: Values) -> HelmValues:
    """Have helm merge `values` with the defaults of a chart, whose `files` are flattened.

    Its templates and schemas are left out, so values that they refuse are shown too.
    """
    chart = {name: file for name, file in files.items() if own_path(name) in ("values.yaml", "requirements.yaml")}
    for name in (name for name in files if own_path(name) == "Chart.yaml"):
        fields = read_map(files, name)
        chart[name] = dump({key: value for key, value in fields.items() if key != "kubeVersion"}).encode()
    chart["templates/values.yaml"] = _TEMPLATE
    call = HelmCall(
        name="values", namespace="default", kube_version=KUBE_VERSION, values=values.as_file(), flags=values.flags
    )
    try:
        printed = run_own_chart(helm, chart, call)
    except HelmFailure as failure:
        raise Failure(stderr.error_message(failure.stderr, values.secrets, {}), code="helm-failed") from None
    merged, subcharts = json.loads(from_base64(load(printed)["answer"]) or b"")
    return HelmValues(merged or {}, set(_paths(subcharts, ())))


def _paths(subcharts: dict[str, Any], above: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    for key, inner in subcharts.items():
        yield (*above, key)
        yield from _paths(inner, (*above, key))
