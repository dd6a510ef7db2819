"""The mutators, by name. Each is imported only when it is used."""

from krmfn.krm.steps import StepEntry


def _entry(name: str, summary: str, example: str, *kinds: str) -> tuple[str, StepEntry]:
    source = f"krmfn.mutators.{name.replace('-', '_')}"
    return name, StepEntry(summary=summary, example=f"krmfn {name} {example} < app.yaml", source=source, kinds=kinds)


STEPS = dict(
    (
        _entry(
            "set-namespace",
            "Move resources to a namespace.\nWith namespaceMatcher, only those of that namespace move.",
            "namespace=prod",
            "SetNamespace",
        ),
        _entry(
            "set-labels",
            "Set labels on resources, their pods and their selectors.\n"
            "includeSelectors=false leaves selectors alone, which a cluster does not let change.",
            "team=web",
            "SetLabels",
        ),
        _entry(
            "set-annotations",
            "Set annotations on resources and their pods.",
            "example.com/contact=web-team",
            "SetAnnotations",
            "SetAnnotationConfig",
        ),
        _entry(
            "set-image",
            "Change an image's name, tag or digest.",
            "name=nginx newName=mirror.example/nginx newTag=1.27",
            "SetImage",
        ),
    )
)
