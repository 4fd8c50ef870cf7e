"""Rank a bot's candidate replies. The context is encoded once for all of them."""

from modeling_dicoh import Scorer

context = ["Hello, where is my order?", "Could you give me your order number, please?", "Sure, it's 4821."]
candidates = [
    "Could you give me your order number, please?",
    "Thank you. Your order was shipped today and should arrive on Friday.",
    "I love hiking in the mountains.",
]

dialogues = [[*context, reply] for reply in candidates]
results = Scorer.from_pretrained().score(dialogues)
reply_scores = [result.turn_scores[-1] for result in results]
for score, reply in sorted(zip(reply_scores, candidates, strict=True), reverse=True):
    print(f"{score:.2f}  {reply}")
