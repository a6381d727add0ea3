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
