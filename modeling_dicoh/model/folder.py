"""The files of a checkpoint's folder: their names, how weights go into them, and how they are written."""

import errno
import json
import logging
import shutil
import tempfile
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save
from torch import Tensor
from transformers.utils import CONFIG_NAME, SAFE_WEIGHTS_INDEX_NAME, SAFE_WEIGHTS_NAME

WORD_VECTORS = "encoder.word_vectors.weight"
WORD_VECTORS_FILE = "word-vectors.safetensors"
WEIGHTS_FILE = "weights.safetensors"
RECORD_FILE = "training.json"
SEEN_FILE = "seen-dialogues.npy"
CARD_FILE = "README.md"
ENCODER_FOLDER = "encoder"
REQUIREMENTS_FILE = "requirements.txt"
# The toolkit of Inference Endpoints does not start on transformers 5, so this must not force an upgrade to it.
REQUIREMENTS = b"transformers>=4.57,<6\ntorch>=2.6,<3\n"
# Left behind by an earlier model, these would describe other weights, or be loaded in place of the new ones.
OPTIONAL_FILES = (RECORD_FILE, SEEN_FILE, WORD_VECTORS_FILE, SAFE_WEIGHTS_NAME)
# Users may change these, or have their own. Each digest is of a version that a release wrote.
EDITABLE_FILES = {
    "handler.py": ("e57dce8dee0cb82a", "0c33abd6567fe692"),
    REQUIREMENTS_FILE: ("0061ab81024b3bc0", "7bb084f451128a05"),
}

logger = logging.getLogger(__name__)
Files = dict[str, bytes | Path]  # For each path in the folder, its content or a file to copy.


def digest_weights(weights: Mapping[str, Tensor]) -> str:
    """Identify the weights besides the word vectors."""
    digest = sha256()
    for name in sorted(set(weights) - {WORD_VECTORS}):
        digest.update(weights[name].detach().float().cpu().numpy().tobytes())
    return digest.hexdigest()


def identify_weights(weights: Mapping[str, Tensor]) -> dict[str, str]:
    """Return the digests that tie a training record to its weights."""
    digests = {"weights_sha256": digest_weights(weights)}
    if WORD_VECTORS in weights:
        digests["word_vectors_sha256"] = digest_weights({"weight": weights[WORD_VECTORS]})
    return digests


def is_record_of(record: Mapping[str, Any], weights: Mapping[str, Tensor]) -> bool:
    """Tell whether a record describes these weights, so that results are never shown beside others."""
    digests = identify_weights(weights)
    # A record of format version 1 has no digest of the word vectors.
    return "weights_sha256" in record and all(record.get(name, digest) == digest for name, digest in digests.items())


def peek_at_record(folder: Path) -> dict[str, Any]:
    """Return the training record in a folder as it is stored, or an empty one if there is none that can be read."""
    try:
        record = json.loads((folder / RECORD_FILE).read_bytes())
    except (OSError, ValueError):
        return {}
    return record if isinstance(record, dict) and "weights_sha256" in record else {}


def serialize_weights(weights: Mapping[str, Tensor]) -> dict[str, bytes]:
    """Return the safetensors files and their index. The word vectors lie apart, so that git stores them once."""
    trained = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in weights.items()}
    shards = {WEIGHTS_FILE: trained}
    if WORD_VECTORS in trained:
        shards[WORD_VECTORS_FILE] = {WORD_VECTORS: trained.pop(WORD_VECTORS)}

    files, file_of_tensor, total_size = {}, {}, 0
    for file_name, shard in shards.items():
        shard = _halve_if_exact(shard)
        files[file_name] = save(shard, metadata={"format": "pt"})
        file_of_tensor.update(dict.fromkeys(shard, file_name))
        total_size += sum(tensor.nbytes for tensor in shard.values())
    index = {"metadata": {"total_size": total_size}, "weight_map": file_of_tensor}
    files[SAFE_WEIGHTS_INDEX_NAME] = (json.dumps(index, indent=2, sort_keys=True) + "\n").encode()
    return files


def _halve_if_exact(shard: dict[str, Tensor]) -> dict[str, Tensor]:
    halved = {name: tensor.to(torch.float16) for name, tensor in shard.items()}
    is_exact = all(torch.equal(halved[name].to(tensor.dtype), tensor) for name, tensor in shard.items())
    return halved if is_exact else shard


def was_edited(path: Path) -> bool:
    """Tell whether one of the ``EDITABLE_FILES`` is not as any release wrote it."""
    content = path.read_bytes().replace(b"\r\n", b"\n")
    return sha256(content).hexdigest()[:16] not in EDITABLE_FILES[path.name]


def _differs(path: Path, content: bytes | Path) -> bool:
    return path.read_bytes() != (content.read_bytes() if isinstance(content, Path) else content)


def _spare_foreign_files(folder: Path, files: Mapping[str, bytes | Path]) -> Files:
    """Leave out the files that would replace the user's own, or refuse if the checkpoint cannot do without them."""
    config = folder / CONFIG_NAME
    is_checkpoint = config.is_file() and b'"model_type": "dicoh' in config.read_bytes()
    spared: Files = {}
    for name, content in files.items():
        path = folder / name
        if name in EDITABLE_FILES and path.is_file() and was_edited(path):
            if _differs(path, content):
                logger.warning("%s is your own, and is left as it is.", path)
            continue
        if name.endswith(".py") and path.exists() and not is_checkpoint and _differs(path, content):
            raise FileExistsError(errno.EEXIST, "the model's code would replace it; save to another folder", str(path))
        spared[name] = content
    return spared


def write_folder(folder: Path, files: Mapping[str, bytes | Path]) -> None:
    """Write a checkpoint's files. None takes its place before all are written, so a full disk damages nothing."""
    folder.mkdir(parents=True, exist_ok=True)
    files = _spare_foreign_files(folder, files)
    outdated = set(OPTIONAL_FILES) - set(files)
    if not peek_at_record(folder):
        outdated.discard(RECORD_FILE)  # A file of that name may be the user's.

    with tempfile.TemporaryDirectory(prefix=".dicoh-partial-", dir=folder) as stage:
        for name, content in files.items():
            staged = Path(stage, name)
            staged.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                shutil.copyfile(content, staged)
            else:
                staged.write_bytes(content)
            if (folder / name).is_file():
                shutil.copymode(folder / name, staged)
        for name in files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            Path(stage, name).replace(folder / name)
    for name in outdated:
        (folder / name).unlink(missing_ok=True)
