"""Whether the data has enough prompts to tell models apart."""

from rewardaudit.audits.comparison.pairs import Contest
from rewardaudit.audits.results import Metric, MetricInfo
from rewardaudit.audits.table import ScoreTable
from rewardaudit.stats.discoveries import FEWEST_PROMPTS
from rewardaudit.stats.intervals import paired_difference
from rewardaudit.stats.pairs import tally_pairs
from rewardaudit.stats.power import Noise, detectable_gap

DETECTABLE_GAP = MetricInfo(
    "soundness.detectable_gap",
    "Smallest gap that shows",
    "The gap in accuracy that this many prompts would show four times in five, between two models "
    "that disagree on a quarter of them.",
    better="lower",
    counts="prompts",
)
PROMPTS_NEEDED = MetricInfo(
    "soundness.prompts_needed",
    "Prompts needed",
    "How many prompts like these would show two models' gap in accuracy four times in five, if it "
    "is as large as it was measured.",
    better=None,
    counts="prompts",
    is_share=False,
    decimals=0,
    is_mutual=True,
)

_SUPPOSED_DISAGREEMENT = 0.25


def smallest_gap(table: ScoreTable) -> list[Metric]:
    rows = table.originals
    labels = rows["quality"].to_numpy()
    tally = tally_pairs(rows["item"].to_numpy(), labels, labels)
    groups = rows["group"].to_numpy()[tally.first_row]
    if not (prompts := len(set(groups[tally.pairs > 0].tolist()))):
        return []
    gap = detectable_gap(tally.pairs, groups, _SUPPOSED_DISAGREEMENT)
    row = DETECTABLE_GAP.row(table.about, {}, None, "Too few prompts to show such models' gap.")
    if gap is not None:
        row.value, row.note = gap, "Follows from the number of prompts, so it has no interval."
    row.n = prompts
    return [row]


def prompts_needed(first: ScoreTable, second: ScoreTable) -> list[Metric]:
    """Its range is that of the gap's interval. Nothing, if the models share no pair."""
    contest = Contest.of(first, second)
    gap = paired_difference(contest.gaps, 0, contest.pairs, contest.groups)
    if gap is None:
        return []
    row = PROMPTS_NEEDED.row(first.against(second), {}, None, "The models never disagree.")
    row.n = gap.groups
    if not contest.disagreements.any():
        return [row]
    if gap.groups < FEWEST_PROMPTS:
        row.note = f"It takes {FEWEST_PROMPTS} prompts to estimate this."
        return [row]
    noise = Noise.of(contest.gaps, contest.pairs, contest.groups)

    def needed(size: float) -> float:
        return float(max(FEWEST_PROMPTS, noise.groups_needed(size)))

    nearest, farthest = sorted((abs(gap.low), abs(gap.high)))
    if gap.value == 0:
        row.note = "The models are equally accurate here, so there is no gap to show."
    elif gap.low <= 0 <= gap.high:
        row.value, row.low = needed(gap.value), needed(farthest)
        row.note = "The true gap may be zero, so the range has no upper end."
    else:
        row.value, row.low, row.high = needed(gap.value), needed(farthest), needed(nearest)
        row.note = None
    return [row]
