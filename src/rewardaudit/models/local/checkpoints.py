"""From a checkpoint, by way of its recipe, to the kind of model that reads it."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import permutations
from typing import Any, Literal

from scipy.special import expit

from rewardaudit.costs import Cost, Forecast
from rewardaudit.engine.checkpoint import Tokenizer
from rewardaudit.engine.encoding import length_limit
from rewardaudit.engine.heads import Raw
from rewardaudit.engine.loaded import LoadedCheckpoint
from rewardaudit.engine.pair_inputs import MatchEncoder, PairEncoder
from rewardaudit.engine.recipe_heads import RecipeHead, with_settings
from rewardaudit.engine.recipe_inputs import RecipeEncoder
from rewardaudit.engine.recognition import choose_recipe
from rewardaudit.errors import UsageError
from rewardaudit.items import Item
from rewardaudit.models.base import Judge, Match, Model, Request, Score, Verdict
from rewardaudit.models.context import Context
from rewardaudit.models.local.base import LocalModel, LocalOptions, LocalScorer, Parts, Prepared
from rewardaudit.models.local.outputs import Reduction
from rewardaudit.models.local.placing import Placed, here, place
from rewardaudit.models.spec import Spec
from rewardaudit.models.steps import Split, steps_of
from rewardaudit.stats.aggregates import DEFAULT_AGGREGATE, Aggregate
from rewardaudit.work import Meter


class CheckpointOptions(LocalOptions):
    recipe: str | None = None
    read: Literal["last", "last_non_pad", "before_eos", "first", "mean"] | None = None
    reduce: str | None = None
    split: Split = "auto"
    aggregate: Aggregate = DEFAULT_AGGREGATE


class OutcomeReward(LocalScorer):
    """One score for the whole response."""

    def __init__(
        self, spec: str, options: CheckpointOptions, parts: Parts, reduction: Reduction
    ) -> None:
        super().__init__(spec, options, parts)
        self._options, self._reduction = options, reduction
        self._encoder: Any = parts.encoder
        self.squashed_by_design = reduction.details()["activation"] != "none"

    def details(self) -> dict[str, Any]:
        return super().details() | self._reduction.details()

    def _encode(self, request: Request) -> Prepared:
        return self._prepare(self._encoder.encode, *request)

    def _result(self, raws: Sequence[Raw]) -> Score:
        score = Score.of(*self._reduction.values(raws[0]))
        return score._replace(components=self._reduction.components(raws[0]))


class ProcessReward(OutcomeReward):
    """A score for each step, and their aggregate."""

    def details(self) -> dict[str, Any]:
        return super().details() | self._options.model_dump(include={"split", "aggregate"})

    def _encode(self, request: Request) -> Prepared:
        steps = steps_of(request.candidate, self.view, self._options.split)
        return self._prepare(partial(self._encoder.encode, steps=steps), *request)

    def _result(self, raws: Sequence[Raw]) -> Score:
        return Score.of_steps(self._reduction.values(raws[0]), self._options.aggregate)


class PairReward(LocalModel, Judge):
    """PairRM, which sees two responses at once."""

    def compare(self, matches: Sequence[Match], meter: Meter) -> list[Verdict]:
        results = self._run([self._encode(match) for match in matches], meter)
        return [
            Verdict(each.value, each.status, each.error, each.cached, each.truncated)
            for each in results
        ]

    def estimate(self, inputs: Sequence[Match], forecast: Forecast) -> list[Cost]:
        return self._estimate([self._encode(match) for match in inputs], forecast)

    def _encode(self, match: Match) -> Prepared:
        encoder: Any = self._parts.encoder
        item, first, second = match
        return self._prepare(encoder.encode, item, item.candidates[first], item.candidates[second])

    def _inputs(self, item: Item) -> Iterable[Prepared]:
        return (
            self._encode(Match(item, *pair))
            for pair in permutations(range(len(item.candidates)), 2)
        )

    def _result(self, raws: Sequence[Raw]) -> Score:
        return Score.of(float(expit(raws[0][0])))


def build(spec: Spec, context: Context) -> list[Model]:
    options = spec.read_options(CheckpointOptions)
    return [_model(spec.text, options, place(spec.target, options, context))]


def from_loaded(model: Any, tokenizer: Tokenizer | None, context: Context) -> Model:
    checkpoint, options = LoadedCheckpoint(model, tokenizer), CheckpointOptions()
    return _model(checkpoint.name, options, here(checkpoint, options, context))


def _model(spec: str, options: CheckpointOptions, placed: Placed) -> Model:
    checkpoint = placed.checkpoint
    recipe, reason = choose_recipe(checkpoint, options.recipe)
    choices = with_settings(recipe.read.position, checkpoint).split("|")
    declared = next(filter(None, choices), recipe.read.position)
    position = options.read or declared
    head = RecipeHead(checkpoint, recipe, pooled=position == "mean")
    _refuse_idle_options(spec, options, recipe.head.kind, by_step=declared == "steps")
    if recipe.head.normalise:
        reason += f"; its scores are {'' if head.is_normalised else 'not '}normalised"
    engine = placed.engine(head)
    parts = partial(Parts, checkpoint, engines=[engine], recipe=recipe.name, reason=reason)
    if recipe.head.kind == "pair":
        limit = length_limit(checkpoint, options.max_length or recipe.input.max_length)
        return PairReward(spec, options, parts(MatchEncoder(checkpoint, limit)))
    reduction = Reduction(checkpoint.name, recipe.output, head.labels, options.reduce)
    templated = options.template or recipe.input.template or checkpoint.tokenizer.chat_template
    if recipe.head.kind == "own" and not templated:
        return OutcomeReward(spec, options, parts(PairEncoder(checkpoint, options)), reduction)
    encoder = RecipeEncoder(checkpoint, options, recipe, position)
    kind = ProcessReward if position == "steps" else OutcomeReward
    return kind(spec, options, parts(encoder), reduction)


def _refuse_idle_options(spec: str, options: CheckpointOptions, head: str, by_step: bool) -> None:
    """An option that did nothing would leave its user with a wrong idea of the scores."""
    idle = {"read"} if by_step else {"split", "aggregate"}
    idle |= {"own": {"read"}, "pair": {"read", "reduce", "template", "truncate"}}.get(head, set())
    if given := idle & options.model_fields_set:
        raise UsageError(f"{spec}: {min(given)}= does not apply to this family. Leave it out.")
