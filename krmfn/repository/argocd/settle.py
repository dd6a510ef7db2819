"""Do to an application's resources what Argo CD does before it applies them."""

from collections.abc import Collection, Sequence

from krmfn.base.results import Result, listed, warning
from krmfn.krm.kube.kinds import Scopes
from krmfn.krm.kube.scopes import is_guessed_namespaced, is_known_as_namespaced
from krmfn.krm.resource import Identity, Resource, identity, is_encrypted
from krmfn.repository.argocd.declaration import Unsettled
from krmfn.repository.model import Application, Output


def settled(unsettled: Unsettled, scopes: Scopes) -> Application:
    """Give each resource its namespace, and keep the last of those that are the same object.

    `scopes` know the CRDs of all applications.
    """
    application, namespace = unsettled.application, unsettled.namespace
    known = _last_of_each(in_namespace(application.resources, namespace, scopes), ())
    application = application.replace(resources=known.resources, results=(*application.results, *known.warnings))
    if not application.pending:
        return application
    later = frozenset(map(identity, known.resources))

    def step(resources: Sequence[Resource]) -> Output:
        return _last_of_each(in_namespace(resources, namespace, scopes), later)

    return application.replace(pending=application.pending.then(step, repr((namespace, sorted(later))).encode()))


def without(application: Application, identities: Collection[Identity]) -> Application:
    """Return an application less some of its resources, whether they are known or pending."""

    def step(resources: Sequence[Resource]) -> Output:
        return Output(resources=[resource for resource in resources if identity(resource) not in identities])

    pending = application.pending and application.pending.then(step, repr(sorted(identities)).encode())
    return application.replace(resources=step(application.resources).resources, pending=pending)


def in_namespace(resources: Sequence[Resource], namespace: str, scopes: Scopes) -> Sequence[Resource]:
    """Give the namespace to those of the resources that need one, and return them all."""
    if not namespace:
        return resources
    own_scopes = Scopes(resources)
    for resource in resources:
        # A new field would break the MAC of what sops has encrypted.
        if resource.namespace or is_encrypted(resource) or not isinstance(resource.peek("metadata"), dict):
            continue
        if _is_namespaced(resource, own_scopes, scopes):
            resource["metadata"]["namespace"] = namespace
    return resources


def _is_namespaced(resource: Resource, *scopes: Scopes) -> bool:
    answers = (is_known_as_namespaced(resource, some) for some in scopes)
    return next((answer for answer in answers if answer is not None), is_guessed_namespaced(resource.kind))


def _last_of_each(resources: Sequence[Resource], later: Collection[Identity]) -> Output:
    """Keep the last of the resources that are one object. `later` are the objects that come after these."""
    last = {identity(resource): resource for resource in resources}
    kept, overridden = [], []
    for resource in resources:
        winner = last[identity(resource)]
        # Each that has only a `generateName` is an object of its own.
        if not resource.name or (winner is resource and identity(resource) not in later):
            kept.append(resource)
        elif winner is resource or winner.text != resource.text:
            overridden.append(repr(resource))
    return Output(resources=kept, warnings=_overridden_warnings(overridden))


def _overridden_warnings(names: Sequence[str]) -> tuple[Result, ...]:
    if not names:
        return ()
    message = f"{listed(dict.fromkeys(names))} is given more than once, and the last counts; remove the others"
    return (warning("duplicate", message),)
