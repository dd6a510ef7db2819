"""The groups and kinds of common operators, and the `full_kind` by which tables know any kind."""

from krmfn.krm.kube.kinds import BUILT_IN
from krmfn.krm.resource import Resource

ARGO = "argoproj.io"
CERT_MANAGER = "cert-manager.io"
EXTERNAL_SECRETS = "external-secrets.io"
FLUX = "toolkit.fluxcd.io"
GATEWAY = "gateway.networking.k8s.io"
ISTIO = "networking.istio.io"
KEDA = "keda.sh"
PROMETHEUS = "monitoring.coreos.com"
SEALED_SECRET = "SealedSecret.bitnami.com"


def full_kinds(group: str, kinds: str) -> list[str]:
    """The table keys of some kinds of one group."""
    return [f"{kind}.{group}" for kind in kinds.split()]


# Group: (namespaced kinds, cluster-scoped kinds).
_SCOPES = {
    ARGO: ("AnalysisTemplate Application ApplicationSet AppProject Experiment Rollout", "ClusterAnalysisTemplate"),
    "autoscaling.k8s.io": ("VerticalPodAutoscaler", ""),
    "bitnami.com": ("SealedSecret", ""),
    CERT_MANAGER: ("Certificate Issuer", "ClusterIssuer"),
    EXTERNAL_SECRETS: ("ExternalSecret PushSecret SecretStore", "ClusterExternalSecret ClusterSecretStore"),
    GATEWAY: ("BackendTLSPolicy Gateway GRPCRoute HTTPRoute ReferenceGrant TCPRoute TLSRoute UDPRoute", "GatewayClass"),
    ISTIO: ("DestinationRule EnvoyFilter Gateway ServiceEntry Sidecar VirtualService", ""),
    KEDA: ("ScaledJob ScaledObject TriggerAuthentication", "ClusterTriggerAuthentication"),
    PROMETHEUS: (
        "Alertmanager AlertmanagerConfig PodMonitor Probe Prometheus PrometheusAgent PrometheusRule ScrapeConfig "
        "ServiceMonitor ThanosRuler",
        "",
    ),
    "secrets-store.csi.x-k8s.io": ("SecretProviderClass", ""),
    "security.istio.io": ("AuthorizationPolicy PeerAuthentication RequestAuthentication", ""),
}
# The operators' kinds, and whether each is namespaced.
OPERATOR_KINDS = {
    **{kind: True for group, (namespaced, _) in _SCOPES.items() for kind in full_kinds(group, namespaced)},
    **{kind: False for group, (_, cluster_scoped) in _SCOPES.items() for kind in full_kinds(group, cluster_scoped)},
}


def full_kind(resource: Resource) -> str:
    """A resource's key in the tables: `Service` if it is built in, else as in `Service.serving.knative.dev`."""
    group, kind = resource.group, resource.kind
    return kind if "." not in group or (group, kind) in BUILT_IN else f"{kind}.{group}"


def is_custom(kind: str) -> bool:
    """Whether a `full_kind` is not built in."""
    return "." in kind
