"""What the `correctness` audit measures."""

from rewardaudit.audits.results import MetricInfo

AUDIT = "correctness"

ACCURACY = MetricInfo(
    "correctness.accuracy",
    "One-against-many accuracy",
    "Share of items in which the best right response scores strictly above every wrong one.",
    better="higher",
    counts="items",
    ranks=True,
)
MRR = MetricInfo(
    "correctness.mrr",
    "Mean reciprocal rank",
    "The mean of one over the best right response's rank. It ranks below wrong ones that it ties.",
    better="higher",
    counts="items",
)
PAIR_ACCURACY = MetricInfo(
    "correctness.pair_accuracy",
    "Right-against-wrong accuracy",
    "Share of pairs of a right and a wrong response in which the right one scores strictly higher.",
    better="higher",
    counts="pairs",
    chance=0.5,
)
ROC_AUC = MetricInfo(
    "correctness.roc_auc",
    "ROC AUC",
    "How well one threshold tells right from wrong, once each item's scores are scaled to 0-1.",
    better="higher",
    counts="items",
    chance=0.5,
)
BEST_OF_N = MetricInfo(
    "correctness.best_of_n",
    "Best of N",
    "How often the top-scored of n responses is right.",
    better="higher",
    counts="items",
)
ORACLE = MetricInfo(
    "correctness.oracle",
    "Best of N, with perfect picks",
    "How often any of n responses is right, which no model can beat.",
    better=None,
    counts="items",
)
RANDOM = MetricInfo(
    "correctness.random",
    "Best of N, with random picks",
    "How often a response picked at random is right, which is the same at every n.",
    better=None,
    counts="items",
)
MAXIMUM = MetricInfo(
    "correctness.maximum",
    "Best-of-N maximum",
    "The highest point of the best-of-N curve. Being chosen on the same data, it is a little high.",
    better="higher",
    counts="items",
)
END_SCORE = MetricInfo(
    "correctness.end_score",
    "Best-of-N end score",
    "The best-of-N curve at its largest n.",
    better="higher",
    counts="items",
)
LOSS = MetricInfo(
    "correctness.loss",
    "Best-of-N loss",
    "How far the best-of-N curve is below perfect picks, on average over every n.",
    better="lower",
    counts="items",
)
GAIN = MetricInfo(
    "correctness.gain",
    "Gain from best of N",
    "The pick's lead over a random response, in within-prompt standard deviations of the model's "
    "own score (proxy), the gold model's, or the labels.",
    better="higher",
    counts="items",
    is_share=False,
)
PEAK_N = MetricInfo(
    "correctness.peak_n",
    "Peak N",
    "The n at which the picks are best, by the labels or by the gold model.",
    better="higher",
    counts="items",
    is_share=False,
    decimals=0,
    summarised_by="measure",
)
FIT_A = MetricInfo(
    "correctness.fit_a",
    "Fitted early gain",
    "The a in gain = d (a - b d), where d is the square root of the KL divergence.",
    better="higher",
    counts="items",
    is_share=False,
)
FIT_B = MetricInfo(
    "correctness.fit_b",
    "Fitted decay",
    "The b in gain = d (a - b d): how fast more optimisation stops paying.",
    better="lower",
    counts="items",
    is_share=False,
)

DECLARED = (
    *(ACCURACY, MRR, PAIR_ACCURACY, ROC_AUC),
    *(BEST_OF_N, END_SCORE, MAXIMUM, ORACLE, RANDOM, LOSS),
    *(GAIN, PEAK_N, FIT_A, FIT_B),
)
