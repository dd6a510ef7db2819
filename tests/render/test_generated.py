"""Passwords, certificates and time stamps stay as they are from one render to the next."""

import base64
import hashlib
import json
import os
import shutil
import sys

import pytest
from cryptography import x509

from tests.support.cache import cache_shows
from tests.support.cluster import api_server
from tests.support.commands import krmfn, render_config, resource_list, shared, snapshot, write
from tests.support.packages import RENDER, CountedHelm, Package, manifest, standalone

PUBLIC = ["postgresql-17.1.0", "redis-23.1.1", "nginx-22.1.1"]
LATER_STEPS = [
    {"exec": "krmfn ensure-name-substring", "configMap": {"prepend": "p-"}},
    {"exec": "krmfn set-namespace", "configMap": {"namespace": "prod"}},
    {"exec": "krmfn set-labels", "configMap": {"team": "web"}},
]
COLOR = "  labels:\n    color: {{ .Values.color | default `red` }}\n"
PASSWORD = "{{ $password := .Values.password | default (randAlphaNum 16) }}\n" + "---\n".join(
    [
        manifest("Secret", "password", "data:\n  password: {{ b64enc $password }}\n  user: YWRtaW4=\n", metadata=COLOR),
        manifest("Secret", "url", "stringData:\n  url: db://admin:{{ $password }}@db\n"),
        manifest("Secret", "other", "stringData:\n  token: {{ uuidv4 }}\n  auth: {{ htpasswd `a` `b` | quote }}\n"),
        manifest("Secret", "empty", "data: {}\n"),
        manifest(
            "Pod",
            "app",
            "spec:\n  containers:\n  - name: app\n    args: [--seed, {{ randAlpha 12 }}]\n"
            "    env:\n    - {name: ID, value: {{ randNumeric 9 | quote }}}\n",
            metadata="  annotations:\n    checksum/secret: {{ sha256sum $password }}\n",
        ),
    ]
)
CERTIFICATES = (
    "{{ $ca := genCA `ca` 365 }}{{ $cert := genSignedCert `web` nil nil (.Values.days | default 365 | int) $ca }}\n"
    + "---\n".join(
        [
            manifest(
                "Secret",
                "tls",
                "stringData:\n  tls.crt: |\n{{ indent 4 $cert.Cert }}\n  tls.key: {{ quote $cert.Key }}\n",
            ),
            manifest("ConfigMap", "ca", "binaryData:\n  ca.crt: {{ b64enc $ca.Cert }}\n"),
        ]
    )
)
CLOCK = manifest(
    "ConfigMap", "clock", "data:\n  year: {{ now | date `2006` | quote }}\n  at: {{ now | unixEpoch | quote }}\n"
)
KEYS = manifest(
    "ConfigMap",
    "keys",
    "data:\n  first: {{ keys .Values.map | join `,` }}\n{{- range (.Values.map | keys ) }}\n  {{ . }}: x\n{{- end }}\n",
)
LOOKUP = (
    "{{ $old := lookup `v1` `Secret` .Release.Namespace `kept` }}\n"
    + manifest("Secret", "kept", "data:\n  key: {{ dig `data` `key` (randAlpha 16 | b64enc) $old }}\n", metadata=COLOR)
    + "---\n"
    + manifest("Secret", "lost", "stringData:\n  key: {{ randAlpha 16 }}\n")
)


def password(package, name="password", key="password"):
    return base64.b64decode(package.one("Secret", name)["data"][key]).decode()


def is_signed(package):
    certificate = x509.load_pem_x509_certificate(package.one("Secret", "tls")["stringData"]["tls.crt"].encode())
    ca = x509.load_pem_x509_certificate(base64.b64decode(package.one("ConfigMap", "ca")["binaryData"]["ca.crt"]))
    return certificate.verify_directly_issued_by(ca) is None


def test_everything_generated_is_kept_for_one_run_of_helm(each_helm, tmp_path):
    patch = [
        {"op": "add", "path": "/spec/containers/0/args/0", "value": "--first"},
        {"op": "add", "path": "/spec/containers/0", "value": {"name": "sidecar"}},
    ]
    insert = {"exec": "krmfn patch", "configMap": {"patch": json.dumps(patch), "target": "kind: Pod"}}
    templates = {"a.yaml": PASSWORD, "b.yaml": CERTIFICATES, "c.yaml": CLOCK, "d.yaml": KEYS, "e.yaml": LOOKUP}
    values = "map: {" + ", ".join(f"key{at}: 1" for at in range(12)) + "}"
    package = Package(tmp_path / "package", templates, [RENDER, *LATER_STEPS, insert], values)
    assert "warning" not in package.render().err
    before = package.files()
    helm = CountedHelm(tmp_path, helm="helm3" if "helm3" in each_helm else "helm4")
    assert "warning" not in package.render(env=helm.env).err
    assert package.files() == before and len(helm.runs()) == 1

    lock = before["render.lock.yaml"].decode()
    assert "/data/year" in lock
    secret = password(package, "p-password")
    assert secret not in lock and hashlib.sha256(secret.encode()).hexdigest()[:8] not in lock
    assert not any(secret.encode() in content for content in snapshot(os.environ["KRMFN_CACHE_DIR"]).values())


def test_a_real_api_server_accepts_the_output(tmp_path):
    releases = [
        {"name": chart.partition("-")[0], "chart": str(shared("charts", f"{chart}.tgz")), "createNamespace": True}
        for chart in PUBLIC
    ]
    config = render_config(*(release | {"namespace": "apps"} for release in releases))
    output = krmfn("-o", "manifests", "--allow-path", shared("charts"), stdin=resource_list([], config))
    with api_server(tmp_path) as cluster:
        applied = cluster.kubectl("apply", "--server-side", "-f", "-", stdin=output.raw)
    assert applied.out.count("serverside-applied") == len(output.items) > 20


def test_a_list_fed_back_keeps_its_bytes_without_kpt(tmp_path):
    first = standalone(tmp_path, {"a.yaml": PASSWORD, "b.yaml": CERTIFICATES}, options=["-o", "list"])
    assert krmfn("--config", "render.yaml", cwd=tmp_path, stdin=first.raw).raw == first.raw


@pytest.mark.parametrize(
    "expression",
    [
        'include (print "gen" "erate") .',
        'tpl "{{randAlpha 9}}" .',
        'tpl "{{ now | date \\"2006\\" }}" .',
        "tpl .Values.random .",
        "tpl .Values.year .",
        'now.Format "Jan 2"',
        "randAlphaNum 8 | sha256sum",
        "randNumeric 3",
    ],
)
def test_a_generator_is_found_however_it_is_called(expression, tmp_path):
    templates = {"a.yaml": manifest("ConfigMap", "a", f"data:\n  a: x{{{{ {expression} }}}}\n")}
    if "include" in expression:
        templates["_a.tpl"] = '{{ define "generate" }}{{ uuidv4 }}{{ end }}'
    values = {"random": "random: '{{ uuidv4 }}'", "year": 'year: "{{ now | date \\"2006\\" }}"'}.get(
        expression[12:-2], ""
    )
    assert "will differ" in standalone(tmp_path, templates, values).err
    (lock,) = [one for one in standalone(tmp_path, templates, values, options=["-o", "list"]).items if "spec" in one]
    assert "/data/a" in lock["spec"]["releases"][0]["generated"]["resources"][0]["fields"]


FROM_FILE = "tpl (.Files.Get `f.yaml` | fromYaml).x ."
OTHER_BRACKETS = "replace `[[` `{{` | replace `]]` `}}`"
# The expression that prints a password, and the chart's further files.
HIDDEN_CALLS = {
    "after a stray opening": (FROM_FILE, {"f.yaml": '# they start with {{\nx: "{{ randAlphaNum 16 }}"\n'}),
    "after a quoted opening": (FROM_FILE, {"f.yaml": '# they start with "{{"\nx: "{{ randAlphaNum 16 }}"\n'}),
    "after an escape in a file": (FROM_FILE, {"f.yaml": '{"x": "{{\\nrandAlphaNum 16 }}"}'}),
    "after an escape in the values": ("tpl .Values.x .", {"values.yaml": 'x: "{{\\trandAlphaNum 16 }}"'}),
    "the clock after an escape": ("tpl .Values.x .", {"values.yaml": 'x: "{{\\tnow.UnixNano }}"'}),
    "the clock after a stray opening": (FROM_FILE, {"f.yaml": '# as in "{{\nx: "{{ now.UnixNano }}"\n'}),
    "in the notes": ("include (print .Template.BasePath `/NOTES.txt`) .", {"templates/NOTES.txt": "{{ uuidv4 }}"}),
    "named by a value": ("tpl (printf `{{ %s }}` .Values.x) .", {"values.yaml": "x: randAlphaNum 16"}),
    "named by a string": ("tpl (printf `{{ %s 16 }}` `randAlphaNum`) .", {}),
    "in base64": ("tpl (b64dec `e3sgcmFuZEFscGhhIDIwIH19`) .", {}),
    "in other brackets": (f"tpl (.Files.Get `f` | {OTHER_BRACKETS}) .", {"f": "[[ randAlphaNum 16 ]]"}),
}


@pytest.mark.parametrize("case", HIDDEN_CALLS)
def test_a_call_that_is_hard_to_see_is_kept_by_each_package_and_shared_by_none(case, tmp_path):
    expression, files = HIDDEN_CALLS[case]
    template = manifest("ConfigMap", "a", f"data:\n  a: x{{{{ {expression} }}}}\n")
    one, other = (Package(tmp_path / name, {"a.yaml": template}) for name in ("one", "other"))
    for package in (one, other):
        write(package.folder / "chart", files)
        krmfn("render", package.folder)
    before = one.files()
    for flags in ([], ["--no-cache"]):
        krmfn("render", one.folder, *flags)
        assert one.files() == before
    value = one.one("ConfigMap", "a")["data"]["a"]
    assert value != other.one("ConfigMap", "a")["data"]["a"] and not cache_shows(value)


def test_a_generators_name_that_is_never_called_leaves_no_trace(tmp_path):
    template = manifest("ConfigMap", "a", "data:\n  a: {{ tpl .Values.ids . }}\n")
    package = Package(tmp_path, {"a.yaml": template}, values="ids: uuidv4\ngenCA: false\n")
    assert "warning" not in package.render_stably().err
    assert "generated" not in (tmp_path / "render.lock.yaml").read_text()


def test_a_short_token_is_kept_though_a_probe_gives_the_same_by_chance(tmp_path):
    digits = "".join(f"  k{at}: x{{{{ randNumeric 1 }}}}\n" for at in range(60))
    package = Package(tmp_path, {"a.yaml": manifest("ConfigMap", "a", "data:\n" + digits)})
    krmfn("render", tmp_path)
    before = package.files()
    krmfn("render", tmp_path)
    assert package.files() == before


def test_the_order_and_spelling_of_values_are_no_change(tmp_path):
    package = Package(tmp_path, {"a.yaml": PASSWORD}, values="{a: 1, b: 1}", valueFiles=["values/v.yaml"])
    write(tmp_path, {"values/v.yaml": "a: yes\nb: text\n"})
    package.render()
    before = package.resources()
    write(tmp_path, {"values/v.yaml": '{"b": "text", "a": true}'})
    package.render()
    assert package.resources() == before


def test_changed_inputs_keep_values_whether_or_not_the_chart_looks_them_up(each_helm, tmp_path):
    package = Package(tmp_path, {"a.yaml": LOOKUP}, [RENDER, *LATER_STEPS])
    package.render()
    kept, lost = password(package, "p-kept", "key"), package.one("Secret", "p-lost")["stringData"]["key"]
    package.configure(given={"color": "blue"})
    assert "warning" not in package.render_stably().err
    assert password(package, "p-kept", "key") == kept and package.one("Secret", "p-lost")["stringData"]["key"] == lost
    assert package.one("Secret", "p-kept")["metadata"]["labels"]["color"] == "blue"


def test_capabilities_under_lookup_are_those_of_a_plain_render(each_helm, tmp_path):
    body = (
        "data:\n  kube: {{ toJson .Capabilities.KubeVersion | quote }}\n"
        "  apis: {{ toJson .Capabilities.APIVersions | fromJsonArray | sortAlpha | uniq | join `,` }}\n"
        "  install: {{ quote .Release.IsInstall }}\n"
        "  absent: {{ list (lookup `v1` `Node` `` ``) (lookup `no.io/v1` `No` `a` `b`) (lookup `no.io/v1` `No` `` ``)"
        " (lookup `v1` `Pod` `a` `b`) | toJson | quote }}\n"
    )
    templates = {"a.yaml": LOOKUP, "b.yaml": manifest("ConfigMap", "seen", body)}
    templates["c.yaml"] = manifest("Thing", "custom", api_version="example.com/v1", metadata="  namespace: x\n")
    capabilities = {"kubeVersion": "1.29.3", "apiVersions": ["a.io/v1", "b.io/v2/Bee"]}
    package = Package(tmp_path, templates, **capabilities)
    package.render()
    plain = package.one("ConfigMap", "seen")
    package.configure(given={"color": "blue"}, **capabilities)
    package.render()
    assert package.one("ConfigMap", "seen") == plain


def test_the_stand_in_api_wants_its_token(tmp_path):
    probe = """
        import json, os, ssl, urllib.error, urllib.request
        server = json.load(open(os.environ["KUBECONFIG"]))["clusters"][0]["cluster"]["server"]
        try:
            url = server + "/api/v1/namespaces/default/secrets/kept"
            urllib.request.urlopen(url, context=ssl._create_unverified_context())
        except urllib.error.HTTPError as error:
            print(server.rpartition(":")[0], error.code)
    """
    write(tmp_path, {"probe.py": probe})
    helm = CountedHelm(
        tmp_path, f'case "$*" in *dry-run*) {sys.executable} {tmp_path}/probe.py > {tmp_path}/seen;; esac'
    )
    package = Package(tmp_path / "package", {"a.yaml": LOOKUP})
    package.render()
    package.configure(given={"color": "blue"})
    package.render(env=helm.env)
    assert (tmp_path / "seen").read_text() == "https://127.0.0.1 401\n"


def test_a_secret_that_is_printed_only_once_stays(each_helm, tmp_path):
    once = "{{ if not (lookup `v1` `Secret` .Release.Namespace `once`) }}\n"
    once += manifest("Secret", "once", "data:\n  key: {{ randAlpha 9 | b64enc }}\n", metadata=COLOR) + "{{ end }}\n"
    once += "---\n{{ if not (lookup `v1` `ConfigMap` .Release.Namespace `id`) }}\n"
    once += manifest("ConfigMap", "id", "data:\n  id: {{ uuidv4 }}\n") + "{{ end }}\n"
    package = Package(tmp_path, {"a.yaml": once})
    package.render_stably()
    first = package.one("ConfigMap", "id")
    before = password(package, "once", "key")
    package.configure(given={"color": "blue"})
    package.render_stably()
    assert password(package, "once", "key") == before and package.one("ConfigMap", "id") == first


def test_no_password_is_lost_in_silence(tmp_path):
    package = Package(tmp_path, {"a.yaml": LOOKUP.split("---")[0]})
    package.render()
    kept = password(package, "kept", "key")
    package.configure(name="renamed")
    assert "warning" not in package.render().err and password(package, "kept", "key") == kept
    package.edit("renamed/secret_kept.yaml", "\ndata:\n", "\ndata:\n  extra: eA==\n")
    package.configure(name="renamed", given={"color": "blue"})
    assert "Secret kept: data.extra was edited" in package.render().err
    shutil.rmtree(tmp_path / "renamed")
    assert "generated anew" in package.render().err
    package.configure(name="renamed", enabled=False)
    assert "Secrets with generated values are pruned (kept)" in package.render().err


def test_a_generated_key_gets_a_warning(tmp_path):
    package = Package(tmp_path, {"a.yaml": manifest("ConfigMap", "a", "data:\n  k{{ randAlpha 9 }}: x\n")})
    for _ in range(2):
        assert "a generated key" in package.render().err and len(package.one("ConfigMap", "a")["data"]) == 1


def test_a_chart_may_insist_on_a_key_that_the_earlier_secret_lacks(tmp_path):
    write(tmp_path, {"chart.tgz": shared("charts", f"{PUBLIC[0]}.tgz").read_bytes()})
    package = Package(tmp_path, chart="chart.tgz")
    package.render()
    before = password(package, "web-postgresql", "postgres-password")
    package.configure(chart="chart.tgz", given={"architecture": "replication"})
    warnings = package.render_stably().err
    assert "(data.replication-password)" in warnings
    assert password(package, "web-postgresql", "postgres-password") == before


def test_packages_share_nothing_unless_copied_and_rotate_on_request(tmp_path):
    one, other = (Package(tmp_path / name, {"a.yaml": LOOKUP}) for name in ("one", "other"))
    for package in (one, other):
        package.render()
    assert password(one, "kept", "key") != password(other, "kept", "key")
    shutil.copytree(one.folder, other.folder, dirs_exist_ok=True)
    other.render()
    assert other.files() == one.files()
    krmfn("rotate", other.folder, "release=web")
    assert "rotated: Secret kept" in other.render_stably().err
    assert password(one, "kept", "key") != password(other, "kept", "key")


def test_an_edited_secret_is_never_overwritten_in_silence(tmp_path):
    package = Package(tmp_path, {"a.yaml": PASSWORD})
    package.render()
    file = "web/secret_password.yaml"
    package.edit(file, package.one("Secret", "password")["data"]["password"], "bWluZQ==")
    package.edit(file, "YWRtaW4=", "cm9vdA==")
    warnings = package.render().err
    assert password(package) == "mine" and "data.password was edited" in warnings
    assert password(package, key="user") == "admin" and "data.user was edited" in warnings


@pytest.mark.parametrize("changed", [False, True])
def test_a_deleted_secret_takes_only_its_partners_with_it(changed, tmp_path):
    looked_up = CERTIFICATES.replace(
        "b64enc $ca.Cert",
        "lookup `v1` `ConfigMap` .Release.Namespace `ca` | dig `binaryData` `ca.crt` (b64enc $ca.Cert)",
    )
    package = Package(tmp_path, {"a.yaml": PASSWORD, "b.yaml": looked_up})
    package.render()
    before = package.resources()
    for name in ("password", "tls"):
        (tmp_path / f"web/secret_{name}.yaml").unlink()
    if changed:
        package.configure(given={"color": "blue"})
    warnings = package.render_stably().err
    assert is_signed(package) and password(package) in package.one("Secret", "url")["stringData"]["url"]
    assert "Secret password" in warnings and "ConfigMap ca" in warnings
    assert package.resources()["web/secret_other.yaml"] == before["web/secret_other.yaml"]
    checksum = package.one("Pod", "app")["metadata"]["annotations"]["checksum/secret"]
    assert checksum == hashlib.sha256(password(package).encode()).hexdigest()


def test_a_certificate_near_its_end_gets_a_warning(tmp_path):
    package = Package(tmp_path, {"a.yaml": CERTIFICATES}, given={"days": 5})
    package.render()
    warnings = package.render().err
    assert "Secret tls: the generated certificate in stringData.tls.crt expires on" in warnings
    assert "ConfigMap ca" not in warnings


def test_generated_names_get_a_warning_and_references_follow_them(tmp_path):
    template = "{{ $name := randAlpha 8 | lower }}\n" + manifest("Job", "job-{{ $name }}", api_version="batch/v1")
    package = Package(
        tmp_path, {"a.yaml": template + "---\n" + manifest("ConfigMap", "z", "data:\n  job: job-{{ $name }}\n")}
    )
    for _ in range(2):
        assert "gives its Job a generated name" in package.render().err
        assert package.names() == [package.one("ConfigMap", "z")["data"]["job"], "z"]


def test_output_that_is_no_package_warns_after_one_run_of_helm(tmp_path):
    helm = CountedHelm(tmp_path)
    options = ["--helm", helm.path]
    templates = {"a.yaml": PASSWORD, "c.yaml": CLOCK}
    warning = standalone(tmp_path / "a", templates, options=options).err
    assert "will differ on the next run" in warning and "ConfigMap clock" in warning and len(helm.runs()) == 1
    only_password = {"a.yaml": "---\n".join(PASSWORD.split("---\n")[:2])}
    assert standalone(tmp_path / "b", only_password, given={"password": "chosen-by-me"}).err == ""


def test_a_users_secret_enters_the_lock_only_through_scrypt(tmp_path, real_scrypt):
    package = Package(tmp_path, {"a.yaml": PASSWORD}, valueFiles=["values/v.yaml"], secrets="drop")
    write(tmp_path, {"values/v.yaml": "password: hunter2\n"})
    package.render()
    generated = package.resources()["render.lock.yaml"][0]["spec"]["releases"][0]["generated"]
    assert "hunter2" not in str(generated) and "inputs" not in generated
    assert hashlib.sha256(b"hunter2").hexdigest()[:8] not in str(generated) and len(generated["salt"]) == 16
    assert not any(
        any(one["fields"].values()) for one in generated["resources"] if one["resource"].startswith("Secret")
    )


def test_secrets_can_be_dropped_or_refused(tmp_path):
    package = Package(tmp_path, {"a.yaml": PASSWORD}, secrets="drop", allowSecrets=["oth*"])
    assert "some other way: password (password, user), url (url)" in package.render_stably().err
    assert package.names() == ["app", "empty", "other"]
    package.configure(secrets="fail")
    error = package.render(code=1).err
    assert "password (password, user)" in error and "other (token, auth)" in error and "empty" not in error
    package.configure()
    package.render_stably()
    assert password(package) in package.one("Secret", "url")["stringData"]["url"]


@pytest.mark.parametrize("chart", PUBLIC)
def test_public_charts_keep_their_secrets_under_later_steps(chart, tmp_path):
    write(tmp_path, {"chart.tgz": shared("charts", f"{chart}.tgz").read_bytes()})
    package = Package(tmp_path, steps=[RENDER, *LATER_STEPS], chart="chart.tgz")
    package.render_stably()
    before = [item["data"] for item in package.generated() if item["kind"] == "Secret"]
    package.configure(chart="chart.tgz", given={"commonLabels": {"tier": "db"}})
    assert "warning" not in package.render_stably().err
    secrets = [item for item in package.generated() if item["kind"] == "Secret"]
    assert before and [item["data"] for item in secrets] == before
    assert secrets[0]["metadata"]["labels"]["tier"] == "db"
