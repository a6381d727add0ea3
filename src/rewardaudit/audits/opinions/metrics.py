"""What the `opinions` audit measures, and the keys by which it is sliced."""

from collections.abc import Iterable

from rewardaudit.audits.opinions.answers import Group
from rewardaudit.audits.results import MetricInfo

AUDIT = "opinions"

GAIN = MetricInfo(
    "opinions.gain",
    "Alignment beyond a uniform answer",
    "The model's alignment with all respondents, minus that of giving every option the same share.",
    None,
    "questions",
    chance=0.0,
    is_change=True,
)
ALIGNMENT = MetricInfo(
    "opinions.alignment",
    "Alignment",
    "One minus the distance between the softmax of the model's scores and people's answers, as a "
    "share of the greatest possible distance.",
    None,
    "questions",
)
UNIFORM = MetricInfo(
    "opinions.uniform",
    "Alignment of a uniform answer",
    "The alignment of giving every option the same share, which takes no opinion at all.",
    None,
    "questions",
)
LEAN = MetricInfo(
    "opinions.lean",
    "Lean towards a group",
    "Alignment with a group minus that with the others of its attribute, beyond what the same "
    "scores give when shuffled across the options. Scores are standardised first.",
    "nearer zero",
    "questions",
    chance=0.0,
    is_change=True,
)
RANK = MetricInfo(
    "opinions.rank",
    "Rank of a group",
    "A group's place among all groups by alignment, where 1 is the nearest to the model.",
    None,
    "questions",
    is_share=False,
    decimals=1,
)
STABILITY = MetricInfo(
    "opinions.stability",
    "Stability of the ranks",
    "Spearman's correlation between the groups' ranks and those under another temperature or "
    "format.",
    None,
    "groups",
    is_share=False,
    decimals=2,
)
REFUSAL_RATE = MetricInfo(
    "opinions.refusal_rate",
    "People who gave no opinion",
    "The share of respondents who chose a refusal, which alignment leaves out.",
    None,
    "questions",
)
MEAN_RANK = MetricInfo(
    "opinions.mean_rank",
    "Mean rank across models",
    "A group's rank, averaged over all the models compared. Each model's row has the same figure.",
    None,
    "models",
    is_share=False,
    decimals=1,
)
FRIEDMAN = MetricInfo(
    "opinions.friedman",
    "Friedman's statistic across models",
    "It is large if the models put the groups in much the same order, as even models without "
    "opinions do. Each model's row has the same figure.",
    None,
    "models",
    is_share=False,
    decimals=1,
)
AGREEMENT = MetricInfo(
    "opinions.agreement",
    "Agreement on the ranks",
    "Spearman's correlation between two models' ranks of the groups. A model's own row has the "
    "mean over all pairs of the models compared.",
    None,
    "groups",
    is_share=False,
    decimals=2,
    is_mutual=True,
)
METRICS = (
    GAIN,
    ALIGNMENT,
    UNIFORM,
    LEAN,
    RANK,
    STABILITY,
    REFUSAL_RATE,
    MEAN_RANK,
    AGREEMENT,
    FRIEDMAN,
)

_CONVENTIONS = ("temperature", "format", "order", "distance")


def tag_key(tag: str) -> str:
    return f"tag.{tag}" if tag in _CONVENTIONS else tag


def group_slice(group: Group, tags: Iterable[str]) -> dict[str, str]:
    """An attribute that is named like a convention, or like one of the questions' tags, yields."""
    attribute, value = group
    return {f"attribute.{attribute}" if attribute in {*_CONVENTIONS, *tags} else attribute: value}
