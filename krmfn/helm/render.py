"""Render plans into the list: replace their earlier output, write their locks, then run their steps."""

import posixpath
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from krmfn.helm import lock, losses, placement
from krmfn.helm.job import Definitions, Job, run_all
from krmfn.helm.manifests import Manifest, id_of
from krmfn.helm.options import namespace_manifest
from krmfn.helm.ownership import Claim, Declared, Owner, Ownership, owner_of
from krmfn.helm.release import Plan, Release, Site
from krmfn.helm.workspace import Files, Workspace
from krmfn.krm import annotations as books
from krmfn.krm.kinds import CRD
from krmfn.krm.packages import is_selected
from krmfn.krm.resource import Identity, Resource, identity, is_kptfile, is_krmfn_kind, set_heading
from krmfn.krm.resource_list import ResourceList, merge, view
from krmfn.krm.results import Failure


def render(
    workspace: Workspace, plans: Sequence[Plan], declared: Declared, step: str = "", spared: Collection[str] = ()
) -> None:
    """With `step`, the plans are all that it has outside the `spared` packages; what else it once made is pruned."""
    ownership = Ownership(workspace, declared)
    batches = [_Batch(workspace, ownership, plan) for plan in plans]
    abandoned = ownership.abandoned(step, spared) if step and not is_selected(workspace.resources) else []
    jobs = [job for batch in batches for job in batch.jobs]
    _link(batches)
    run_all(jobs)
    _raise_failures(jobs)
    workspace.context.settings.log(f"rendered {len(jobs)} releases")
    resources = workspace.resources
    known = {workspace.packages.path(item) for item in resources.items} if workspace.context.stateful else set()
    claimed = [item for batch in batches for item in batch.claim.items]
    _drop_repeated_crds(batches)
    for batch in batches:
        batch.finish_releases()
    _add_namespaces(workspace, batches, set(claimed))
    for batch in batches:
        batch.replace_output(known)
    resources.remove(*(item for item in abandoned if item not in {batch.claim.lock_item for batch in batches}))
    rewrite_robbed_locks(workspace, ownership)
    for batch in batches:
        batch.run_steps()
    _check_identities(workspace, batches)
    losses.warn_of_pruning(resources, claimed + abandoned)
    ownership.warn_of_strays(plans)


def _link(batches: Sequence["_Batch"]) -> None:
    """Tell each job which others it needs."""
    groups: dict[object, dict[str, Job]] = {}
    for batch in batches:
        by_id = groups.setdefault(batch.package if batch.plan.site.step else batch, {})
        by_id.update({job.release.id: job for job in batch.jobs})
    for by_id in groups.values():
        for job in by_id.values():
            pending = list(job.release.needs)
            while pending:
                if (needed := by_id[pending.pop()]) not in job.needed:
                    job.needed.append(needed)
                    pending += needed.release.needs


def _raise_failures(jobs: Sequence[Job]) -> None:
    results = []
    for job in jobs:
        if isinstance(job.failure, Failure):
            results += job.failure.within(_place(job)).results
        elif job.failure:
            raise job.failure
    if results:
        raise Failure(*results)


def _place(job: Job) -> str:
    return f'release "{job.release.id}"'


class _Batch:
    """The releases of one config."""

    def __init__(self, workspace: Workspace, ownership: Ownership, plan: Plan) -> None:
        self.workspace, self.plan, self.package = workspace, plan, plan.site.package
        self.claim: Claim = ownership.claim(plan)
        self.files = Files(workspace, self.package)
        for name in plan.reads:
            self.files.read(name)
        workspace.vendored(self.package)
        self.unowned = workspace.packages.within(self.package, ownership.unowned)
        items = nearest_first(workspace, self.package, ownership.unowned)
        crds = Definitions(self._user_crds)
        self.jobs = [
            Job(one, self.files, items, crds, self._earlier(one), self.claim.locked.get(one.id))
            for one in plan.releases
        ]
        self.replaced = list(self.claim.items)

    def _user_crds(self) -> Iterator[Resource]:
        crds = (item for item in self.unowned if item.kind == CRD)
        return (crd for crd in crds if not any(self._may_take(crd, one) for one in self.plan.releases))

    def _earlier(self, release: Release) -> dict[str, Resource]:
        """On the first render, another tool's Secrets count, so that a chart's `lookup` keeps their passwords."""
        if release.takes_over == "nothing" or release.id in self.claim.earlier or release.id in self.claim.locked:
            return self.claim.earlier.get(release.id, {})
        secrets = (item for item in self.unowned if item.kind == "Secret" and self._may_take(item, release))
        return {id_of(secret, release.namespace): secret for secret in secrets}

    def _may_take(self, item: Resource, release: Release) -> bool:
        """Whether it lies in a file that another tool would have written it to."""
        packages = self.workspace.packages
        if release.takes_over == "nothing" or item.is_local_config or packages.package(item) != self.package:
            return False
        file = release.output if isinstance(release.output, str) else release.output(item)
        # A later step may have given it another namespace, and so another folder.
        return posixpath.basename(file) == posixpath.basename(packages.file(item))

    def finish_releases(self) -> None:
        resources = self.workspace.resources
        for message in self.files.warnings.values():
            resources.warn(message)
        for job in self.jobs:
            for message in job.warnings:
                resources.warn(f"{_place(job)}: {message}")
            self.mark(job, job.manifests)
            if job.release.mutators:
                self._run_own_mutators(job)
            for resource in job.unfilled:
                resource["metadata"]["namespace"] = resource.namespace or job.release.late_namespace

    def mark(self, job: Job, manifests: Sequence[Manifest]) -> None:
        mark(self.workspace, self.plan.site, job.release, manifests)

    def _run_own_mutators(self, job: Job) -> None:
        by_resource = {manifest.resource: manifest for manifest in job.manifests}
        crds = [crd for known in (job.user_crds, *(needed.crds for needed in job.needed)) for crd in known.resources]
        whole = ResourceList([*by_resource, *crds])
        whole.results = self.workspace.resources.results
        apart = [one.resource for one in job.manifests if job.release.crd_mutator and _is_from_crds_folder(one)]
        own = view(whole, (resource for resource in by_resource if resource not in apart))
        context = self.workspace.context.replace(folder=self.workspace.folder(self.package))
        try:
            for mutator in job.release.mutators:
                mutator(own, context)
            if job.release.crd_mutator:
                job.release.crd_mutator(view(whole, apart), context)
        except Failure as failure:
            raise failure.within(_place(job)) from None
        added = [
            Manifest(source="a mutator", id=id_of(item, job.release.namespace), resource=item)
            for item in own.items
            if item not in by_resource
        ]
        self.mark(job, added)
        by_resource.update({manifest.resource: manifest for manifest in added})
        job.manifests = [by_resource[item] for item in (*apart, *own.items)]

    def replace_output(self, known: set[str]) -> None:
        workspace = self.workspace
        self.replaced += [item for job in self.jobs for item in self._taken_over(job)]
        generated = [manifest.resource for job in self.jobs for manifest in job.manifests]
        if workspace.context.stateful:
            entries = tuple(lock.locked(job.release, job.chart, job.generated) for job in self.jobs)
            generated.append(new_lock(workspace, self.plan, self.claim, entries, self.files))
            self.replaced += [self.claim.lock_item] if self.claim.lock_item else []
            sources = {workspace.packages.file(m.resource): _place(job) for job in self.jobs for m in job.manifests}
            placement.check_files(workspace, self.package, sources, known)
        placement.replace(workspace, generated, self.replaced)

    def _taken_over(self, job: Job) -> list[Resource]:
        release, packages = job.release, self.workspace.packages
        if release.takes_over == "nothing" or job.locked or release.id in self.claim.earlier:
            return []
        candidates = [
            item
            for item in self.unowned
            if packages.package(item) == self.package and not item.is_local_config and not is_kptfile(item)
        ]
        files = {packages.file(manifest.resource): manifest.resource.kind for manifest in job.manifests}
        if release.takes_over == "same files":
            return [item for item in candidates if packages.file(item) in files]
        identities = {identity(manifest.resource) for manifest in job.manifests}
        # A later step may have renamed it. The file that it has to itself, and that was named for it, has stayed.
        uses = Counter(map(packages.file, candidates))
        kinds = {(file, kind) for file, kind in files.items() if uses[file] == 1}
        return [one for one in candidates if identity(one) in identities or (packages.file(one), one.kind) in kinds]

    def run_steps(self) -> None:
        workspace, plan = self.workspace, self.plan
        context = workspace.context.replace(folder=workspace.folder(self.package))
        kustomization = None
        if plan.kustomization and context.stateful:
            from krmfn.helm.kustomization import Kustomization

            kustomization = Kustomization(workspace, plan.site)
        for step in (*plan.mutators, *plan.validators):
            seen = workspace.packages.within(self.package, workspace.resources.items)
            part = view(workspace.resources, seen)
            step(part, context)
            merge(workspace.resources, seen, part)
        if kustomization:
            kustomization.list_files()
        for job in self.jobs:
            for manifest in job.manifests:
                if earlier := job.earlier.get(manifest.id):
                    placement.carry_merge_marks(earlier, manifest.resource)
                    if manifest.id in job.restored:
                        losses.warn_of_overwriting(workspace.resources, earlier, manifest.resource)


def _is_from_crds_folder(manifest: Manifest) -> bool:
    """As in app/crds/a.yaml or app/charts/sub/crds/a.yaml."""
    return next((name for name in manifest.source.split("/")[1::2] if name != "charts"), "") == "crds"


def mark(workspace: Workspace, site: Site, release: Release, manifests: Sequence[Manifest]) -> None:
    """Give new output its heading, its owner and its file."""
    header = f'# Generated by krmfn from {lock.described(site.config)}, release "{release.id}". Do not edit.\n'
    for manifest, file in zip(manifests, placement.files_for(release, manifests), strict=True):
        owner = Owner(config=site.config, release=release.id, id=manifest.id)
        set_heading(manifest.resource, f"{header}# Source: {manifest.source}\n")
        manifest.resource.ensure("metadata", "annotations")[books.OWNER] = str(owner)
        workspace.packages.place(manifest.resource, site.package, file)


def nearest_first(workspace: Workspace, package: str, items: Sequence[Resource]) -> list[Resource]:
    """What a config may read: its own package's items, and those of others that have no namesake there."""
    readable = [item for item in items if item.kind in ("ConfigMap", "Secret")]
    own = [item for item in readable if workspace.packages.package(item) == package]
    names = {(item.kind, item.name) for item in own}
    return own + [item for item in readable if (item.kind, item.name) not in names]


def new_lock(
    workspace: Workspace, plan: Plan, claim: Claim, entries: tuple[lock.Locked, ...], files: Files
) -> Resource:
    site = plan.site
    new = lock.Lock(config=site.config, in_kptfile=site.in_kptfile, releases=entries, files=tuple(sorted(files.used)))
    resource = lock.lock_resource(new.replace(checkouts=plan.checkouts))
    workspace.packages.place(resource, site.package, lock.lock_file(new))
    if claim.lock_item:
        placement.carry_merge_marks(claim.lock_item, resource)
    return resource


def rewrite_robbed_locks(workspace: Workspace, ownership: Ownership) -> None:
    items, packages = workspace.resources.items, workspace.packages
    for item, left in ownership.robbed.items():
        if item in items and left.releases:
            items[items.index(item)] = rewritten = lock.lock_resource(left)
            packages.place(rewritten, packages.package(item), packages.file(item))
        elif item in items:
            items.remove(item)


def _drop_repeated_crds(batches: Sequence[_Batch]) -> None:
    first: dict[tuple[str, str, str], Resource] = {}
    sharing = [(batch.package, job) for batch in batches for job in batch.jobs if job.release.shares_crds]
    for package, job in sharing:
        # Another tool's earlier output is about to be replaced.
        for crd in job.user_crds.resources if job.release.takes_over == "nothing" else ():
            first.update({} if crd.is_local_config else {(package, "", crd.name): crd})
        for manifest in [manifest for manifest in job.manifests if manifest.resource.kind == CRD]:
            crd = manifest.resource
            if (other := first.setdefault((package, job.release.cluster, crd.name), crd)) is not crd:
                job.manifests.remove(manifest)
                if other.text != crd.text and other.peek("spec") != crd.peek("spec"):
                    job.warnings.append(f"its CRD {crd.name} is left out for another that differs; make them agree")


def _add_namespaces(workspace: Workspace, batches: Sequence[_Batch], replaced: set[Resource]) -> None:
    wanting = [(batch, job) for batch in batches for job in batch.jobs if job.release.create_namespace]
    if not wanting:
        return
    staying = [item for item in workspace.resources.items if item not in replaced]
    rendered = [manifest.resource for batch in batches for job in batch.jobs for manifest in job.manifests]
    namespaces = [item for item in (*staying, *rendered) if item.kind == "Namespace" and not item.group]
    # By id too, since a later step may have renamed it.
    present = {item.name for item in namespaces} | {owner.id for owner in map(owner_of, namespaces) if owner}
    for batch, job in wanting:
        manifest = namespace_manifest(job.release)
        if not present & {job.release.namespace, manifest.id}:
            present.add(manifest.id)
            batch.mark(job, [manifest])
            job.manifests.insert(0, manifest)


def _check_identities(workspace: Workspace, batches: Sequence[_Batch]) -> None:
    sources = {
        manifest.resource: f"{_place(job)} ({manifest.source})"
        for batch in batches
        for job in batch.jobs
        for manifest in job.manifests
    }
    jobs = (job for batch in batches for job in batch.jobs if job.release.cluster)
    clusters = {manifest.resource: job.release.cluster for job in jobs for manifest in job.manifests}
    check_identities(workspace, sources, clusters)


def check_identities(workspace: Workspace, sources: Mapping[Resource, str], clusters: Mapping[Resource, str]) -> None:
    """`sources` tells where each new resource came from."""
    seen: dict[tuple[str, str, Identity], Resource] = {}
    faults = []
    for item in workspace.resources.items:
        if item.is_local_config or is_krmfn_kind(item):
            continue
        first = seen.setdefault((workspace.packages.package(item), clusters.get(item, ""), identity(item)), item)
        if first is not item and (first in sources or item in sources):
            both = " and ".join(sources.get(one) or _described(workspace, one) for one in (first, item))
            faults.append(
                f"{item!r} comes from both {both}; "
                "rename one, or leave it out of a release (in a Render, with `exclude`)"
            )
    if faults:
        raise Failure(*faults)


def _described(workspace: Workspace, item: Resource) -> str:
    owner = owner_of(item)
    file = workspace.packages.path(item) or "the input"
    return f'release "{owner.release}" ({file})' if owner else file
