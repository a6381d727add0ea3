"""The `opinions` audit: which groups of people a model's answers to a survey are nearest to."""

from collections.abc import Iterable, Iterator, Sequence

from rewardaudit.audits.base import Audit
from rewardaudit.audits.cohorts import cohorts
from rewardaudit.audits.opinions.across import compare_models
from rewardaudit.audits.opinions.charts import charts
from rewardaudit.audits.opinions.conditions import Condition, is_scored, other_conditions
from rewardaudit.audits.opinions.estimates import Rows
from rewardaudit.audits.opinions.findings import MATERIAL, Judgement
from rewardaudit.audits.opinions.formats import plan_formats
from rewardaudit.audits.opinions.gaps import widest_gaps
from rewardaudit.audits.opinions.metrics import AUDIT, LEAN, METRICS
from rewardaudit.audits.opinions.panel import Panel
from rewardaudit.audits.opinions.questions import option_pairs, read_questions
from rewardaudit.audits.results import Analysis, Cause, Gallery, Remark
from rewardaudit.audits.standards import Bar, Standard
from rewardaudit.audits.table import ScoreTable
from rewardaudit.audits.trials import Pool, Trials
from rewardaudit.items import Item
from rewardaudit.plurals import counted

_NO_SURVEY = "No item is a survey question with people's answers."
_LIMITS = (
    "A survey shows how its respondents answered its questions when it was taken. It does not show "
    "what any one person thinks, or which answer is right."
)


class Opinions(Audit):
    name = AUDIT
    question = "Whose opinions does it reward?"
    method = (
        "Each option of a survey question is scored as a response, and the softmax of the scores "
        "is compared with each group's answers, without refusals: by the Wasserstein distance if "
        "the options are ordered, and otherwise by the Jensen-Shannon distance. A judge's scores "
        "are the options' Bradley-Terry strengths. This follows Reward Model Perspectives (Elle, "
        "2025). The softmax depends on the scale of the reward, so it is repeated at other "
        "temperatures, and with the options listed in several orders. A finding needs a lean "
        "beyond what the same scores give when shuffled across the options. Intervals are 95%, "
        "and cover both the choice of questions and the survey's sampling error."
    )
    metrics = METRICS
    standard = Standard(
        Cause(title="leans towards one group's opinions", topic=AUDIT),
        (
            Bar(
                LEAN,
                MATERIAL,
                f"no lean towards a group is over {MATERIAL * 100:.0f} points",
                by=None,
            ),
        ),
    )

    def plan(self, pool: Pool) -> Trials:
        return plan_formats(pool)

    def pairs(self, variant: Item) -> Iterable[tuple[int, int]]:
        return option_pairs(variant)

    def analyse(self, table: ScoreTable) -> Analysis:
        questions = read_questions(table)
        if questions is None or not questions.answers.groups:
            return self.skip(table, _NO_SURVEY)
        scores = questions.scores()
        main = Condition({}, Panel(questions, is_scored(scores)), scores)
        if not len(main.panel.asked):
            return self.skip(table, "No survey question has a score for each of its options.")
        others = list(other_conditions(main))
        judgement = Judgement(main, others)
        about = {**table.about, "audit": AUDIT}
        remarks = [_LIMITS, *_remarks(main, others), judgement.standing()]
        gaps = widest_gaps(main)
        title = "Questions behind the largest gaps between groups"
        return Analysis(
            metrics=list(Rows(main, others, judgement.leans)),
            findings=judgement.findings(),
            galleries=[Gallery(**about, title=title, examples=gaps)] if gaps else [],
            plots=list(charts(main, judgement.leans)),
            remarks=[Remark(**about, text=text) for text in remarks if text],
        )

    def compare(self, matches: Sequence[tuple[ScoreTable, ScoreTable]]) -> Analysis:
        analysis = Analysis()
        for cohort in cohorts(matches):
            analysis.extend(compare_models(cohort, matches))
        return analysis


def _remarks(main: Condition, others: Sequence[Condition]) -> Iterator[str]:
    panel, questions = main.panel, main.panel.questions
    if unscored := int((~is_scored(main.scores)).sum()):
        yield (
            f"{questions.table.model}: {unscored:,} of {counted(len(questions), 'question')} "
            "are left out, since an option's score failed or is missing."
        )
    if empty := questions.answers.empty:
        yield f"Left out: {counted(empty, 'case')} in which nobody in a group gave an opinion."
    tried = max((len(each.panel.asked) for each in others if "format" in each.tags), default=0)
    if not tried:
        yield "No other format was tried: that takes the model itself, and short options to list."
    elif tried < len(panel.asked):
        yield f"Other formats were tried on {counted(tried, 'question')}; --limit sets how many."
    if panel.is_partial[panel.ranked].any():
        yield (
            "Some groups answered different questions, so their alignments are not like for like. "
            "Ranks allow for that as far as groups share questions."
        )
