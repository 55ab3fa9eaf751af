"""Finds artifacts that are intact, but that nothing installed can mount any more."""

from contextlib import suppress
from functools import cache, cached_property

from inward._declarations import ModelResolver, Profile
from inward._errors import InwardError
from inward._kernel import Kernel
from inward.internalize._errors import ProfileError
from inward.internalize._profiles import blaming, check_version, maker_among, program_of
from inward.internalize._records import Manifest, Seal


class Stranding:
    """gc takes what is stranded, so a profile or model that is merely absent strands nothing."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._id_of = cache(self._identify)

    def reason(self, manifest: Manifest, seal: Seal | None) -> str | None:
        if profile := maker_among(self._profiles, manifest):
            try:
                check_version(profile, manifest)
            except ProfileError as error:
                if _is_usable(profile):
                    return error.message
        then = seal.made_with if seal else None
        if then and self._id_of(manifest.base_model_id) not in (None, then):
            return f"The model {manifest.base_model_id} was replaced after {manifest.id} was made."
        return None

    @cached_property
    def _profiles(self) -> list[Profile]:
        return self._kernel.declared(Profile)

    def _identify(self, name: str) -> str | None:
        for resolver in self._kernel.declared(ModelResolver):
            with suppress(InwardError, OSError), blaming(f"model resolver {resolver.name}"):
                if resolver.identify and (found := resolver.identify(name, self._kernel.context())):
                    return found
        return None


def _is_usable(profile: Profile) -> bool:
    with suppress(InwardError):
        return bool(program_of(profile))
    return False
