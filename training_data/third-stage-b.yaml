# Keeps more of the made-up replies, but makes none from the chats with bots.
base: third-stage-a.yaml
corpus_passes: {self_dialogue: 0.08, synthetic_persona_chat: 0.2, written: 1.0, retrieved: 1.2}
ratings_only: [retrieved, dbdc3, chatbots, more_chatbots]
perturbations: [uo, ui, ur, euo]
wrong_replies: {random: 1.0, same_dialogue: 0.5, repeat: 0.2}
losses: {replies: 2.0, ranking: 0.5}
