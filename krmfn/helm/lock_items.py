"""Locks as items of the list."""

from krmfn.helm import lock, placement
from krmfn.helm.ownership import Claim, Ownership
from krmfn.helm.release import Plan
from krmfn.helm.workspace import Files, Workspace
from krmfn.krm.resource import Resource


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
