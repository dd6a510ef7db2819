"""How time and memory grow from the usual size to ten times as much."""

from collections.abc import Iterator
from pathlib import Path

from bench.charts import THREE, render_config
from bench.timing import with_peak

CHART = Path(__file__).resolve().parent.parent / "testdata/charts/hello"
DEPLOYMENT = """\
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-{at}
  labels: {{app: app-{at}}}
spec:
  selector:
    matchLabels:
      app: app-{at}
  template:
    metadata:
      labels:
        app: app-{at}
    spec:
      containers:
      - name: app
        image: nginx:1.{at}
        env:
""" + "".join(f"        - name: SETTING_{at}\n          value: {'x' * 170}-{{at}}\n" for at in range(10))
SMALL = "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: app-{at}\ndata:\n  text: " + "x" * 315 + "-{at}\n"
# What the resources are called, the text of one, and how many there are.
INPUTS = [
    *(("Deployments", DEPLOYMENT, count) for count in (2_000, 3_200, 20_000)),
    ("ConfigMaps", SMALL, 20_000),
]


def rows(folder: Path, krmfn: str) -> Iterator[str]:
    command = [krmfn, "--config", "scale.yaml", "--no-cache", "--allow-path", CHART]
    for count in (10, 100):
        releases = [{"name": f"r{at}", "chart": str(CHART)} for at in range(count)]
        (folder / "scale.yaml").write_text(render_config(releases, THREE))
        yield "| {} releases | {:.2f} s | {:.0f} MiB |".format(count, *with_peak(command, folder))
    (folder / "scale.yaml").write_text(render_config([], THREE))
    for name, template, count in INPUTS:
        text = "".join(template.format(at=at) for at in range(count)).encode()
        seconds, peak = with_peak(command, folder, text)
        yield f"| {count:,} {name}, {len(text) / 1e6:.0f} MB | {seconds:.2f} s | {peak:.0f} MiB |"
