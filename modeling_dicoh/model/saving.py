"""The base of every model here. It remembers where it came from, and saves a folder that loads without the package."""

import logging
import os
from collections.abc import Sequence
from copy import copy
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, snapshot_download
from torch import Tensor
from transformers import PreTrainedModel
from transformers.dynamic_module_utils import get_relative_imports
from transformers.utils import CONFIG_NAME, cached_file

from .configuration_dicoh import choose_format_version
from .folder import (
    CARD_FILE,
    EDITABLE_FILES,
    ENCODER_FOLDER,
    OPTIONAL_FILES,
    RECORD_FILE,
    SEEN_FILE,
    Files,
    is_record_of,
    peek_at_record,
    serialize_weights,
    was_edited,
    write_folder,
)
from .plain_card import add_tags, complete_credits, has_foreign_readme, list_guessed_credits, render_plain_card
from .tokenizer_files import TOKENIZER_FILES, read_tokenizer_files, serialize_tokenizer
from .uploading import commit_files

logger = logging.getLogger(__name__)


def list_code_files(module_file: str, *others: str) -> tuple[str, ...]:
    """Name the files that are copied beside the weights: a module, the siblings that it imports, and ``others``."""
    siblings = [f"{name}.py" for name in get_relative_imports(module_file)]
    return tuple(sorted([Path(module_file).name, *siblings, *others]))


class CompleteFolderModel(PreTrainedModel):
    """A model that takes its code, its tokenizer, its card and its licence along when it is saved."""

    code_files: tuple[str, ...]
    source_folder: Path | None = None  # Where the model was loaded from. For the Hub, the cached commit.
    borrowed_tokenizer: Any = None  # Set where that folder holds no tokenizer.

    def remote_code(self) -> dict[str, Any]:
        """Return the entries of ``config.json`` that point to the code."""
        raise NotImplementedError

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *arguments: Any, **options: Any) -> Any:
        """Load a folder or a Hub id. The arguments are those of ``PreTrainedModel.from_pretrained``."""
        loaded = super().from_pretrained(pretrained_model_name_or_path, *arguments, **options)
        model = loaded[0] if isinstance(loaded, tuple) else loaded  # With `output_loading_info` it is a tuple.
        if pretrained_model_name_or_path is not None:
            wanted = [*TOKENIZER_FILES, CARD_FILE, RECORD_FILE, SEEN_FILE, *cls.code_files, f"{ENCODER_FOLDER}/*"]
            if folder := _fetch_source(os.fspath(pretrained_model_name_or_path), wanted, options):
                model.set_source(folder)
        return loaded

    def set_source(self, folder: Path) -> None:
        """Internal: note the folder that holds this model's other files, and take over its terms."""
        self.source_folder = folder.absolute()
        self.config.credits = complete_credits(self.config.credits, folder)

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

        Weights that have changed since they were loaded keep their licence and credits, and lose their results.

        Args:
            save_directory: The folder. It is made if need be.
            is_main_process: Of several processes, only the main one writes.
            state_dict: The weights to save, if not the model's.
            push_to_hub: Also upload the files.
            repo_id: Where to upload them. By default, the folder's name.
            max_shard_size: Ignored: the word vectors are always one shard, and the other weights another.
            safe_serialization: Ignored: weights are always safetensors.
            **push_options: Further arguments of :meth:`push_to_hub`.
        """
        if not is_main_process:
            return
        folder = Path(save_directory)
        files = self.collect_files(state_dict)
        if RECORD_FILE not in files and has_foreign_readme(folder):
            write_folder(folder, {name: content for name, content in files.items() if name != CARD_FILE})
        else:
            write_folder(folder, files)
        if push_to_hub:
            self._upload(files, repo_id or folder.name, **push_options)

    def push_to_hub(
        self,
        repo_id: str,
        *,
        private: bool | None = None,
        token: bool | str | None = None,
        tags: str | Sequence[str] | None = None,
        max_shard_size: int | str | None = None,
        **commit_options: Any,
    ) -> str:
        """Upload the complete folder in one commit, and return the commit's address.

        Args:
            repo_id: ``owner/name``, or a bare name in your namespace.
            private: Upload to a private repository, and refuse one that is public.
            token: By default, the one that you are logged in with.
            tags: Tags to add to the card.
            max_shard_size: Ignored, as in :meth:`save_pretrained`.
            **commit_options: Further arguments of ``HfApi.create_commit``, such as ``commit_message`` or ``revision``.
        """
        return self._upload(self.collect_files(), repo_id, private=private, token=token, tags=tags, **commit_options)

    def _upload(
        self,
        files: Files,
        repo_id: str,
        private: bool | None = None,
        token: bool | str | None = None,
        tags: str | Sequence[str] | None = None,
        **commit_options: Any,
    ) -> str:
        if isinstance(tags, str):
            tags = [tags]
        tags = [*(self.model_tags or ()), *(tags or ())]
        card = files[CARD_FILE]
        if tags and isinstance(card, bytes):
            files = files | {CARD_FILE: add_tags(card.decode(), tags).encode()}
        api = HfApi(token=token)
        return commit_files(api, repo_id, "model", files, bool(private), OPTIONAL_FILES, **commit_options)

    def collect_files(self, state_dict: dict[str, Tensor] | None = None, tokenizer: Any = None) -> Files:
        """Internal: gather every file of the complete folder, for saving or uploading."""
        weights = state_dict or self.state_dict()
        config = copy(self.config)
        config.architectures = [type(self).__name__]
        config.dtype = self.dtype
        config.update(self.remote_code())
        config.update({"format_version": choose_format_version(config), "credits": config.credits or []})

        files: Files = {}
        files.update(self._collect_code())
        files.update(self._collect_tokenizer(tokenizer))
        files.update(self._collect_history(weights))
        files.update(serialize_weights(weights))
        self._complete_files(files, config)
        for name in set(EDITABLE_FILES).intersection(files):
            if (path := self._find_in_source(name)) and was_edited(path):
                files[name] = path
        files[CONFIG_NAME] = config.to_json_string().encode()
        return files

    def _complete_files(self, files: Files, config: Any) -> None:
        """Let a subclass add files, and change the copy of the config that is saved with them."""

    def _find_in_source(self, name: str) -> Path | None:
        if self.source_folder and (self.source_folder / name).is_file():
            return self.source_folder / name
        return None

    def _collect_code(self) -> Files:
        files: Files = {}
        for name in self.code_files:
            # As remote code, only the modules that the model imports lie beside this one.
            sibling = Path(__file__).with_name(name)
            if path := sibling if sibling.exists() else self._find_in_source(name):
                files[name] = path
        return files

    def _collect_tokenizer(self, tokenizer: Any) -> dict[str, bytes]:
        if tokenizer is None:
            tokenizer = self.borrowed_tokenizer
        if tokenizer is not None:
            return serialize_tokenizer(tokenizer)
        if self.source_folder is None:
            return {}
        files = read_tokenizer_files(self.source_folder)
        if not files:
            logger.warning("%s holds no tokenizer, so none is saved with the model.", self.source_folder)
        return files

    def _collect_history(self, weights: dict[str, Tensor]) -> Files:
        """Take the card and the record along, edits and all, for as long as they describe the weights."""
        files: Files = {CARD_FILE: render_plain_card(self.config.credits or []).encode()}
        if seen := self._find_in_source(SEEN_FILE):
            files[SEEN_FILE] = seen
        if self.source_folder and is_record_of(peek_at_record(self.source_folder), weights):
            for name in (RECORD_FILE, CARD_FILE):
                if path := self._find_in_source(name):
                    files[name] = path.read_bytes()
            for credit in list_guessed_credits(self.source_folder):
                logger.warning("The card credits %s, going by a file's name. Correct it if need be.", credit["title"])
        return files


def _fetch_source(name: str, wanted: Sequence[str], options: dict[str, Any]) -> Path | None:
    """Return the folder that was just loaded. From the Hub, fetch its other files now, at the very same commit."""
    subfolder = options.get("subfolder") or ""
    if os.path.isdir(name):
        return Path(name, subfolder)
    hub_options = {key: options[key] for key in ("cache_dir", "token") if key in options}
    try:
        config_file = cached_file(
            name,
            CONFIG_NAME,
            subfolder=subfolder,
            revision=options.get("revision"),
            local_files_only=True,
            **hub_options,
        )
    except OSError:
        return None
    folder = Path(str(config_file)).parent
    commit = Path(str(config_file)).parents[len(Path(subfolder).parts)].name
    if not options.get("local_files_only"):
        patterns = [Path(subfolder, pattern).as_posix() for pattern in wanted]
        try:
            snapshot_download(name, revision=commit, allow_patterns=patterns, **hub_options)
        except Exception as error:  # The model itself is loaded, perhaps offline. Saving says what is missing.
            logger.debug("The other files of %s could not be fetched: %s", name, error)
    return folder
