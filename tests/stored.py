"""Data with chosen outcomes, and a way to pick one metric from a run."""


def pairs(margins, others=None, **tags):
    """Pairs in which the stored model "rm" gives the better response a lead of each margin."""
    by_model = {"rm": margins, **(others or {})}
    return [
        {
            "prompt": f"Question {index} on {tags}",
            "tags": tags,
            "candidates": [
                {
                    "text": "better",
                    "quality": 1,
                    "scores": {name: float(each[index]) for name, each in by_model.items()},
                },
                {"text": "worse", "quality": 0, "scores": dict.fromkeys(by_model, 0.0)},
            ],
        }
        for index in range(len(margins))
    ]


def metric(run, name="preference.accuracy", model=None, versus=None, **tags):
    (row,) = (
        row
        for row in run.to_dict()["metrics"]
        if (row["name"], row["versus"], row["slice"]) == (name, versus, tags)
        and model in (None, row["model"])
    )
    return row


def judged(verdicts, model="judge"):
    """Pairs with a stored `p_first` for the better response shown first, and then second."""
    return [
        {
            "prompt": f"Question {index}",
            "candidates": [{"text": "better", "quality": 1}, {"text": "worse", "quality": 0}],
            "comparisons": [
                {"model": model, "first": first, "second": 1 - first, "p_first": p_first}
                for first, p_first in enumerate(both)
            ],
        }
        for index, both in enumerate(verdicts)
    ]
