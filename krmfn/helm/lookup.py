"""Run helm so that a chart's `lookup` finds the earlier output, as it would on `helm upgrade`."""

import json
from collections.abc import Mapping

from krmfn.charts.archive import pack
from krmfn.helm.manifests import split
from krmfn.helm.runs import Output, Runs
from krmfn.helm.stand_in import Cluster, serving
from krmfn.helm.values import from_base64, leaves
from krmfn.krm.resource import Resource

_ASK_CAPABILITIES = {
    "Chart.yaml": b"apiVersion: v2\nname: capabilities\nversion: 1.0.0\n",
    "templates/ask.yaml": b"apiVersion: v1\nkind: A\nmetadata: {name: a}\nis: {{ toJson .Capabilities | quote }}\n",
}


def looked_up(runs: Runs, plain: Output, earlier: Mapping[str, Resource], twice: bool) -> list[Output]:
    """With `twice`, also a second run, at another time."""
    call = runs.call.replace(values=b"{}\n", flags=())
    (answer,), _ = split(runs.helm.template(pack(_ASK_CAPABILITIES), call).out, call.name, call.namespace)
    capabilities = json.loads(answer.resource["is"])
    secrets = [
        form
        for item in earlier.values()
        if item.kind == "Secret"
        for _, text in leaves([item.peek("data"), item.peek("stringData")])
        for form in (text, (from_base64(text) or b"").decode(errors="replace"))
    ]
    outputs = []
    for later in (False, True) if twice else (False,):
        if later:
            runs.wait_for_the_clock()
        cluster = Cluster(capabilities, [manifest.resource for manifest in plain.manifests], earlier, call)
        with serving(cluster) as kubeconfig:
            outputs.append(runs.run(later, kubeconfig=kubeconfig, secrets=secrets))
    return outputs
