"""Skips the tests whose heavy tools are not installed, except in CI."""

import os
from importlib.util import find_spec

import pytest


def require(*modules):
    if missing := [name for name in modules if not find_spec(name)]:
        reason = f'{missing[0]} is missing: pip install -e ".[test-all]"'
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason, allow_module_level=True)
