"""The options of every command that trains."""

from collections.abc import Callable
from inspect import signature
from typing import Annotated, Any

from typer import Option

from rewardaudit.cli import options


def with_training_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options of `_training` to a command that has `with_input_options`."""

    def wrapper(**given: Any) -> None:
        command(**given)

    parameters = [
        *signature(command).parameters.values(),
        *signature(_training).parameters.values(),
    ]
    return options.as_command(wrapper, command, parameters)


def _training(
    tune: Annotated[
        str, Option(metavar="WHAT", help="full or lora; for a reward model, also head.")
    ] = "full",
    lora_rank: Annotated[int, Option(metavar="R", help="For --tune lora.")] = 16,
    epochs: Annotated[float, Option(metavar="E", help="Passes over the data.")] = 1.0,
    learning_rate: Annotated[
        float | None, Option(metavar="RATE", help="The peak rate; by default it follows --tune.")
    ] = None,
    batch_size: Annotated[int, Option(metavar="N", help="Examples per pass and process.")] = 8,
    accumulation: Annotated[int, Option(metavar="N", help="Passes per step.")] = 1,
    gradient_checkpointing: Annotated[
        bool, Option("--gradient-checkpointing", help="Use less memory and more time.")
    ] = False,
    fsdp: Annotated[bool, Option("--fsdp", help="Shard the model over the GPUs.")] = False,
    checkpoint_every: Annotated[
        int, Option(metavar="STEPS", help="How often to save a point to resume from.")
    ] = 200,
) -> None:
    """Only its signature is used."""
