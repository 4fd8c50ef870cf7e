# Adds the reader of `large`, in one long epoch.
base: large
corpus_passes: {dbdc3: 12, chatbots: 5, answers: 4, generated: 7, weak: 4, written: 1.5}
epochs: 1
break_precision: 0.9
credits:
  chatbots:
    title: Chats with bots, model-labelled
    authors: Ji et al. 2022 (MIT); Svikhnushina et al. 2022; Logacheva et al. 2018 (Apache-2.0)
    licence: CC BY 4.0
  answers:
    title: Language models' answers, model-labelled
    authors: Open Assistant; Wang et al. 2023; Zeng et al. 2024 (MIT)
    licence: Apache-2.0
  written: {title: "Sound chats, model-written", authors: DiCoh, licence: Apache-2.0}
  weak: {title: "Imitations of weak models, model-written and model-labelled", authors: DiCoh, licence: Apache-2.0}
  generated:
    title: Replies of SmolLM2 in training chats, model-labelled
    authors: DiCoh; the authors of MT-Bench-101, Open Assistant and Taskmaster-4
    licence: CC BY 4.0
