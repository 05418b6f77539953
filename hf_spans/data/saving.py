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
from tempfile import TemporaryDirectory
from typing import IO, Any

import psutil

from hf_spans.data.problems import DataError

_CONFIG, _CARD = "config.json", "README.md"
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
def replacing(path: Path, scratch_folder: Path | None = None) -> Iterator[IO[bytes]]:
    """A stream that takes the place of `path` once the block has finished. An ending of `.gz` compresses it."""
    scratch = (scratch_folder or path.parent) / f".{path.name}.{os.getpid()}.partial"
    try:
        with naming_a_full_disk(path):
            scratch.parent.mkdir(parents=True, exist_ok=True)
            for left in scratch.parent.glob(f".{glob.escape(path.name)}.*.partial"):
                if (owner := left.suffixes[-2][1:]).isdecimal() and not psutil.pid_exists(int(owner)):
                    left.unlink(missing_ok=True)  # Its process was killed.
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
    finally:
        if scratch.exists():
            scratch.unlink()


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
    path.parent.mkdir(parents=True, exist_ok=True)
    with naming_a_full_disk(path), TemporaryDirectory(".partial", f".{path.name}.", path.parent) as scratch:
        (folder := Path(scratch, path.name)).mkdir()
        yield folder
        if path.exists():
            path.rmdir()
        folder.rename(path)


@contextmanager
def model_folder(path: str | Path) -> Iterator[Path]:
    """A scratch folder to save a model in, with any card that `path` has. Its files then move into `path`."""
    Path(path).mkdir(parents=True, exist_ok=True)
    with naming_a_full_disk(path), TemporaryDirectory(".partial", ".", path) as scratch:
        if Path(path, _CARD).is_file():
            shutil.copy(Path(path, _CARD), scratch)
        yield Path(scratch)
        if Path(scratch, _CONFIG).exists():  # Of several processes, only one saves.
            move_in(Path(scratch), Path(path))


def final_place(folder: str | Path) -> Path:
    """Where the files end up that are saved in this folder, which may be a scratch one of `model_folder`."""
    path = Path(folder).resolve()
    return next(each for each in (path, *path.parents) if each.suffix != ".partial")


def move_in(staging: Path, folder: Path) -> None:
    """The config goes first and comes last, so that the folder never loads as a mix of two models."""
    (folder / _CONFIG).unlink(missing_ok=True)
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
