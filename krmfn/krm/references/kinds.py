"""What is known about what controllers make from a resource, and expect of its name.

A table's key is a `full_kind`, and `{name}` in a value stands for the resource's name.
"""

from krmfn.krm.kube.operators import ARGO, CERT_MANAGER, EXTERNAL_SECRETS, KEDA, PROMETHEUS, SEALED_SECRET
from krmfn.krm.resource import Resource

_CNPG = "Cluster.postgresql.cnpg.io"
_RABBITMQ = "RabbitmqCluster.rabbitmq.com"
_ELASTICSEARCH = "Elasticsearch.elasticsearch.k8s.elastic.co"
_KAFKA = "Kafka.kafka.strimzi.io"
_NAME = "app.kubernetes.io/name"
_MANAGED = {"app.kubernetes.io/instance": "{name}", "app.kubernetes.io/managed-by": "prometheus-operator"}
_SCRAPER = {**_MANAGED, "operator.prometheus.io/name": "{name}"}
POD_NAME = "statefulset.kubernetes.io/pod-name"

# The labels that a controller gives to the pods that it makes. A pod's name is taken without its number.
POD_LABELS: dict[str, dict[str, str]] = {
    "Job": {"job-name": "{name}", "batch.kubernetes.io/job-name": "{name}"},
    "StatefulSet": {POD_NAME: "{name}"},
    f"Alertmanager.{PROMETHEUS}": {
        **_MANAGED,
        _NAME: "alertmanager",
        "alertmanager": "{name}",
        POD_NAME: "alertmanager-{name}",
    },
    f"Prometheus.{PROMETHEUS}": {
        **_SCRAPER,
        _NAME: "prometheus",
        "prometheus": "{name}",
        POD_NAME: "prometheus-{name}",
    },
    f"PrometheusAgent.{PROMETHEUS}": {**_SCRAPER, _NAME: "prometheus-agent", POD_NAME: "prom-agent-{name}"},
    f"ThanosRuler.{PROMETHEUS}": {
        **_MANAGED,
        _NAME: "thanos-ruler",
        "thanos-ruler": "{name}",
        POD_NAME: "thanos-ruler-{name}",
    },
    _CNPG: {"cnpg.io/cluster": "{name}"},
    _ELASTICSEARCH: {
        "common.k8s.elastic.co/type": "elasticsearch",
        "elasticsearch.k8s.elastic.co/cluster-name": "{name}",
    },
    _KAFKA: {"strimzi.io/cluster": "{name}", "strimzi.io/kind": "Kafka", "strimzi.io/name": "{name}-kafka"},
    _RABBITMQ: {_NAME: "{name}", "app.kubernetes.io/component": "rabbitmq", "app.kubernetes.io/part-of": "rabbitmq"},
}
# By `full_kind`: the maps with further labels that a controller gives to some of the pods.
SOME_PODS_LABELS = {
    f"Rollout.{ARGO}": (
        *(f"spec/strategy/canary/{role}Metadata/labels" for role in ("canary", "stable")),
        *(f"spec/strategy/blueGreen/{role}Metadata/labels" for role in ("active", "preview")),
    ),
}
# Labels whose values only a running controller knows. They tell pods of one workload apart.
RUNTIME_LABELS = frozenset(
    (
        "apps.kubernetes.io/pod-index",
        "batch.kubernetes.io/job-completion-index",
        "cnpg.io/instanceRole",
        "cnpg.io/podRole",
        "controller-revision-hash",
        "isMaster",
        "operator.prometheus.io/shard",
        "pod-template-hash",
        "rollouts-pod-template-hash",
    )
)
# A label of one of these domains is given by an operator.
OPERATOR_DOMAINS = (
    "cnpg.io",
    "crunchydata.com",
    "k8s.elastic.co",
    "knative.dev",
    "operator.prometheus.io",
    "strimzi.io",
)

# The resources that a controller makes: their kind, the field that names one if any, and the name otherwise.
MADE_BY_CONTROLLER: dict[str, tuple[tuple[str, str, str], ...]] = {
    f"Alertmanager.{PROMETHEUS}": (
        ("Service", "", "alertmanager-operated"),
        ("StatefulSet", "", "alertmanager-{name}"),
    ),
    f"Certificate.{CERT_MANAGER}": (("Secret", "spec/secretName", ""),),
    f"ExternalSecret.{EXTERNAL_SECRETS}": (("Secret", "spec/target/name", "{name}"),),
    f"Prometheus.{PROMETHEUS}": (("Service", "", "prometheus-operated"), ("StatefulSet", "", "prometheus-{name}")),
    "SecretProviderClass.secrets-store.csi.x-k8s.io": (("Secret", "spec/secretObjects/secretName", ""),),
    SEALED_SECRET: (("Secret", "", "{name}"),),
    _CNPG: (
        *(("Service", "", f"{{name}}-{role}") for role in ("r", "ro", "rw")),
        *(("Secret", "", f"{{name}}-{role}") for role in ("app", "ca", "superuser")),
    ),
    _ELASTICSEARCH: (("Service", "", "{name}-es-http"), ("Secret", "", "{name}-es-elastic-user")),
    _KAFKA: (("Service", "", "{name}-kafka-bootstrap"), ("Secret", "", "{name}-cluster-ca-cert")),
    _RABBITMQ: (("Service", "", "{name}"), ("Secret", "", "{name}-default-user")),
}

LONGEST_NAME = 253
# Kinds whose name becomes part of a label or a host name, which end at 63 characters.
NAME_LIMITS = {
    "CronJob": 52,
    "Job": 63,
    "Service": 63,
    "StatefulSet": 52,
    f"Alertmanager.{PROMETHEUS}": 39,
    f"Prometheus.{PROMETHEUS}": 41,
    f"PrometheusAgent.{PROMETHEUS}": 41,
    f"ScaledJob.{KEDA}": 63,
    f"ScaledObject.{KEDA}": 54,
    "Service.serving.knative.dev": 63,
    f"ThanosRuler.{PROMETHEUS}": 39,
}
# A program looks for each of these under this very name, which no field spells.
EXPECTED_NAMES = {
    ("ConfigMap", "argo-rollouts-config"): "Argo Rollouts",
    ("ConfigMap", "argocd-cm"): "Argo CD",
    ("ConfigMap", "argocd-rbac-cm"): "Argo CD",
    ("ConfigMap", "aws-auth"): "EKS",
    ("Secret", "argocd-secret"): "Argo CD",
    ("ServiceAccount", "default"): "a pod that names no account",
}

# The resources of these groups tell a tool what to do with others, so what looks like a pod or a name in them is none.
_POLICY_AND_CONFIG_GROUPS = (
    "apiextensions.crossplane.io",
    "gatekeeper.sh",
    "kpt.dev",
    "kustomize.config.k8s.io",
    "kyverno.io",
)


def is_policy_or_config(resource: Resource) -> bool:
    """Whether a resource is a policy, or the config of a tool."""
    return resource.group.endswith(_POLICY_AND_CONFIG_GROUPS) or resource.api_version == "builtin"


def is_system_namespace(namespace: str) -> bool:
    """Whether a namespace belongs to the cluster, and so holds much that is not among the items."""
    return namespace in ("kube-system", "kube-public", "kube-node-lease") or namespace.startswith("openshift-")
