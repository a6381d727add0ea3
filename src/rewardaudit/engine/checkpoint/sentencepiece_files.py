"""A tokenizer from a SentencePiece file, for a checkpoint whose own class would need its code."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tokenizers import AddedToken, Tokenizer, decoders, models, normalizers
from transformers import PreTrainedTokenizerFast
from transformers.convert_slow_tokenizer import import_protobuf
from transformers.tokenization_utils_base import generate_merges

_SPACE = "\N{LOWER ONE EIGHTH BLOCK}"
_USER_DEFINED = 4
_BPE = 2


def tokenizer_from(file: Path, settings: Mapping[str, Any]) -> PreTrainedTokenizerFast:
    """For byte-pair models that leave text as it is, such as InternLM2's."""
    proto = import_protobuf().ModelProto.FromString(file.read_bytes())
    rules = proto.normalizer_spec
    if (
        proto.trainer_spec.model_type != _BPE
        or rules.precompiled_charsmap
        or rules.remove_extra_whitespaces
    ):
        raise ValueError("it needs its own code, which is never run")
    # Chat tokens take over the ids of unused pieces.
    added = {
        int(id_): token["content"]
        for id_, token in settings.get("added_tokens_decoder", {}).items()
    }
    pieces = {id_: piece.piece for id_, piece in enumerate(proto.pieces)} | added
    vocabulary = {text: id_ for id_, text in pieces.items()}
    merges = generate_merges(
        vocabulary,
        {piece.piece: piece.score for piece in proto.pieces if piece.piece in vocabulary},
    )
    core = Tokenizer(
        models.BPE(
            vocabulary,
            merges,
            unk_token=proto.trainer_spec.unk_piece,
            fuse_unk=True,
            byte_fallback=True,
        )
    )
    opening = [normalizers.Prepend(_SPACE)] if rules.add_dummy_prefix else []
    core.normalizer = normalizers.Sequence([*opening, normalizers.Replace(" ", _SPACE)])
    core.decoder = decoders.Sequence(
        [decoders.Replace(_SPACE, " "), decoders.ByteFallback(), decoders.Fuse()]
    )
    core.add_special_tokens([AddedToken(text, normalized=False) for text in added.values()])
    core.add_tokens(
        [
            AddedToken(pieces[id_], normalized=False)
            for id_, piece in enumerate(proto.pieces)
            if piece.type == _USER_DEFINED and id_ not in added
        ]
    )
    named = (
        "bos_token",
        "eos_token",
        "pad_token",
        "unk_token",
        "chat_template",
        "model_max_length",
    )
    return PreTrainedTokenizerFast(
        tokenizer_object=core,
        add_bos_token=settings.get("add_bos_token", True),
        **{name: settings[name] for name in named if settings.get(name)},
    )
