"""The steps `flux` and `argocd`, which render the objects from which a cluster's controller would install charts."""

from krmfn.base.results import Failure, Result, suggest
from krmfn.dialects.common.checkouts import comparable, unused_warnings
from krmfn.dialects.common.context import TargetCluster
from krmfn.krm.config import Config
from krmfn.krm.context import Context, Step
from krmfn.krm.resource_list import ResourceList
from krmfn.krm.steps import Table
from krmfn.package.claim import WholeStep
from krmfn.package.package import Packages
from krmfn.render.tools import Tools
from krmfn.steps.discover import Configs
from krmfn.steps.gitops_plans import KINDS, GitOpsPlanner
from krmfn.steps.gitops_warnings import folder_form, nested_warnings, unfollowed_warnings
from krmfn.steps.kptfile_steps import runs_step
from krmfn.steps.render import render_plans
from krmfn.steps.target_cluster import read_cluster


def flux(config: Config, table: Table) -> Step:
    return _step("flux", config, table)


def argocd(config: Config, table: Table) -> Step:
    return _step("argocd", config, table)


def _step(step: str, config: Config, table: Table) -> Step:
    cluster = _read_cluster(step, config)

    def run(resources: ResourceList, context: Context) -> None:
        if not resources.items:
            raise Failure(f"there is no input; pipe {KINDS[step]}s in, or {folder_form(step)}")
        configs = Configs(Packages(resources, context), Tools(context.settings), table)
        planner, tree = GitOpsPlanner(step, configs), configs.tree
        skipped = {
            package
            for package in filter(tree.has_been_rendered, tree.kptfiles)
            if any(runs_step(kpt_step, step) for kpt_step in tree.pipeline(package).mutators)
        }
        resources.results += unfollowed_warnings(planner)
        planned = planner.plan([package for package in planner.by_package if package not in skipped], cluster)
        resources.results += planned.warnings
        if not planner.by_package:
            message = f"there is no {KINDS[step]} among the items, so nothing was rendered; {folder_form(step)}"
            resources.warn(message, code="nothing-to-do")
        render_plans(resources, planned.plans, configs, WholeStep(name=step, skipped_packages=skipped))
        resources.results += nested_warnings(planner, resources.items)
        resources.results += _unused_checkout_warnings(cluster, planned.used_checkouts)

    return run


def _unused_checkout_warnings(cluster: TargetCluster, used: frozenset[str]) -> list[Result]:
    keys = map(comparable, cluster.checkouts)
    return unused_warnings(keys, used, lambda key: suggest(key, ["kubeVersion", "apiVersions", *used]))


def _read_cluster(step: str, config: Config) -> TargetCluster:
    if config.kind not in ("", "ConfigMap"):
        raise Failure(
            f"{step} takes a ConfigMap of checkouts as its config, not a {config.kind}; "
            f"give the {KINDS[step]}s as input, as in `cat cluster/*.yaml | krmfn {step}`"
        )
    return read_cluster(config)
