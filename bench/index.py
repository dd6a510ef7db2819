"""One chart from a 25 MB index.yaml: krmfn against helm, as whole processes."""

import gzip
import hashlib
import io
import tarfile
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from bench.timing import paired, with_peak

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


def measure(krmfn: str) -> tuple[tuple[float, float, float], float]:
    """The medians of `paired`, and krmfn's peak memory in MiB."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_repository(folder)
        with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=temporary)) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            url = f"http://127.0.0.1:{server.server_port}"
            ours = [krmfn, "--no-cache", "name=web", "chart=wanted", f"repository={url}", "version=1.x"]
            theirs = ["helm", "template", "web", "wanted", "--repo", url, "--version", "1.x"]
            figures = paired([ours], [theirs], folder, PAIRS), with_peak(ours, folder)[1]
            server.shutdown()
    return figures
