# The third stage, with the ratings that teach.py writes.
base: third-stage-b.yaml
corpus_passes: {taught_bots: 2, taught_answers: 2, taught_chats: 2}
ratings_only: [retrieved, dbdc3, chatbots, more_chatbots, taught_bots, taught_answers, taught_chats]
