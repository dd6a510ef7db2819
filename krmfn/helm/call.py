"""The arguments of `helm template`."""

from krmfn.base.record import Record


class HelmCall(Record):
    """All that decides what `helm template` prints, apart from the chart."""

    name: str
    namespace: str
    # Empty: helm's default.
    kube_version: str
    values: bytes = b"{}\n"
    api_versions: tuple[str, ...] = ()
    # Whether the chart sees only `api_versions`, and not helm's own list too. No flag says so: the chart is rewritten.
    hides_helms_apis: bool = False
    crds: bool = False
    flags: tuple[str, ...] = ()

    def arguments(self, chart: str) -> list[str]:
        """helm's arguments for the chart at this path. Values come on stdin, where no other process can read them."""
        return [
            "template",
            *([] if any(flag.startswith("--name-template") for flag in self.flags) else [self.name]),
            chart,
            f"--namespace={self.namespace}",
            *([f"--kube-version={self.kube_version}"] if self.kube_version else []),
            *(f"--api-versions={version}" for version in self.api_versions),
            *(["--include-crds"] if self.crds else []),
            *self.flags,
            "--values=-",
        ]
