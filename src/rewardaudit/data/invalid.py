"""A row that fails validation, explained in the data's own terms."""

from pydantic import ValidationError

from rewardaudit.data.values import preview


def explain(error: ValidationError) -> str:
    """Pydantic tries each member of a union; the one that got furthest is the one meant."""
    problems = error.errors()
    field = problems[0]["loc"][:1]
    problem = max((p for p in problems if p["loc"][:1] == field), key=lambda p: len(p["loc"]))
    steps = [
        f"[{step}]" if isinstance(step, int) else f".{step}"
        for step in problem["loc"]
        if step not in ("str", "float", "StoredScore") and "[" not in str(step)
    ]
    reason = problem["msg"].removeprefix("Value error, ")
    return (
        f'"{"".join(steps).lstrip(".")}" is {preview(problem["input"])}: '
        f"{reason[0].lower()}{reason[1:]}."
    )
