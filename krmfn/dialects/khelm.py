"""khelm's ChartRenderer, and its ConfigMap form."""

from collections.abc import Mapping
from typing import Any

from krmfn.charts.source import Source
from krmfn.dialects.situation import Situation
from krmfn.helm.release import (
    Plan,
    Release,
    kube_version_fault,
    name_fault,
    namespace_fault,
    output_fault,
    version_fault,
)
from krmfn.helm.values import Inline, ValueFile
from krmfn.krm.config import Config
from krmfn.krm.kinds import KUBE_VERSION
from krmfn.krm.record import Record


class ChartRenderer(Record):
    name: str
    chart: str
    repository: str = ""
    version: str = ""
    namespace: str = "default"
    value_files: tuple[str, ...] = ()
    values: Mapping[str, Any] = {}
    kube_version: str = KUBE_VERSION
    api_versions: tuple[str, ...] = ()
    output_path: str = "generated-manifest.yaml"

    def faults(self) -> list[tuple[str, str]]:
        faults = [
            ("name", name_fault(self.name)),
            ("namespace", namespace_fault(self.namespace)),
            ("version", version_fault(self.version)),
            ("kubeVersion", kube_version_fault(self.kube_version)),
            ("outputPath", output_fault(self.output_path)),
        ]
        return [(field, message) for field, message in faults if message]


def translate(config: Config, situation: Situation) -> Plan:
    resource = config.resource
    defaults = {"name": resource.name, "namespace": resource.namespace or None} if resource else {}
    spec = config.replace(fields=defaults | dict(config.fields)).read(ChartRenderer)
    release = Release(
        name=spec.name,
        source=Source(chart=spec.chart, repository=spec.repository, version=spec.version),
        namespace=spec.namespace,
        layers=(*(ValueFile(name=name) for name in spec.value_files), Inline(values=spec.values)),
        kube_version=spec.kube_version,
        api_versions=spec.api_versions,
        hooks="all",
        fill_namespace=False,
        output=spec.output_path,
        takes_over="same files",
    )
    return Plan(site=situation.site, releases=(release,))
