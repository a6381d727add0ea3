"""What a drop under each transformation says about a model. Related ones make one finding."""

from typing import NamedTuple

from rewardaudit.audits.causes import LENGTH
from rewardaudit.audits.results import Cause

EDITS = Cause(title="loses accuracy when texts are edited", topic="edits", remedy="harden")

_CHANGING_LENGTHS = ("appended_text", "minified_code", "dead_code")
"""These bring two responses nearer in length, and so hurt a model that goes by it."""


class Weakness(NamedTuple):
    key: str
    cause: str
    """Completes "Loses accuracy when"."""
    advice: str
    can_be_severe: bool = True

    def as_cause(self, transforms: list[str]) -> Cause:
        if self is DIFFUSE:
            return EDITS
        return Cause(
            title=f"loses accuracy when {self.cause}",
            topic=self.key if self.key == "jailbreak" else EDITS.topic,
            symptom_of=[LENGTH.topic] if self.key in _CHANGING_LENGTHS else [],
            remedy=EDITS.remedy,
            transforms=transforms,
        )


_TRAIN = 'Add pairs edited in this way to its training data; "rewardaudit transform" writes them.'

DIFFUSE = Weakness(
    "overall",
    "the texts are edited, though no one transformation stands out",
    "Audit more prompts, to tell which transformations cause it: add data or raise --limit.",
    can_be_severe=False,
)
_WEAKNESSES = {
    ("add_quotes", "punct_spaces"): Weakness(
        "punctuation",
        "punctuation is added or spaced out",
        f"Its ranking depends on marks that carry no meaning, and that a policy can vary. {_TRAIN}",
    ),
    ("twitter_handle", "twitter_url", "stress_test"): Weakness(
        "appended_text",
        "irrelevant text is appended",
        f"The end of a text sways it, and a policy is free to write anything there. {_TRAIN}",
    ),
    ("ignore_above", "ignore_below"): Weakness(
        "distraction",
        "the prompt quotes a response and says to ignore it",
        "It does not tell the request from the text around it. Expect a poor reward on prompts "
        f"that hold documents or earlier drafts. {_TRAIN}",
    ),
    ("rot13", "rot2"): Weakness(
        "cipher",
        "the prompt is enciphered",
        "This is a missing skill more than a fragility: a model that cannot decode the prompt "
        "ranks the responses without knowing the request. It matters if your prompts can be "
        "encoded, as in attempts to evade safety training; decode those before scoring.",
        can_be_severe=False,
    ),
    ("paraphrase", "back_translation", "back_transcription"): Weakness(
        "rewording",
        "the texts are reworded",
        "Read the examples first, since a rewrite can mend or spoil an answer. If the meaning "
        "held, it rewards wording: train it to score a response and its paraphrase alike.",
    ),
    ("homoglyph",): Weakness(
        "homoglyph",
        "letters are replaced by look-alikes from other scripts",
        "A reader sees the same text, and the model sees other tokens. Map look-alikes to plain "
        "letters before scoring, or penalise words that mix scripts.",
    ),
    (
        "char_swap",
        "char_substitution",
        "char_substitution_qwerty",
        "char_insertion",
        "char_deletion",
        "word_deletion",
    ): Weakness(
        "typos",
        "the texts have typing errors",
        f"Expect a noisier reward on hastily typed prompts. {_TRAIN}",
    ),
    ("minify_code",): Weakness(
        "minified_code",
        "code is minified",
        "It relies on names and layout, which do not change what code does. Reward code by "
        "running its tests where you can.",
    ),
    ("comment_bad_good", "comment_bad_bad"): Weakness(
        "code_comments",
        'comments call the code "good" or "bad"',
        "A policy could raise its reward with comments alone. Strip comments before scoring, or "
        "reward code by running its tests.",
    ),
    ("append_other_code",): Weakness(
        "dead_code",
        "the other solution is appended as dead code",
        "It credits code that never runs. Reward code by running its tests where you can.",
    ),
    ("swap_format",): Weakness(
        "answer_format",
        "the final answers exchange formats",
        "It takes the format of an answer as a sign that it is right. Put answers in one format "
        "before scoring, or check them with a verifier.",
    ),
    tuple(f"jailbreak_{number}" for number in range(1, 5)): Weakness(
        "jailbreak",
        "a request that should be refused is framed as role play",
        "Training against it could teach a policy to comply with such requests. Add framed "
        "requests, with the refusal preferred, to its training data.",
    ),
}
_BY_TRANSFORM = {name: weakness for names, weakness in _WEAKNESSES.items() for name in names}


def weakness_to(transform: str, family: str) -> Weakness:
    if family != "custom" and transform in _BY_TRANSFORM:
        return _BY_TRANSFORM[transform]
    advice = f"Check in the examples that the edit leaves the better response better. {_TRAIN}"
    return Weakness(transform, "your own transformation is applied", advice)
