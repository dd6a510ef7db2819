"""`krmfn check` finds every hand edit of a package that kpt has laid out, whatever the cache holds."""

import os

import pytest

from krmfn.krm.yaml.document import LARGE
from tests.support.commands import kpt_render, kptfile, krmfn, make_chart, render_config, snapshot, write
from tests.support.packages import Package

FIELDS = "".join(f"      f{at}:\n        description: a line that\n          goes on\n" for at in range(LARGE // 40))
CRD = f"""\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: things.example.com
spec:
  group: example.com
  names: {{kind: Thing}}
  scope: Namespaced
  versions:
  - name: v1
    schema:
{FIELDS}"""
ROLE = "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata:\n  name: a\nrules:\n  - verbs:\n      - get\n"


def test_an_edit_that_keeps_a_files_size_and_time_is_found_warm_and_cold(tmp_path):
    make_chart(tmp_path / "app", {"crd.yaml": CRD, "role.yaml": ROLE})
    render = render_config({"name": "web", "chart": "../app"})
    step = {"exec": "krmfn", "configPath": "render.yaml"}
    package = write(tmp_path / "package", {"Kptfile": kptfile(step), "render.yaml": render})
    allowed = {"KRMFN_ALLOW_PATH": str(tmp_path)}
    kpt_render(package, env=allowed)
    rendered = snapshot(package)
    assert krmfn("check", cwd=package, env=allowed).out == ". is up to date\n"

    crd = package / "web/customresourcedefinition_things.example.com.yaml"
    for file, old, new in [(crd, "goes on", "goes up"), (package / "web/role_a.yaml", "get", "put")]:
        status = file.stat()
        file.write_text(file.read_text().replace(old, new, 1))
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    warm, cold = (krmfn("check", *flags, cwd=package, env=allowed, code=1) for flags in ([], ["--no-cache"]))
    assert "goes up" in warm.out and "- put" in warm.out and (warm.out, warm.err) == (cold.out, cold.err)
    krmfn("render", package, env=allowed)
    assert snapshot(package) == rendered


@pytest.mark.parametrize(
    ("line", "twice"),
    [
        ("kind: Role\n", "kind: Other\n"),
        ("  name: a\n", "  name: b\n"),
        ("  scope: Namespaced\n", "  scope: Cluster\n"),
    ],
    ids=["at the top", "in the metadata", "in a large spec"],
)
def test_a_key_that_is_written_twice_is_found_and_mended(tmp_path, line, twice):
    package = Package(tmp_path, {"crd.yaml": CRD, "role.yaml": ROLE})
    krmfn("render", tmp_path)
    rendered = package.files()
    (file,) = [path for path in tmp_path.glob("web/*.yaml") if line in path.read_text()]
    file.write_text(file.read_text().replace(line, twice + line, 1))
    assert file.name in krmfn("check", tmp_path, code=1).out
    krmfn("render", tmp_path)
    assert package.files() == rendered
