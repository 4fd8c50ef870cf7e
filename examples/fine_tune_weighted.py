"""Fine-tune a language model so that it learns more from the replies that fit their context.

dicoh weigh examples/conversations.jsonl -o weighted.jsonl --format records
python examples/fine_tune_weighted.py weighted.jsonl tuned-model
"""

import argparse

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, TrainingArguments

from modeling_dicoh import WeightedTrainer, weighted_examples

parser = argparse.ArgumentParser()
parser.add_argument("weighted")
parser.add_argument("output")
parser.add_argument("--model", default="distilbert/distilgpt2")
arguments = parser.parse_args()

tokenizer = AutoTokenizer.from_pretrained(arguments.model)
trainer = WeightedTrainer(
    AutoModelForCausalLM.from_pretrained(arguments.model),
    TrainingArguments(
        arguments.output,
        num_train_epochs=1,
        per_device_train_batch_size=4,
        gradient_accumulation_steps=4,
        save_strategy="no",
        dataloader_pin_memory=torch.cuda.is_available(),
    ),
    train_dataset=weighted_examples(arguments.weighted, tokenizer, max_length=256),
    processing_class=tokenizer,
)
trainer.train()
trainer.save_model()
