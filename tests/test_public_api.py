"""All that users can name is pinned in public_api.txt, a line each. Lines are only ever added.

After adding something public, run: python tests/test_public_api.py
"""

import inspect
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import typer

import rewardaudit
from rewardaudit.audits import AUDITS, METRICS
from rewardaudit.audits.results import Finding
from rewardaudit.cli import app
from rewardaudit.cli.config.file import Config
from rewardaudit.data import LAYOUTS, SUITES
from rewardaudit.engine.recipes import built_in_recipes
from rewardaudit.features import FEATURES
from rewardaudit.items import Candidate, Item
from rewardaudit.models import KINDS
from rewardaudit.runs.gate.checked import CheckedRequirement
from rewardaudit.serving import verl
from rewardaudit.serving.app import create_app
from rewardaudit.transforms import TRANSFORMS

PINNED = Path(__file__).with_name("public_api.txt")

OPTIONS_BY_KIND = {
    "checkpoint": "local.checkpoints.CheckpointOptions",
    "dpo": "local.implicit.ImplicitOptions",
    "judge (local)": "judges.local.LocalOptions",
    "judge (served)": "judges.served.ServedOptions",
    "vllm": "servers.vllm.VllmOptions",
    "sglang": "servers.sglang.SglangOptions",
    "tei": "servers.tei.TeiOptions",
    "llamacpp": "servers.llamacpp.LlamaCppOptions",
    "python": "functions.FunctionOptions",
    "stored": "stored.StoredOptions",
    "ensemble": "ensembles.EnsembleOptions",
    "calibration": "calibrated.CalibratedOptions",
    "random": "baselines.RandomOptions",
}


def library(name, thing):
    yield f"python {name}"
    if inspect.ismodule(thing):
        for each in thing.__all__:
            yield from library(f"{name}.{each}", getattr(thing, each))
    elif inspect.isclass(thing) and issubclass(thing, Exception):
        yield f"python {name} is a {thing.__base__.__name__}, exit status {thing.exit_status}"
        yield from (f"python {name}.{each}" for each in inspect.get_annotations(thing))
    elif inspect.isclass(thing):
        for each in {*vars(thing), *inspect.get_annotations(thing)}:
            if not each.startswith("_"):
                yield from library(f"{name}.{each}", vars(thing).get(each))
    elif inspect.isfunction(thing):
        for place, each in enumerate(inspect.signature(thing).parameters.values()):
            where = f"{place}: " if each.kind is each.POSITIONAL_OR_KEYWORD else ""
            yield f"python {name}({where}{each.replace(annotation=each.empty)})"


def command_line(name, command):
    yield f"command {name}"
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for place, each in enumerate(arguments):
        yield f"command {name} argument {place}: {each.name}"
    for each in command.params:
        for flag in [] if each in arguments else [*each.opts, *each.secondary_opts]:
            yield f"command {name} {flag}{'' if each.is_flag else ' VALUE'}"
    for word, each in getattr(command, "commands", {}).items():
        yield from command_line(f"{name} {word}", each)


def routes():
    batcher = SimpleNamespace(name="model", comparable="global")
    described = create_app(batcher, None, 1).openapi()
    for path, methods in described["paths"].items():
        yield from (f"route {method.upper()} {path}" for method in methods)
    for name in ("Items", "Scores", "Queries", "QueryRewards", "Served", "Health"):
        fields = described["components"]["schemas"][name]["properties"]
        yield from (f"route body {name}.{each}" for each in fields)


def names():
    registries = {
        "audit": AUDITS,
        "metric": METRICS,
        "model kind": KINDS,
        "recipe": built_in_recipes(),
        "suite": SUITES,
        "layout": LAYOUTS,
        "transform": TRANSFORMS,
        "feature": FEATURES,
        "rewardaudit.toml key": Config.model_fields,
        "item field": Item.model_fields,
        "candidate field": Candidate.model_fields,
        "finding field": Finding.model_fields,
        "requirement field": CheckedRequirement.model_fields,
    }
    for kind, place in OPTIONS_BY_KIND.items():
        module, _, schema = f"rewardaudit.models.{place}".rpartition(".")
        registries[f"model option {kind}"] = getattr(import_module(module), schema).model_fields
    return (f"{kind} {name}" for kind, registry in registries.items() for name in registry)


def public_now():
    return {
        *library("rewardaudit", rewardaudit),
        *library("rewardaudit.serving.verl.compute_score", verl.compute_score),
        *command_line("rewardaudit", typer.main.get_command(app)),
        *routes(),
        *names(),
    }


def pinned():
    return set(PINNED.read_text(encoding="utf-8").splitlines())


def test_nothing_public_is_removed_renamed_moved_or_given_another_default():
    assert sorted(pinned() - public_now()) == []


def test_whatever_is_public_is_pinned():
    new = sorted(public_now() - pinned())
    assert not new, f"If these are to be kept for ever, run: python tests/test_public_api.py\n{new}"


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in sorted(pinned() | public_now())), "utf-8")
