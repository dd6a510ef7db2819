"""The fields in which one resource names another: the words that give a field away, and the fields that have none."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from krmfn.krm.kube.kinds import CRD
from krmfn.krm.kube.operators import (
    ARGO,
    CERT_MANAGER,
    EXTERNAL_SECRETS,
    FLUX,
    GATEWAY,
    ISTIO,
    KEDA,
    PROMETHEUS,
    full_kinds,
)

# These two stand in the place of a kind, for a value that names no resource directly.
HOST = "a host"
JOB = "a Prometheus job"

NAMESPACE = "Namespace"
# What a map of `name` and `key` names, if its own key does not say. Of two with one name, it is the Secret.
KEY_HOLDERS = ("Secret", "ConfigMap")
# What Traefik spells as `namespace-name@kubernetescrd`.
TRAEFIK_KINDS = ("Middleware", "MiddlewareTCP", "ServersTransport", "TLSOption", "TLSStore", "TraefikService")
WEBHOOKS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")

# The last words of a key, flag or variable, and the kinds that its value may name.
_BY_WORDS = {
    **dict.fromkeys(("addr", "address", "addresses", "dns", "endpoint", "host", "server", "uri", "url"), (HOST,)),
    **dict.fromkeys(("dbhost", "pghost", "upstream"), (HOST,)),
    **dict.fromkeys(("existingclaim", "claimname", "persistentvolumeclaim", "pvc"), ("PersistentVolumeClaim",)),
    **dict.fromkeys(("service", "subdomain", "svc"), ("Service",)),
    **dict.fromkeys(("webhook", "webhookconfig", "webhookconfiguration"), WEBHOOKS),
    **{
        kind.lower(): (kind,)
        for kind in (
            *("ClusterIssuer", "ConfigMap", "DaemonSet", "Deployment", "GatewayClass", "IngressClass", "Issuer"),
            *("Middleware", "Namespace", "PriorityClass", "ResourceClaimTemplate", "RuntimeClass"),
            *("Secret", "SecretProviderClass", "SecretStore", "ServiceAccount", "StatefulSet", "StorageClass"),
            "VolumeAttributesClass",
        )
    },
    "job": (JOB,),
    **dict.fromkeys(("exportto", "ns"), (NAMESPACE,)),
    "resourceclaimname": ("ResourceClaim",),
    "sslcertificate": ("Secret",),
}
# A map with a `name` below `servers` or `webhooks` declares one, and points at nothing.
ONLY_AS_TEXT = (HOST, JOB, *WEBHOOKS)
# Words that may follow those, as in `secretKeyRef` and `serviceName`.
_ENDINGS = ("name", "names", "ref", "refs", "reference")
# Last words of a key whose value only looks like `namespace/name` or `host:port`.
_OTHER_THINGS = ("branch", "bucket", "dir", "file", "image", "key", "path", "prefix", "repo", "repository", "topic")
# `OTEL_SERVICE_NAME` is what a program calls itself, and `VAULT_NAMESPACE` is none of Kubernetes'.
_TRACERS = {"apm", "dd", "jaeger", "otel", "tracing"}
_OTHER_MEANINGS = {"Service": _TRACERS, NAMESPACE: {*_TRACERS, "metrics", "statsd", "temporal", "vault"}}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


@lru_cache(maxsize=4096)
def kinds_named_by(key: str) -> tuple[str, ...] | None:
    """The kinds that a key such as `tlsSecretRef`, `--configmap` or `DB_HOST` names.

    Empty if the key does not say, and None if it says that the value is no reference.
    """
    words = [word.lower() for word in _WORD.findall(key)]
    if words[-2:] == ["key", "ref"]:
        del words[-2:]
    if len(words) > 1 and words[-1] in ("hostname", "hostnames"):
        return (HOST,)
    while words:
        for count in (3, 2, 1):
            ending = "".join(words[-count:])
            if kinds := _BY_WORDS.get(ending) or _BY_WORDS.get(ending.removesuffix("s")):
                return kinds if _OTHER_MEANINGS.get(kinds[0], set()).isdisjoint(words) else None
        last = words.pop()
        if last.removesuffix("s") in _OTHER_THINGS:
            return None
        if last not in _ENDINGS:
            break
    return ()


# plain: the target must be in the same namespace. object: a `namespace` may be put beside the name.
# slashed: `namespace/` may be put before it. dotted: `.namespace` may be put after it.
# host: it is a Service's host name. hosts of: it is `namespace/host`, where each part may be a wildcard.
Form = Literal["plain", "object", "slashed", "dotted", "host", "hosts of"]


class NameField(NamedTuple):
    """A field that holds a name. Beside a field `name`, a `kind` and a `namespace` are obeyed."""

    kind: str
    path: str
    form: Form = "plain"


def _objects(kind: str, *paths: str) -> tuple[NameField, ...]:
    return tuple(NameField(kind, f"{path}/name", "object") for path in paths)


def _plain(kind: str, *paths: str) -> tuple[NameField, ...]:
    return tuple(NameField(kind, path) for path in paths)


_CANARY = "spec/strategy/canary"
_ANALYSES = (
    f"{_CANARY}/analysis",
    f"{_CANARY}/steps/analysis",
    "spec/strategy/blueGreen/prePromotionAnalysis",
    "spec/strategy/blueGreen/postPromotionAnalysis",
)
_GATEWAY_PLUGIN = rf"{_CANARY}/trafficRouting/plugins/argoproj-labs\/gatewayAPI"
_ROUTES = {"grpcRoute": "GRPCRoute", "httpRoute": "HTTPRoute", "tcpRoute": "TCPRoute", "tlsRoute": "TLSRoute"}
_ROLLOUT = (
    *(
        NameField(kind, f"{analysis}/templates/templateName")
        for analysis in _ANALYSES
        for kind in ("AnalysisTemplate", "ClusterAnalysisTemplate")
    ),
    NameField("AnalysisTemplate", f"{_CANARY}/steps/experiment/analyses/templateName"),
    NameField("DestinationRule", f"{_CANARY}/trafficRouting/istio/destinationRule/name"),
    *_plain("Ingress", *(f"{_CANARY}/trafficRouting/{key}" for key in ("alb/ingress", "alb/ingresses"))),
    *_plain("Ingress", *(f"{_CANARY}/trafficRouting/nginx/{key}" for key in ("stableIngress", "stableIngresses"))),
    NameField("VirtualService", f"{_CANARY}/trafficRouting/istio/virtualService/name", "dotted"),
    NameField("VirtualService", f"{_CANARY}/trafficRouting/istio/virtualServices/name", "dotted"),
    NameField("TraefikService", f"{_CANARY}/trafficRouting/traefik/weightedTraefikServiceName"),
    *(NameField(kind, f"{_GATEWAY_PLUGIN}/{key}", "object") for key, kind in _ROUTES.items()),
    *(NameField(kind, f"{_GATEWAY_PLUGIN}/{key}s/name") for key, kind in _ROUTES.items()),
)
_ROUTE = (
    *_objects("Gateway", "spec/parentRefs"),
    *_objects("Service", "spec/rules/backendRefs", "spec/rules/filters/requestMirror/backendRef"),
)
_INGRESS_ROUTE = (
    *_objects("Middleware", "spec/routes/middlewares"),
    *_objects("Service", "spec/routes/services"),
    *_objects("TLSOption", "spec/tls/options"),
)
_SCALED = (NameField("Deployment", "spec/scaleTargetRef/name"),)
_TRIGGERS = (NameField("TriggerAuthentication", "spec/triggers/authenticationRef/name"),)

# By `full_kind`. What `kinds_named_by` or a `kind` beside the name gives away is here only if it takes a namespace.
NAME_FIELDS: dict[str, tuple[NameField, ...]] = {
    "APIService": _objects("Service", "spec/service"),
    **dict.fromkeys(("ClusterRoleBinding", "RoleBinding"), _objects("ServiceAccount", "subjects")),
    CRD: _objects("Service", "spec/conversion/webhook/clientConfig/service"),
    "EndpointSlice": (NameField("Service", r"metadata/labels/kubernetes.io\/service-name"),),
    "HorizontalPodAutoscaler": _SCALED,
    "MutatingAdmissionPolicyBinding": (NameField("MutatingAdmissionPolicy", "spec/policyName"),),
    "PersistentVolume": _objects("PersistentVolumeClaim", "spec/claimRef"),
    "PersistentVolumeClaim": (NameField("PersistentVolume", "spec/volumeName"),),
    "ValidatingAdmissionPolicyBinding": (NameField("ValidatingAdmissionPolicy", "spec/policyName"),),
    **dict.fromkeys(WEBHOOKS, _objects("Service", "webhooks/clientConfig/service")),
    f"Alertmanager.{PROMETHEUS}": (NameField("AlertmanagerConfig", "spec/alertmanagerConfiguration/name"),),
    f"Certificate.{CERT_MANAGER}": (NameField(HOST, "spec/commonName", "host"),),
    f"ExternalSecret.{EXTERNAL_SECRETS}": (NameField("Secret", "spec/target/name"),),
    f"Gateway.{GATEWAY}": _objects("Secret", "spec/listeners/tls/certificateRefs"),
    f"Gateway.{ISTIO}": (
        NameField("Secret", "spec/servers/tls/credentialName"),
        NameField(HOST, "spec/servers/hosts", "hosts of"),
    ),
    f"Sidecar.{ISTIO}": (NameField(HOST, "spec/egress/hosts", "hosts of"),),
    f"Prometheus.{PROMETHEUS}": _objects("Service", "spec/alerting/alertmanagers"),
    f"Alert.notification.{FLUX}": (
        *_objects("Kustomization", "spec/eventSources"),
        NameField("Provider", "spec/providerRef/name"),
    ),
    f"HelmRelease.helm.{FLUX}": (
        *_objects("HelmRelease", "spec/dependsOn"),
        *_objects("HelmRepository", "spec/chart/spec/sourceRef", "spec/chartRef"),
    ),
    f"ImagePolicy.image.{FLUX}": _objects("ImageRepository", "spec/imageRepositoryRef"),
    f"ImageUpdateAutomation.image.{FLUX}": _objects("GitRepository", "spec/sourceRef"),
    f"Kustomization.kustomize.{FLUX}": (
        *_objects("Kustomization", "spec/dependsOn"),
        *_objects("GitRepository", "spec/sourceRef"),
    ),
    f"Receiver.notification.{FLUX}": _objects("GitRepository", "spec/resources"),
    **dict.fromkeys(("IngressRoute.traefik.io", "IngressRoute.traefik.containo.us"), _INGRESS_ROUTE),
    "KongConsumer.configuration.konghq.com": (NameField("Secret", "credentials"),),
    f"Rollout.{ARGO}": _ROLLOUT,
    **dict.fromkeys(full_kinds(GATEWAY, "GRPCRoute HTTPRoute TCPRoute TLSRoute UDPRoute"), _ROUTE),
    f"ScaledJob.{KEDA}": _TRIGGERS,
    f"ScaledObject.{KEDA}": (*_SCALED, *_TRIGGERS),
    **dict.fromkeys(
        full_kinds(KEDA, "ClusterTriggerAuthentication TriggerAuthentication"),
        (NameField("Secret", "spec/secretTargetRef/name"), NameField("ConfigMap", "spec/configMapTargetRef/name")),
    ),
    f"VirtualService.{ISTIO}": (NameField("Gateway", "spec/gateways", "slashed"),),
}
# Annotations of any kind that hold `name` or `namespace/name`, and whose last words do not say of what.
ANNOTATIONS = {
    "cert-manager.io/inject-ca-from": ("Certificate",),
    "certmanager.k8s.io/inject-ca-from": ("Certificate",),
    "konghq.com/client-cert": ("Secret",),
    "konghq.com/override": ("KongIngress",),
    "konghq.com/plugins": ("KongPlugin", "KongClusterPlugin"),
    "konghq.com/upstream-policy": ("KongUpstreamPolicy",),
    "nginx.ingress.kubernetes.io/auth-proxy-set-headers": ("ConfigMap",),
    "nginx.ingress.kubernetes.io/custom-headers": ("ConfigMap",),
    "nginx.ingress.kubernetes.io/default-backend": ("Service",),
    "configmap.reloader.stakater.com/reload": ("ConfigMap",),
    "secret.reloader.stakater.com/reload": ("Secret",),
}
# With one of these, cert-manager makes the Secrets that a Gateway names.
ISSUER_ANNOTATIONS = ("cert-manager.io/cluster-issuer", "cert-manager.io/issuer")
# The Gateway API follows a reference below these keys to another namespace only if a ReferenceGrant there allows it.
NEEDS_GRANT = frozenset(("backendRef", "backendRefs", "certificateRefs"))
# By `full_kind`: a field of `spec` that may be left out, the kind that it names, and the name that it then stands for.
DEFAULTED_FIELDS = {f"Alertmanager.{PROMETHEUS}": ("configSecret", "Secret", "alertmanager-{name}")}
