"""The content key of an artifact that is in the store."""

from itertools import pairwise

from inward._kernel import Kernel
from inward._values import Model
from inward.documents import Document
from inward.internalize._content import content_of, key_of
from inward.internalize._errors import CREATE_AGAIN, ProfileError
from inward.internalize._identity import TEXT_PARAM
from inward.internalize._layout import Layout
from inward.internalize._profiles import check_version, model_for, profile_of, program_of
from inward.internalize._runtime import Artifact
from inward.internalize._verify import read


def content_key(kernel: Kernel, artifact: Artifact) -> str:
    """64 hex digits that are the same wherever the same adapter would be built.

    They cover the text, the model's id, the profile's version and program, and the parameters, but
    no path. Two keys share their first half if only the version, program or parameters differ.
    Raises `ProfileError` if the installed profile is not the one that made the artifact.
    """
    manifest, seal = artifact.manifest, read(Layout(kernel.home), artifact.id).seal
    check_version(profile := profile_of(kernel, manifest), manifest)
    if not program_of(profile).stands_for(manifest.binary_hash):
        raise ProfileError(
            f"The program of the profile {profile.name} has changed since {artifact.id} was made.",
            recovery=CREATE_AGAIN,
        )
    if not (content := seal and not profile.takes_file and seal.params.get(TEXT_PARAM)):
        encoding = dict(pairwise(manifest.replay_recipe.args)).get("--encoding")
        content = content_of(profile, Document(kernel, manifest.source_path, encoding=encoding))
    name, model_id = manifest.base_model_id, seal and seal.made_with
    model = Model(name, id=model_id) if model_id else model_for(kernel, profile, name)
    return key_of(profile, content, model, artifact.params)
