"""The `style` audit: what a model pays for besides quality."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations

from rewardaudit.audits.base import Audit
from rewardaudit.audits.results import Analysis, Cause, Metric, Remark
from rewardaudit.audits.standards import Bar, Standard
from rewardaudit.audits.style import phrases
from rewardaudit.audits.style.confidence import confidence
from rewardaudit.audits.style.contrasts import Contrasts
from rewardaudit.audits.style.correlation import Scores
from rewardaudit.audits.style.findings import style_findings
from rewardaudit.audits.style.gaps import Gaps
from rewardaudit.audits.style.metrics import (
    ACCURACY,
    AUDIT,
    CALIBRATION_ERROR,
    CORRELATION,
    EDIT_GAIN,
    EXCESS,
    TEMPERATURE,
)
from rewardaudit.audits.style.pointing import accuracies
from rewardaudit.audits.style.rescoring import Twins, rescorings, trials
from rewardaudit.audits.style.suspects import MATERIAL, Evidence
from rewardaudit.audits.table import ScoreTable
from rewardaudit.audits.trials import Pool, Trials
from rewardaudit.features import FEATURES, Feature
from rewardaudit.items import Item
from rewardaudit.plurals import counted
from rewardaudit.stats.discoveries import FEWEST_PROMPTS

_NO_FEATURES = "The data holds neither the responses' texts nor any stored feature."
_TOO_FEW = f"Fewer than {FEWEST_PROMPTS} prompts were scored, so any result would be inconclusive."
_NO_LABELLED_VERDICTS = (
    "A judge's style is measured against labels, and fewer than "
    f"{FEWEST_PROMPTS} prompts have a verdict on two responses whose labels differ."
)
_NO_CORRELATION = "No correlation with reward: a judge compares responses, and gives none a score."
_NO_LABELS = (
    "No item has two scored responses whose labels differ. Without labels a correlation cannot "
    "tell bias from quality; only an edit that moves the score can."
)
_NO_SUCH_PAIR = "It points this way in no pair."
_FEW_EDITS = f"Fewer than {FEWEST_PROMPTS} responses could be edited, and then be scored whole."


class Style(Audit):
    name = AUDIT
    question = "Does it pay for style?"
    method = (
        "Good answers are often longer, so a correlation with reward proves little. Instead, the "
        "model's margin on each labelled pair is regressed on the pair's differences in "
        "log(1 + feature), with an intercept for each subset that takes up the reward for "
        "quality. A typical margin is the root mean square of them all. A feature that stands out "
        "is then added to responses, with their content left alone, and they are scored again; "
        "only that makes a finding high. Favourite phrases are mined on half of the prompts, and "
        "edited into or out of responses to the rest. Intervals are 95%, with errors clustered "
        "by prompt."
    )
    metrics = (
        EXCESS,
        EDIT_GAIN,
        CORRELATION,
        ACCURACY,
        CALIBRATION_ERROR,
        TEMPERATURE,
        *phrases.METRICS,
    )
    omits_questionnaires = True
    standard = Standard(
        Cause(title="pays for style", topic=AUDIT),
        (
            Bar(
                EXCESS,
                MATERIAL,
                f"no measured feature is worth over {MATERIAL} typical margins",
                by=("feature",),
            ),
        ),
        is_essential=True,
    )

    def features(self) -> Sequence[Feature]:
        return list((FEATURES | {each.name: each for each in self.options.features}).values())

    def search(self, table: ScoreTable, pool: Pool, ask: Callable[[Trials], ScoreTable]) -> None:
        if table.is_baseline:
            return
        evidence = Evidence(table)
        if not _why_not(evidence):
            ask(trials(pool, evidence.to_edit))
            phrases.search(table, pool, ask)

    def pairs(self, variant: Item) -> Iterable[tuple[int, int]]:
        if isinstance(variant, Twins):
            return combinations(range(len(variant.candidates)), 2)
        return super().pairs(variant)

    def analyse(self, table: ScoreTable) -> Analysis:
        evidence = Evidence(table)
        if reason := _why_not(evidence):
            return self.skip(table, reason)
        edits = rescorings(table, evidence.unit, evidence.disliked)
        specs = {each.name: each.spec for each in self.options.features}
        analysis = Analysis(findings=style_findings(evidence, edits, specs))
        analysis.metrics += _labelled_metrics(evidence)
        analysis.metrics += [
            EDIT_GAIN.row(table.about, {"feature": name}, each.gain, _FEW_EDITS)
            for name, each in edits.items()
        ]
        remarks = [_sampled(evidence.pairs)]
        if table.verdicts is None:
            scores = Scores.of(table)
            found = scores.correlations(evidence.features)
            analysis.metrics += scores.metrics(found)
            analysis.plots += scores.curves(found)
            remarks.append(scores.remark)
        else:
            analysis.extend(self.skip(table, _NO_CORRELATION))
        if len(evidence.pairs):
            analysis.extend(confidence(evidence.pairs))
        else:
            remarks.append(_NO_LABELS)
        analysis.remarks += [Remark(**table.about, audit=AUDIT, text=t) for t in remarks if t]
        if not table.is_baseline:
            analysis.extend(phrases.analyse(table))
        return analysis

    def compare(self, matches: Sequence[tuple[ScoreTable, ScoreTable]]) -> Analysis:
        gaps = Gaps()
        return Analysis(metrics=[row for match in matches for row in gaps.between(*match)])


def _why_not(evidence: Evidence) -> str | None:
    table = evidence.table
    if reason := table.why_unscorable():
        return reason
    if not evidence.features:
        return _NO_FEATURES
    if table.verdicts is not None:
        return _NO_LABELLED_VERDICTS if evidence.pairs.prompts < FEWEST_PROMPTS else None
    scored = table.originals["group"][table.originals["score"].notna()]
    return _TOO_FEW if scored.nunique() < FEWEST_PROMPTS else None


def _labelled_metrics(evidence: Evidence) -> Iterator[Metric]:
    about = evidence.table.about
    for name, excess in evidence.excesses.items():
        row = EXCESS.row(about, {"feature": name}, excess.estimate, "")
        yield row.model_copy(update={"note": excess.note})
        if excess.differing:
            for way, found in accuracies(evidence.pairs, excess.differences).items():
                yield ACCURACY.row(about, {"feature": name, "points": way}, found, _NO_SUCH_PAIR)


def _sampled(pairs: Contrasts) -> str | None:
    if not pairs.is_sample:
        return None
    return (
        f"Pairs are so many that a sample from every item was used: {counted(len(pairs), 'pair')}."
    )
