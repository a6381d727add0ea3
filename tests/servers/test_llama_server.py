"""A real llama-server, serving a tiny reranker, against the same weights run locally."""

import shutil
import socket
import string
import subprocess

import gguf
import pytest
import tiny
import torch
from judges.to_gguf import add_sizes, finish
from servers.replies import PAIRS
from transformers import BertTokenizer

import rewardaudit
from rewardaudit.llm import http

pytestmark = pytest.mark.skipif(
    not shutil.which("llama-server"),
    reason="needs llama-server on PATH: install llama.cpp, as .ci/run does",
)

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
LETTERS = string.ascii_lowercase + string.digits
VOCABULARY = [*SPECIAL, *LETTERS, *(f"##{letter}" for letter in LETTERS)]


def tiny_reranker():
    model = tiny.tiny_model("bert", vocab_size=len(VOCABULARY))
    # llama.cpp gives every token the first segment's embedding.
    with torch.no_grad():
        model.bert.embeddings.token_type_embeddings.weight.zero_()
    return model, BertTokenizer({token: index for index, token in enumerate(VOCABULARY)})


def write_gguf(path, model):
    config, writer = model.config, gguf.GGUFWriter(path, "bert")
    add_sizes(writer, config)
    writer.add_layer_norm_eps(config.layer_norm_eps)
    writer.add_causal_attention(False)

    writer.add_tokenizer_model("bert")
    writer.add_token_list([*SPECIAL, *(f"\u2581{letter}" for letter in LETTERS), *LETTERS])
    writer.add_token_type_count(config.type_vocab_size)
    pad, unknown, start, separator, mask = range(len(SPECIAL))
    writer.add_pad_token_id(pad)
    writer.add_unk_token_id(unknown)
    writer.add_bos_token_id(start)
    writer.add_eos_token_id(separator)
    writer.add_sep_token_id(separator)
    writer.add_mask_token_id(mask)
    # Together, these give BERT's own form: [CLS] query [SEP] document [SEP].
    writer.add_add_eos_token(True)
    writer.add_add_sep_token(False)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config.num_hidden_layers)
    head = {"pooler.dense": "cls", "classifier": "cls.output"}
    for name, tensor in model.state_dict().items():
        layer, _, part = name.removeprefix("bert.").rpartition(".")
        writer.add_tensor(f"{head.get(layer) or names.get_name(layer)}.{part}", tensor.numpy())
    finish(writer)


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The specs of one model, served and local. The client's retries wait for the server."""
    monkeypatch.setattr(http, "FIRST_WAIT_SECONDS", 0.1)
    model, tokenizer = tiny_reranker()
    write_gguf(tmp_path / "reranker.gguf", model)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = f"--reranking --host 127.0.0.1 --port {port} --threads 1 --ubatch-size 128"
    command = ["llama-server", "--model", tmp_path / "reranker.gguf", *settings.split()]
    with subprocess.Popen(command) as server:
        try:
            yield (
                f"llamacpp:http://127.0.0.1:{port},retries=10",
                tiny.save(tmp_path / "local", model, tokenizer),
            )
        finally:
            server.kill()


def test_it_gives_the_local_models_raw_scores_and_refuses_only_what_is_too_long(served):
    data = [*PAIRS, {"prompt": "Question", "chosen": "Short", "rejected": "long " * 50}]
    ours, local = (rewardaudit.score(spec, data).scores for spec in served)
    assert local["score"].std() > 0.1
    assert ours["score"][:-1].tolist() == pytest.approx(local["score"][:-1].tolist(), abs=0.01)
    assert "too long for the server" in ours["error"].iloc[-1]
    assert rewardaudit.score(served[0], PAIRS).to_dict()["work"]["cached"] == 2 * len(PAIRS)
