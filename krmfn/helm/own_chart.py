"""Charts that krmfn makes itself, to ask helm something or to have it evaluate Go templates."""

from collections.abc import Mapping

from krmfn.base.memory_file import memory_file
from krmfn.base.text import from_base64, to_bytes, to_text
from krmfn.charts.archive import pack
from krmfn.helm.binary import Helm
from krmfn.helm.call import HelmCall
from krmfn.krm.kube.kinds import KUBE_VERSION


def run_own_chart(helm: Helm, files: Mapping[str, bytes], call: HelmCall) -> bytes:
    """What `helm template` prints for a chart with these files. Raises HelmFailure."""
    with memory_file(pack(files, level=0)) as chart:
        return helm.run(call.arguments(chart.path), call.values).stdout


def evaluate(helm: Helm, name: str, templates: Mapping[str, str], caller: str, values: str = "{}") -> list[bytes]:
    """The texts that `caller` prints, each in base64 and followed by a comma. Raises HelmFailure.

    In base64, helm neither parses nor changes them. The caller includes one of `templates` as `NAME/templates/KEY`.
    """
    files = {
        "Chart.yaml": f"apiVersion: v2\nname: {name}\nversion: 1.0.0\n",
        **{f"templates/{key}": text for key, text in templates.items()},
        "templates/call.yaml": f'text: "{caller}"\n',
    }
    call = HelmCall(name=name, namespace="default", kube_version=KUBE_VERSION, values=f"{values}\n".encode())
    printed = to_text(run_own_chart(helm, {path: to_bytes(text) for path, text in files.items()}, call))
    return [from_base64(text) or b"" for text in printed.partition('text: "')[2].split(",")[:-1]]
