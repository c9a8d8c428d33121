"""The Hugging Face hub: which files of a repository make up a model, and downloading them."""

import errno
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kess.errors import KessError

QUANTS = ("Q4_K_M", "Q4_K_S", "Q4_0", "Q5_K_M", "Q5_K_S", "Q5_0", "Q6_K", "Q8_0", "F16", "BF16", "FP16")
SMALL_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")
HUB_SECONDS = 5

_PART = re.compile(r"-(\d{5})-of-(\d{5})\.gguf$")
_SHARD = re.compile(r"model[\w.-]*\.safetensors")
# How most of the errors about a model end.
OR_ANOTHER = "or name another model in kess.toml or KESS_LOCAL_MODEL"


@dataclass(frozen=True)
class Hosted:
    """A model on the hub, with the quantisation or file that its name asks for."""

    repo: str
    quant: str | None = None
    file: str | None = None


class Unreachable(KessError):
    """The hub gave no answer, which says nothing about the model."""


def served(repo: str) -> tuple[str, list[str]]:
    """The repository's revision and files, as the hub lists them."""
    from huggingface_hub import HfApi, constants, errors

    if constants.HF_HUB_OFFLINE:
        raise Unreachable("HF_HUB_OFFLINE is set")
    try:
        info = HfApi().model_info(repo, timeout=HUB_SECONDS)
    except errors.HfHubHTTPError as error:
        raise _refusal(repo, error) from None
    # The hub's client lets through whatever its HTTP library or a captive portal's page causes.
    except Exception:
        raise Unreachable("the Hugging Face hub cannot be reached") from None
    if not re.fullmatch(r"[0-9a-f]{40}", info.sha or ""):
        raise Unreachable("the Hugging Face hub's answer names no revision")
    return str(info.sha), [file.rfilename for file in info.siblings or []]


def _refusal(repo: str, error: BaseException) -> KessError:
    from huggingface_hub import errors

    # A failed download wraps the hub's answer in an error about the cache.
    answer = error if isinstance(error, errors.HfHubHTTPError) else error.__cause__
    if not isinstance(answer, errors.HfHubHTTPError):
        return KessError(f"The download of {repo} broke off. Check the connection and run again.")
    status = answer.response.status_code
    if isinstance(answer, errors.GatedRepoError):
        return KessError(f"{repo} is gated. Accept its terms on Hugging Face and set HF_TOKEN, {OR_ANOTHER}.")
    if status in (408, 429) or status >= 500:
        return Unreachable(f"the Hugging Face hub answers {status}")
    return KessError(
        f"The Hugging Face hub does not serve {repo} ({status}). "
        f"Check the spelling, set HF_TOKEN if it is private, {OR_ANOTHER}."
    )


def select(source: Hosted, files: Sequence[str]) -> list[str]:
    """The files that make up the model, of those that its repository has."""
    # An mmproj file is a model's part for images, and cannot be run alone.
    ggufs = [file for file in files if file.endswith(".gguf") and "mmproj" not in file.lower()]
    ggufs.sort(key=lambda file: (len(file), file))
    if source.file in ggufs:
        return parts(source.file)
    if not source.file:
        quants = (source.quant,) if source.quant else QUANTS
        for quant in quants:
            for file in ggufs:
                if re.search(rf"(?:^|[-._/]){quant}[-./]", file, re.IGNORECASE):
                    return parts(file)
    if not source.file and not source.quant:
        if len(ggufs) == 1:
            return parts(ggufs[0])
        if shards := sorted(file for file in files if _SHARD.fullmatch(file)):
            return [file for file in SMALL_FILES if file in files] + shards
    wanted = source.file or f"{source.quant or 'usual'} GGUF"
    if ggufs:
        raise KessError(
            f"{source.repo} has no {wanted}. Name one of its files as local/{source.repo}/FILE: "
            f"{', '.join(ggufs[:12])}."
        )
    if source.file or source.quant:
        raise KessError(f"{source.repo} has no {wanted}. Write just local/{source.repo}, {OR_ANOTHER}.")
    raise KessError(f"{source.repo} has no GGUF and no safetensors. Check the spelling, {OR_ANOTHER}.")


def snapshot(repo: str, revision: str = "") -> Path:
    """The folder of a revision in the hub's cache, or with no revision the folder that holds them all."""
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE, f"models--{repo.replace('/', '--')}", "snapshots", revision)


def parts(file: str) -> list[str]:
    """All the files of the GGUF that this one is a part of, or itself alone if the GGUF is not split."""
    match = _PART.search(file)
    if not match:
        return [file]
    stem, total = file[: match.start()], match[2]
    return [f"{stem}-{number:05}-of-{total}.gguf" for number in range(1, int(total) + 1)]


def download(repo: str, revision: str, files: Sequence[str]) -> None:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

    if not sys.stderr.isatty():
        disable_progress_bars()
    for file in files:
        if (snapshot(repo, revision) / file).is_file():
            continue
        if file not in SMALL_FILES:
            print(f"Downloading {file} from {repo}, once.", file=sys.stderr)
        try:
            hf_hub_download(repo, file, revision=revision)
        except Exception as error:
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EACCES, errno.EROFS):
                raise
            refusal = _refusal(repo, error)
            if isinstance(refusal, Unreachable):
                raise Unreachable(f"{repo} could not be downloaded: {refusal}. Try again later.") from None
            raise refusal from None
