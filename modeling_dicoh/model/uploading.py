"""Uploads files to a repository on the Hub, in one commit."""

from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from inspect import signature
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi


class PublicRepositoryError(ValueError):
    """A private upload was asked for, to a repository that is public."""


def commit_files(
    api: HfApi,
    repo_id: str,
    repo_type: str,
    files: Mapping[str, bytes | Path],
    private: bool,
    outdated: Collection[str] = (),
    **commit_options: Any,
) -> str:
    """Create the repository if need be, upload the files in one commit, and return the commit's address.

    Args:
        api: The client, with its token.
        repo_id: ``owner/name``, or a bare name in the user's namespace.
        repo_type: ``model``, ``dataset`` or ``space``.
        files: The content of each file, by its path in the repository.
        private: Create a private repository, and refuse one that exists and is public.
        outdated: Patterns of paths to delete in the same commit, where an earlier upload left them.
        **commit_options: Further arguments of ``HfApi.create_commit``.
    """
    options: dict[str, Any] = {"commit_message": f"Upload DiCoh {repo_type}"}
    options.update({name: value for name, value in commit_options.items() if value is not None})
    signature(api.create_commit).bind(repo_id, [], **options)  # A mistyped option must not leave an empty repository.

    sdk = "gradio" if repo_type == "space" else None
    created = api.create_repo(repo_id, repo_type=repo_type, private=private or None, space_sdk=sdk, exist_ok=True)
    # Only now is a bare name resolved. And `create_repo` ignores `private` for a repository that exists.
    repo_id = created.repo_id
    if private and not api.repo_info(repo_id, repo_type=repo_type).private:
        raise PublicRepositoryError(f"{repo_id} exists and is public. Make it private on the Hub, or name another.")
    branch = options.get("revision")
    if branch and not branch.startswith("refs/") and not options.get("create_pr"):
        api.create_branch(repo_id, branch=branch, repo_type=repo_type, exist_ok=True)

    operations: list[Any] = [CommitOperationAdd(name, content) for name, content in files.items()]
    for name in api.list_repo_files(repo_id, repo_type=repo_type, revision=branch):
        if name not in files and any(fnmatchcase(name, pattern) for pattern in outdated):
            operations.append(CommitOperationDelete(name))
    return api.create_commit(repo_id, operations, repo_type=repo_type, **options).commit_url
