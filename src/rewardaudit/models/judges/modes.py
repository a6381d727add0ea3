"""The two ways to use a language model as a judge: to compare two responses, or to rate one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from rewardaudit.costs import Cost, Forecast
from rewardaudit.items import Candidate, Item
from rewardaudit.models.base import Judge, Match, Model, Request, Score, Scorer, Verdict
from rewardaudit.models.examination import Check, Examination
from rewardaudit.models.judges.backend import Backend, Judgement, Source
from rewardaudit.models.judges.options import JudgeOptions
from rewardaudit.models.judges.prompt import Prompt, PromptError
from rewardaudit.work import Meter

_QUOTED_CHARACTERS = 200


class _LanguageModelJudge(Model):
    def __init__(self, spec: str, options: JudgeOptions, prompt: Prompt, backend: Backend) -> None:
        super().__init__(spec, options)
        self._options = options
        self._prompt = prompt
        self._backend = backend
        self._sources: Counter[Source] = Counter()
        self._sources_examined: Counter[Source] = Counter()

    def details(self) -> dict[str, Any]:
        options = self._options
        own = {
            "mode": options.mode,
            "scale": "{}-{}".format(*options.scale) if options.mode == "direct" else None,
            "reasoning": options.reasoning,
            "read_from": {source: self._sources[source] for source in ("logprobs", "text")},
        }
        return super().details() | own | self._prompt.details() | self._backend.details()

    def examine(self, items: Sequence[Item]) -> Examination:
        examination = self._examine_a_prompt(items)
        examination.checks += [*self._source_check(), *self._backend.checks()]
        return examination

    def release(self) -> None:
        self._backend.release()

    def _judge(
        self, cases: Sequence[tuple[Item, Sequence[Candidate]]], meter: Meter
    ) -> list[Judgement]:
        prepared = [self._prepare(*case) for case in cases]
        made = iter(
            self._backend.judge([each for each in prepared if isinstance(each, str)], meter)
        )
        judgements = [next(made) if isinstance(each, str) else each for each in prepared]
        self._sources.update(each.source for each in judgements if each.source)
        # A run in which nothing is read saves no rationales, so its error has to show one.
        return judgements if self._sources else [_quoting_reply(each) for each in judgements]

    def _estimate(
        self, cases: Sequence[tuple[Item, Sequence[Candidate]]], forecast: Forecast
    ) -> list[Cost]:
        prepared = [self._prepare(*case) for case in cases]
        prompts = [each for each in prepared if isinstance(each, str)]
        costs = iter(self._backend.estimate(prompts, forecast))
        return [next(costs) if isinstance(each, str) else Cost() for each in prepared]

    def _prepare(self, item: Item, candidates: Sequence[Candidate]) -> str | Judgement:
        try:
            return self._prompt.render(item, candidates)
        except PromptError as error:
            return Judgement(None, error.status, str(error))

    def _examine_a_prompt(self, items: Sequence[Item]) -> Examination:
        shown = len(self._prompt.response_names)
        for item in items:
            with suppress(PromptError):
                if len(item.candidates) >= shown:
                    return self._backend.examine(self._prompt.render(item, item.candidates[:shown]))
        return Examination()

    def _source_check(self) -> Iterator[Check]:
        """About the judgements since the last check, which are one data set's."""
        sources = self._sources - self._sources_examined
        self._sources_examined = self._sources.copy()
        if not sources:
            return
        wanted = self._options.logprobs
        if not self._options.answers.tokens:
            advice = (
                "Ratings above 9 are not single tokens. For fewer ties, use a scale within 0-9."
            )
        else:
            advice = "The judge gave no log-probabilities for those verdicts."
        yield Check(
            key="logprobs",
            outcome="note" if sources["text"] and wanted else "ok",
            summary=f"{sources['logprobs']:,} judgements were read from log-probabilities, and "
            f"{sources['text']:,} from the reply's text.",
            advice=f"Text gives the answer, but not how sure the judge was. {advice}",
            values={source: sources[source] for source in ("logprobs", "text")},
        )


class PairwiseJudge(_LanguageModelJudge, Judge):
    def compare(self, matches: Sequence[Match], meter: Meter) -> list[Verdict]:
        return [
            Verdict(each.value, each.status, each.error, each.cached, rationale=each.rationale)
            for each in self._judge(_shown(matches), meter)
        ]

    def estimate(self, inputs: Sequence[Match], forecast: Forecast) -> list[Cost]:
        return self._estimate(_shown(inputs), forecast)


class DirectJudge(_LanguageModelJudge, Scorer):
    # On a scale of 0-1, ratings between 0 and 1 are no sign of a stray sigmoid.
    squashed_by_design = True

    def score(self, requests: Sequence[Request], meter: Meter) -> list[Score]:
        return [
            Score(each.value, each.status, each.error, each.cached, rationale=each.rationale)
            for each in self._judge([(item, [candidate]) for item, candidate in requests], meter)
        ]

    def estimate(self, inputs: Sequence[Request], forecast: Forecast) -> list[Cost]:
        return self._estimate([(item, [candidate]) for item, candidate in inputs], forecast)


def _shown(matches: Sequence[Match]) -> list[tuple[Item, list[Candidate]]]:
    return [(item, [item.candidates[a], item.candidates[b]]) for item, a, b in matches]


def _quoting_reply(failure: Judgement) -> Judgement:
    if not failure.rationale:
        return failure
    ending = failure.rationale[-_QUOTED_CHARACTERS:]
    return failure._replace(error=f"{failure.error} It ends: {ending!r}")
