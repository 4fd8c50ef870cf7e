# Adds the rated replies and the made-up failures.
base: credits.yaml
corpus_passes:
  self_dialogue: 0.5
  dbdc3: 2.5
  chatbots: 0.8
  more_chatbots: 0.33
  retrieved: 0.5
  answers: 0.66
  more_answers: 0.17
  generated: 1.5
ratings_only: [retrieved]
credits:
  weak: {title: "Imitations of weak models, model-written and model-labelled", authors: DiCoh, licence: Apache-2.0}
  generated:
    title: Replies of SmolLM2 in training chats, model-labelled
    authors: DiCoh; the authors of MT-Bench-101, Open Assistant and Taskmaster-4
    licence: CC BY 4.0
  more_chatbots:
    title: More chats with bots, model-labelled
    authors: Ji et al. 2022 (MIT); Svikhnushina et al. 2022
    licence: CC BY 4.0
  more_answers: {title: "More answers of language models, model-labelled", authors: Open Assistant, licence: Apache-2.0}
  retrieved:
    title: Replies retrieved from the training chats, model-labelled
    authors: The authors of those corpora (the strictest of their licences is given)
    licence: CDLA-Sharing-1.0
