"""The stage that keeps a release's generated values, and then treats its Secrets as `secrets` says."""

from krmfn.helm.template import Templater
from krmfn.krm.resource import is_encrypted
from krmfn.package.lock import Generated
from krmfn.package.package import Package
from krmfn.package.previous import Previous
from krmfn.release.model import Release
from krmfn.render.cache.sealed import SealedCache
from krmfn.render.filter import Filter
from krmfn.render.generated.stable import Stable
from krmfn.render.rendered import Templated
from krmfn.sops.program import Sops


def with_stable_secrets(
    output: Templated,
    templater: Templater,
    release: Release,
    release_filter: Filter,
    previous: Previous,
    package: Package,
    sops: Sops,
    cache: SealedCache,
) -> Stable:
    """helm's output with the earlier generated values in it and, under `secrets: sops`, its Secrets encrypted."""
    has_encryption = release.filter.secrets == "sops" or _was_encrypted(previous)
    generates_nothing = not output.functions or (output.is_fixed and previous.generated_nothing)
    if generates_nothing and not has_encryption and release.filter.secrets != "drop":
        return Stable(manifests=output.manifests)
    # Most releases end above, and never load these.
    from krmfn.render.generated.earlier import Earlier
    from krmfn.render.generated.keep import keep_generated
    from krmfn.render.generated.recipe import Recipe

    recipe, keeps = Recipe(templater, output), release_filter.keeps
    earlier: Earlier
    if has_encryption:
        from krmfn.render.encrypted.checksums import with_masked_checksums
        from krmfn.render.encrypted.encrypt import Encryption

        encryption = Encryption(release, release_filter, package.folder, sops)
        earlier = encrypted = encryption.earlier(previous, templater, output, recipe)
        stable = keep_generated(output, templater, recipe, earlier, keeps, package.holds_state, release.id)
        stable = with_masked_checksums(stable, templater, release_filter, encrypted.content_salt)
        stable = encryption.encrypt_secrets(stable, encrypted, recipe)
    else:
        earlier = Earlier(previous, output, templater, recipe, keeps)
        stable = keep_generated(output, templater, recipe, earlier, keeps, package.holds_state, release.id)
    if release.filter.secrets == "drop" and package.holds_state:
        from krmfn.render.encrypted.checksums import with_checksum_warning

        stable = with_checksum_warning(stable, templater, release_filter)
    if stable.generated and output.functions and package.holds_state:
        earlier.remember(stable.generated)
        if cache.is_on and _may_be_spared(output, stable, templater) and earlier.is_all_that_varies(stable.generated):
            from krmfn.render.cache.with_holes import write_with_holes

            write_with_holes(cache, output, recipe.plain, stable, release_filter, templater.values)
    return stable.replace(generated=None) if stable.generated == Generated() else stable


def _may_be_spared(output: Templated, stable: Stable, templater: Templater) -> bool:
    """Whether a later render needs helm for nothing but the text around the generated values."""
    assert stable.generated
    if not output.may_vary or stable.generated.encrypted or templater.copy.schemas.references:
        return False
    return not any(result.code == "telling-checksum" for result in stable.warnings)


def _was_encrypted(previous: Previous) -> bool:
    """Whether krmfn encrypted the earlier output. With no lock to say that a later step did, it is taken to have."""
    if previous.entry is None:
        return any(item.kind == "Secret" and is_encrypted(item) for item in previous.resources.values())
    return bool(previous.entry.generated and previous.entry.generated.encrypted)
