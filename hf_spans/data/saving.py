"""Files and folders that appear whole or not at all, whenever the process is stopped or the disk fills."""

import errno
import glob
import gzip
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import psutil

from hf_spans.data.problems import DataError

_CONFIG, _CARD, _SCRATCH = "config.json", "README.md", ".partial"
# How torch, safetensors, tokenizers and Arrow report a write that failed. Only the last raises an OSError.
_FAILED_WRITE = re.compile(
    "No space left|File too large|quota exceeded|file write failed|unexpected pos|iostream error"
)


class DiskFullError(OSError):
    pass


@contextmanager
def naming_a_full_disk(path: str | Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        is_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)
        if isinstance(error, DataError | DiskFullError) or not (is_full or _FAILED_WRITE.search(str(error))):
            raise
        raise DiskFullError(
            f"There is no room on the disk for {path}. Nothing that was finished is lost: free some space, and start "
            "the same job again."
        ) from error


@contextmanager
def _scratch(folder: Path, path: Path) -> Iterator[Path]:
    """A free name in `folder` for what will become `path`. What killed processes left for that path goes first."""

    def remove(scratch: Path) -> None:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.unlink(missing_ok=True)

    name, own = path.resolve().name[:100], f"{os.getpid()}"
    with naming_a_full_disk(path):
        folder.mkdir(parents=True, exist_ok=True)
        for left in folder.glob(f".{glob.escape(name)}.*{_SCRATCH}"):
            owner = left.stem.rpartition(".")[2]
            if owner == own or (owner.isdecimal() and not psutil.pid_exists(int(owner))):
                remove(left)
        try:
            yield folder / f".{name}.{own}{_SCRATCH}"
        finally:
            remove(folder / f".{name}.{own}{_SCRATCH}")


@contextmanager
def replacing(path: Path, scratch_folder: Path | None = None) -> Iterator[IO[bytes]]:
    """A stream that takes the place of `path` once the block has finished. An ending of `.gz` compresses it."""
    with _scratch(scratch_folder or path.parent, path) as scratch:
        with scratch.open("wb") as stream:
            if path.suffix.lower() == ".gz":
                with gzip.GzipFile("", "wb", 6, stream, mtime=0) as packing:
                    yield packing  # type: ignore[misc]
            else:
                yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if path.exists():
            shutil.copymode(path, scratch)  # A private file stays private.
        scratch.replace(path)


def as_bytes(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")  # Half an emoji stays the JSON escape that it came as.


def write_file(text: str, path: Path) -> None:
    with replacing(path) as stream:
        stream.write(as_bytes(text))


def write_json(content: Any, path: Path) -> None:
    write_file(json.dumps(content, indent=2, ensure_ascii=False) + "\n", path)


def check_new_folder(path: Path) -> None:
    if path.exists() and (path.is_file() or any(path.iterdir())):
        raise DataError(f"{path} is not empty. Name a new folder.")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A scratch folder that becomes `path`, which is absent or empty, once the block has finished."""
    path = path.resolve()
    with _scratch(path.parent, path) as folder:
        folder.mkdir()
        yield folder
        if path.exists():
            path.rmdir()
        folder.rename(path)


@contextmanager
def model_folder(path: str | Path) -> Iterator[Path]:
    """A scratch folder to save a model in, with any card that `path` has. Its files then move into `path`."""
    with _scratch(Path(path), Path(path)) as scratch:
        scratch.mkdir()
        if Path(path, _CARD).is_file():
            shutil.copy(Path(path, _CARD), scratch)
        yield scratch
        if (scratch / _CONFIG).exists():  # Of several processes, only one saves.
            move_in(scratch, Path(path))


def final_place(folder: str | Path) -> Path:
    """Where the files end up that are saved in this folder, which may be a scratch one of `model_folder`."""
    path = Path(folder).resolve()
    return next(each for each in (path, *path.parents) if each.suffix != _SCRATCH)


def move_in(staging: Path, folder: Path) -> None:
    """The config goes first and comes last, so that the folder never loads as a mix of two models."""
    (folder / _CONFIG).unlink(missing_ok=True)
    for pattern in ("model.safetensors", "model.safetensors.index.json", "model-*-of-*.safetensors"):
        for earlier in folder.glob(pattern):  # Weights in another number of files would be loaded first.
            earlier.unlink()
    for staged in sorted(staging.iterdir(), key=lambda path: path.name == _CONFIG):
        if staged.is_dir():
            shutil.copytree(staged, folder / staged.name, copy_function=os.replace, dirs_exist_ok=True)
        else:
            staged.replace(folder / staged.name)


def discard(folder: Path) -> None:
    """Remove a folder, so that no part of it can be taken for the whole if that is cut short."""
    aside = folder.with_name(f".{folder.name}.discarded")
    shutil.rmtree(aside, ignore_errors=True)
    if folder.exists():
        shutil.rmtree(folder.rename(aside))
