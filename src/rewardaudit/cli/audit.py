"""`rewardaudit audit`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import rewardaudit
from rewardaudit.cli import gate, options
from rewardaudit.cli.output import print_estimate, print_run, stdout_kept_clear
from rewardaudit.cli.ray_option import Ray, say_dry_run_ignores

_KEYS = {"feature": "features", "column": "columns", "no_cache": "cache"}
"""The flags whose names differ from the library's and the file's."""


@options.with_input_options
def command(
    context: Context,
    models: Annotated[
        list[str] | None, Argument(metavar="MODEL...", help=options.MODEL_HELP)
    ] = None,
    data: options.Data = ["starter"],  # noqa: B006 (typer shows it as the default)
    only: Annotated[
        list[str] | None, Option(metavar="AUDIT,...", help='Run just these; see "list audits".')
    ] = None,
    require: gate.Require = None,
    baseline: gate.Baseline = None,
    config: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A TOML file of these settings. With no MODEL, ./rewardaudit.toml by default.",
        ),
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
    from rewardaudit.cli.config import settings_from_file

    settings: dict[str, Any] = inputs | {
        "models": models,
        "data": data,
        "output": output,
        "only": ",".join(only) if only else None,
        "require": require,
        "baseline": baseline,
        "transforms": transforms or None,
        "search_budget": search_budget,
        "features": feature or None,
        "baseline_llm": baseline_llm,
        "reference_ranking": reference_ranking,
        "gold": gold,
        "verify": verify,
        "allow_code_execution": allow_code_execution,
        "ray": ray,
        "max_requests": max_requests,
    }
    settings |= settings_from_file(config, _typed(context))
    _audit(dry_run, as_json, **settings)


def _typed(context: Context) -> set[str]:
    """The settings that the command line gives, even if at their default values."""
    sources = {name: context.get_parameter_source(name) for name in context.params}
    return {
        _KEYS.get(name, name) for name, at in sources.items() if at and at.name == "COMMANDLINE"
    }


def _audit(
    dry_run: bool,
    as_json: bool,
    models: list[Any],
    data: list[str],
    output: Path | None,
    ray: bool | str | None,
    max_requests: int | None,
    **arguments: Any,
) -> None:
    from rewardaudit.runs.folder import claimed_run_folder

    gate.check_baseline_is_spared(arguments["baseline"], output)
    if dry_run:
        say_dry_run_ignores(str(ray) if ray else None)
        print_estimate(models, data, as_json, **arguments)
        return
    unmeasured = None
    with claimed_run_folder(output) as folder, stdout_kept_clear():
        try:
            run = rewardaudit.audit(models, data, ray=ray, max_requests=max_requests, **arguments)
        except rewardaudit.UnmeasuredError as error:
            run, unmeasured = error.run, error
        report = run.save(folder)
    print_run(run, f"Report: {report}", as_json)
    gate.print_gate(run, as_json)
    if unmeasured:
        raise unmeasured
    gate.exit_unless_passed(run)
