"""Uploading a checkpoint, a folder of pairs or the demo to the Hub, in one commit."""

import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import httpx2
from huggingface_hub import HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import validate_repo_id

from dataset_scripts.errors import InputError, first_line
from dataset_scripts.perturbed.folder import is_pairs_folder, list_pairs_files

from ..model.saving import PublicRepositoryError, commit_files
from ..scoring.scorer import Scorer
from ..storage.loading import load_any_checkpoint, load_checkpoint
from ..storage.saving import ENDPOINT, save_complete_folder

SPACE = Path(__file__).parent / "space"
LOGIN = "Run `hf auth login`, or set HF_TOKEN to a token that may write."


@dataclass(frozen=True)
class Upload:
    repo_type: str
    sizes: dict[str, int]  # Bytes, by path in the repository.
    url: str  # Of the commit; empty after a dry run.


def check_can_push(repo_id: str, token: str | None = None, *, dry_run: bool = False) -> None:
    """What can be known without the network, so that a long training run does not end in it."""
    try:
        validate_repo_id(repo_id)
    except HFValidationError as error:
        raise InputError(f"{repo_id}: not a repository id. Write it as owner/name.") from error
    if not (dry_run or token or get_token()):
        raise InputError(f"{repo_id}: no Hugging Face token. {LOGIN}")


def push(
    source: Scorer | str | os.PathLike[str],
    repo_id: str,
    *,
    private: bool = False,
    space: bool = False,
    dry_run: bool = False,
    token: str | None = None,
) -> Upload:
    """Upload a scorer, a checkpoint or a folder of pairs. With ``space``, upload the demo with that checkpoint in it.

    Only what the model or the dataset needs goes up: logs and other files in a folder stay where they are.
    """
    check_can_push(repo_id, token, dry_run=dry_run)
    with tempfile.TemporaryDirectory(prefix="dicoh-") as stage:
        if not isinstance(source, Scorer) and is_pairs_folder(source) and not space:
            repo_type, folder, paths = "dataset", Path(source), list_pairs_files(Path(source))
        else:
            repo_type, folder = "space" if space else "model", Path(stage)
            load = load_checkpoint if space else load_any_checkpoint
            model, tokenizer = (source.model, source.tokenizer) if isinstance(source, Scorer) else load(source)
            save_complete_folder(model, tokenizer, folder / "model" if space else folder)
            for path in (SPACE / "app.py", SPACE / "README.md", ENDPOINT / "requirements.txt") if space else ():
                shutil.copy(path, folder)
            paths = sorted(filter(Path.is_file, folder.rglob("*")))
        files = {path.relative_to(folder).as_posix(): path for path in paths}
        sizes = {name: path.stat().st_size for name, path in files.items()}
        return Upload(repo_type, sizes, "" if dry_run else _commit(repo_id, repo_type, files, private, token))


def _commit(repo_id: str, repo_type: str, files: dict[str, Path], private: bool, token: str | None) -> str:
    try:
        return commit_files(HfApi(token=token), repo_id, repo_type, files, private)
    except PublicRepositoryError as error:
        raise InputError(str(error)) from None
    except (OSError, httpx2.HTTPError, RuntimeError, ValueError) as error:
        answer = error if isinstance(error, HfHubHTTPError) else error.__cause__
        if isinstance(answer, HfHubHTTPError):
            status = answer.response.status_code
            remedy = LOGIN if status in (401, 403) else "Nothing was committed; try again."
            message = f"the Hub refused ({status} {answer.server_message or answer.response.reason_phrase}). {remedy}"
        else:
            message = f"the upload did not finish ({first_line(error)}). Check the connection, and run this again."
        # A server or a proxy may quote the request's headers.
        secret = (token or get_token() or "").strip()
        raise InputError(f"{repo_id}: {message.replace(secret, '***') if secret else message}") from None
