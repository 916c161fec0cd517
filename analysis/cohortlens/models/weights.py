"""Find a backbone's weights: in a file of the user's, in the download cache, or on the Hugging Face hub."""

import hashlib
from pathlib import Path

from cohortlens.errors import InputError
from cohortlens.models.recipe import BACKBONE_TITLES, TIMM_NAMES, Backbone


def weights_file(backbone: Backbone, local: str | None = None) -> Path:
    """The safetensors file to start from. The network is asked only for weights not yet downloaded."""
    if local:
        path = Path(local).expanduser()
        if path.suffix != ".safetensors" or not path.is_file():
            raise InputError(
                f"{local!r} is not a .safetensors file. Other formats are not read, since they can run code."
            )
        return path

    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    repository = f"timm/{TIMM_NAMES[backbone]}"
    if isinstance(cached := try_to_load_from_cache(repository, "model.safetensors"), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, "model.safetensors"))
    except Exception as error:  # the hub passes on whatever its HTTP client of the day raises
        raise InputError(
            f"The {BACKBONE_TITLES[backbone]} weights could not be downloaded. Connect to the internet once, "
            f"choose another backbone, or fetch model.safetensors from huggingface.co/{repository} on "
            "another machine and give its path as the local weights. Pages that need no backbone still work."
        ) from error


def weights_id(backbone: Backbone, local: str | None = None) -> str:
    """A file-name-safe id that changes whenever the starting weights do."""
    if not local:
        return TIMM_NAMES[backbone]
    with weights_file(backbone, local).open("rb") as file:
        return f"{backbone}.{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"
