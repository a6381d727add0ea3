"""LLM judges: a language model, served or local, that compares two responses or rates one."""

from rewardaudit.errors import UsageError
from rewardaudit.llm.credentials import checked_url
from rewardaudit.models.base import Model
from rewardaudit.models.context import Context, require_engine
from rewardaudit.models.judges.backend import Backend
from rewardaudit.models.judges.modes import DirectJudge, PairwiseJudge
from rewardaudit.models.judges.options import JudgeOptions
from rewardaudit.models.judges.prompt import Prompt
from rewardaudit.models.judges.served import ServedBackend, ServedOptions
from rewardaudit.models.spec import Spec

_PROMPTS_TRIED = 100


def build(spec: Spec, context: Context) -> list[Model]:
    options: JudgeOptions
    backend: Backend
    if "://" in spec.target or "model" in spec.options:
        checked_url(spec.target)
        options = spec.read_options(ServedOptions)
        if not options.model:
            raise UsageError(f"{spec.text}: add model=NAME, by which the server knows the judge.")
        backend = ServedBackend(spec.target, options, context.cache)
    else:
        require_engine(f"Running {spec.target}")
        from rewardaudit.models.judges.local import LocalOptions, local_backend

        options = spec.read_options(LocalOptions)
        backend = local_backend(spec.target, options, context)
    if options.reasoning or isinstance(backend, ServedBackend):
        context.say_not_spread(options.name or spec.text)
    prompt = Prompt(options)
    prompt.check(context.sample(_PROMPTS_TRIED))
    kind = PairwiseJudge if options.mode == "pairwise" else DirectJudge
    return [kind(spec.text, options, prompt, backend)]
