"""Fine-tune with TRL's SFTTrainer, so that masked replies add nothing to its loss.

dicoh filter chats.jsonl -o masked.jsonl --mask --role assistant
python examples/fine_tune_trl.py masked.jsonl tuned-model
"""

import argparse
import json

from datasets import Dataset
from trl import SFTConfig, SFTTrainer


def load_replies(path: str) -> Dataset:
    """Make a prompt and a completion of each reply that is not masked. TRL learns only from completions."""
    rows = []
    with open(path, encoding="utf-8") as lines:
        for chat in map(json.loads, lines):
            messages, tools = chat["messages"], json.dumps(chat.get("tools"))
            for place, message in enumerate(messages):
                if place and message["role"] == "assistant" and message.get("weight") != 0:
                    rows.append({"prompt": messages[:place], "completion": [message], "tools": tools})
    return Dataset.from_list(rows, on_mixed_types="use_json")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("masked")
    parser.add_argument("output")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    arguments = parser.parse_args()
    settings = SFTConfig(arguments.output, num_train_epochs=1, save_strategy="no", bf16=False)
    trainer = SFTTrainer(arguments.model, settings, train_dataset=load_replies(arguments.masked))
    trainer.train()
    trainer.save_model()
