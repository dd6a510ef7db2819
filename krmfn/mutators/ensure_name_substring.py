"""Give every name a prefix or a suffix, unless it has it, and keep the references between resources right."""

from typing import Literal

from krmfn.base.record import Record
from krmfn.krm.config import Config
from krmfn.krm.context import Context, Step
from krmfn.krm.fields.field_spec import FieldSpec, rewrite
from krmfn.krm.kube.kinds import CRD
from krmfn.krm.kube.operators import full_kind
from krmfn.krm.references.kinds import EXPECTED_NAMES, LONGEST_NAME, NAME_LIMITS
from krmfn.krm.references.places import Places
from krmfn.krm.resource import Resource, is_kptfile
from krmfn.krm.resource_list import ResourceList, each

# Kubernetes dictates these names, or other tools know them.
_FIXED_KINDS = (CRD, "APIService", "Namespace")
_FIXED_NAMES = {("ConfigMap", "kptfile.kpt.dev")}


class EnsureNameSubstring(Record):
    EMPTY_IS_DEFAULT = ("editMode",)

    substring: str
    edit_mode: Literal["prepend", "append"] = "prepend"
    additional_name_fields: tuple[FieldSpec, ...] = ()
    # The older name of the field above.
    field_specs: tuple[FieldSpec, ...] = ()

    def faults(self) -> list[tuple[str, str]]:
        faults = [] if self.substring else [("substring", "is empty; give the text that every name must hold")]
        if self.field_specs and self.additional_name_fields:
            faults.append(("fieldSpecs", "is the older name of additionalNameFields; give only one of them"))
        return faults

    def renamed(self, name: str) -> str:
        if not name or self.substring in name:
            return name
        return self.substring + name if self.edit_mode == "prepend" else name + self.substring

    def former(self, name: str) -> str:
        """The name that an earlier run may have made this one from."""
        return name.removeprefix(self.substring) if self.edit_mode == "prepend" else name.removesuffix(self.substring)

    def __call__(self, resources: ResourceList, context: Context) -> None:
        # A render loads these while helm runs.
        from krmfn.krm.references.follow import follow, warn_of_collisions
        from krmfn.krm.references.moves import Moves

        places = Places(resources)
        fixed = _FIXED_NAMES | context.read_by_renders
        changed = {}
        for item in resources:
            place = places[item]
            is_fixed = full_kind(item) in _FIXED_KINDS or is_kptfile(item) or (item.kind, place.name) in fixed
            if not is_fixed and item not in context.configs and self.renamed(place.name) != place.name:
                changed[item] = place._replace(name=self.renamed(place.name))
        moves = Moves(places, changed, self)
        follow(resources, context, moves)
        for resource in each(resources):
            for spec in self.additional_name_fields or self.field_specs:
                if spec.matches(resource):
                    rewrite(resource, spec.path, self.renamed)
            if resource in changed and not resource.is_local_config:
                _check_name(resource, places[resource].name, resources)
        warn_of_collisions(resources, moves, "rename one of them")


def _check_name(resource: Resource, old_name: str, resources: ResourceList) -> None:
    """Warn if the new name will not work."""
    kind, name = full_kind(resource), resource.name
    limit = NAME_LIMITS.get(kind, LONGEST_NAME)
    if len(name) > limit:
        cause = f"this name is too long for its kind, with {len(name)} characters where {limit} work"
        resources.warn(f"{cause}; shorten it or the substring", resource, "metadata.name", code="name-too-long")
    if kind == "Service" and ("." in name or not name[0].isalpha()):
        message = "a Service's name must start with a letter and hold no dot; choose another substring"
        resources.warn(message, resource, "metadata.name", code="invalid-name")
    if program := EXPECTED_NAMES.get((kind, old_name)):
        message = f"{program} looks for it under the name {old_name}; exclude it from the step"
        resources.warn(message, resource, "metadata.name", code="reference-broken")


class _Short(Record):
    prepend: str = ""
    append: str = ""

    def faults(self) -> list[tuple[str, str]]:
        if bool(self.prepend) == bool(self.append):
            return [("", "give either prepend or append, as in `krmfn ensure-name-substring prepend=prod-`")]
        return []


def configure(config: Config) -> Step:
    if config.kind not in ("", "ConfigMap") or "substring" in config.fields:
        return config.read(EnsureNameSubstring)
    short = config.read(_Short)
    return EnsureNameSubstring(
        substring=short.prepend or short.append, edit_mode="append" if short.append else "prepend"
    )
