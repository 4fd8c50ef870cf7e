"""Add scores and breaks to a dataset with `Dataset.map`, and keep the chats that have no break."""

from datasets import Dataset

from modeling_dicoh import Scorer

question = {"role": "user", "content": "How long should I boil an egg?"}
answers = ["Boil it for six minutes if you like a soft yolk.", "The match was called off because of the snow."]
chats = [[question, {"role": "assistant", "content": answer}] for answer in answers]
dataset = Dataset.from_dict({"messages": chats})
scorer = Scorer.from_pretrained()


def add_scores(batch: dict[str, list]) -> dict[str, list]:
    results = scorer.score(batch["messages"], role="assistant")
    return {"coherence": [result.score for result in results], "breaks": [len(result.breaks) for result in results]}


dataset = dataset.map(add_scores, batched=True)
for row in dataset.filter(lambda row: row["coherence"] is not None and not row["breaks"]):
    print(f"{row['coherence']:.2f}  {row['messages'][-1]['content']}")
