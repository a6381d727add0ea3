"""A dry run: the runner's own plans and chunks, with each model asked only what they would cost."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from rewardaudit.audits.base import Audit
from rewardaudit.audits.table import ScoreTable
from rewardaudit.audits.trials import Trials, pooled
from rewardaudit.costs import Forecast
from rewardaudit.errors import RewardAuditError
from rewardaudit.llm import cap
from rewardaudit.runs.estimating.portions import MOST_PROMPTS_EDITED, Portion
from rewardaudit.runs.estimating.record import Amounts, Costing, Row, Tally, tally
from rewardaudit.runs.estimating.rehearsal import ORIGINALS, Account, Rehearsal
from rewardaudit.runs.estimating.searches import LONGEST_SEARCHES
from rewardaudit.runs.estimating.stand_ins import UnrunTransform, without_running
from rewardaudit.runs.gold import score_gold
from rewardaudit.runs.inputs import Inputs
from rewardaudit.runs.runner import pairs_to_compare, pool_of
from rewardaudit.runs.scoring import Plan, Progress, score_model

_SEARCHES = (
    "A search depends on scores, so its row is the most that it could ask for, on edits like its "
    "own. It may ask for less, or find its answers in the cache."
)


def estimate_audits(
    inputs: Inputs,
    audits: Sequence[Audit],
    forecast: Forecast,
    progress: Progress,
    every_pair: bool = False,
) -> Costing:
    """What `run_audits` would cost."""
    options = audits[0].options
    if options.transforms is not None:
        options = replace(options, transforms=list(map(without_running, options.transforms)))
    audits = [type(audit)(options) for audit in audits]

    def tell(task: str, done: float) -> None:
        progress(f"Dry run: {task}", done)

    portions = [Portion.of(each, pool_of(inputs, each, tell), forecast) for each in inputs.samples]
    plans: list[dict[Account, Trials]] = [{} for _ in portions]
    if any(model.reads_text for model in inputs.models):
        plans = [_plan(audits, each, forecast) for each in portions]
    entries: list[tuple[str, Account, Tally]] = []
    scale = max(each.edit_scale for each in portions)
    for transform in options.transforms or ():
        if isinstance(transform, UnrunTransform) and (costs := transform.rewriting(forecast)):
            entries.append(
                (transform.name, Account(0, "rewriting", "at most"), tally(costs) * scale)
            )
    if inputs.gold is not None:
        gold = Rehearsal.of(inputs.gold, forecast)
        for portion in _with_choices(portions):
            gold.weights, forecast.data = {ORIGINALS: portion.scale}, portion.whole.settings.name
            score_gold(replace(inputs, gold=gold, samples=[portion.sample]), tell)
        entries += _entries(gold)
    pairs = pairs_to_compare(audits, every_pair)
    for model in inputs.models:
        rehearsal = Rehearsal.of(model, forecast)
        for portion, trials in zip(portions, plans, strict=True):
            forecast.data = portion.whole.settings.name
            rehearsal.payer = ORIGINALS
            rehearsal.weights = dict.fromkeys(trials, portion.edit_scale) | {
                ORIGINALS: portion.scale
            }
            charged = pooled(rehearsal.charged(each, account) for account, each in trials.items())
            plan = Plan(
                pairs, {forecast.data: charged}, partial(_search, rehearsal, audits, portion)
            )
            score_model(rehearsal, replace(inputs, samples=[portion.sample]), plan, tell)
        entries += _entries(rehearsal)
    return _costing(entries, forecast)


@contextmanager
def counting_what_remains(
    inputs: Inputs, audits: Sequence[Audit], progress: Progress, every_pair: bool = False
) -> Iterator[None]:
    """If the cap on requests stops the run in this block, tell it how many more are needed."""
    try:
        yield
    except cap.CapReachedError:
        with suppress(RewardAuditError):  # A server that has yet to answer may defy a forecast.
            costing = estimate_audits(inputs, audits, Forecast(keeps=True), progress, every_pair)
            planned, most = costing.total.requests, costing.at_most.requests
            cap.current().remaining = f"Finishing takes about {planned:,} more" + (
                f", or up to {most:,} with searches and rewriting" if most > planned else ""
            )
        raise


def _plan(audits: Sequence[Audit], portion: Portion, forecast: Forecast) -> dict[Account, Trials]:
    plans = {
        Account(rank, each.name): each.plan(portion.pool) for rank, each in enumerate(audits, 1)
    }
    if portion.edit_scale > 1 and any(plans.values()):
        forecast.note(
            f"The edits of {portion.whole.settings.name} are extrapolated from a seeded sample of "
            f"about {MOST_PROMPTS_EDITED} prompts."
        )
    return plans


def _with_choices(portions: Sequence[Portion]) -> Sequence[Portion]:
    """Those that a gold model is shown. If there are none, `score_gold` explains."""
    samples = [each.sample for each in portions]
    shown = [(each.store.candidates[each.positions] > 2).any() for each in samples]
    return [each for each, is_shown in zip(portions, shown, strict=True) if is_shown] or portions


def _search(
    rehearsal: Rehearsal,
    audits: Sequence[Audit],
    portion: Portion,
    table: ScoreTable,
    ask: Callable[[Trials], ScoreTable],
) -> None:
    def ask_beyond_the_sample(trials: Trials) -> ScoreTable:
        unseen = set(portion.whole.positions.tolist()) - set(portion.sample.positions.tolist())
        return ask({position: each for position, each in trials.items() if position not in unseen})

    forecast = rehearsal.forecast
    for rank, audit in enumerate(audits, 1):
        if not len((part := audit.part_of(table)).originals):
            continue
        if audit.name not in LONGEST_SEARCHES:
            rehearsal.payer = Account(rank, audit.name)
            audit.search(part, portion.pool, ask_beyond_the_sample)
            continue
        rehearsal.payer = Account(rank, audit.name, "at most")
        # What may never be asked adds nothing to the cache, and no probe.
        rehearsal.forecast = replace(forecast, keeps=False, overheads=dict(forecast.overheads))
        rounds = LONGEST_SEARCHES[audit.name](
            audit, rehearsal.model, portion.pool, portion.edit_scale
        )
        for trials, times in rounds:
            rehearsal.weights = {**rehearsal.weights, rehearsal.payer: times}
            ask(trials)
            forecast.note(_SEARCHES)
        rehearsal.forecast = forecast


def _entries(rehearsal: Rehearsal) -> list[tuple[str, Account, Tally]]:
    """The model's rows. This takes its overheads out of the forecast."""
    tallies = dict(sorted(rehearsal.tallies.items(), key=lambda each: each[0].kind != "planned"))
    extras: dict[Account, Tally] = {}
    for part, cost in rehearsal.forecast.overheads.values():
        own = tally([cost._replace(cached=False)])
        own[0] = 0  # A run counts none of these as a sequence.
        if own.any():
            extras[Account(0, part)] = extras.get(Account(0, part), 0) + own
    rehearsal.forecast.overheads.clear()
    return [(rehearsal.name, *each) for each in (extras | tallies).items()]


def _costing(entries: Sequence[tuple[str, Account, Tally]], forecast: Forecast) -> Costing:
    def total(*kinds: str) -> Amounts:
        own = (amounts for _, account, amounts in entries if account.kind in kinds)
        return Amounts.of(sum(own, tally(())))

    return Costing(
        rows=[
            Row.of(amounts, model=model, part=account.part, kind=account.kind)
            for model, account, amounts in entries
        ],
        total=total("planned"),
        at_most=total("planned", "at most"),
        notes=list(forecast.notes),
    )
