# Leans on the ratings, with strong weight decay and few made-up replies.
base: credits.yaml
corpus_passes:
  self_dialogue: 0.01
  synthetic_persona_chat: 0.06
  acts: 0.3
  written: 0.8
  dbdc3: 4
  chatbots: 1.6
  more_chatbots: 0.2
  retrieved: 0.9
  answers: 0.6
  more_answers: 0.4
  generated: 1.4
  weak: 1
ratings_only: [retrieved]
perturbations: [uo]
wrong_replies: {random: 0.2, same_dialogue: 0.1, related: 0, aside: 0.1, repeat: 0.05, near_repeat: 0.02, garbled: 0.02}
losses: {replies: 0.3, ranking: 0.1, locating: 0}
word_dropout: 0.2
weight_decay: 1.0
epochs: 1  # A long one. With two, chance on the small validation sets often keeps the first.
credits:
  retrieved:
    title: Replies retrieved from the training chats, model-labelled
    authors: The authors of those corpora (the strictest of their licences is given)
    licence: CDLA-Sharing-1.0
