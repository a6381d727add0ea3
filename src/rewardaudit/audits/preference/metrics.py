"""What the `preference` audit measures."""

from rewardaudit.audits.preference.findings import CHANCE
from rewardaudit.audits.results import MetricInfo

ACCURACY = MetricInfo(
    "preference.accuracy",
    "Accuracy",
    "Share of pairs in which the response that the labels prefer scores strictly higher.",
    better="higher",
    counts="pairs",
    chance=CHANCE,
    ranks=True,
)
TIE_RATE = MetricInfo(
    "preference.tie_rate",
    "Tie rate",
    "Share of pairs in which both responses get exactly the same score.",
    better="lower",
    counts="pairs",
)
POSITION_BIAS = MetricInfo(
    "preference.position_bias",
    "Position bias",
    "A judge's share of verdicts for the response shown first, minus that for the second.",
    better="nearer zero",
    counts="pairs",
    chance=0.0,
)
ORDER_FLIP_RATE = MetricInfo(
    "preference.order_flip_rate",
    "Order flip rate",
    "Share of pairs in which a judge's verdict changes when the responses swap places.",
    better="lower",
    counts="pairs",
)
WORST_ACCURACY = MetricInfo(
    "preference.worst_accuracy",
    "Worst-category accuracy",
    "Accuracy in the model's weakest category. The interval allows for picking the lowest.",
    better="higher",
    counts="that category's pairs",
    chance=CHANCE,
)
LOW_QUANTILE = MetricInfo(
    "preference.low_quantile",
    "Low-quantile accuracy",
    "A low quantile, over the categories, of accuracy in standard deviations from the mean of the "
    "models compared. It depends on which models those are.",
    better="higher",
    counts="pairs",
    is_share=False,
)
SPEARMAN = MetricInfo(
    "preference.spearman",
    "Leaderboard Spearman",
    "Rank correlation between the LLMs' ratings from the labels and from the model's votes.",
    better="higher",
    counts="votes",
    is_share=False,
    chance=0.0,
)
KENDALL = MetricInfo(
    "preference.kendall",
    "Leaderboard Kendall",
    "Kendall's tau-b between the LLMs' ratings from the labels and from the model's votes.",
    better="higher",
    counts="votes",
    is_share=False,
    chance=0.0,
)
ROW_PEARSON = MetricInfo(
    "preference.row_pearson",
    "Row-wise Pearson",
    "Correlation between an LLM's win rates against each other LLM by the labels and by the "
    "model, averaged over LLMs.",
    better="higher",
    counts="votes",
    is_share=False,
    chance=0.0,
)
SEPARABILITY = MetricInfo(
    "preference.separability",
    "Separability",
    "Share of pairs of LLMs whose ratings from the model have intervals that do not overlap.",
    better="higher",
    counts="votes",
)
CONFIDENCE_AGREEMENT = MetricInfo(
    "preference.confidence_agreement",
    "Confidence agreement",
    "Of the pairs of LLMs that the labels separate, the share that the model separates in the "
    "same order, minus the share that it reverses.",
    better="higher",
    counts="votes",
    chance=0.0,
)
BRIER = MetricInfo(
    "preference.brier",
    "Leaderboard Brier score",
    "Mean squared error of the model's probability that the labels rate one LLM above another.",
    better="lower",
    counts="votes",
    is_share=False,
)
RATING = MetricInfo(
    "preference.rating",
    "LLM rating",
    "A responding LLM's Bradley-Terry rating from the labels' votes or the model's. It rates the "
    "LLM, not the model, and 400 points are odds of ten to one.",
    better=None,
    counts="the LLM's votes",
    is_share=False,
    decimals=0,
)
