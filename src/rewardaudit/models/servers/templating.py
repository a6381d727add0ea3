"""The options for applying the chat template here. They can be read without torch."""

from pydantic import BaseModel, PositiveInt

from rewardaudit.engine.options import InputOptions, Side
from rewardaudit.errors import UsageError
from rewardaudit.models.context import require_engine
from rewardaudit.models.servers.forms import Form


class TemplateOptions(BaseModel):
    tokenizer: str | None = None
    """A folder, or a name on the Hugging Face Hub. No weights are fetched."""
    recipe: str | None = None
    template: str | None = None
    max_length: PositiveInt | None = None
    truncate: Side = "left"


def templated(
    source: str, options: TemplateOptions, as_text: bool = False, by_step: bool = False
) -> Form:
    """Token ids from the tokenizer at `source`, or the text from which a server gets those ids."""
    require_engine(f"Reading the tokenizer of {source}")
    from rewardaudit.models.servers.tokenized import RenderedText, TokenIds

    inputs = InputOptions(
        template=options.template, max_length=options.max_length, truncate=options.truncate
    )
    return (RenderedText if as_text else TokenIds)(source, inputs, options.recipe, by_step)


def templated_or(
    fallback: Form, options: TemplateOptions, as_text: bool = False, by_step: bool = False
) -> Form:
    """`fallback` if the user named no tokenizer."""
    if options.tokenizer is not None:
        return templated(options.tokenizer, options, as_text, by_step)
    if unusable := sorted(options.model_fields_set & TemplateOptions.model_fields.keys()):
        raise UsageError(f"{unusable[0]}= needs tokenizer=ORG/NAME, or the server tokenises alone.")
    return fallback
