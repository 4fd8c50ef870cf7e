# The recipes that shipped with format version 1. Its runs did not store theirs apart from the user's changes, and
# resume against these. Never edit them.
accurate:
  {base: turn, model: {sentence_encoder: sentence-transformers/all-MiniLM-L6-v2, projection_size: null},
    corpus_passes: {self_dialogue: 0.12, topical_chat: 0.4, multiwoz: 0.2, taskmaster4: 0.5, mt_bench_101: 1.0,
      plays: 0.2}, epochs: 5, validation_dialogues: 200}
commercial:
  {base: turn, corpus_passes: {self_dialogue: 0.4, multiwoz: 0.4, mt_bench_101: 1.5, plays: 0.7}, epochs: 5,
    validation_dialogues: 300}
default:
  {base: turn, corpus_passes: {self_dialogue: 0.25, topical_chat: 0.7, multiwoz: 0.3, mt_bench_101: 1.5,
      plays: 0.5}, epochs: 7, validation_dialogues: 300}
dual-encoder-published:
  {base: weighting-published, model: {head: dual-encoder}, heuristics: false, negatives: 1}
dual-encoder:
  {base: weighting, model: {head: dual-encoder, dropout: 0.0}, negatives: 16, epochs: 3, pairs_per_batch: 256}
fine-tune:
  {base: turn, epochs: 3, dialogues_per_batch: 16, learning_rate: 0.0003}
m-dicoh-switchboard:
  {base: s-dicoh-switchboard, acts: true}
m-dicoh:
  {base: s-dicoh, acts: true}
multilingual:
  {base: turn, model: {sentence_encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2, multilingual: true,
      projection_size: null}, wrong_replies: {related: 0.4, aside: 0, near_repeat: 0.02, garbled: 0}, punctuation_dropout: 0,
    merged_turns: 0, epochs: 5, validation_dialogues: 200}
s-dicoh-switchboard:
  {base: s-dicoh, whole_turns: true, dialogues_per_batch: 2, epochs: 10}
s-dicoh:
  {model: {head: paper, utterance_hidden_size: 128, dialogue_hidden_size: 256, dropout: 0.1, margin: 1.0},
    acts: false, perturbations: [uo], min_utterances: 5, dialogues_per_batch: 16, perturbations_per_epoch: 4,
    epochs: 20, learning_rate: 0.0005}
turn:
  {model: {head: turn, projection_size: 96, utterance_hidden_size: 128, dialogue_hidden_size: 160, turn_hidden_size: 256,
      dropout: 0.1}, perturbations: [uo, ui, ur, euo], perturbations_per_epoch: 1, window: [4, 20], wrong_replies: {
      random: 1.4, same_dialogue: 0.5, related: 0.2, aside: 0.7, repeat: 0.25, near_repeat: 0.07, garbled: 0.05},
    losses: {replies: 4.0, ranking: 1.0, locating: 0.2, retrieval: 0.3, openings: 0.2, acts: 0.2}, label_smoothing: 0.02,
    word_dropout: 0.05, punctuation_dropout: 0.15, merged_turns: 0.05, epochs: 8, dialogues_per_batch: 32,
    learning_rate: 0.002, schedule: one-cycle, weight_decay: 0.05, max_gradient_norm: 1.0, validation_dialogues: 400,
    validation_perturbations: 3}
weighting-published:
  {model: {head: weighting, cell: gru, hidden_size: 400, dropout: 0.2, entity_tags: true}, vocabulary_size: 25000,
    word_vectors: random, embedding_size: 300, heuristics: true, epochs: 10, pairs_per_batch: 256, optimizer: rmsprop,
    learning_rate: 0.001, max_gradient_norm: 10.0}
weighting:
  {base: weighting-published, model: {cell: lstm, hidden_size: 128, projection_size: 96, pooling: max, entity_tags: false},
    word_vectors: frozen, heuristics: false, epochs: 6, pairs_per_batch: 64, optimizer: adamw, learning_rate: 0.002,
    schedule: one-cycle}
