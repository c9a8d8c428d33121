"""From a model's name to a GGUF file on this machine: finding it, and keeping its conversion."""

import errno
import hashlib
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from kess import extras
from kess.errors import KessError
from kess.models import hub
from kess.models.hub import Hosted, Unreachable

DEFAULTS = (
    "Qwen/Qwen2.5-1.5B-Instruct-GGUF",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct-GGUF",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct",
)
# Raise this when the converter's output changes, so that older conversions are not used.
CONVERSION = 1

_WORD = r"[A-Za-z0-9_](?:[\w.-]{0,94}\w)?"
_HUB_NAME = re.compile(rf"({_WORD}/{_WORD})(?::(\w+)|/((?:\w[\w.+-]*/)*\w[\w.+-]*\.gguf))?", re.ASCII)


def choose() -> str:
    """The name that `--local` seats. Downloads no weights."""
    extras.require("local", "The embedded model")
    if chosen := _chosen():
        path = _chosen_path()
        return path.name if path else chosen
    for name in DEFAULTS:
        try:
            _, files = hub.served(name)
            hub.select(Hosted(name), files)
            return name
        except Unreachable as error:
            for other in DEFAULTS:
                if _cached(Hosted(other)):
                    return other
            raise KessError(
                f"No embedded model is on this machine, and {error}. Run once with the hub in reach, "
                "or set KESS_LOCAL_MODEL to the path of a .gguf file."
            ) from None
        except KessError:
            continue
    raise KessError(
        f"The Hugging Face hub serves none of {', '.join(DEFAULTS)}. "
        "Set KESS_LOCAL_MODEL to a repository that it does serve, or to the path of a .gguf file."
    )


def locate(name: str, root: Path) -> Path | Hosted:
    """What a name stands for, without the network. A record cannot name a file outside itself."""
    if not name.strip() or not name.isprintable() or len(name) > 1000:
        raise KessError("A local model needs a name such as local/owner/repo or local/models/file.gguf.")
    chosen = _chosen_path()
    if chosen and name in (chosen.name, _chosen(), str(chosen)):
        return _model_at(chosen.resolve(), chosen.name)

    folders = [root.resolve()]
    if models := os.environ.get("KESS_MODELS_DIR"):
        folders.append(Path(models).expanduser().resolve())

    def guard(path: Path) -> Path:
        real = Path(os.path.realpath(path))
        inside = any(real.is_relative_to(folder) for folder in folders)
        if inside or (chosen and real == chosen.resolve()):
            return real
        raise KessError(
            f"local/{name} leads outside the record. Set KESS_MODELS_DIR to the folder that holds "
            "the model, or KESS_LOCAL_MODEL to its path."
        )

    for folder in folders:
        # Guarded before it is looked at, so that the message does not tell what exists elsewhere.
        path = guard(folder / _expanded(name))
        if _exists(path):
            for file in _files_of(path):
                guard(file)
            return _model_at(path, name)
    match = _HUB_NAME.fullmatch(name)
    if not match or match[1].endswith(".gguf") or "--" in match[1] or ".." in name:
        raise KessError(
            f"local/{name} is no file or folder in the record or in KESS_MODELS_DIR, and no hub name. "
            "Write owner/repo, owner/repo:QUANT, owner/repo/file.gguf, or the path of a .gguf file."
        )
    return Hosted(*match.groups())


def confirm(source: Path | Hosted) -> None:
    """Raise KessError unless the model can be had. Downloads nothing, and names no path."""
    if isinstance(source, Hosted):
        _listing(source)
    elif not _exists(source):
        raise KessError(f"The model's file is gone. Put it back, {hub.OR_ANOTHER}.")


def fetch(source: Path | Hosted, name: str) -> Path:
    """The GGUF to load, downloaded and converted if need be."""
    try:
        if isinstance(source, Hosted):
            return _fetch_hosted(source, name)
        if source.is_file():
            return source
        stats = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in _files_of(source)]
        return _converted(source, _target(source.name, f"{source} {stats}"), name)
    except OSError as error:
        cause = "the disk is full" if error.errno == errno.ENOSPC else str(error)
        raise KessError(
            f"local/{name} could not be prepared: {cause}. Mend that, or set KESS_CACHE_DIR (conversions) "
            "and HF_HOME (downloads) to writable folders with a few gigabytes free."
        ) from None


def _chosen() -> str:
    return os.environ.get("KESS_LOCAL_MODEL", "").strip().removeprefix("local/")


def _chosen_path() -> Path | None:
    """KESS_LOCAL_MODEL, where it is a path and not a hub name."""
    chosen = _chosen()
    if not chosen:
        return None
    whole = _expanded(os.environ["KESS_LOCAL_MODEL"].strip())
    # A folder may really be called `local`.
    path = whole if _exists(whole) else _expanded(chosen)
    if _exists(path) or path.is_absolute():
        return path.resolve() if path.name in ("", "..") else path.absolute()
    return None


def _expanded(name: str) -> Path:
    # Path.expanduser raises for an unknown user, and os.path leaves the name as it is.
    return Path(os.path.expanduser(name))  # noqa: PTH111


def _exists(path: Path) -> bool:
    # Path.exists raises for a name that is too long or a folder that is closed.
    return os.path.exists(path)  # noqa: PTH110


def _files_of(path: Path) -> list[Path]:
    """Every file that using the model at `path` would read."""
    if not path.is_dir():
        return [path.with_name(part) for part in hub.parts(path.name)]
    small = [path / name for name in hub.SMALL_FILES if os.path.lexists(path / name)]
    return [*small, *sorted(path.glob("model*.safetensors"))]


def _model_at(path: Path, name: str) -> Path:
    if not _exists(path):
        raise KessError(f"There is no {path}. Correct the path in KESS_LOCAL_MODEL.")
    has_weights = path.is_file() or any(path.glob("model*.safetensors"))
    if not has_weights or name.endswith(".safetensors"):
        raise KessError(
            f"local/{name} is not a model. Name a .gguf file, or the folder that holds "
            "config.json and model.safetensors."
        )
    return path


def _cached(source: Hosted) -> tuple[str, list[str]] | None:
    """The newest revision that is whole on this machine, and its files: none if it is converted already."""
    revisions = hub.snapshot(source.repo).glob("*")
    for folder in sorted(revisions, key=lambda folder: folder.stat().st_mtime, reverse=True):
        if not (source.file or source.quant) and _hosted_target(source, folder.name).is_file():
            return folder.name, []
        present = [file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()]
        try:
            files = hub.select(source, present)
        except KessError:
            continue
        if set(files) <= set(present) and _has_every_shard(files):
            return folder.name, files
    return None


def _has_every_shard(files: list[str]) -> bool:
    """Whether there are as many safetensors as their names say, as in model-00001-of-00002.safetensors."""
    shards = [file for file in files if file.endswith(".safetensors")]
    totals = re.findall(r"-of-(\d+)\.safetensors", "\n".join(files))
    return all(int(total) == len(shards) for total in totals)


def _listing(source: Hosted) -> tuple[str, list[str]]:
    """A model's revision and files, from the hub or, when that is out of reach, from this machine."""
    try:
        revision, files = hub.served(source.repo)
    except Unreachable as error:
        if cached := _cached(source):
            return cached
        raise Unreachable(
            f"{source.repo} is not on this machine, and {error}. Run once with the hub in reach, {hub.OR_ANOTHER}."
        ) from None
    return revision, hub.select(source, files)


def _fetch_hosted(source: Hosted, name: str) -> Path:
    # The converter imports numpy and gguf, which are extras.
    from kess.models.convert import vet

    revision, files = _listing(source)
    folder = hub.snapshot(source.repo, revision)
    target = _hosted_target(source, revision)
    if files and files[0].endswith(".gguf"):
        hub.download(source.repo, revision, files)
        return folder / files[0]
    if target.is_file():
        return target
    hub.download(source.repo, revision, [file for file in files if file in hub.SMALL_FILES])
    vet(folder, name)
    hub.download(source.repo, revision, files)
    return _converted(folder, target, name)


def _hosted_target(source: Hosted, revision: str) -> Path:
    return _target(source.repo.split("/")[1], f"{source.repo}@{revision}")


def _target(label: str, key: str) -> Path:
    """Where a conversion is kept. `key` changes whenever its source does."""
    digest = hashlib.sha256(os.fsencode(f"{CONVERSION} {key}")).hexdigest()[:16]
    return cache_folder() / "models" / f"{label[:60]}-{digest}.gguf"


def cache_folder() -> Path:
    """Where kess keeps what belongs to this machine and to no record."""
    if given := os.environ.get("KESS_CACHE_DIR"):
        return _expanded(given)
    usual = {"win32": "AppData/Local", "darwin": "Library/Caches"}.get(sys.platform, ".cache")
    variable = "LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME"
    return Path(os.environ.get(variable) or Path.home() / usual) / "kess"


def _converted(folder: Path, target: Path, name: str) -> Path:
    # The converter imports numpy and gguf, which are extras.
    from kess.models.convert import convert

    if target.is_file():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    # One fixed name, so that the next conversion overwrites what a killed one left.
    partial = target.with_suffix(".partial")
    with _progress(f"Converting {name} to GGUF, once") as advance, FileLock(target.with_suffix(".lock")):
        if not target.is_file():
            try:
                convert(folder, partial, name, advance)
                with partial.open("rb+") as written:
                    os.fsync(written.fileno())
                partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)
    return target


@contextmanager
def _progress(label: str) -> Iterator[Callable[[float], None]]:
    if not sys.stderr.isatty():
        print(f"{label}.", file=sys.stderr)
        yield lambda share: None
        return
    # rich is slow to import, and only this bar needs it here.
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True)) as bar:
        task = bar.add_task(escape(label), total=1)
        yield lambda share: bar.update(task, completed=share)
