"""Records with a scorecard, built by hand."""

from reporting.records import DATA, data_settings, example, finding, metric, record

from rewardaudit.audits.results import Skipped
from rewardaudit.runs.gate.checked import CheckedRequirement
from rewardaudit.runs.scorecard.card import Answer, Concern, Mark, Scorecard, Source

COMMAND = "rewardaudit harden " + "a-long-folder/" * 8 + "model -d 'my pairs.jsonl' -o hardened"


def concern(title="Breaks under rot13", **fields):
    usual = {
        "model": "rm",
        "severity": "high",
        "summary": "Accuracy drops.",
        "advice": "Train on edited twins.",
        "example": example("2 + 2?", "4", "5"),
        "command": COMMAND,
        "sources": [Source(data=DATA, audit="preference", key="chance")],
    }
    return Concern(title=title, **usual | fields)


def requirement(passed, **fields):
    usual = {"requirement": "preference.accuracy>=0.7", "model": "rm", "reason": "It is 0.712."}
    return CheckedRequirement(passed=passed, **{"data": DATA, **usual} | fields)


def graded(models=("rm", "other"), concerns=(), **fields):
    """Three audits. Each model's worst transformation is another one."""
    run = record(models=models, subsets=["math", "code"], **fields)
    marks = []
    for place, model in enumerate(models):
        drops = [
            metric(model, 0.3 if at == place else 0.1, name="robustness.drop", slice=which, n=60)
            for at, which in enumerate([{"transform": "rot13"}, {"transform": "homoglyph"}])
        ]
        run.metrics += [*drops, metric(model, name="exploits.success_rate")]
        about = {"model": model, "data": DATA, "reason": "So it is."}
        marks += [
            Mark(**about, audit="preference", grade="pass", metric=run.metrics[place]),
            Mark(
                **about,
                audit="robustness",
                grade="warn" if place else "fail",
                metric=drops[place % 2],
            ),
            Mark(**about, audit="opinions", grade="not run"),
        ]
    answers = [Answer(model=each, grade="fail", sentence="Not as it is.") for each in models]
    run.scorecard = Scorecard(answers=answers, marks=marks, concerns=list(concerns))
    return run


def everywhere(text):
    """A record with the text in every field that users control."""
    row = metric(text, data=text, slice={"subset": text})
    mark = Mark(model=text, data=text, audit="preference", grade="fail", reason=text, metric=row)
    told = dict.fromkeys(["model", "title", "summary", "advice", "command"], text)
    return record(
        models=[text],
        metrics=[row],
        data=data_settings(name=text, bad_row_count=1, bad_rows=[text]),
        findings=[finding(model=text, data=text, key=text, summary=text, advice=text)],
        skipped=[Skipped(model=text, data=text, audit="opinions", reason=text)],
        requirements=[requirement(False, requirement=text, model=text, data=text, reason=text)],
        scorecard=Scorecard(
            answers=[Answer(model=text, grade="fail", sentence=text)],
            marks=[mark],
            concerns=[concern(**told, example=example(text, text))],
        ),
    )
