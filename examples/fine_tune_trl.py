"""Fine-tune with TRL's SFTTrainer, so that masked replies add nothing to its loss.

dicoh filter chats.jsonl -o masked.jsonl --mask --role assistant
python examples/fine_tune_trl.py masked.jsonl tuned-model
"""

import argparse

from datasets import Dataset, load_dataset
from trl import SFTConfig, SFTTrainer


def split_at_replies(chats: dict[str, list]) -> dict[str, list]:
    """Make a prompt and a completion for each reply that is not masked. TRL learns only from completions."""
    rows: dict[str, list] = {"prompt": [], "completion": []}
    for messages in chats["messages"]:
        for place, message in enumerate(messages):
            if place and message["role"] == "assistant" and message.get("weight") != 0:
                rows["prompt"].append(messages[:place])
                rows["completion"].append([message])
    return rows


def load_replies(path: str) -> Dataset:
    chats = load_dataset("json", data_files=path, split="train")
    return chats.map(split_at_replies, batched=True, remove_columns=chats.column_names)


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
