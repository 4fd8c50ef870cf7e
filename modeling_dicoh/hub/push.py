"""Uploads a checkpoint, a folder of pairs or the demo to the Hub, in one commit."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from importlib.metadata import requires
from pathlib import Path

from huggingface_hub import HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import validate_repo_id
from transformers import PreTrainedTokenizerFast

from dataset_scripts.errors import InputError, first_line
from dataset_scripts.perturbed.folder import is_pairs_folder, list_pairs_files
from dataset_scripts.perturbed.perturbations import PERTURBATIONS

from ..model.folder import OPTIONAL_FILES, REQUIREMENTS_FILE, Files
from ..model.saving import CompleteFolderModel
from ..model.uploading import PublicRepositoryError, commit_files
from ..storage.loading import load_any_checkpoint, load_checkpoint
from ..storage.saving import collect_checkpoint
from ..storage.shipped import CHECKPOINTS, DEFAULT_CHECKPOINT

SPACE = Path(__file__).parent / "space"
SPACE_MODEL_FOLDER = "model"
PACKAGES = ("modeling_dicoh", "dataset_scripts")
HASH_PATTERN = "[0-9a-f]" * 16  # In the name of each file of pairs.
LOGIN = "Run `hf auth login`, or set HF_TOKEN to a token that may write."


@dataclass(frozen=True)
class Upload:
    repo_type: str
    sizes: dict[str, int]  # Bytes, by path in the repository.
    url: str  # Of the commit; empty after a dry run.


@dataclass(frozen=True)
class Destination:
    repo_id: str
    private: bool = False
    token: str | None = None
    dry_run: bool = False

    def check(self) -> None:
        """Refuse what can be known to fail without the network, so that a long training run does not end in it."""
        try:
            validate_repo_id(self.repo_id)
        except HFValidationError as error:
            raise InputError(f"{self.repo_id}: not a repository id. Write it as owner/name.") from error
        if not (self.dry_run or self.token or get_token()):
            raise InputError(f"{self.repo_id}: no Hugging Face token. {LOGIN}")


def push(source: str | os.PathLike[str], destination: Destination, *, space: bool = False) -> Upload:
    """Upload what a model or a dataset needs. Logs and other files in its folder stay where they are.

    Args:
        source: A checkpoint, or a folder of pairs.
        destination: The repository.
        space: Upload the demo, with the checkpoint in it.
    """
    destination.check()
    files: Files = {}
    if space:
        for name, content in collect_checkpoint(*load_checkpoint(source)).items():
            files[f"{SPACE_MODEL_FOLDER}/{name}"] = content
        outdated = [f"{SPACE_MODEL_FOLDER}/{name}" for name in OPTIONAL_FILES] + [f"{name}/*" for name in PACKAGES]
        return _upload(files | _collect_app(), "space", destination, outdated)
    if is_pairs_folder(source):
        for path in list_pairs_files(Path(source)):
            files[path.relative_to(source).as_posix()] = path
        return _upload(files, "dataset", destination, [f"{kind}/*-{HASH_PATTERN}.parquet" for kind in PERTURBATIONS])
    return push_model(*load_any_checkpoint(source), destination)


def _collect_app() -> Files:
    """Return the demo with the package's own code, so that a Space reads and scores as this installation does."""
    files: Files = {name: SPACE / name for name in ("app.py", "README.md")}
    files[REQUIREMENTS_FILE] = "".join(
        f"{line}\n" for line in requires("dicoh") or () if "extra ==" not in line
    ).encode()
    root = CHECKPOINTS.parents[1]
    # The default's vocabulary tells a sentence encoder which words are English.
    paths = list(Path(DEFAULT_CHECKPOINT).glob("tokenizer*.json"))
    for package in PACKAGES:
        for path in (root / package).rglob("*"):
            if path.suffix in (".py", ".jinja") and not path.is_relative_to(CHECKPOINTS):
                paths.append(path)
    return files | {path.relative_to(root).as_posix(): path for path in paths}


def push_model(model: CompleteFolderModel, tokenizer: PreTrainedTokenizerFast, destination: Destination) -> Upload:
    """Upload a model that is in memory, as a complete checkpoint."""
    destination.check()
    return _upload(collect_checkpoint(model, tokenizer), "model", destination, OPTIONAL_FILES)


def _upload(files: Files, repo_type: str, destination: Destination, outdated: Collection[str]) -> Upload:
    sizes = {}
    for name, content in sorted(files.items()):
        sizes[name] = content.stat().st_size if isinstance(content, Path) else len(content)
    if destination.dry_run:
        return Upload(repo_type, sizes, "")
    api = HfApi(token=destination.token)
    try:
        url = commit_files(api, destination.repo_id, repo_type, files, destination.private, outdated)
    except PublicRepositoryError as error:
        raise InputError(str(error)) from None
    except Exception as error:  # The Hub's client raises the errors of an HTTP library that differs by release.
        message = _explain_failure(error)
        if secret := (destination.token or get_token() or "").strip():
            message = message.replace(secret, "***")  # A server or a proxy may quote the request's headers.
        raise InputError(f"{destination.repo_id}: {message}") from None
    return Upload(repo_type, sizes, url)


def _explain_failure(error: Exception) -> str:
    answer = error if isinstance(error, HfHubHTTPError) else error.__cause__
    if not isinstance(answer, HfHubHTTPError):
        return f"the upload did not finish ({first_line(error)}). Check the connection, and run this again."
    status = answer.response.status_code
    remedy = LOGIN if status in (401, 403) else "Nothing was committed; try again."
    return f"the Hub refused ({status} {answer.server_message or answer.response.reason_phrase}). {remedy}"
