"""A folder up to the Hub, in one commit."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, get_token

from hf_spans.hub.cards import CARD, with_edits

# What an earlier model in the repository may have had, and would be read as part of this one.
_STALE = [
    "model*.safetensors*",
    "adapter_*",
    "tokenizer*",
    "vocab.*",
    "merges.txt",
    "*tokens*.json",
    "*.model",
    "onnx/*",
]


class UploadError(OSError):
    """The Hub could not be reached, or refused."""


def open_repository(repo_id: str, private: bool | None = None, token: Any = None) -> str:
    """Create the repository unless it exists, and return its full name. That also tests the token."""
    if not isinstance(token, str) and not get_token():
        raise UploadError("Pushing needs a token that may write. Run `hf auth login`, or set HF_TOKEN.")
    api = HfApi(token=token)
    with _as_upload_error(f"Cannot open the repository {repo_id}"):
        repo_id = api.create_repo(repo_id, private=private, exist_ok=True).repo_id
        is_exposed = private and not api.model_info(repo_id).private
    if is_exposed:  # `create_repo` leaves one that exists as it is.
        raise UploadError(f"{repo_id} exists and is public. Make it private in its settings, or name another.")
    return repo_id


def upload(
    folder: Path,
    card: str,
    repo_id: str,
    token: Any = None,
    revision: str | None = None,
    *,
    commit_message: str | None = None,
    commit_description: str | None = None,
    create_pr: bool = False,
) -> Any:
    """The card keeps what people wrote in the one that the repository has."""
    api = HfApi(token=token)
    with _as_upload_error(f"The upload to {repo_id} failed"):
        if revision and not revision.startswith("refs/"):
            api.create_branch(repo_id, branch=revision, exist_ok=True)
        if api.file_exists(repo_id, CARD, revision=revision):
            card = with_edits(card, Path(api.hf_hub_download(repo_id, CARD, revision=revision)).read_text("utf-8"))
        (folder / CARD).write_text(card, encoding="utf-8")
        return api.upload_folder(
            repo_id=repo_id,
            folder_path=folder,
            revision=revision,
            commit_message=commit_message or "Upload the model",
            commit_description=commit_description,
            create_pr=create_pr,
            delete_patterns=_STALE,
        )


@contextmanager
def saying_how_to_retry(folder: str | Path, how: str) -> Iterator[None]:
    try:
        yield
    except UploadError as error:
        raise UploadError(f"{error}\nThe model is whole in {folder}. {how}") from error


@contextmanager
def _as_upload_error(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The client's errors, and its transports', share no narrower base.
        status = getattr(getattr(error, "response", None), "status_code", None)
        hint = ". The token was refused; `hf auth login` takes another" if status == 401 else ""
        raise UploadError(f"{what}{hint}: {error}") from error
