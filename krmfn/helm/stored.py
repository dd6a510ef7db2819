"""What RenderLock and ChartArchive have in common."""

from typing import Any, TypeVar

from krmfn.krm import annotations as books
from krmfn.krm.config import decode, yaml_fields
from krmfn.krm.record import Record
from krmfn.krm.resource import API_VERSION, Resource
from krmfn.krm.results import Failure
from krmfn.krm.yaml.dump import dump

FORMAT = 1
# Argo CD's directory mode applies every YAML file that does not say this.
ARGO_SKIP = "# +argocd:skip-file-rendering\n"
_SAFE = "abcdefghijklmnopqrstuvwxyz0123456789.-_"
R = TypeVar("R", bound=Record)


def is_stored(resource: Resource, kind: str) -> bool:
    return resource.kind == kind and resource.group == "krmfn.dev"


def stored_resource(kind: str, name: str, comment: str, spec: Record) -> Resource:
    metadata = {"name": safe_name(name), "annotations": {books.LOCAL_CONFIG: "true"}}
    data = {
        "apiVersion": API_VERSION,
        "kind": kind,
        "metadata": metadata,
        "spec": {"format": FORMAT, **stored_data(spec)},
    }
    return Resource(f"{ARGO_SKIP}# {comment}\n{dump(data)}")


def stored_data(value: Any) -> Any:
    if isinstance(value, Record):
        fields = {key: getattr(value, attribute) for key, (attribute, _) in yaml_fields(type(value)).items()}
        return {key: stored_data(field) for key, field in fields.items() if field}
    return [stored_data(item) for item in value] if isinstance(value, tuple) else value


def read_spec(resource: Resource, record: type[R], cure: str) -> R:
    spec = resource.peek("spec")
    spec = dict(spec) if isinstance(spec, dict) else {}
    written = spec.pop("format", None)
    if resource.api_version != API_VERSION or (isinstance(written, int) and written > FORMAT):
        message = f"a newer krmfn wrote this {resource.kind}, and this one reads format {FORMAT}; upgrade krmfn"
        raise Failure(resource.result(message))
    try:
        if written != FORMAT:
            raise Failure("spec.format is missing")
        return decode(record, spec, "spec")
    except Failure as failure:
        raise Failure(resource.result(f"this {resource.kind} is damaged ({failure}); {cure}")) from None


def safe_name(text: str) -> str:
    """`text` as part of a name that any file system and kpt accept."""
    kept = text.lower()
    if kept.strip(_SAFE):
        kept = "".join(character if character in _SAFE else "-" for character in kept)
    while ".." in kept:
        kept = kept.replace("..", ".")
    return kept[:120].strip(".")
