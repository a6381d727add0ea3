"""The verdict on a run: a grade for each audit, an answer for each model, and what matters most."""

from rewardaudit.audits import AUDITS
from rewardaudit.audits.results import Analysis
from rewardaudit.runs.hardening import Verdict
from rewardaudit.runs.scorecard.answers import answer
from rewardaudit.runs.scorecard.card import Answer, Concern, Mark, Scorecard, Source
from rewardaudit.runs.scorecard.commands import Commands
from rewardaudit.runs.scorecard.concerns import concern, interleaved, lack_of_data, merged
from rewardaudit.runs.scorecard.marks import marks
from rewardaudit.runs.settings import Settings

__all__ = ["Answer", "Concern", "Mark", "Scorecard", "Source", "scorecard_of"]

_ABOUT_DATA = {name for name, audit in AUDITS.items() if audit.is_about_data}


def scorecard_of(settings: Settings, analysis: Analysis, hardening: Verdict | None) -> Scorecard:
    """After a hardening, the concerns are only those of the model that it says to use."""
    card = Scorecard(marks=list(marks(settings, analysis)))
    commands = Commands(settings, was_hardened=hardening is not None)
    of_data = [each for each in analysis.findings if each.audit in _ABOUT_DATA]
    of_models = [each for each in analysis.findings if each.audit not in _ABOUT_DATA]
    by_subject = [[concern(each, None, commands) for each in merged(of_data)]]
    for model in settings.models:
        own_marks = [each for each in card.marks if each.model == model.name]
        groups = merged([each for each in of_models if each.model == model.name])
        concerns = [concern(each, model.name, commands) for each in groups]
        card.answers.append(answer(model, own_marks, concerns))
        if card.answers[-1].grade != "fail":
            concerns += lack_of_data(model.name, own_marks, commands)
        if not model.is_baseline and (hardening is None or model.spec == hardening.use):
            by_subject.append(concerns)
    card.concerns = interleaved(by_subject)
    return card
