"""Open a package's folder for a command that needs no kpt."""

import os

from krmfn.base.cache import Cache
from krmfn.base.own_build import own_build
from krmfn.cli.arguments import UsageError
from krmfn.krm.context import Context, Settings
from krmfn.krm.disk.package_files import PackageFiles
from krmfn.krm.disk.read import Folder
from krmfn.krm.disk.turns import taking_turns
from krmfn.krm.io.schema_notes import SchemaNotes


def package_context(name: str, settings: Settings) -> Context:
    """The context for the folder that the user has named. With no name, that of the settings or the working one."""
    path = os.path.abspath(name or settings.package_dir or ".")
    if not os.path.isdir(path):
        raise UsageError(f"{name} is not a folder; name a package's folder")
    folder = Folder(path=path, allowed=(path, *settings.allow_paths))
    return Context(settings=settings, folder=folder, stateful=True, in_place=True)


def read_package(context: Context) -> PackageFiles:
    """Read a package, once no other run is writing it."""
    with taking_turns(context.folder.path, context.settings.tell, writes=False):
        return PackageFiles(context.folder, notes=schema_notes(context.settings))


def schema_notes(settings: Settings) -> SchemaNotes:
    """What the user's cache has about the schemas of CRDs."""
    return SchemaNotes(Cache(settings.cache_dir), own_build)
