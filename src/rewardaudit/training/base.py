"""The model that training starts from, read exactly as the engine will read the result."""

import re
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification

from rewardaudit.engine.body import LANGUAGE_MODEL_HEAD, skeleton
from rewardaudit.engine.encoding import Encoded, EncodingError, length_limit
from rewardaudit.engine.logs import quietly
from rewardaudit.engine.pair_inputs import PairEncoder
from rewardaudit.engine.recipe_inputs import RecipeEncoder
from rewardaudit.engine.recipes import find_recipe, setting_text
from rewardaudit.engine.recognition import choose_recipe
from rewardaudit.engine.weights import weights_of
from rewardaudit.errors import DataError, ModelError
from rewardaudit.files import read_template
from rewardaudit.items import Candidate, Item
from rewardaudit.models import KINDS
from rewardaudit.models.base import Request
from rewardaudit.models.local.base import LocalOptions
from rewardaudit.models.spec import CHECKPOINT, parse_spec
from rewardaudit.training.folder import OutputFolder
from rewardaudit.training.loop import open_checkpoint

_TRAINABLE = (
    "Start from a plain language model or encoder, or from a sequence classifier with one output."
)
_PRETRAINED = re.compile(r"\w*(ForMaskedLM|ForPreTraining)")
_ANY_EXCHANGE = Item(prompt="Hello", candidates=[Candidate(text="Hello")])


class Base:
    """A sequence classifier with one output, or a plain model that is given such a head."""

    def __init__(self, spec: str) -> None:
        parsed = parse_spec(spec, KINDS)
        if parsed.kind != CHECKPOINT:
            raise ModelError(f"{spec} is not a checkpoint, so it cannot be trained. {_TRAINABLE}")
        self.spec = spec
        self.options = parsed.read_options(LocalOptions)
        self.checkpoint = checkpoint = open_checkpoint(parsed.target, self.options)
        self.has_head = self._has_standard_head()
        self._saved_weights = checkpoint.weights
        checkpoint.config.num_labels = 1
        try:
            with quietly():
                self._empty = skeleton(checkpoint.config, AutoModelForSequenceClassification)
        except ValueError as error:
            raise ModelError(
                f"transformers has no sequence classifier for {checkpoint.config.model_type}, so "
                f"{spec} cannot be saved as a standard checkpoint. Choose another base."
            ) from error
        is_decoder = hasattr(self._empty, "score")
        self.encoder: PairEncoder | RecipeEncoder
        if is_decoder or self.options.template or checkpoint.tokenizer.chat_template:
            recipe = find_recipe("classifier" if is_decoder else "text-pair")
            self.encoder = RecipeEncoder(checkpoint, self.options, recipe, recipe.read.position)
        else:
            self.encoder = PairEncoder(checkpoint, self.options)
        checkpoint.config.get_text_config().pad_token_id = self._pad_id = self._choose_pad()
        checkpoint.config.pad_token_id = self._pad_id

    def encode(self, request: Request) -> Encoded:
        item, candidate = request
        turns = candidate.turns(self.options.view)
        try:
            if turns is None:
                raise EncodingError("The data holds no text for it.")
            return self.encoder.encode(item, turns)
        except EncodingError as error:
            where = item.id or repr(item.prompt_text()[:60])
            raise DataError(
                f"Cannot train on a response to {where}. {str(error).rstrip('.')}. "
                "Mend or remove that item, or give the base another template=."
            ) from error

    def load(self, seed: int) -> Any:
        if not self.has_head:
            self._add_head(seed)
        model = self.checkpoint.load(AutoModelForSequenceClassification)
        vars(model.config).pop("auto_map", None)  # The base's own code is not saved with it.
        return model

    def save_tokenizer(self, folder: OutputFolder) -> None:
        """With the template, limit and padding that training used."""
        tokenizer = self.checkpoint.tokenizer
        tokenizer("")  # Or else the last call's truncation is saved as if it were a default.
        if self.options.template:
            tokenizer.chat_template = read_template(self.options.template)
        if self._pad_id in tokenizer.added_tokens_decoder:
            tokenizer.pad_token = tokenizer.convert_ids_to_tokens(self._pad_id)
        tokenizer.model_max_length = length_limit(self.checkpoint, self.options.max_length)
        tokenizer.padding_side = "right"
        tokenizer.init_kwargs.pop("auto_map", None)
        tokenizer.init_kwargs.update(
            padding_side="right", truncation_side=tokenizer.truncation_side
        )
        tokenizer.save_pretrained(folder.staging)

    def lasting_options(self) -> dict[str, Any]:
        """The options that a checkpoint has no place for, and so its spec must repeat."""
        lasting = self.options.model_dump(include={"view", "truncate"}, exclude_unset=True)
        positions = getattr(self.checkpoint.config.get_text_config(), "max_position_embeddings", 0)
        if (asked := self.options.max_length) and asked > (positions or asked):
            lasting["max_length"] = asked
        return lasting

    def _has_standard_head(self) -> bool:
        checkpoint = self.checkpoint
        try:
            recipe = choose_recipe(checkpoint, None).recipe
        except ModelError as error:
            outside = (name for name in checkpoint.weights if not checkpoint.body.holds(name))
            saved_as = setting_text(checkpoint.settings, "architectures")
            if all(map(LANGUAGE_MODEL_HEAD.fullmatch, outside)) or _PRETRAINED.fullmatch(saved_as):
                return False
            raise ModelError(
                f"{self.spec} has a head that a standard checkpoint cannot hold. {_TRAINABLE}"
            ) from error
        if recipe.name not in ("classifier", "text-pair"):
            raise ModelError(
                f"{self.spec} is of the {recipe.name} family, which cannot be saved as a standard "
                f"checkpoint. {_TRAINABLE}"
            )
        score = checkpoint.weights.get("score.weight")
        outputs = checkpoint.config.num_labels if score is None else score.shape[0]
        if outputs != 1 or "score.bias" in checkpoint.weights:
            problem = f"{outputs} outputs" if outputs != 1 else "a bias that transformers drops"
            raise ModelError(f"The head of {self.spec} has {problem}. {_TRAINABLE}")
        return True

    def _choose_pad(self) -> int:
        """A decoder is read at its last token that is no pad, so a new pad must end nothing."""
        own, tokenizer = self.checkpoint.pad_id, self.checkpoint.tokenizer
        size = self.checkpoint.config.get_text_config().vocab_size
        if isinstance(own, int) and 0 <= own < size:
            return own
        last = self.encode(Request(_ANY_EXCHANGE, _ANY_EXCHANGE.candidates[0])).ids[-1]
        choices = [tokenizer.pad_token_id, *reversed(tokenizer.added_tokens_decoder)]
        usable = [each for each in choices if each is not None and each < size]
        harmless = [each for each in usable if each != last]
        # A new head may as well be read before the end token, but a trained one may not move.
        if found := harmless or (not self.has_head and usable):
            return int(found[0])
        raise ModelError(f"{self.spec} has no token to pad with. Set pad_token_id in config.json.")

    def _add_head(self, seed: int) -> None:
        """Give the checkpoint the weights that its classifier lacks: the head, and any pooler."""
        body, prefix = self.checkpoint.body, f"{self._empty.base_model_prefix}."
        luck = torch.Generator().manual_seed(seed)
        new = {}
        for name, tensor in self._empty.state_dict().items():
            if name.startswith(f"{prefix}pooler."):
                name = body.prefix + name.removeprefix(prefix)
            elif name.startswith(prefix):
                continue
            if tensor.dim() > 1:
                new[name] = torch.randn(tensor.shape, generator=luck) / (tensor.shape[1] + 1) ** 0.5
            else:
                new[name] = torch.full(tensor.shape, float(name.endswith("weight")))
        self.checkpoint.weights = {**weights_of(new), **self._saved_weights}
