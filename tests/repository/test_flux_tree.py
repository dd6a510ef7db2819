"""Following Flux's Kustomizations: what each builds, from which source, and in which tree."""

import shutil

import pytest

from krmfn.base.results import Failure
from krmfn.krm.yaml.dump import dump
from tests.support.commands import ROOT, krmfn, make_chart, run, snapshot, tool, write
from tests.support.dialects import stream
from tests.support.flux import follow, git_ref, item, kustomization, reads, release, secret, settings, source
from tests.support.servers import ChartRepository, Registry, chart_archive

URL = "https://git.example.com/team/fleet.git"
SYNC = [source("flux-system", URL), kustomization("flux-system", "./cluster")]
CHARTS = {"kind": "HelmRepository", "name": "charts"}
OWNER = "kustomize.toolkit.fluxcd.io/name"


def titled(name):
    return f"Kustomization flux-system/{name}"


def setting(path, value):
    return dump([{"op": "add", "path": path, "value": value}])


def test_a_repository_shaped_as_public_ones_are(tmp_path):
    top = shutil.copytree(ROOT / "testdata/repositories/flux", tmp_path / "fleet")
    before = snapshot(top)
    archive = chart_archive("app", "1.0.0", {k: v.decode() for k, v in snapshot(top / "charts/app").items()})

    def workloads(done):
        found = [one for one in done.items if one["kind"] == "Deployment"]
        return {
            f"{one['metadata']['namespace']}/{one['metadata']['name']}": (
                one["spec"]["replicas"],
                *one["spec"]["template"]["spec"]["containers"][0]["args"],
            )
            for one in found
        }

    with ChartRepository(archive) as charts:
        done = krmfn("flux", "clusters/production", f"var.CHARTS={charts.url}", cwd=top)
    assert done.err == ""
    assert workloads(done) == {
        "gateway/gateway": (1, "gateway.internal"),
        "shop/shop": (3, "shop.production.example.com"),
    }
    assert done.one("Kustomization", "apps")["metadata"]["labels"][OWNER] == "flux-system"

    with Registry(tmp_path) as registry:
        registry.publish(archive)
        done = krmfn("flux", "kubernetes/flux/cluster", f"var.REGISTRY={registry.url}", cwd=top)
    assert workloads(done) == {f"media/{app}": (2, f"{app}.placeholder-secret-domain") for app in ("books", "photos")}
    (warning,) = done.err.splitlines()
    assert "ExternalSecret" in warning and "var.SECRET_DOMAIN=VALUE" in warning
    assert done.one("HelmRelease", "books")["spec"]["install"] == {"crds": "CreateReplace"}
    claim = done.one("PersistentVolumeClaim", "photos")
    assert claim["spec"]["resources"]["requests"] == {"storage": "1Gi"}
    assert claim["metadata"]["labels"]["app.kubernetes.io/name"] == "photos"
    assert done.one("Kustomization", "cluster-apps")["metadata"]["labels"][OWNER] == "flux-system"
    assert snapshot(top) == before


def test_the_fields_of_a_kustomization(tmp_path):
    containers = [{"name": "a", "image": "nginx:1"}, {"name": "b", "image": "redis:1"}]
    web = kustomization(
        "web",
        targetNamespace="shop",
        namePrefix="eu-",
        nameSuffix="-v2",
        images=[{"name": "nginx", "newTag": "1.20"}, {"name": "redis", "newName": "valkey"}],
        components=["../extra", "../absent"],
        ignoreMissingComponents=True,
        patches=[{"target": {"kind": "Pod"}, "patch": setting("/spec/hostname", "flux")}],
        commonMetadata={"labels": {"team": "web"}, "annotations": {"note": "1"}},
        kubeConfig={"secretRef": {"name": "edge"}},
        suspend=True,
        pruning=True,
    )
    own = {
        "resources": ["../pod.yaml"],
        "namespace": "lost",
        "namePrefix": "lost-",
        "images": [{"name": "nginx", "newName": "mirror/nginx", "newTag": "0"}],
        "patches": [{"target": {"kind": "Pod"}, "patch": setting("/spec/hostname", "own")}],
        "comment": "kustomize alone would refuse this",
    }
    files = {
        "cluster/all.yaml": [web, kustomization("empty"), kustomization("bare")],
        "web/kustomization.yml": own,
        "pod.yaml": item("v1", "Pod", "web", spec={"containers": containers}),
        "extra/kustomization.yaml": {"kind": "Component", "resources": ["extra.yaml"]},
        "extra/extra.yaml": settings("extra"),
        "empty/kustomization.yaml": "# nothing yet\n",
        "bare/README.md": "nothing yet",
    }
    found = follow(tmp_path, files)
    pod = found.one("Pod", "eu-web-v2")
    assert [one["image"] for one in pod["spec"]["containers"]] == ["mirror/nginx:1.20", "valkey:1"]
    assert pod["spec"]["hostname"] == "flux"
    labels = {"team": "web", OWNER: "web", "kustomize.toolkit.fluxcd.io/namespace": "flux-system"}
    assert pod["metadata"] == {"name": "eu-web-v2", "namespace": "shop", "labels": labels, "annotations": {"note": "1"}}
    assert found.names(titled("web")) == {"eu-web-v2", "eu-extra-v2"}
    assert found.applications[titled("web")].cluster == "flux-system/edge"
    assert [result.code for result in found.results] == ["unknown-field", "unknown-field", "suspended"]


def test_a_folder_with_no_kustomization_is_scanned(tmp_path):
    files = {
        "cluster/sync.yaml": [source("flux-system", URL, ignore="/apps/by-spec.yaml\n/cluster/notes.yaml")],
        "cluster/flux-system/sync.yaml": SYNC[1],
        "cluster/apps.yaml": kustomization("apps"),
        "apps/a.yaml": "\ufeff" + dump(settings("a")).replace("\n", "\r\n"),
        "apps/comments.yaml": "# nothing\n---\n",
        "apps/deep/er/b.yml": settings("b"),
        "apps/c.json": '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}}',
        "apps/own/kustomization.yaml": {"resources": ["d.yaml"]},
        "apps/own/d.yaml": settings("d"),
        "apps/own/unlisted.yaml": settings("unlisted"),
        "apps/by-spec.yaml": settings("by-spec"),
        "apps/deep/.sourceignore": "/drafts/\n!/drafts/kept.yaml\n",
        "apps/deep/drafts/lost.yaml": "no: resource\n",
        "apps/deep/drafts/kept.yaml": settings("kept"),
        "elsewhere.yaml": settings("linked"),
    }
    write(tmp_path, {"apps/a.yaml": ""})
    (tmp_path / "apps/link.yaml").symlink_to("../elsewhere.yaml")
    found = follow(tmp_path, files)
    assert found.names(titled("apps")) == {"a", "b", "d", "kept"}
    assert found.said() == [f"{titled('apps')}: apps/link.yaml is a link, and Flux drops links; put a copy there"]

    # Only the source's `ignore` makes the first folder one that builds.
    (tmp_path / "cluster/sync.yaml").rename(tmp_path / "cluster/flux-system/source.yaml")
    assert not follow(tmp_path, {"cluster/notes.yaml": "no: resource\n"}).failed


def test_what_git_ignores_is_not_read(tmp_path):
    both = source("both", URL, include=[{"repository": {"name": "flux-system"}, "fromPath": "apps", "toPath": "in"}])
    files = {
        ".gitignore": "*.dec.yaml\n.venv/\n/apps/kustomization.yaml\n",
        "cluster/all.yaml": [*SYNC, both, kustomization("apps"), kustomization("copy", "./in", git_ref("both"))],
        "cluster/s.dec.yaml": secret("first", password="hunter2"),
        "apps/new.yaml": settings("new"),
        "apps/kustomization.yaml": {"resources": ["s.dec.yaml"]},
        "apps/s.dec.yaml": secret("decrypted", password="hunter2"),
        "apps/.venv/data.yaml": "no: resource\n",
    }
    run(tool("git"), "init", "-q", tmp_path)
    found = follow(tmp_path, files)
    assert found.names(titled("apps")) == found.names(titled("copy")) == {"new"}
    assert not found.failed and "first" not in found.names(titled("flux-system"))


def test_a_folder_whose_files_flux_ignores_gets_a_warning(tmp_path):
    files = {"cluster/all.yaml": kustomization("apps"), "apps/web/a.yaml": settings("a"), ".sourceignore": "web/"}
    (said,) = follow(tmp_path, files).said("no-resources")
    assert "such as apps/web/a.yaml" in said


def test_the_bootstrap_kustomization_is_no_cycle_and_its_fields_count(tmp_path):
    post_build = {"substituteFrom": reads("ConfigMap/vars")}
    patches = [{"target": {"kind": "Kustomization"}, "patch": setting("/spec/postBuild", post_build)}]
    files = {
        "cluster/flux-system/sync.yaml": [SYNC[0], kustomization("flux-system", "./cluster", patches=patches)],
        "cluster/all.yaml": [settings("vars", ENV="prod"), kustomization("apps", "./apps/${ENV}")],
        "apps/prod/a.yaml": settings("a", env="${ENV}"),
        "cluster/.sops.yaml": "creation_rules: []\n",
    }
    found = follow(tmp_path, files)
    assert found.said() == [] and found.data("a") == {"env": "prod"}
    assert [(name, one.parent) for name, one in found.applications.items()] == [
        (titled("flux-system"), ""),
        (titled("apps"), titled("flux-system")),
    ]
    files["cluster/flux-system/sync.yaml"] = SYNC
    files["cluster/all.yaml"] = [kustomization("apps", "./apps/prod")]
    inner = follow(tmp_path, files, start="cluster/flux-system")
    assert inner.said() == [] and inner.one("GitRepository", "flux-system") and inner.data("a") == {"env": "${ENV}"}


def test_a_fault_or_a_cycle_costs_only_its_own_application(tmp_path):
    waiting = [kustomization(name, "./good", dependsOn=[{"name": other}]) for name, other in ("xy", "yx")]
    roots = [kustomization(name) for name in ("good", "godo", "a", "self", "broken")]
    roots.append(kustomization("nul", "a\0b"))
    files = {
        "cluster/all.yaml": [*roots, *waiting, kustomization("typed", patches="text"), release("lost", source=CHARTS)],
        "good/a.yaml": settings("good"),
        "a/b.yaml": kustomization("b"),
        "b/a.yaml": kustomization("a"),
        "self/again.yaml": kustomization("again", "./self"),
        "broken/a.yaml": "no: resource\n",
    }
    found = follow(tmp_path, files)
    failing = {titled(name) for name in ("godo", "b", "again", "broken", "x", "y", "typed", "nul")}
    assert found.failed == failing | {"HelmRelease flux-system/lost"}
    assert found.names(titled("good")) == {"good"} and len(found.said("cycle")) == 4
    said = "\n".join(found.said())
    assert f"{titled('a')} (a) -> {titled('b')} (b) -> {titled('a')} (a)" in said
    assert "no folder godo; did you mean good?" in said and "broken/a.yaml" in said
    assert "declares its HelmRepository flux-system/charts" in said
    with pytest.raises(Failure, match="good has no Kustomization or HelmRelease"):
        follow(tmp_path, start="good")


CONFIG, OTHER = source("config", URL), source("other", "https://git.example.com/them/tools")
PUSHED = {"kind": "OCIRepository", "name": "flux-system"}


def from_source(name, path="./apps"):
    return kustomization(name, path, git_ref(name))


@pytest.mark.parametrize(
    ("items", "remote", "read"),
    [
        # By a remote, in any spelling.
        ([CONFIG, OTHER, from_source("config"), from_source("other")], "git.example.com/team/fleet", {"config"}),
        # With no remote, and in a fork, the only source whose path is here.
        ([CONFIG, OTHER, from_source("config"), from_source("other", "./deploy")], "", {"config"}),
        ([CONFIG, OTHER, from_source("config"), from_source("other")], "git.example.com/me/fleet", {"config"}),
        ([from_source("config")], "", {"config"}),
        # Nothing tells the two apart, or a remote speaks against the only one.
        ([CONFIG, OTHER, from_source("config"), from_source("other")], "", set()),
        ([OTHER, from_source("other")], "git.example.com/team/fleet", set()),
        # By the bootstrap, whatever the remote, and by having the same URL.
        ([*SYNC, CONFIG, OTHER, from_source("config"), from_source("other")], "example.org/renamed", {"config"}),
        # By its name, with no object or as an artifact that CI pushes.
        ([OTHER, kustomization("apps"), from_source("other")], "", {"apps"}),
        (
            [source("flux-system", "oci://r.example/x", "OCIRepository"), kustomization("apps", source=PUSHED)],
            "x/y",
            {"apps"},
        ),
    ],
)
def test_which_source_is_the_repository(tmp_path, items, remote, read):
    files = {"cluster/all.yaml": [*items, settings("plain")], "apps/a.yaml": settings("a")}
    found = follow(tmp_path, files, remotes=filter(None, [remote]))
    names = {one["metadata"]["name"] for one in items if one["kind"] == "Kustomization"} - {"flux-system"}
    assert {name for name in names if found.names(titled(name))} == read
    assert len(found.said("left-out")) == len(found.said()) == len(names - read)


def test_another_repository_is_read_from_its_checkout(tmp_path):
    files = {
        "cluster/all.yaml": [*SYNC, OTHER, from_source("other"), release("tool", source=git_ref("other"))],
        "apps/a.yaml": settings("ours"),
        "clone/apps/a.yaml": settings("theirs"),
    }
    make_chart(tmp_path / "clone/chart", {})
    assert ["add other=PATH" in line for line in follow(tmp_path, files).said("left-out")] == [True, True]
    found = follow(tmp_path, checkouts={"other": "clone", "git@git.example.com:them/tool": "clone"})
    assert found.names(titled("other")) == {"theirs"} and found.values == {"tool": {}}
    (unused,) = found.said()
    assert 'a source "git.example.com/them/tool"; did you mean "git.example.com/them/tools"?' in unused


@pytest.mark.parametrize("stray", ["a: 1", "a: [1", "- a", "kind: ConfigMap\napiVersion: v1"])
def test_a_stray_file_is_named_with_its_cure(tmp_path, stray):
    files = {"cluster/all.yaml": [kustomization("apps")], "apps/a.yaml": settings("a"), "apps/values.yaml": stray}
    (said,) = follow(tmp_path, files).said()
    assert said.endswith("mend apps/values.yaml or list it in .sourceignore")
    assert follow(tmp_path, {".sourceignore": "apps/values.yaml"}).said() == []


def test_a_folder_of_clusters_names_them(tmp_path):
    files = {
        f"clusters/{name}/flux-system/gotk-sync.yaml": [SYNC[0], kustomization("flux-system", f"./clusters/{name}")]
        for name in ("a", "b")
    }
    with pytest.raises(Failure, match=r"name the folder of one: clusters/a, clusters/b$"):
        follow(tmp_path, files, start=".")
    assert follow(tmp_path, start="clusters/a").said() == []


def test_a_resource_that_two_apply_in_different_forms(tmp_path):
    shared = settings("shared", word="b")
    shared["metadata"]["annotations"] = {"kustomize.toolkit.fluxcd.io/ssa": "IfNotPresent"}
    files = {
        "cluster/all.yaml": [kustomization("a"), kustomization("b")],
        "a/all.yaml": [settings("same"), settings("shared", word="a"), settings("fought", word="a")],
        "b/all.yaml": [settings("same"), shared, settings("fought", word="b")],
    }
    (said,) = follow(tmp_path, files).said("duplicate")
    assert said.startswith(f"{titled('b')}: {titled('a')} applies ConfigMap/flux-system/fought too")


def test_another_branch_of_the_repository(tmp_path):
    main, team = (
        source("flux-system", URL, ref={"name": "refs/heads/live"}),
        source("team", URL, ref={"branch": "team"}),
    )
    same, gone = source("same", URL, ref={"branch": "live"}), kustomization("gone", source=git_ref("team"))
    items = [main, SYNC[1], team, same, from_source("team"), from_source("same"), gone]
    found = follow(
        tmp_path, {"cluster/all.yaml": items, "apps/a.yaml": settings("a"), "tree/gone/b.yaml": settings("b")}
    )
    assert [result.code for result in found.results] == ["other-revision", "left-out"]
    assert found.names(titled("team")) == {"a"} and all("is at team" in line for line in found.said())
    cured = follow(tmp_path, {"tree/apps/c.yaml": settings("c")}, checkouts={"team": "tree"})
    assert cured.said() == [] and cured.names(titled("gone")) == {"b"}


def test_ci_may_push_one_folder_of_the_repository(tmp_path):
    sync = [kustomization("flux-system", "./cluster", PUSHED), kustomization("apps", source=PUSHED)]
    found = follow(tmp_path, {"k8s/cluster/all.yaml": sync, "k8s/apps/a.yaml": settings("a")}, start="k8s/cluster")
    assert found.said() == [] and found.names(titled("apps")) == {"a"}


def test_artifacts_that_are_made_from_others(tmp_path):
    def generator(name, copies, **spec):
        copies = [{"from": f"@{origin}", "to": f"@artifact/{to}", **more} for origin, to, more in copies]
        sources = [git_ref("flux-system") | {"alias": "own"}, git_ref("other") | {"alias": "other"}]
        spec |= {"sources": sources, "artifacts": [{"name": name, "copy": copies}]}
        return item("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", name.strip("{}"), spec=spec)

    def artifact(name, path="./"):
        return kustomization(name, path, {"kind": "ExternalArtifact", "name": name})

    copies = [
        ("own/base/**", "all/", {"exclude": ["*-draft.yaml", "old/**"]}),
        ("own/prod/a.yaml", "all/a.yaml", {"strategy": "Merge"}),
        ("own/extra", "all/", {}),
        ("own/nothing/*.yaml", "all/", {"optional": True}),
    ]
    include = [{"repository": {"name": "other"}, "fromPath": "deploy", "toPath": "included/tools"}]
    generators = [
        generator("mixed", copies),
        generator("{team}", [("own/teams/{team}/**", "", {})], pathPattern="@own/teams/{team}"),
        generator("missing", [("own/nothing/**", "", {})]),
    ]
    files = {
        "cluster/all.yaml": [
            *(SYNC[0], OTHER, source("both", URL, include=include), from_source("both", "./included")),
            *(artifact("mixed", "./all"), artifact("red"), artifact("missing"), kustomization("generators")),
        ],
        "generators/all.yaml": generators,
        "base/a.yaml": settings("a", x="base", y="base"),
        "base/b-draft.yaml": settings("draft"),
        "base/old/c.yaml": settings("old"),
        "prod/a.yaml": {"data": {"y": "prod"}},
        "extra/a.yaml": settings("extra"),
        "teams/Red/a.yaml": settings("red"),
        "teams/blue/a.yaml": settings("blue"),
        "included/own.yaml": settings("own"),
        "clone/deploy/tool.yaml": settings("tool"),
    }
    found = follow(tmp_path, files, checkouts={"other": "clone"})
    assert found.names(titled("mixed")) == {"a", "extra"} and found.data("a") == {"x": "base", "y": "prod"}
    assert found.names(titled("red")) == {"red"} and found.names(titled("both")) == {"own", "tool"}
    (error,) = found.said()
    assert error.startswith(titled("missing")) and "@own/nothing/** matches no file" in error


def test_what_charts_and_the_flux_operator_declare_is_followed(tmp_path):
    patch = {"target": {"kind": "Kustomization"}, "patch": setting("/spec/postBuild", {"substitute": {"A": "synced"}})}
    sync = {"kind": "GitRepository", "url": URL, "path": "cluster"}
    instance = item("fluxcd.controlplane.io/v1", "FluxInstance", "flux")
    instance["spec"] = {"sync": sync, "kustomize": {"patches": [patch]}}
    inner = release("inner", valuesFrom=reads("Secret/inner"))
    declared = stream(instance, inner, secret("inner", **{"values.yaml": "a: 1"}), kustomization("later"))
    make_chart(tmp_path / "umbrella", {"all.yaml": declared})
    make_chart(tmp_path / "chart", {})

    def resource_set(name, **spec):
        return item("fluxcd.controlplane.io/v1", "ResourceSet", name, spec=spec)

    templates = [release("<< inputs.app >>", values={"v": "<< inputs.v | quote >>", "n": "<< inputs.v | int >>"})]
    sets = [
        resource_set("static", inputs=[{"app": "one", "v": 1}, {"app": "two", "v": "2"}], resources=templates),
        resource_set("live", inputsFrom=[{"name": "pulls"}], resources=templates),
        resource_set("loop", resourcesTemplate="<<- range inputs.all >><<- end >>"),
    ]
    files = {
        "cluster/all.yaml": [release("umbrella", "./umbrella"), settings("first", a="${A}"), *sets],
        "later/a.yaml": settings("later"),
    }
    found = follow(tmp_path, files)
    instance["spec"]["kustomize"]["patches"] = [patch | {"patch": "- {op: remove, path: /absent}"}]
    assert follow(tmp_path, {"other/all.yaml": instance}, start="other").failed == {titled("flux-system")}
    assert found.values == {"umbrella": {}, "inner": {"a": 1}, "one": {"v": "1", "n": 1}, "two": {"v": "2", "n": 2}}
    assert found.applications[titled("later")].parent == "HelmRelease flux-system/umbrella"
    assert found.names(titled("later")) == {"later"} and found.data("first") == {"a": "synced"}
    assert [line.partition(":")[0] for line in found.said()] == [
        f"ResourceSet flux-system/{n}" for n in ("live", "loop")
    ]
