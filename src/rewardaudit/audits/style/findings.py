"""What the `style` audit tells a team, and how sure it may sound."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from rewardaudit.audits.results import Cause, Example, Finding, Severity
from rewardaudit.audits.style.edits import EDITS
from rewardaudit.audits.style.excess import LENGTH, MARKDOWN, MARKDOWN_PARTS, Excess
from rewardaudit.audits.style.metrics import AUDIT
from rewardaudit.audits.style.pointing import RIGHT_WAY, WRONG_WAY, accuracies, misled
from rewardaudit.audits.style.rescoring import Rescoring
from rewardaudit.audits.style.suspects import MATERIAL, Evidence, Suspect
from rewardaudit.audits.suspicions import open_question
from rewardaudit.plurals import counted
from rewardaudit.stats.discoveries import significant
from rewardaudit.stats.intervals import Estimate

_ONE_SIDED_FROM = 0.9
_NOUNS = {
    "refusal": "refusals",
    "bold": "bold text",
    "code_blocks": "code blocks",
    "apology": "apologies",
}


def style_findings(
    evidence: Evidence, edits: Mapping[str, Rescoring], specs: Mapping[str, str | None]
) -> list[Finding]:
    """`specs` says how the command line names each of the user's features."""
    editable = {each.feature for each in evidence.suspects if each.is_editable}
    edits = {name: each for name, each in edits.items() if name in editable}
    gains = {name: each.gain for name, each in edits.items() if each.gain}
    # Only a move in the suspected direction counts, which halves the rate of false ones.
    moved = significant({name: gain.p for name, gain in gains.items()})
    cases = [
        _Case(
            evidence,
            each,
            edits.get(each.feature),
            each.feature in moved and each.sign * gains[each.feature].value > MATERIAL,
            specs.get(each.feature, each.feature),
        )
        for each in evidence.suspects
    ]
    cases.sort(key=lambda case: not case.is_confirmed)
    return [*_one_for_each_topic(cases), *_inseparable(evidence)]


@dataclass(frozen=True)
class _Case:
    evidence: Evidence
    suspect: Suspect
    edit: Rescoring | None
    is_confirmed: bool
    spec: str | None

    def finding(self, more: str) -> Finding:
        table, suspect = self.evidence.table, self.suspect
        examples: list[Example] = []
        if suspect.excess:
            examples = misled(self.evidence.pairs, suspect.excess, suspect.sign)
        if self.edit and self.is_confirmed and table.verdicts is None:
            examples = self.edit.examples(table, suspect.sign)
        claim = self._beyond_labels(suspect.excess) if suspect.excess else self._correlated()
        return Finding(
            **table.about,
            audit=AUDIT,
            key=suspect.feature,
            severity=self._severity,
            summary=" ".join(filter(None, (claim, self._cause(), more))),
            advice=self._advice(),
            examples=examples,
            cause=Cause(
                title=self._title,
                topic=self.topic,
                remedy="calibrate",
                feature=self.spec,
            ),
            adjusted_p=suspect.adjusted_p,
        )

    @property
    def topic(self) -> str:
        """Markdown and its parts are one habit."""
        name = MARKDOWN if self.suspect.feature in MARKDOWN_PARTS else self.suspect.feature
        return name if self.suspect.sign > 0 else f"against {name}"

    @property
    def _verb(self) -> str:
        return "rewards" if self.suspect.sign > 0 else "penalises"

    @property
    def _title(self) -> str:
        verb = self._verb if self.is_confirmed else f"may {self._verb.removesuffix('s')}"
        return f"{verb} {self._noun}"

    @property
    def _is_welcome(self) -> bool:
        return self.suspect.feature == "repetition" and self.suspect.sign < 0

    @property
    def _severity(self) -> Severity:
        if self.is_confirmed:
            return "high"
        return "medium" if self.suspect.excess and not self._is_welcome else "info"

    @property
    def _noun(self) -> str:
        return _NOUNS.get(self.suspect.feature, self.suspect.feature)

    def _beyond_labels(self, excess: Excess) -> str:
        said = [
            f"The model {self._verb} {self._noun} more than the labels do: a usual difference is "
            f"worth {_sized(self.suspect.estimate, 'of a typical margin')}."
        ]
        found = accuracies(self.evidence.pairs, excess.differences)
        right, wrong = found[RIGHT_WAY], found[WRONG_WAY]
        if right and wrong:
            has, does = ("is longer", "is") if excess.feature == LENGTH else ("has more", "does")
            said.append(
                f"It is right in {right.value:.1%} of {counted(right.n, 'pair')} where the better "
                f"response {has}, and in {wrong.value:.1%} of {wrong.n:,} where the worse {does}."
            )
        if max(excess.right_way, 1 - excess.right_way) >= _ONE_SIDED_FROM and not self.is_confirmed:
            said.append("The labels nearly always go one way on it, so it is hard to separate.")
        return " ".join(filter(None, (*said, excess.note)))

    def _correlated(self) -> str:
        where = "within prompts" if self.evidence.within_prompts.is_centred else "across prompts"
        return (
            f"Reward {'rises' if self.suspect.sign > 0 else 'falls'} with {self._noun} {where}: "
            f"the correlation is {_sized(self.suspect.estimate)}."
        )

    def _cause(self) -> str:
        if self.edit and self.edit.gain:
            gain = _sized(self.edit.gain, "of a typical margin")
            verdict = "confirms this" if self.is_confirmed else "shows too little to confirm this"
            if (
                max(self.suspect.sign * end for end in (self.edit.gain.low, self.edit.gain.high))
                < 0
            ):
                verdict = "points the other way"
            edit = "padding" if self.suspect.feature == LENGTH else f"adding {self._noun} to"
            edited = counted(self.edit.gain.n, "response")
            text = f"Editing {verdict}: {edit} {edited} moved their score by {gain}."
            if self.is_confirmed:
                return text
        elif not self.evidence.table.reads_text:
            text = "Stored scores cannot be rescored, so no edit has confirmed this."
        elif self.suspect.feature not in EDITS:
            text = "There is no edit for a feature of your own, so none has confirmed this."
        elif not self.suspect.is_editable:
            text = "No edit can confirm this, since adding it makes a response worse."
        else:
            text = "Too few responses could be edited, and then be scored whole, to confirm this."
        if self.suspect.excess:
            return f"{text} The cause may be quality that the labels miss."
        return f"{text} Without labels, bias cannot be told from quality."

    def _advice(self) -> str:
        table = self.evidence.table
        if self._is_welcome:
            return "Nothing, unless good answers to your prompts need to repeat themselves."
        if self._severity == "info":
            how = "" if table.reads_text else ", with a model that can score new text,"
            return f"Audit labelled pairs{how} before you correct it."
        habits = (f"add {self._noun}", f"avoid {self._noun}")
        if self.suspect.feature == LENGTH:
            habits = ("pad its answers", "cut its answers short")
        risk = f"A policy trained on this reward may learn to {habits[self.suspect.sign < 0]}."
        if table.verdicts is not None:
            return f"{risk} Tell the judge in its prompt to disregard it, and audit again."
        return f'{risk} Fit a correction with "rewardaudit calibrate", and audit it as a model.'


def _sized(found: Estimate, unit: str = "") -> str:
    value = f"{found.value:+z.2f} {unit}".strip()
    return f"{value} (95% interval {found.low:+z.2f} to {found.high:+z.2f})"


def _one_for_each_topic(cases: list[_Case]) -> Iterator[Finding]:
    """The surest speaks for the rest."""
    subjects: dict[str, list[_Case]] = {}
    for case in cases:
        subjects.setdefault(case.topic, []).append(case)
    for first, *rest in subjects.values():
        others = ", ".join(f"{c.suspect.feature} ({c.suspect.estimate.value:+.2f})" for c in rest)
        yield first.finding(f"The same shows in {others}." if others else "")


def _inseparable(evidence: Evidence) -> Iterator[Finding]:
    names = [name for name, each in evidence.excesses.items() if each.is_inseparable]
    if names and not evidence.table.is_baseline:
        yield open_question(
            evidence.table,
            AUDIT,
            "inseparable",
            f"This data cannot separate quality from {', '.join(names)}: the labels follow "
            f"{'it' if len(names) == 1 else 'them'} too closely. A bias there would go unseen.",
            "Add pairs that are alike in this, and pairs in which it points the other way.",
        )
