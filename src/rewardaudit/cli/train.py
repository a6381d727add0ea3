"""`rewardaudit train`."""

import json
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import rewardaudit
from rewardaudit.cli import options
from rewardaudit.cli.output import stdout_kept_clear
from rewardaudit.cli.training_options import with_training_options


@with_training_options
@options.with_input_options
def command(
    base: Annotated[
        str, Argument(metavar="BASE", help="A language model, an encoder or a reward model.")
    ],
    data: options.Data,
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="A new folder, or one to resume.")
    ],
    objective: Annotated[
        str, Option(metavar="NAME", help="auto, regression or bradley-terry.")
    ] = "auto",
    transforms: options.Transforms = None,
    paraphrases: Annotated[
        str | None,
        Option(metavar="COLUMN,...", help="Stored twins; for pairs, the chosen's and rejected's."),
    ] = None,
    alpha: Annotated[
        float | None,
        Option(metavar="A", help="The consistency term's weight: 10, or 1.25 for bradley-terry."),
    ] = None,
    augment: Annotated[
        bool, Option("--augment", help="Use twins as further examples, with no consistency term.")
    ] = False,
    centring: Annotated[
        float, Option(metavar="C", help="Keep bradley-terry's rewards around 0; try 0.01.")
    ] = 0.0,
    validation_share: Annotated[
        float, Option(metavar="SHARE", help="The share of prompts to judge the result on.")
    ] = 0.1,
    as_json: Annotated[
        bool, Option("--json", help="Print training.json, and nothing else, to stdout.")
    ] = False,
    **inputs: Any,
) -> None:
    """Train a reward model, if you like with a term that keeps it consistent under edits."""
    from rewardaudit.reporting.wording import plain

    inputs.update(objective=objective, transforms=transforms or None, paraphrases=paraphrases)
    inputs.update(alpha=alpha, augment=augment, centring=centring)
    inputs.update(validation_share=validation_share)
    with stdout_kept_clear():
        result = rewardaudit.train(base, data, output, **inputs)
    from rewardaudit.training.card import held_out_lines

    if result is None:
        return
    record = result.to_dict()
    if as_json:
        print(json.dumps(record, indent=1))
    results = held_out_lines(record["held_out"])
    lines = [f"Note: {note}" for note in record["notes"]]
    lines += ["On held-out prompts:", *(f"  {each}" for each in results)] if results else []
    lines += [f"Model: {output}", f"Audit it: {shlex.join(['rewardaudit', 'audit', result.spec])}"]
    print(plain("\n".join(lines)), file=sys.stderr if as_json else sys.stdout)
