"""Run helm so that a chart's `lookup` finds the earlier output, as it would on `helm upgrade`."""

import json
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from krmfn.base.results import Result, listed, warning
from krmfn.helm.binary import Helm
from krmfn.helm.call import HelmCall
from krmfn.helm.output import HelmOutput, Manifest, by_id, read_output
from krmfn.helm.own_chart import run_own_chart
from krmfn.helm.template import ChartFailure, RunOptions, Templater
from krmfn.krm.kube.secrets import secret_texts
from krmfn.krm.resource import Resource
from krmfn.render.generated.lookup_api import LookupApi
from krmfn.render.generated.server_fields import made_up_uid
from krmfn.render.generated.stable import named

_CAPABILITIES_CHART = {
    "Chart.yaml": b"apiVersion: v2\nname: capabilities\nversion: 1.0.0\n",
    "templates/ask.yaml": b"apiVersion: v1\nkind: A\nmetadata: {name: a}\nis: {{ toJson .Capabilities | quote }}\n",
}


class Lookups:
    """Runs of helm for one release against a stand-in server. `plain` is what helm gave without one."""

    def __init__(self, templater: Templater, plain: Sequence[Manifest]) -> None:
        self.templater, self.plain = templater, plain
        # The API version and kind of what the chart prints only when `lookup` finds something.
        self._further_kinds: set[tuple[str, str]] = set()
        # The ids of what `lookup` has found in the latest run.
        self.found: set[str] = set()

    def run(self, shown: Mapping[str, Resource], clock_shift: int = 0) -> HelmOutput:
        """A run in which `lookup` finds the `shown` resources, which are given by id.

        Its warnings are only those that a plain run cannot give.
        """
        secrets = frozenset(text for item in shown.values() for text in secret_texts(item))
        options = RunOptions(clock_shift=clock_shift, server=lambda: self._server(shown), secrets=secrets)
        while True:
            try:
                output = self.templater.run(options)
            except ChartFailure as failure:
                # helm 4 insists that the server knows each kind that it has rendered.
                if self._further_kinds.issuperset(failure.unknown_kinds):
                    raise
                self._further_kinds.update(failure.unknown_kinds)
            else:
                warnings = (*_uid_warnings(output.manifests, shown), *self._address_warnings(shown))
                return output.replace(warnings=warnings)

    def _address_warnings(self, shown: Mapping[str, Resource]) -> list[Result]:
        if not any(item.kind == "Service" and not item.peek("spec", "clusterIP") for item in shown.values()):
            return []
        templates = self.templater.copy.scan.lexed.templates_with_all({"lookup", "Service", "clusterIP"})
        message = (
            f"{listed(templates)} asks `lookup` for a Service's clusterIP, which only a cluster knows, and gets none; "
            "check what it prints there, and set the address in the release's values if it is needed"
        )
        return [warning("unknown-address", message)] if templates else []

    def _server(self, shown: Mapping[str, Resource]) -> AbstractContextManager[bytes]:
        # It takes long to load TLS and HTTP.
        from krmfn.render.generated.lookup_server import serving

        rendered = [manifest.resource for manifest in self.plain]
        api = LookupApi(self._capabilities, self.templater.call, shown, rendered, self._further_kinds)
        self.found = api.found
        return serving(api)

    @property
    def _capabilities(self) -> Any:
        """The `.Capabilities` of a plain run, which the server must make helm see again."""
        helm, own = self.templater.helm, self.templater.call
        call = HelmCall(name="ask", namespace="default", kube_version=own.kube_version, api_versions=own.api_versions)
        return helm.once(("capabilities", call.kube_version, call.api_versions), lambda: _ask_capabilities(helm, call))


def _ask_capabilities(helm: Helm, call: HelmCall) -> Any:
    printed = run_own_chart(helm, _CAPABILITIES_CHART, call)
    (answer,) = read_output(printed, call.name, call.namespace).manifests
    return json.loads(answer.resource["is"])


def with_withheld(
    upgraded: Sequence[Manifest], plain: Sequence[Manifest], earlier: Mapping[str, Resource]
) -> tuple[Manifest, ...]:
    """`upgraded`, and then the resources that the chart prints only while `lookup` does not find them.

    Pruning those would lose a password or a volume.
    """
    printed = by_id(upgraded)
    return (*upgraded, *(manifest for manifest in plain if manifest.id not in printed and manifest.id in earlier))


def _uid_warnings(manifests: Sequence[Manifest], shown: Mapping[str, Resource]) -> list[Result]:
    """A cluster deletes a resource whose owner has a UID that it does not know."""
    made_up = set(map(made_up_uid, shown))
    warnings = []
    for manifest in manifests:
        references = manifest.resource.peek("metadata", "ownerReferences")
        uids = (
            [owner.get("uid") for owner in references if isinstance(owner, dict)]
            if isinstance(references, list)
            else []
        )
        if any(isinstance(uid, str) and uid in made_up for uid in uids):
            message = (
                f"{named(manifest.resource)} names its owner by a UID from `lookup`, which only a cluster knows, "
                "so a cluster would delete it; remove its ownerReferences with a patch"
            )
            warnings.append(warning("made-up-uid", message))
    return warnings
