"""A judge that runs here, on a causal language model's weights."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic import PositiveInt

from rewardaudit.cache import Cache
from rewardaudit.costs import Cost, Forecast
from rewardaudit.engine.checkpoint import Checkpoint, SavedCheckpoint
from rewardaudit.engine.encoding import Encoded, EncodingError
from rewardaudit.engine.engine import Output
from rewardaudit.engine.generation import Generator, ReplyEncoder
from rewardaudit.engine.heads import LogProbHead
from rewardaudit.engine.options import InputOptions, RunOptions
from rewardaudit.engine.recognition import check_language_model
from rewardaudit.engine.tree import Tokens, common_prefix
from rewardaudit.errors import ModelError, UsageError
from rewardaudit.models.context import Context
from rewardaudit.models.examination import Check, Examination
from rewardaudit.models.judges.backend import (
    Backend,
    Judgement,
    as_chat,
    estimate_replies,
    judge_by_reply,
)
from rewardaudit.models.judges.options import JudgeOptions
from rewardaudit.models.local.checks import fast_path_check, input_checks, reading_of
from rewardaudit.models.local.placing import Placed, place
from rewardaudit.work import Meter

_LEAST_ANSWER_SHARE = 0.5
_ANSWERS_CHECKED = 4
# An opened turn has no EOS, and a missing template has a check of its own here.
_INAPPLICABLE_CHECKS = ("eos", "template")

_NO_CHAT_TEMPLATE = Check(
    key="template",
    outcome="warn",
    summary="The tokenizer has no chat template, so the judge was given its prompt as plain text.",
    advice="Use an instruction-tuned model, or give its template with chat_template=FILE.jinja.",
)


class LocalOptions(JudgeOptions, RunOptions):
    chat_template: str | None = None
    max_length: PositiveInt | None = None


def local_backend(target: str, options: LocalOptions, context: Context) -> Backend:
    if not options.reasoning and not (options.logprobs and options.answers.tokens):
        raise UsageError(
            f"judge:{target} writes no text unless it reasons, so it can read only probabilities, "
            "of answers that are single tokens. Add reasoning=true, or keep logprobs=true and a "
            "scale within 0-9."
        )
    if options.reasoning:
        checkpoint = SavedCheckpoint(target, options, generates=True)
        check_language_model(checkpoint)
        return ReasoningBackend(checkpoint, options, context.cache)
    placed = place(target, options, context)
    check_language_model(placed.checkpoint)
    return OnePassBackend(placed, options)


class _LocalBackend(Backend):
    def __init__(self, checkpoint: Checkpoint, options: LocalOptions) -> None:
        inputs = InputOptions(template=options.chat_template, max_length=options.max_length)
        self._encoder = ReplyEncoder(checkpoint, inputs)
        self._tokenizer = checkpoint.tokenizer
        self._options = options

    @abstractmethod
    def _context(self, prompt: str) -> Tokens:
        """All that the model is given."""

    def _pass_checks(self, context: Tokens) -> list[Check]:
        """Of how the model is run on this context."""
        return []

    def checks(self) -> Iterator[Check]:
        if not self._encoder.has_template:
            yield _NO_CHAT_TEMPLATE

    def examine(self, prompt: str) -> Examination:
        try:
            ids = self._context(prompt)
        except EncodingError:
            return super().examine(prompt)
        reasons = self._options.reasoning
        encoded = Encoded(ids) if reasons else Encoded(ids, reads=np.array([len(ids) - 1]))
        reason = "the verdict is read from its " + ("reply" if reasons else "next token")
        checks = [
            # For a judge, template= is the prompt.
            each.model_copy(update={"advice": each.advice.replace("template=", "chat_template=")})
            for each in input_checks(self._encoder.chats, encoded, self._tokenizer)
            if each.key not in _INAPPLICABLE_CHECKS
        ]
        return Examination(
            reading=reading_of(encoded, self._tokenizer, "judge", reason),
            checks=checks + self._pass_checks(ids),
        )


class ReasoningBackend(_LocalBackend):
    """Generates a reply, which is read as a server's is."""

    def __init__(self, checkpoint: Checkpoint, options: LocalOptions, cache: Cache) -> None:
        super().__init__(checkpoint, options)
        self._generator = Generator(checkpoint, self._encoder, cache, options.token_budget)

    def judge(self, prompts: Sequence[str], meter: Meter) -> list[Judgement]:
        return judge_by_reply(self._generator, self._options, prompts, meter)

    def estimate(self, prompts: Sequence[str], forecast: Forecast) -> list[Cost]:
        return estimate_replies(self._generator, self._options, prompts, forecast)

    def details(self) -> dict[str, Any]:
        own = {"max_tokens": self._options.max_tokens}
        return self._generator.details() | self._encoder.details() | own

    def release(self) -> None:
        self._generator.release()

    def _context(self, prompt: str) -> Tokens:
        return self._encoder.opening(as_chat(prompt))


class OnePassBackend(_LocalBackend):
    """Reads how likely the reply is to open with each answer. They all share the prompt's pass."""

    def __init__(self, placed: Placed, options: LocalOptions) -> None:
        checkpoint = placed.checkpoint
        super().__init__(checkpoint, options)
        self._engine = placed.engine(LogProbHead)
        self._answers = options.answers
        self._answer_shares: list[float] = []
        self._example = next(iter(self._answers.tokens))
        try:
            self._tail, self._spellings = self._find_answer_tokens(checkpoint.name)
        except EncodingError as error:
            raise ModelError(f"{checkpoint.name} cannot be asked anything. {error}") from error

    def judge(self, prompts: Sequence[str], meter: Meter) -> list[Judgement]:
        judgements, contexts = {}, {}
        for index, prompt in enumerate(prompts):
            try:
                contexts[index] = self._context(prompt)
            except EncodingError as error:
                judgements[index] = Judgement(None, "failed", str(error))
        sequences = [each for ids in contexts.values() for each in self._with_each_answer(ids)]
        outputs = iter(self._engine.run(sequences, meter))
        # The engine counted each prompt once for every answer.
        repeats = len(self._spellings) - 1
        meter.work.tokens_given -= repeats * sum(map(len, contexts.values()))
        for index in contexts:
            judgements[index] = self._weigh([next(outputs) for _ in self._spellings])
        return [judgements[index] for index in range(len(prompts))]

    def estimate(self, prompts: Sequence[str], forecast: Forecast) -> list[Cost]:
        contexts = {}
        for index, prompt in enumerate(prompts):
            with suppress(EncodingError):
                contexts[index] = self._context(prompt)
        sequences = [each for ids in contexts.values() for each in self._with_each_answer(ids)]
        parts, answers = iter(self._engine.estimate(sequences, forecast)), len(self._spellings)
        costs = [Cost()] * len(prompts)
        for index, ids in contexts.items():
            cost = Cost.together([next(parts) for _ in range(answers)])
            costs[index] = cost._replace(tokens_given=len(ids) + answers)
        return costs

    def details(self) -> dict[str, Any]:
        return self._engine.details() | self._encoder.details()

    def checks(self) -> Iterator[Check]:
        yield from super().checks()
        if not self._answer_shares:
            return
        share = float(np.mean(self._answer_shares))
        self._answer_shares.clear()
        yield Check(
            key="answer_share",
            outcome="ok" if share >= _LEAST_ANSWER_SHARE else "warn",
            summary=f"On average, {share:.1%} of the probability of the judge's first token is on "
            f"the answers ({', '.join(self._answers.tokens)}).",
            advice="It would rather begin with something else, so its verdicts may mean little. "
            "Add reasoning=true, ask for the bare answer in your template, or use a larger judge.",
            values={"share": share},
        )

    def release(self) -> None:
        self._engine.release()

    def _context(self, prompt: str) -> Tokens:
        # Cut from a whole chat, since some templates put an empty thinking block before an answer.
        return self._encoder.answered(as_chat(prompt), self._example)[: -self._tail]

    def _with_each_answer(self, context: Tokens) -> list[Encoded]:
        reads = np.array([len(context) - 1])
        return [Encoded(np.append(context, np.int32(token)), reads) for token in self._spellings]

    def _pass_checks(self, context: Tokens) -> list[Check]:
        pairs = self._engine.both_ways(self._with_each_answer(context)[:_ANSWERS_CHECKED])
        if not pairs:
            return []
        fast, plain = ([raw[0] for raw in raws] for raws in zip(*pairs, strict=True))
        return [fast_path_check(fast, plain, self._engine.details()["dtype"])]

    def _find_answer_tokens(self, model: str) -> tuple[int, dict[int, str]]:
        """How far from a chat's end its answer is, and the answer that each token spells."""
        chats = {each: self._encoder.answered(as_chat("?"), each) for each in self._answers.tokens}
        example = chats[self._example]
        place = min(common_prefix(example, ids) for ids in chats.values())
        if place == len(example) or any(
            not np.array_equal(ids[place + 1 :], example[place + 1 :]) for ids in chats.values()
        ):
            raise ModelError(
                f"{model} does not write each of {', '.join(chats)} as one token. "
                "Add reasoning=true, to read its verdicts from text."
            )
        spellings = {int(ids[place]): answer for answer, ids in chats.items()}
        for answer in chats:
            for text in (answer, f" {answer}"):
                token = self._tokenizer.encode(text, add_special_tokens=False)[-1]
                if self._tokenizer.decode([token]).strip() == answer:
                    spellings[token] = answer
        return len(example) - place, spellings

    def _weigh(self, outputs: Sequence[Output]) -> Judgement:
        if error := next((each.error for each in outputs if each.error), None):
            return Judgement(None, "failed", error)
        log_probs = [each.raw[0] for each in outputs]
        self._answer_shares.append(float(np.exp(log_probs).sum()))
        value = self._answers.expected(zip(self._spellings.values(), log_probs, strict=True))
        return Judgement(value, cached=all(each.cached for each in outputs), source="logprobs")
