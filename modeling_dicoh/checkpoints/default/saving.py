"""Saving and pushing a folder that is complete: config, code, tokenizer, card, weights and word vectors."""

import json
import os
import shutil
import tempfile
from copy import copy
from hashlib import sha256
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import CommitOperationAdd, HfApi
from safetensors.torch import save_file
from torch import Tensor
from transformers import PreTrainedModel
from transformers.utils import CONFIG_NAME, SAFE_WEIGHTS_INDEX_NAME, SAFE_WEIGHTS_NAME, cached_file

WORD_VECTORS = "encoder.word_vectors.weight"
WORD_VECTORS_FILE = "word-vectors.safetensors"
WEIGHTS_FILE = "weights.safetensors"
RECORD_FILE = "training.json"
CARD_FILE = "README.md"
TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json", "chat_template.jinja")
ENDPOINT_FILES = ("handler.py", "requirements.txt")


def digest_weights(weights: dict[str, Tensor]) -> str:
    """Identifies the trained weights, so that results are never shown beside weights that they were not measured on."""
    digest = sha256()
    for name in sorted(set(weights) - {WORD_VECTORS}):
        digest.update(weights[name].detach().float().cpu().numpy().tobytes())
    return digest.hexdigest()


class PublicRepositoryError(ValueError):
    """A private upload was asked for, to a repository that is public."""


def commit_files(
    api: HfApi, repo_id: str, repo_type: str, files: dict[str, Path], private: bool, **commit_options: Any
) -> str:
    """Create the repository if need be, upload the files in one commit, and return the commit's address."""
    # `create_repo` ignores `private` for a repository that exists.
    if (
        private
        and api.repo_exists(repo_id, repo_type=repo_type)
        and not api.repo_info(repo_id, repo_type=repo_type).private
    ):
        raise PublicRepositoryError(f"{repo_id} exists and is public. Make it private on the Hub, or name another.")
    sdk = "gradio" if repo_type == "space" else None
    created = api.create_repo(repo_id, repo_type=repo_type, private=private or None, space_sdk=sdk, exist_ok=True)
    additions = [CommitOperationAdd(name, path) for name, path in files.items()]
    options: dict[str, Any] = {"commit_message": f"Upload DiCoh {repo_type}"} | commit_options
    return api.create_commit(created.repo_id, additions, repo_type=repo_type, **options).commit_url


class CompleteFolderModel(PreTrainedModel):
    """A model that takes its code, tokenizer and card along when it is saved."""

    code_files: tuple[str, ...]
    borrowed_tokenizer: Any = None  # Where the folder that the model came from holds none.

    def remote_code(self) -> dict[str, Any]:
        """The entries of ``config.json`` that point to the code."""
        raise NotImplementedError

    def save_pretrained(  # type: ignore[override]
        self,
        save_directory: str | os.PathLike[str],
        is_main_process: bool = True,
        state_dict: dict[str, Tensor] | None = None,
        push_to_hub: bool = False,
        repo_id: str | None = None,
        max_shard_size: int | str | None = None,
        safe_serialization: bool = True,
        **push_options: Any,
    ) -> None:
        """Write a folder that loads without this package.

        The files are always safetensors with an index, whatever ``max_shard_size`` and ``safe_serialization`` say:
        the frozen word vectors lie apart, so that git and the Hub store them once for all checkpoints.
        """
        if not is_main_process:
            return
        folder = Path(save_directory)
        folder.mkdir(parents=True, exist_ok=True)
        weights = {name: tensor.detach().cpu().clone() for name, tensor in (state_dict or self.state_dict()).items()}

        config = copy(self.config)
        config.architectures = [type(self).__name__]
        config.dtype = self.dtype
        config.update(self.remote_code())
        config.save_pretrained(folder)
        self._save_weights(folder, weights)

        files = {name: self._beside(name) for name in (*TOKENIZER_FILES, *ENDPOINT_FILES)}
        for name in self.code_files:
            # As remote code, only the modules that the model imports lie beside this one.
            own = Path(__file__).with_name(name)
            files[name] = own if own.exists() else self._beside(name)
        record = self._beside(RECORD_FILE)
        if record and json.loads(record.read_bytes()).get("weights_sha256") == digest_weights(weights):
            files |= {RECORD_FILE: record, CARD_FILE: self._beside(CARD_FILE)}
        for name, path in files.items():
            if path and path.resolve() != (folder / name).resolve():
                shutil.copyfile(path, folder / name)
        if self.borrowed_tokenizer is not None:
            self.borrowed_tokenizer.save_pretrained(folder)
        if push_to_hub:
            self.push_to_hub(repo_id or folder.name, **push_options)

    def _save_weights(self, folder: Path, weights: dict[str, Tensor]) -> None:
        shards = {WEIGHTS_FILE: {name: tensor for name, tensor in weights.items() if name != WORD_VECTORS}}
        if (vectors := weights.get(WORD_VECTORS)) is not None:
            halved = vectors.to(torch.float16)
            is_exact = torch.equal(halved.to(vectors.dtype), vectors)
            shards[WORD_VECTORS_FILE] = {WORD_VECTORS: halved if is_exact else vectors}
        for name, shard in shards.items():
            save_file(shard, folder / name, metadata={"format": "pt"})
            shutil.copymode(folder / CONFIG_NAME, folder / name)  # safetensors makes its files private.
        index = {
            "metadata": {"total_size": sum(tensor.nbytes for shard in shards.values() for tensor in shard.values())},
            "weight_map": {key: name for name, shard in shards.items() for key in shard},
        }
        (folder / SAFE_WEIGHTS_INDEX_NAME).write_text(json.dumps(index, indent=2, sort_keys=True) + "\n")
        # An earlier model's single file would be loaded in place of the shards.
        (folder / SAFE_WEIGHTS_NAME).unlink(missing_ok=True)

    def _beside(self, name: str) -> Path | None:
        """A file of the folder or repository that this model was loaded from."""
        if not self.name_or_path:
            return None
        try:
            path = cached_file(self.name_or_path, name, revision=getattr(self.config, "_commit_hash", None))
        except (OSError, ValueError):
            return None
        return Path(path) if path else None

    def push_to_hub(
        self, repo_id: str, *, private: bool | None = None, token: bool | str | None = None, **commit_options: Any
    ) -> str:
        """Upload the complete folder in one commit. ``commit_options`` go to ``HfApi.create_commit``."""
        with tempfile.TemporaryDirectory() as folder:
            self.save_pretrained(folder)
            files = {path.name: path for path in sorted(Path(folder).iterdir())}
            return commit_files(HfApi(token=token), repo_id, "model", files, bool(private), **commit_options)
