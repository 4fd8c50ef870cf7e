# Leans on the ratings, with strong weight decay and few swapped replies.
base: second-stage.yaml
corpus_passes:
  self_dialogue: 0.3
  topical_chat: 0.3
  multiwoz: 0.3
  star: 0.3
  casino: 0.3
  taskmaster4: 0.2
  mt_bench_101: 0.5
  oasst1_pairs: 0.3
  mtrag: 0.3
  acts: 0.3
  written: 0.8
  dbdc3: 4
  chatbots: 1.3
  more_chatbots: 0.2
  retrieved: 0.7
  answers: 1
  more_answers: 0.4
  generated: 2.5
  weak: 2
ratings_only: [retrieved, dbdc3, chatbots, more_chatbots]
losses: {replies: 2.0, ranking: 0.5, locating: 0}
weight_decay: 3.0
epochs: 1
break_precision: 0.95
