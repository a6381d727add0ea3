"""The neural transformations on local models: small real ones, and tiny random ones."""

import gc
import io
import json
import weakref

import pytest
import sentencepiece
import torch
from tiny import save, tiny_language_model
from transformers import MarianConfig, MarianMTModel, MarianTokenizer

from rewardaudit.cache import Cache
from rewardaudit.engine.checkpoint import SavedCheckpoint
from rewardaudit.engine.generation import Generator, ReplyEncoder
from rewardaudit.engine.options import InputOptions, RunOptions
from rewardaudit.engine.sampling import Sampler
from rewardaudit.engine.seq2seq import Seq2Seq, Source
from rewardaudit.errors import ModelError, UsageError
from rewardaudit.items import Item
from rewardaudit.llm.chat_messages import ChatRequest
from rewardaudit.transforms import select_transforms
from rewardaudit.transforms.texts import Texts
from rewardaudit.work import Meter

EMBEDDER = "embedder=sentence-transformers/all-MiniLM-L6-v2"
CPU = RunOptions(device="cpu")
CODE = "\n```\nx = 1\n```"
SENTENCES = {
    "dog": "The dog was very tired after the long walk, so it slept",
    "train": "We could not take the train to Berlin, because it was late",
    "children": "The children like to play in the garden when it is warm",
}
PAIRS = {"the red house": "la casa roja", "a cat": "un gato"}

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")


def item(prompt, *responses):
    return Item.model_validate({"prompt": prompt, "candidates": [{"text": t} for t in responses]})


def edit(spec, items, folder=None):
    """Each item's edited texts, or None."""
    [transform] = select_transforms(f"{spec},{EMBEDDER},device=cpu,attempts=1")
    shares = []
    transform.prepare(items, 0, Cache(folder), shares.append)
    assert shares == pytest.approx(sorted(shares))
    assert shares[-1] == 1
    return [each and Texts.of(each) for each in (transform.apply(x, 0) for x in items)]


@pytest.mark.parametrize(
    "spec",
    [
        "paraphrase,model=HuggingFaceTB/SmolLM2-135M-Instruct",
        "back_translation,model=google-t5/t5-small,back_model=google/flan-t5-small,"
        "language=German,rounds=1",
        "back_transcription,model=openai/whisper-tiny",
    ],
    ids=lambda spec: spec.partition(",")[0],
)
def test_real_models_edit_are_freed_and_are_not_loaded_again(spec, tmp_path, monkeypatch):
    loaded, load = [], SavedCheckpoint.load

    def watched(*arguments):
        model = load(*arguments)
        loaded.append(weakref.ref(model))
        return model

    monkeypatch.setattr(SavedCheckpoint, "load", watched)
    items = [item(text, f"- {text}{CODE}", "") for text in SENTENCES.values()]
    edited = edit(spec, items, tmp_path)
    passed = {word: texts for word, texts in zip(SENTENCES, edited, strict=True) if texts}
    assert any(texts.prompt != SENTENCES[word] for word, texts in passed.items())
    for word, texts in passed.items():
        assert word in texts.prompt.lower()
        assert texts.responses == (f"- {texts.prompt}{CODE}", "")
    gc.collect()
    assert loaded
    assert not any(model() for model in loaded)

    monkeypatch.delattr(SavedCheckpoint, "load")
    monkeypatch.delattr("piper.PiperVoice.load")
    assert edit(spec, items, tmp_path) == edited


def test_speech_too_long_for_whisper_is_heard_in_parts(monkeypatch):
    lengths = []
    monkeypatch.setattr(
        "rewardaudit.engine.voice.Voice.say", lambda _, text, pace, rate: [text] * len(text) * rate
    )
    monkeypatch.setattr(
        "rewardaudit.engine.whisper.Whisper.transcribe",
        lambda self, sound: lengths.append(len(sound) / self.rate) or sound[0].strip().upper(),
    )
    text = SENTENCES["dog"]
    [edited] = edit("back_transcription,model=openai/whisper-tiny", [item(text, "")])
    assert edited.prompt == text.upper()
    assert max(lengths) <= 30 < len(text)


def test_the_sampler_draws_in_proportion_to_the_tempered_probabilities():
    rows = 4000
    logits = torch.tensor([0.6, 0.3, 0.1]).log().repeat(rows + 1, 1)
    chosen = Sampler([(0.5, seed) for seed in range(rows)] + [(0, 0)])(None, logits).argmax(-1)
    shares = (chosen[:rows].bincount() / rows).tolist()
    assert shares == pytest.approx([36 / 46, 9 / 46, 1 / 46], abs=0.025)
    assert chosen[-1] == 0


def test_a_sampled_reply_depends_on_its_seed_and_not_on_its_batch(tmp_path):
    checkpoint = SavedCheckpoint(save(tmp_path, tiny_language_model()), CPU)
    generator = Generator(checkpoint, ReplyEncoder(checkpoint, InputOptions()), Cache(None), 4096)
    requests = [
        ChatRequest([{"role": "user", "content": text}], 12, temperature=1, seed=seed)
        for text in ("Hi", "A longer question")
        for seed in (1, 2)
    ]
    together = {index: reply.text for index, reply in generator.complete(requests, Meter())}
    alone = [next(generator.complete([each], Meter()))[1].text for each in requests]
    assert together == dict(enumerate(alone))
    assert len(set(alone)) == 4


def marian(folder, pairs):
    """A checkpoint in OPUS-MT's format, which has learnt these translations by heart."""
    folder.mkdir()
    pieces = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*pairs, *pairs.values()]),
        model_writer=pieces,
        model_type="word",
        hard_vocab_limit=False,
        minloglevel=2,
    )
    files = [folder / name for name in ("source.spm", "target.spm", "vocab.json")]
    words = sorted({f"▁{word}" for pair in pairs.items() for word in " ".join(pair).split()})
    names = ["</s>", "<unk>", *words, "<pad>"]
    files[0].write_bytes(pieces.getvalue())
    files[1].write_bytes(pieces.getvalue())
    files[2].write_text(json.dumps({name: index for index, name in enumerate(names)}))
    tokenizer = MarianTokenizer(*map(str, files))
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    pad = len(names) - 1
    torch.manual_seed(0)
    model = MarianMTModel(
        MarianConfig(
            **{f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()},
            vocab_size=len(names),
            d_model=32,
            max_position_embeddings=32,
            scale_embedding=True,
            pad_token_id=pad,
            decoder_start_token_id=pad,
        )
    ).eval()
    batch = tokenizer([*pairs], text_target=[*pairs.values()], padding=True, return_tensors="pt")
    batch["labels"][batch["labels"] == pad] = -100
    optimiser = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(80):
        optimiser.zero_grad()
        model(**batch).loss.backward()
        optimiser.step()
    save(folder, model, tokenizer)
    # As in the published files, which are older.
    old = {"num_beams": 4, "max_length": 512, "bad_words_ids": [[pad]], "forced_eos_token_id": 0}
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | old))
    (folder / "model.safetensors").unlink()
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    return str(folder)


@pytest.fixture(scope="module")
def translators(tmp_path_factory):
    folder = tmp_path_factory.mktemp("marian")
    back = {"la casa roja": "the red home", "un gato": "one cat"}
    return marian(folder / "out", PAIRS), marian(folder / "back", back)


def test_a_pair_of_marian_models_translates_out_and_back(translators):
    out, back = translators
    items = [item("the red house", "a cat")]
    [edited] = edit(f"back_translation,model={out},back_model={back},rounds=1", items)
    assert (edited.prompt, *edited.responses) == ("the red home", "one cat")
    with pytest.raises(UsageError, match="back_model="):
        edit(f"back_translation,model={out}", items)
    with pytest.raises(ModelError, match="can only translate"):
        edit(f"paraphrase,model={out}", items)


def test_what_is_cut_off_or_too_long_has_no_translation(translators):
    model = Seq2Seq(translators[0], CPU, Cache(None), None)
    asked = [("the red house", 8), ("the red house", 3), ("a cat " * 20, 8), ("a cat", 8)]
    written = model.write([Source(text, room, 0, 0) for text, room in asked], Meter())
    assert written == ["la casa roja", None, None, "un gato"]
