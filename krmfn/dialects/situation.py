"""What a dialect is given besides its config."""

from collections.abc import Callable

from krmfn.helm.release import Site
from krmfn.krm.context import Folder
from krmfn.krm.record import Record
from krmfn.krm.steps import Table


class Situation(Record):
    site: Site
    table: Table
    # The package's.
    folder: Folder
    # The folder of the config's file, from the package's folder.
    start: str = ""
    # Reads a file, by its path from the package's folder: an item, else the disk, else its vendored copy.
    read: Callable[[str], bytes]
    warn: Callable[[str], None]
