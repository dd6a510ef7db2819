"""Set labels on resources, on their pods, and in the selectors that find those pods."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from krmfn.base.record import Record
from krmfn.base.tree import Path
from krmfn.krm.config import Config
from krmfn.krm.context import Context, Step
from krmfn.krm.fields.field_spec import FieldSpec, map_at, put, set_located
from krmfn.krm.kube.workloads import built_in_kind
from krmfn.krm.references.pods import pods_of
from krmfn.krm.resource import Resource
from krmfn.krm.resource_list import ResourceList, each

if TYPE_CHECKING:
    from krmfn.krm.references.relabel import Relabelling

# These gain the labels that the workload's pods get. A cluster lets none of them change, but for a
# ReplicationController's.
_WORKLOAD_SELECTORS = {
    **dict.fromkeys(("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"), "spec/selector/matchLabels"),
    "ReplicationController": "spec/selector",
}


class SetLabels(Record):
    labels: Mapping[str, str]
    include_selectors: bool = True
    additional_label_fields: tuple[FieldSpec, ...] = ()

    def __call__(self, resources: ResourceList, context: Context) -> None:
        # A render loads this while helm runs.
        from krmfn.krm.references.relabel import relabel

        labels = dict(sorted(self.labels.items()))
        if not labels:
            resources.warn("there are no labels to set; list some under `labels`", code="nothing-to-do")
            return
        for key in (key for key, value in labels.items() if not _is_legal(key, value)):
            resources.warn(
                f"a cluster refuses the label {key}; in its name and value use up to 63 of A-Z a-z 0-9 - _ .",
                code="invalid-name",
            )
        plan = relabel(resources, labels, self.include_selectors)
        resources.results += plan.warnings
        for resource in each(resources):
            if not resource.is_local_config:
                self._label(resource, labels, plan)

    def _label(self, resource: Resource, labels: dict[str, str], plan: "Relabelling") -> None:
        def settable(at: Path) -> dict[str, str]:
            return {key: text for key, text in labels.items() if key not in plan.kept.get((resource, at), ())}

        kind = built_in_kind(resource)
        set_located(resource, plan.changes.get(resource, {}))
        _put_labels(resource, (), settable(()))
        if self.include_selectors and kind in _WORKLOAD_SELECTORS and (selected := settable(("spec", "template"))):
            put(resource, _WORKLOAD_SELECTORS[kind], selected)
        if self.include_selectors and kind == "StatefulSet":
            put(resource, "spec/volumeClaimTemplates[]/metadata/labels", labels)
        if kind == "CronJob":
            put(resource, "spec/jobTemplate/metadata/labels", labels)
        for pods in pods_of(resource):
            if pods.template:
                _put_labels(resource, pods.template, settable(pods.template))
        for spec in self.additional_label_fields:
            if spec.matches(resource):
                put(resource, spec.path, labels, spec.create)


def _put_labels(resource: Resource, at: Path, labels: dict[str, str]) -> None:
    if labels:
        map_at(resource, (*at, "metadata", "labels")).update(labels)


def _is_legal(key: str, value: str) -> bool:
    """Whether a cluster takes a label with this key and value."""
    prefix, _, name = key.rpartition("/")
    parts = [name, *([value] if value else []), *(prefix.split(".") if prefix else [])]
    return all(
        part.isascii()
        and len(part) <= 63
        and (part[:1] + part[-1:]).isalnum()
        and part.translate(dict.fromkeys(b"-_.")).isalnum()
        for part in parts
    )


def configure(config: Config) -> Step:
    if config.kind not in ("", "ConfigMap") or isinstance(config.fields.get("labels"), dict):
        return config.read(SetLabels)
    options = {key: value for key, value in config.fields.items() if key == "includeSelectors"}
    labels = config.replace(fields={key: config.fields[key] for key in config.fields if key not in options}).texts()
    if not labels:
        raise config.failure("", "there are no labels to set; give some, as in `krmfn set-labels team=web`")
    return config.replace(fields={"labels": labels, **options}).read(SetLabels)
