# The default checkpoint's main stage. training_data/README.md gives its inputs, and the other stages.
base: turn
corpus_passes:
  self_dialogue: 0.12
  multiwoz: 0.08
  mt_bench_101: 0.3
  plays: 0.2
  star: 0.03
  casino: 0.1
  synthetic_persona_chat: 0.1
  taskmaster4: 0.15
  topical_chat: 0.15
  acts: 0.4
  written: 1.0
  oasst1: 0.3
  oasst1_pairs: 0.2
  mtrag: 0.4
  dbdc3: 2.5
  answers: 0.6
  generated: 1.5
  more_chatbots: 0.6
  chatbots: 0.8
  weak: 1.0
  more_answers: 0.7
losses:
  ratings: 20.0
word_dropout: 0.1
epochs: 4
learning_rate: 0.001
validation_dialogues: 30
break_precision: 0.93
