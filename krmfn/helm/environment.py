"""The environment in which helm runs. None of the user's plugins, clusters or settings reach it."""

import os

_NOWHERE = "/nonexistent"
_FIXED = {
    "HELM_CACHE_HOME": _NOWHERE,
    "HELM_CONFIG_HOME": _NOWHERE,
    "HELM_DATA_HOME": _NOWHERE,
    "HELM_NO_PLUGINS": "1",
    "KUBECONFIG": os.devnull,
    # A folder that even root cannot make, so that discovery is never cached.
    "KUBECACHEDIR": os.path.join(os.devnull, "none"),
    "TZ": "UTC",
    # helm lives for a fraction of a second, and spends a quarter of it collecting garbage.
    "GOGC": "800",
}
# helm itself fetches nothing, but a version manager's wrapper may fetch helm.
_NETWORK = (
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"),
    *("http_proxy", "https_proxy", "no_proxy"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR"),
)
# How the variables begin that helm, Kubernetes' client, Go and krmfn read.
# Not all of HELM_ is here, since a wrapper may go by a variable such as HELM_VERSION.
_SETTINGS = (
    *("HELM_BURST_LIMIT", "HELM_COLOR", "HELM_CONTENT_CACHE", "HELM_DEBUG", "HELM_DRIVER", "HELM_EXPERIMENTAL_"),
    *("HELM_KUBE", "HELM_MAX_HISTORY", "HELM_MEMORY_", "HELM_NAMESPACE", "HELM_PLUGIN", "HELM_PPROF_", "HELM_QPS"),
    *("HELM_REGISTRY_", "HELM_REPOSITORY_"),
    *("KUBE_", "KUBERNETES_", "POD_NAMESPACE"),
    *("GODEBUG", "GOFIPS", "GOMEMLIMIT", "ZONEINFO"),
    "KRMFN_",
)


def helm_environment(is_wrapper: bool, offline: bool) -> dict[str, str]:
    """helm itself gets almost nothing. A wrapper gets all but helm's settings, since it may need any of the rest."""
    if is_wrapper:
        kept = {name: value for name, value in os.environ.items() if not name.startswith(_SETTINGS)}
    else:
        kept = {name: value for name, value in os.environ.items() if name == "PATH"}
    if offline:
        kept = {name: value for name, value in kept.items() if name not in _NETWORK}
    return {"HOME": _NOWHERE} | kept | _FIXED
