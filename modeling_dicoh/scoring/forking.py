"""Keeps a scorer working in a forked process, such as those of ``Dataset.map(num_proc=...)``."""

import os
from functools import cache

import torch


@cache
def limit_threads_after_fork() -> None:
    """Give each later fork one thread, as a ``DataLoader`` does.

    A fork inherits PyTorch's pool of threads but not the threads, so it would wait for them forever.
    """
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))
