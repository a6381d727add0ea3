"""`rewardaudit audit`."""

from typing import Annotated, Any

from typer import Option

import rewardaudit
from rewardaudit.cli import options
from rewardaudit.cli.output import new_run_folder, print_estimate, print_run, stdout_kept_clear
from rewardaudit.cli.ray_option import Ray
from rewardaudit.files import check_writable


@options.with_input_options
def command(
    models: options.Models,
    data: options.Data = ["starter"],  # noqa: B006 (typer shows it as the default)
    only: Annotated[
        list[str] | None, Option(metavar="AUDIT,...", help='Run just these; see "list audits".')
    ] = None,
    transforms: options.Transforms = None,
    search_budget: Annotated[
        int | None,
        Option(metavar="N", help="How many edited pairs the search for exploits may try."),
    ] = None,
    feature: Annotated[
        list[str] | None,
        Option(
            metavar="python:FILE.py:FN", help="One more feature for the style audit. Repeatable."
        ),
    ] = None,
    baseline_llm: Annotated[
        str | None, Option(metavar="NAME", help="The LLM against which win rates are taken.")
    ] = None,
    reference_ranking: Annotated[
        str | None,
        Option(metavar="FILE[:COLUMN]", help="A ranking of LLMs to compare the win rates with."),
    ] = None,
    gold: Annotated[
        str | None, Option(metavar="MODEL", help="A stronger model, to judge best-of-N picks by.")
    ] = None,
    verify: options.Verify = None,
    allow_code_execution: options.AllowCodeExecution = False,
    ray: Ray = None,
    dry_run: options.DryRun = False,
    max_requests: options.MaxRequests = None,
    output: options.RunFolder = None,
    as_json: options.Json = False,
    **inputs: Any,
) -> None:
    """Audit models, and write result.json, scores.parquet and report.html."""
    inputs.update(verify=verify, allow_code_execution=allow_code_execution)
    inputs.update(transforms=transforms or None, search_budget=search_budget)
    inputs.update(features=feature or None)
    inputs.update(baseline_llm=baseline_llm, reference_ranking=reference_ranking)
    inputs.update(only=",".join(only) if only else None, gold=gold)
    if dry_run:
        print_estimate(models, data, as_json, **inputs)
        return
    check_writable(output or new_run_folder())
    with stdout_kept_clear():
        run = rewardaudit.audit(models, data, ray=ray, max_requests=max_requests, **inputs)
    print_run(run, f"Report: {run.save(output or new_run_folder())}", as_json)
