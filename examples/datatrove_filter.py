"""Use DiCoh as a step of a datatrove pipeline. Each record has its conversation under "messages".

python examples/datatrove_filter.py logs/ cleaned/
"""

import json
import sys
from functools import cached_property

from datatrove.data import Document
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.filters.base_filter import BaseFilter
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter

from modeling_dicoh import Scorer


class CoherenceFilter(BaseFilter):
    """Drops each conversation in which a reply of the assistant is a break, and names the first one's reason."""

    name = "DiCoh"

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer.from_pretrained()  # On first use, so that each worker loads its own.

    def filter_batch(self, batch: list[Document]) -> list[bool | tuple[bool, str]]:
        verdicts: list[bool | tuple[bool, str]] = []
        for result in self.scorer.score([document.metadata for document in batch], role="assistant"):
            # With a warning, such as that of unknown words, only an empty reply is surely a break.
            reasons = [found["reason"] for found in result.breaks if not result.warnings or found["reason"] == "empty"]
            verdicts.append((False, reasons[0]) if reasons else True)
        return verdicts

    def filter(self, doc: Document) -> bool | tuple[bool, str]:
        return self.filter_batch([doc])[0]


def read_chat(reader: JsonlReader, record: dict, path: str, line: int | str) -> dict:
    """datatrove skips a document without text, so the messages stand in for that."""
    return {"id": f"{path}/{line}", "text": json.dumps(record["messages"]), "metadata": record}


def write_chat(writer: JsonlWriter, document: Document) -> dict:
    return document.metadata


if __name__ == "__main__":
    logs, output = sys.argv[1:]
    steps = [
        JsonlReader(logs, adapter=read_chat, add_file_path=False),
        CoherenceFilter(JsonlWriter(f"{output}/dropped", adapter=write_chat), batch_size=256),
        JsonlWriter(f"{output}/kept", adapter=write_chat),
    ]
    LocalPipelineExecutor(steps, logging_dir=f"{output}/logs").run()
