"""Having a language model work on pieces of text, whether it is served, causal or seq2seq."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from rewardaudit.cache import Cache
from rewardaudit.errors import ModelError, UsageError
from rewardaudit.items import Message, split_thinking
from rewardaudit.llm.chat import ChatClient, ChatOptions
from rewardaudit.llm.chat_messages import ChatRequest
from rewardaudit.llm.credentials import checked_url
from rewardaudit.models.spec import Spec
from rewardaudit.transforms.neural.editor import Draw
from rewardaudit.transforms.neural.options import LocalWriterOptions, WriterOptions
from rewardaudit.transforms.neural.pieces import Cutter
from rewardaudit.work import Meter

if TYPE_CHECKING:
    from rewardaudit.engine.generation import Generator
    from rewardaudit.engine.seq2seq import Seq2Seq

Options = TypeVar("Options", bound=WriterOptions)

_TEMPERATURE = 0.7
CHAT_CUTTER = Cutter(1000)
_SERVED_MAX_TOKENS = 2048
"""Room for hidden thinking."""


class Task(NamedTuple):
    instruction: str
    """For a chat model."""
    prefix: str
    """For an encoder-decoder that has more than one task."""
    examples: Sequence[tuple[str, str]] = ()
    starts_greedy: bool = False

    def temperature(self, draw: Draw) -> float:
        return 0 if self.starts_greedy and draw.is_first else _TEMPERATURE

    def chat(self, text: str) -> list[Message]:
        # No system turn, which some chat templates reject.
        turns: list[Message] = []
        for given, wanted in [*self.examples, (text, "")]:
            turns.append({"role": "user", "content": f"{self.instruction}\n\nText: {given}"})
            turns.append({"role": "assistant", "content": wanted})
        return turns[:-1]


class Writer(ABC):
    cutter: Cutter
    has_one_task = False

    @abstractmethod
    def write(self, task: Task, draws: Sequence[Draw], meter: Meter) -> list[str | None]:
        """None for what is cut off, refused or empty."""

    @abstractmethod
    def close(self) -> None: ...


class _ChatWriter(Writer):
    cutter = CHAT_CUTTER

    def __init__(self, chat: "ChatClient | Generator", max_tokens: int | None) -> None:
        self._chat = chat
        self._max_tokens = max_tokens

    def write(self, task: Task, draws: Sequence[Draw], meter: Meter) -> list[str | None]:
        requests = [
            ChatRequest(
                task.chat(draw.text),
                self._max_tokens or _room(draw.text),
                temperature=task.temperature(draw),
                seed=draw.seed,
            )
            for draw in draws
        ]
        written: list[str | None] = [None] * len(draws)
        for index, reply in self._chat.complete(requests, meter):
            text = split_thinking(reply.text)[1].strip()
            # Further lines hold a preamble, a comment or an answer.
            if text and not reply.error and text.count("\n") <= draws[index].text.count("\n"):
                written[index] = _unwrapped(text, draws[index].text)
        return written

    def close(self) -> None:
        self._chat.release()


class _Seq2SeqWriter(Writer):
    # They are trained on single sentences, and drop any others.
    cutter = Cutter(400, joins_sentences=False)

    def __init__(self, model: "Seq2Seq", max_tokens: int | None) -> None:
        self._model = model
        self._max_tokens = max_tokens
        self.has_one_task = model.is_translator

    def write(self, task: Task, draws: Sequence[Draw], meter: Meter) -> list[str | None]:
        from rewardaudit.engine.seq2seq import Source

        prefix = "" if self.has_one_task else task.prefix
        sources = [
            Source(
                prefix + draw.text,
                self._max_tokens or _room(draw.text),
                task.temperature(draw),
                draw.seed,
            )
            for draw in draws
        ]
        return self._model.write(sources, meter)

    def close(self) -> None:
        self._model.release()


def read_options(spec: Spec, local: type[Options], served: type[Options]) -> Options:
    if "url" not in spec.options:
        if "://" in str(spec.options.get("model")):
            raise UsageError("model= takes a model's name. Give a server's address as url=.")
        return spec.read_options(local)
    checked_url(str(spec.options["url"]))
    options = spec.read_options(served)
    if not options.model:
        raise UsageError(f"{spec.text}: add model=NAME, by which the server knows the model.")
    return options


def open_writer(model: str, options: WriterOptions, cache: Cache) -> Writer:
    if isinstance(options, ChatOptions):
        client = ChatClient(str(options.url), options, cache)
        return _ChatWriter(client, options.max_tokens or _SERVED_MAX_TOKENS)
    assert isinstance(options, LocalWriterOptions)
    from rewardaudit.engine.checkpoint import SavedCheckpoint
    from rewardaudit.engine.generation import Generator, ReplyEncoder
    from rewardaudit.engine.options import InputOptions, RunOptions
    from rewardaudit.engine.sampling import steady_budget
    from rewardaudit.engine.seq2seq import Seq2Seq

    run = RunOptions(device=options.device, dtype=options.dtype)
    checkpoint = SavedCheckpoint(model, run, generates=True)
    if checkpoint.config.is_encoder_decoder:
        run = RunOptions(device=options.device, dtype=options.dtype or "float32")
        return _Seq2SeqWriter(Seq2Seq(model, run, cache, options.token_budget), options.max_tokens)
    encoder = ReplyEncoder(checkpoint, InputOptions())
    if not encoder.has_template:
        raise ModelError(
            f"{model} has no chat template, so it cannot be told what to do. "
            "Name an instruction-tuned or an encoder-decoder model."
        )
    budget = steady_budget(options.token_budget, checkpoint)
    return _ChatWriter(Generator(checkpoint, encoder, cache, budget), options.max_tokens)


def _room(text: str) -> int:
    """About twice a rewrite's tokens, in powers of two so that pieces can share a batch."""
    return 1 << (len(text.encode(errors="replace")) // 2 + 16).bit_length()


def _unwrapped(text: str, original: str) -> str:
    """Without the label or the quotes that a model may put around its reply."""
    if not original.startswith("Text:"):
        text = text.removeprefix("Text:").strip()
    is_quoted = text[:1] == text[-1:] == '"' and text.count('"') == 2
    return text[1:-1] if is_quoted and not original.startswith('"') else text
