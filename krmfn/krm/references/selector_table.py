"""The label selectors whose shape does not say what they select."""

from typing import NamedTuple

from krmfn.krm.kube.operators import GATEWAY, ISTIO, PROMETHEUS, full_kinds

POD = "Pod"
ANY_KIND = "*"


class SelectorField(NamedTuple):
    """A selector, and the kind that it selects."""

    kind: str
    path: str
    # Whether it is a plain map of labels, and not one of `matchLabels` and `matchExpressions`.
    is_plain: bool = False


_MONITORS = (
    SelectorField("PodMonitor", "spec/podMonitorSelector"),
    SelectorField("Probe", "spec/probeSelector"),
    SelectorField("PrometheusRule", "spec/ruleSelector"),
    SelectorField("ScrapeConfig", "spec/scrapeConfigSelector"),
    SelectorField("ServiceMonitor", "spec/serviceMonitorSelector"),
)
_CILIUM = tuple(
    SelectorField(POD, f"spec/{path}") for path in ("endpointSelector", "ingress/fromEndpoints", "egress/toEndpoints")
)

# By `full_kind`.
SELECTOR_FIELDS: dict[str, tuple[SelectorField, ...]] = {
    "ClusterRole": (SelectorField("ClusterRole", "aggregationRule/clusterRoleSelectors"),),
    "PersistentVolumeClaim": (SelectorField("PersistentVolume", "spec/selector"),),
    **dict.fromkeys(("ReplicationController", "Service"), (SelectorField(POD, "spec/selector", is_plain=True),)),
    "StatefulSet": (SelectorField("PersistentVolume", "spec/volumeClaimTemplates/spec/selector"),),
    **dict.fromkeys(full_kinds("cilium.io", "CiliumClusterwideNetworkPolicy CiliumNetworkPolicy"), _CILIUM),
    "DeploymentConfig.apps.openshift.io": (SelectorField(POD, "spec/selector", is_plain=True),),
    f"Gateway.{GATEWAY}": (SelectorField("Namespace", "spec/listeners/allowedRoutes/namespaces/selector"),),
    f"Gateway.{ISTIO}": (SelectorField(POD, "spec/selector", is_plain=True),),
    f"DestinationRule.{ISTIO}": (SelectorField(POD, "spec/subsets/labels", is_plain=True),),
    **dict.fromkeys(
        full_kinds(ISTIO, "EnvoyFilter ServiceEntry Sidecar"),
        (SelectorField(POD, "spec/workloadSelector/labels", is_plain=True),),
    ),
    f"Alertmanager.{PROMETHEUS}": (SelectorField("AlertmanagerConfig", "spec/alertmanagerConfigSelector"),),
    f"Probe.{PROMETHEUS}": (SelectorField("Ingress", "spec/targets/ingress/selector"),),
    **dict.fromkeys(full_kinds(PROMETHEUS, "Prometheus PrometheusAgent ThanosRuler"), _MONITORS),
    f"ServiceMonitor.{PROMETHEUS}": (SelectorField("Service", "spec/selector"),),
    "VMServiceScrape.operator.victoriametrics.com": (SelectorField("Service", "spec/selector"),),
}
# In any kind, by the key of a map with `matchLabels` or `matchExpressions`. Another `fooSelector` selects the kind Foo.
SELECTOR_KEYS = {
    **dict.fromkeys(("labelSelector", "selector", "workloadSelector"), POD),
    "objectSelector": ANY_KIND,
}
# Below these keys, a selector picks metrics.
METRIC_KEYS = ("metric", "metrics")
# The labels that hold a namespace's name. helm and many users give it `name`.
NAMESPACE_LABELS = ("kubernetes.io/metadata.name", "name")
# Cilium selects a pod's namespace as if it were a label, and lets a key say where its label is from.
POD_NAMESPACE_LABEL = "io.kubernetes.pod.namespace"
LABEL_SOURCES = ("any", "k8s")
