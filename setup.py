import re
from pathlib import Path

from setuptools import find_namespace_packages, setup

ROOT = Path(__file__).parent
DEMO = ["gradio>=6,<7"]
# Later releases of Ray Data drop the arguments that cap an actor's retries.
RAY = ["ray[data]>=2.61,<2.64"]
PLOT = ["matplotlib>=3.9"]
SPACY = ["spacy>=3.8,<4"]
TEST = [
    "build",
    "datatrove",
    "hypothesis",
    "nltk",
    "orjson",  # datatrove reads JSON with it.
    "packaging",
    "psutil",
    "pytest",
    "pytest-xdist",
    "setuptools>=77",
    "tensorboard",
    "trl",
]

setup(
    name="dicoh",
    version=re.findall(r'__version__ = "(.+)"', (ROOT / "modeling_dicoh/__init__.py").read_text(encoding="utf-8"))[0],
    description="Tells which conversations are coherent, shows where the others break, and filters them, on a CPU.",
    long_description=(ROOT / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license_files=["LICENSE", "LICENSE-WEIGHTS.md"],
    license_expression="Apache-2.0 AND CC-BY-NC-SA-4.0 AND PDDL-1.0",
    python_requires=">=3.11",
    packages=find_namespace_packages(include=["modeling_dicoh*", "dataset_scripts*"], exclude=["*.__pycache__"]),
    package_data={"": ["*.yaml", "*.json", "*.safetensors", "*.jinja", "*.npy", "*.md", "*.txt", "py.typed"]},
    entry_points={"console_scripts": ["dicoh = modeling_dicoh.cli:script"]},
    # The floors are low, to fit beside trainers and servers that pin these libraries. CI tests on them too.
    install_requires=[
        "accelerate>=1.4,<2",
        "beautifulsoup4>=4.13.3",
        "datasets>=4.0,<6",
        "evaluate>=0.4.6,<1",
        "huggingface_hub>=1.3,<3",
        "jinja2>=3.1",
        "joblib>=1.4",
        "markupsafe>=2.1",
        "numpy>=2",
        "openpyxl>=3.1",
        "pyarrow>=17",
        "pydantic>=2.7,<3",
        "pysubs2>=1.8",
        "python-dateutil>=2.8.2",
        "pyyaml>=6",
        "rich>=14",
        "safetensors>=0.5",
        "scikit-learn>=1.6",
        "scipy>=1.15",
        "tokenizers>=0.22.1",
        "torch>=2.6,<3",
        "tqdm>=4.66.3",
        "transformers>=5.2,<6",
        "webvtt-py>=0.5.1",
        "wrapt>=1.16",
        "xopen>=2.1",
    ],
    extras_require={
        "demo": DEMO,
        "plot": PLOT,
        "ray": RAY,
        "spacy": SPACY,
        "test": [*PLOT, *TEST],
        "test-all": [*DEMO, *PLOT, *RAY, *SPACY, *TEST, "playwright"],
        "benchmarks": ["onnxruntime", "psutil"],
        "lint": ["mypy", "ruff", "types-python-dateutil", "types-PyYAML"],
    },
)
