"""One chart from a 25 MB index.yaml: krmfn against helm, as whole processes with empty caches."""

import gzip
import hashlib
import io
import json
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

INDEX_BYTES = 25_000_000
PAIRS = 3
ENTRY = """\
  - annotations:
      category: Infrastructure
      images: |
        - name: {name}
          image: registry.example/library/{name}:{version}
        - name: exporter
          image: registry.example/library/{name}-exporter:{version}
      licenses: Apache-2.0
    apiVersion: v2
    appVersion: {version}
    created: "2025-01-01T00:00:00.000000000Z"
    dependencies:
    - name: common
      repository: oci://registry.example/charts
      version: 2.x.x
    description: A chart for {name}, with a description that is long enough to be folded
      onto a second line, as most are.
    digest: {digest}
    home: https://example.com/{name}
    keywords:
    - database
    - cluster
    maintainers:
    - name: example
      url: https://example.com
    name: {name}
    urls:
    - {name}-{version}.tgz
    version: {version}
"""
# The peak that wait4 reports takes in the process's children and its parent, so the process reports its own.
PEAK = """\
import os, sys
leave = os._exit
def report(code):
    with open("/proc/self/status") as status:
        os.write(2, next(line for line in status if line.startswith("VmHWM")).encode())
    leave(code)
os._exit = report
"""


def archive() -> bytes:
    files = {
        "Chart.yaml": b"apiVersion: v2\nname: wanted\nversion: 1.199.0\n",
        "templates/config.yaml": b"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: from-the-index\n",
    }
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, content in files.items():
            info = tarfile.TarInfo(f"wanted/{name}")
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return gzip.compress(buffer.getvalue())


def write_repository(folder: Path) -> None:
    """The wanted chart comes last, which is the worst case."""
    chart = archive()
    (folder / "wanted-1.199.0.tgz").write_bytes(chart)
    digest = hashlib.sha256(chart).hexdigest()

    def entries(name: str) -> str:
        versions = (f"1.{minor}.0" for minor in reversed(range(200)))
        return f"  {name}:\n" + "".join(ENTRY.format(name=name, version=one, digest=digest) for one in versions)

    with (folder / "index.yaml").open("w") as index:
        index.write("apiVersion: v1\nentries:\n")
        while index.tell() < INDEX_BYTES:
            index.write(entries(f"chart-{index.tell():08}"))
        index.write(entries("wanted") + 'generated: "2025-01-01T00:00:00Z"\n')


class Handler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments: object) -> None:
        pass


def timed(command: list[str], home: Path, **variables: str) -> tuple[float, str]:
    environment = {"PATH": os.environ["PATH"], "HOME": tempfile.mkdtemp(dir=home), **variables}
    started = time.perf_counter()
    done = subprocess.run(command, input="", capture_output=True, text=True, env=environment, cwd=home)
    seconds = time.perf_counter() - started
    if done.returncode or "from-the-index" not in done.stdout:
        raise RuntimeError(f"{command[0]} failed: {done.stderr}")
    return seconds, done.stderr


def measure(krmfn: str, helm: str) -> dict[str, float | None]:
    """Medians of paired runs. `peak_mib` is None where there is no /proc."""
    krmfn, helm = (os.path.abspath(shutil.which(program) or program) for program in (krmfn, helm))
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_repository(folder)
        with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=temporary)) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            url = f"http://127.0.0.1:{server.server_port}"
            ours = [krmfn, "--no-cache", "--helm", helm, "name=web", "chart=wanted", f"repository={url}", "version=1.x"]
            theirs = [helm, "template", "web", "wanted", "--repo", url, "--version", "1.x"]
            pairs = [(timed(ours, folder)[0], timed(theirs, folder)[0]) for _ in range(PAIRS)]
            peak = None
            if os.path.exists("/proc/self/status"):
                (folder / "sitecustomize.py").write_text(PEAK)
                peak = round(int(timed(ours, folder, PYTHONPATH=temporary)[1].split("VmHWM:")[1].split()[0]) / 1024, 1)
            server.shutdown()
        return {
            "index_mb": round((folder / "index.yaml").stat().st_size / 1e6, 1),
            "krmfn_seconds": round(statistics.median(ours for ours, _ in pairs), 2),
            "helm_seconds": round(statistics.median(theirs for _, theirs in pairs), 2),
            "ratio": round(statistics.median(ours / theirs for ours, theirs in pairs), 2),
            "peak_mib": peak,
        }


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: python bench/index.py KRMFN HELM")
    print(json.dumps(measure(*sys.argv[1:]), indent=2))
