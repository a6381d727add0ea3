"""Handlers that answer as each server's source code does, for a model given as a function."""

import json
import math
import zlib

from stand_in import Reply, error

ROWS = [(f"Question {n}", f"A fine answer to {n}", f"Wrong {n}") for n in range(12)]
PAIRS = [dict(zip(("prompt", "chosen", "rejected"), row, strict=True)) for row in ROWS]
TEXTS = [(prompt, response) for prompt, *responses in ROWS for response in responses]

NOT_FOUND = Reply({"detail": "Not Found"}, 404)


class TooLongError(Exception):
    """A model raises this, and each server reports it in its own way."""


def reward(*seen):
    """A number between -5 and 5 that depends on all that the model is shown."""
    return zlib.crc32(json.dumps(seen).encode()) / 2**32 * 10 - 5


def sigmoid(value):
    return 1 / (1 + math.exp(-value))


def as_list(output):
    return output if isinstance(output, list) else [output]


def vllm(model=reward, routes=("/classify", "/pooling", "/score"), switch="use_activation"):
    """`model` takes (prompt, response), or token ids. `switch` is this version's name for it."""

    def handle(request):
        if request.path == "/v1/models":
            return {"object": "list", "data": [{"id": "rm", "root": "org/rm"}]}
        if request.path not in routes:
            return NOT_FOUND
        try:
            outputs = [model(*seen) for seen in _vllm_inputs(request.body)]
        except TooLongError:
            return error(400, "This model's maximum context length is 64 tokens.")
        field = {"/classify": "probs", "/pooling": "data", "/score": "score"}[request.path]
        if request.body.get(switch, True):
            outputs = [_activated(output) for output in outputs]
        data = [
            {"index": index, field: output if field == "score" else as_list(output)}
            for index, output in enumerate(outputs)
        ]
        return {"object": "list", "model": "rm", "data": data[::-1]}

    return handle


def _vllm_inputs(body):
    if "messages" in body:
        opened = ["assistant:"] if body.get("add_generation_prompt") else []
        bos = ["<s>"] if body.get("add_special_tokens") else []
        return [[*bos, *(message["content"] for message in body["messages"]), *opened]]
    if "input" in body:
        return [[ids] for ids in body["input"]]
    return zip(body["text_1"], body["text_2"], strict=True)


def _activated(output):
    if not isinstance(output, list):
        return sigmoid(output)
    if output and isinstance(output[0], list):
        return [_activated(row) for row in output]
    return [math.exp(each) / sum(map(math.exp, output)) for each in output]


def sglang(model=reward, tokenizer_path="/srv/checkpoints/rm", info="/model_info"):
    """`model` takes token ids."""

    def handle(request):
        if request.path == info:
            return {"model_path": "org/rm", "tokenizer_path": tokenizer_path}
        if request.path != "/classify":
            return NOT_FOUND
        return [{"embedding": as_list(model(ids))} for ids in request.body["input_ids"]]

    return handle


def tei(model=reward, labels=("LABEL_0",), largest_batch=5):
    """`model` takes (prompt, response), or one text."""

    def refusal(status, message):
        return Reply({"error": message, "error_type": "Validation"}, status)

    def handle(request):
        if request.path == "/info":
            return {
                "model_id": "org/rm",
                "model_type": {"classifier": {"id2label": dict(enumerate(labels))}},
                "max_client_batch_size": largest_batch,
            }
        inputs = request.body["inputs"]
        if len(inputs) > largest_batch:
            return refusal(413, f"batch size {len(inputs)} > maximum allowed batch size")
        try:
            return [predictions(model(*texts), request.body) for texts in inputs]
        except TooLongError:
            if request.body.get("truncate", True):
                return [predictions(0.0, request.body) for _ in inputs]
            return refusal(422, "`inputs` must have less than 64 tokens. Given: 900")

    def predictions(output, body):
        scores = as_list(output if body.get("raw_scores") else _activated(output))
        ranked = sorted(zip(scores, labels, strict=True), reverse=True)
        return [{"score": score, "label": label} for score, label in ranked]

    return handle


def llamacpp(model=reward):
    """`model` takes (prompt, response)."""

    def handle(request):
        if request.path == "/v1/models":
            return {"object": "list", "data": [{"id": "rm.gguf"}]}
        try:
            scores = [model(request.body["query"], each) for each in request.body["documents"]]
        except TooLongError:
            return error(500, "input (900 tokens) is too large to process. increase the batch size")
        ranked = sorted(enumerate(scores), key=lambda each: -each[1])
        return {"results": [{"index": index, "relevance_score": each} for index, each in ranked]}

    return handle


TEXT_ROUTES = {
    "vllm:{}": vllm,
    "vllm:{}/v1,route=pooling": vllm,
    "vllm:{},route=score": vllm,
    "tei:{}": tei,
    "llamacpp:{}": llamacpp,
}
"""The specs that need no tokenizer, with a place for the address."""


def findings(run):
    return {finding.key: finding for finding in run.findings}
