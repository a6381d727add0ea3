"""Each page's examples, run in order in a folder of stand-ins."""

import ast
import inspect
import re
import sys
from contextlib import ExitStack
from functools import reduce

import pytest
from manual.pages import PAGES, Command, examples
from paid import chat_server
from servers import replies
from stand_in import StandIn
from typer.main import get_command

import rewardaudit
from rewardaudit.cli import app, main

# Examples that match are checked against the flags or the signature, but are not run.
ONLY_PARSED = {
    "needs GPUs": r"-m rewardaudit",
    "needs a cluster": r"--ray",
    "never ends": r"rewardaudit serve",
    "needs a server that holds a real model": r"doctor \w+:http|--writer",
    "needs a public data set": r"-d (rewardbench2|globalopinionqa|results/|Natural)",
    "downloads further models": r"--transforms (all|paraphrase|back_|SPEC)",
    "needs the reader's own files or objects": r"recipe=ours|runs/rm-|/data/|Trainer\(",
    "needs a policy that can solve problems": r"problems\.jsonl|benchmark\.jsonl|make benchmark"
    r"|select org/reward-model -d samples.jsonl -o",
    "repeats the command above it, at length": r"rewardaudit\.harden\(",
}
# Added to the commands that match, to keep them short.
ABRIDGED = {
    r"^audit (?!.*(--limit|-d |--require|--baseline))": "--limit 3",
    r"^audit org.* -d pairs.jsonl(?!.*--limit)": "--limit 12",
    r"^harden": "--transforms char_swap --audit-prompts 20 --search-budget 20 --epochs 0.2",
    r"^train": "--epochs 0.1",
    r"^downstream sample": "--max-tokens 4",
}
MAY_FAIL_A_CHECK = r"^doctor|^harden|--baseline"


def is_only_parsed(text):
    return any(re.search(pattern, text) for pattern in ONLY_PARSED.values())


def parse_command(arguments):
    command, words = get_command(app), list(arguments)
    while words[0] in getattr(command, "commands", {}):
        command = command.commands[words.pop(0)]
    command.make_context("rewardaudit", words)


def bind_calls(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and re.fullmatch(
            r"rewardaudit[\w.]+", ast.unparse(node.func)
        ):
            function = reduce(getattr, ast.unparse(node.func).split(".")[1:], rewardaudit)
            inspect.signature(function).bind(*node.args, **{k.arg: k for k in node.keywords})


@pytest.fixture
def run_command(monkeypatch, capsys):
    with ExitStack() as running:

        def with_stand_in(word):
            kind, found, _ = word.partition(":http://")
            if not found:
                assert "://" not in word
                return word
            server = {"judge": chat_server, "vllm": lambda: StandIn(replies.vllm())}[kind]()
            return re.sub(r"http://[^,]+", running.enter_context(server).url, word)

        def run_command(command):
            typed = " ".join(command.arguments)
            added = " ".join(more for when, more in ABRIDGED.items() if re.search(when, typed))
            words = [*map(with_stand_in, command.arguments), *added.split()]
            monkeypatch.setattr(sys, "argv", ["rewardaudit", *words])
            with pytest.raises(SystemExit) as stopped:
                main()
            allowed = (0, 1) if re.search(MAY_FAIL_A_CHECK, typed) else (0,)
            assert stopped.value.code in allowed, f"{command.line}\n{capsys.readouterr().err}"

        yield run_command


@pytest.fixture
def cache_folder(belongings, monkeypatch):
    """One for all pages, which repeat each other's work."""
    monkeypatch.setenv("REWARDAUDIT_CACHE", str(belongings.parent / "manual-cache"))


@pytest.mark.parametrize(
    "page", [each for each in PAGES if any(examples(each))], ids=lambda page: page.name
)
def test_the_examples_run(page, desk, run_command):
    names = {"rewardaudit": rewardaudit}
    for example in examples(page):
        if not isinstance(example, Command):
            bind_calls(example) if is_only_parsed(example) else exec(example, names)
        elif is_only_parsed(example.line):
            parse_command(example.arguments)
        else:
            run_command(example)


def test_every_reason_not_to_run_an_example_still_applies():
    texts = [getattr(each, "line", each) for page in PAGES for each in examples(page)]
    for reason, pattern in ONLY_PARSED.items():
        assert any(re.search(pattern, each) for each in texts), reason
