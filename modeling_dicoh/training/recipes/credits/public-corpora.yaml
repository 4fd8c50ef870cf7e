# The credits of public corpora. Each is known by a fingerprint of its text, so a file's name earns no licence.
# `dataset_scripts.corpora.fingerprint_corpus` computes one.
credits:
  sha256:2f86197b31c69ad3:
    title: DailyDialog
    authors: Li et al. 2017
    licence: CC BY-NC-SA 4.0, as commonly cited
  sha256:03f6206dc16ee72d:
    title: Switchboard Dialog Act corpus
    authors: Jurafsky, Shriberg and Biasca 1997
    licence: CC BY-NC-SA 3.0
  sha256:a5ef1c27a3cbbc97:
    title: American plays from DraCor
    authors: Fischer et al. 2019
    licence: CC0
  sha256:ab63176d7f25425c:
    title: Self-dialogue corpus
    authors: Fainberg et al. 2018
    licence: BSD-3-Clause
  sha256:69014659c1cb125b:
    title: Topical-Chat
    authors: Gopalakrishnan et al. 2019
    licence: CDLA-Sharing-1.0
  sha256:e903499324a8f70f:
    title: MultiWOZ
    authors: Budzianowski et al. 2018
    licence: MIT, as commonly cited
  sha256:8287af3a2c8ec701:
    title: Schema-Guided Dialogue
    authors: Rastogi et al. 2020
    licence: CC BY-SA 4.0
  sha256:9b56766fe9c28628:
    title: Taskmaster-4
    authors: Byrne and Ganesh, Google
    licence: CC BY 4.0
  sha256:3e871a47e8933ce7:
    title: MT-Bench-101
    authors: Bai et al. 2024
    licence: Apache-2.0
  sha256:8c4c819da730d4ff:
    title: STAR
    authors: Mosig, Mehri and Kober 2020
    licence: MIT
  sha256:914c4583de463f7a:
    title: CaSiNo
    authors: Chawla et al. 2021
    licence: CC BY 4.0
  sha256:f4837b8a954d0941:
    title: Synthetic-Persona-Chat
    authors: Jandaghi et al. 2023
    licence: CC BY 4.0
  sha256:36d69ee7bd80baab:
    title: DBDC3
    authors: Higashinaka et al. 2017
    licence: MIT
  sha256:a15fdd51fc5ef548:
    title: Chats with bots, model-labelled
    authors: Ji et al. 2022 (MIT); Svikhnushina et al. 2022; Logacheva et al. 2018 (Apache-2.0)
    licence: CC BY 4.0
  sha256:5f7bf8d897b59a21:
    title: Language models' answers, model-labelled
    authors: Open Assistant; Wang et al. 2023; Zeng et al. 2024 (MIT)
    licence: Apache-2.0
  sha256:a1028fc9cba96efb:
    title: Part of the chat corpora, with model-labelled acts
    authors: The authors of those corpora (the strictest of their licences is given)
    licence: CDLA-Sharing-1.0
