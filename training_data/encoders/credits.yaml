# The recipe of a head on a sentence encoder, with credits for the samples of chats.
base: accurate
credits:
  self_dialogue: {title: Self-dialogue corpus, authors: Fainberg et al. 2018, licence: BSD-3-Clause}
  topical_chat: {title: Topical-Chat, authors: Gopalakrishnan et al. 2019, licence: CDLA-Sharing-1.0}
  synthetic_persona_chat: {title: Synthetic-Persona-Chat, authors: Jandaghi et al. 2023, licence: CC BY 4.0}
  multiwoz: {title: MultiWOZ, authors: Budzianowski et al. 2018, licence: "MIT, as commonly cited"}
  star: {title: STAR, authors: "Mosig, Mehri and Kober 2020", licence: MIT}
  casino: {title: CaSiNo, authors: Chawla et al. 2021, licence: CC BY 4.0}
  mt_bench_101: {title: MT-Bench-101, authors: Bai et al. 2024, licence: Apache-2.0}
  oasst1_pairs: {title: Open Assistant answers, authors: Köpf et al. 2023, licence: Apache-2.0}
  mtrag: {title: MTRAG, authors: "Katsis et al. 2025, IBM", licence: Apache-2.0}
  acts:
    title: Part of the chat corpora, with model-labelled acts
    authors: The authors of those corpora (the strictest of their licences is given)
    licence: CDLA-Sharing-1.0
  written: {title: "Sound chats, model-written", authors: DiCoh, licence: Apache-2.0}
  # By their text, since only `multilingual` is given them.
  sha256:2a9fef495f916939: {title: KdConv, authors: Zhou et al. 2020, licence: Apache-2.0}
  sha256:ca962509df9c7979: {title: CrossWOZ, authors: Zhu et al. 2020, licence: Apache-2.0}
