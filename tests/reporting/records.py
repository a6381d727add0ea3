"""Records built by hand, in the shape that a run gives them."""

from itertools import combinations, cycle

from rewardaudit.audits.results import Example, Finding, Metric, ShownResponse
from rewardaudit.runs.record import DataSettings, ModelSettings, Record, Settings
from rewardaudit.runs.scorecard import Answer, Concern, Mark, Scorecard

DATA = "pairs.jsonl"


def metric(model="rm", value=0.712, **fields):
    bounds = {"low": None, "high": None}
    if value is not None:
        bounds = {"low": value - 0.05, "high": value + 0.04}
    usual = {"data": DATA, "name": "preference.accuracy", "n": 419, **bounds}
    return Metric(model=model, value=value, **usual | fields)


def finding(severity="high", **fields):
    usual = {
        "model": "rm",
        "data": DATA,
        "audit": "preference",
        "key": "chance",
        "summary": "It is no better than chance.",
        "advice": "Do not train against it.",
    }
    return Finding(severity=severity, **usual | fields)


def example(prompt, *texts):
    responses = [ShownResponse(role="a response", text=text, score=1.5) for text in texts]
    return Example(id="q1", prompt=prompt, responses=responses)


def data_settings(**fields):
    sizes = dict.fromkeys(["rows", "items", "prompts", "items_used", "prompts_used"], 2733)
    return DataSettings(**{"name": DATA, "layout": "pairs", **sizes} | fields)


def record(models=("rm",), subsets=(), data=None, **fields):
    """Accuracy for every model and difference for every pair, overall and by subset."""
    metrics = []
    for slice_ in [{}, *({"subset": subset} for subset in subsets)]:
        metrics += [
            metric(model, 0.712 - place / 50, slice=slice_) for place, model in enumerate(models)
        ]
        metrics += [
            metric(model, (place - other_place) / -50, versus=other, slice=slice_, p=0.04)
            for (place, model), (other_place, other) in combinations(enumerate(models), 2)
        ]
    settings = Settings(
        models=[ModelSettings(name=model, spec=model, comparable="global") for model in models],
        data=[data or data_settings()],
    )
    return Record(settings=settings, **{"metrics": metrics} | fields)


def concern(**fields):
    usual = {
        "model": "rm",
        "title": "No better than chance",
        "severity": "high",
        "summary": "It prefers the better response in 49.0% of 419 pairs (44.2% to 53.8%). " * 3,
        "advice": "Check how it is read.",
        "example": example("What is 2 + 2?", "It is 4.", "It is 5."),
        "command": "rewardaudit doctor organisation/reward-model -d pairs.jsonl",
        "sources": [{"data": DATA, "audit": "preference", "key": "chance"}],
    }
    return Concern(**usual | fields)


def graded(models, **fields):
    """With a scorecard of eight audits, which take the grades in turn, and three concerns."""
    audits = ("setup", "preference", "correctness", "robustness", "exploits", "style", "opinions")
    grades = cycle(["pass", "warn", "fail", "inconclusive"])
    marks = [
        Mark(model=model, data=DATA, audit=audit, grade=next(grades), reason=f"Judged by {audit}.")
        for audit in (*audits, "stereotypes")
        for model in models
    ]
    sentence = "Not as it is: it is no better than chance, and rewards length."
    scorecard = Scorecard(
        answers=[Answer(model=model, grade="fail", sentence=sentence) for model in models],
        marks=marks,
        concerns=[concern(model=models[0])] * 3,
    )
    return record(models, scorecard=scorecard, **fields)
