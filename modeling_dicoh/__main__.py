"""``python -m modeling_dicoh``, for launchers such as ``torchrun`` and ``accelerate launch``."""

from .cli import script

script()
