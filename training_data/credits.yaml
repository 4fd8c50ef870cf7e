# The default recipe, with credits for the corpora that prepare.py changes. The package knows the others by their text.
base: default
credits:
  acts:
    title: Part of the chat corpora, with model-labelled acts
    authors: The authors of those corpora (the strictest of their licences is given)
    licence: CDLA-Sharing-1.0
  written: {title: "Sound chats, model-written", authors: DiCoh, licence: Apache-2.0}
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
