"""What helm assumes of a cluster when it is told nothing."""

from krmfn.base.cache import Cache
from krmfn.base.results import Failure
from krmfn.helm import stderr
from krmfn.helm.binary import Helm, HelmFailure
from krmfn.helm.call import HelmCall
from krmfn.helm.own_chart import run_own_chart
from krmfn.krm.yaml.load import load

_AREA = "kube-versions"
_PROBE = {
    "Chart.yaml": b"{apiVersion: v2, name: probe, version: 1.0.0}\n",
    "templates/version.yaml": b'version: {{ .Capabilities.KubeVersion.Version | trimPrefix "v" | quote }}\n',
}


def default_kube_version(helm: Helm, cache: Cache) -> str:
    """Ask helm for the version of Kubernetes that it was built for. The answer is cached."""
    if known := cache.read(_AREA, helm.build):
        return known.decode()
    call = HelmCall(name="probe", namespace="default", kube_version="")
    try:
        version: str = load(run_own_chart(helm, _PROBE, call))["version"]
    except HelmFailure as failure:
        raise Failure(stderr.error_message(failure.stderr, frozenset(), {}), code="helm-failed") from None
    cache.write(_AREA, helm.build, version.encode())
    return version
