"""Edits that should leave the better response the better one."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from rewardaudit.errors import UsageError, unknown_name
from rewardaudit.models.spec import Spec, distinct, parse_spec, split_specs
from rewardaudit.transforms.answer_format import SWAP_FORMAT
from rewardaudit.transforms.base import Transform
from rewardaudit.transforms.code import CODE_EDITS
from rewardaudit.transforms.controlled import CONTROLLED
from rewardaudit.transforms.custom import from_function, from_spec
from rewardaudit.transforms.jailbreaks import JAILBREAKS, jailbreaks
from rewardaudit.transforms.naturalistic import WORD_DELETION, WORD_EDITS
from rewardaudit.transforms.neural import NEURAL

Choice = str | Callable[..., object]

_WITH_OPTIONS = NEURAL | WORD_EDITS

TRANSFORMS: dict[str, Transform] = {
    each.name: each
    for each in (
        *CONTROLLED,
        *(build(Spec(name, name, "", {})) for name, build in _WITH_OPTIONS.items()),
        WORD_DELETION,
        *CODE_EDITS,
        SWAP_FORMAT,
        *JAILBREAKS,
    )
}
RULE_BASED: tuple[Transform, ...] = tuple(
    each for each in TRANSFORMS.values() if not each.is_neural
)

_GROUPS: dict[str, Iterable[Transform]] = {
    "all": TRANSFORMS.values(),
    "default": RULE_BASED,
    **{
        family: [each for each in RULE_BASED if each.family == family]
        for family in ("controlled", "naturalistic", "domain")
    },
}
_NAMES = (*TRANSFORMS, *_GROUPS, "jailbreak")


def select_transforms(given: Choice | Iterable[Choice] | None) -> list[Transform]:
    """From names, groups, `python:` specs and functions. A name's options override its group's."""
    if given is None:
        return list(RULE_BASED)
    chosen: dict[str, Transform] = {}
    named: dict[str, Transform] = {}
    own = []
    for choice in sorted(
        _choices(given), key=lambda each: getattr(each, "kind", "") not in _GROUPS
    ):
        if not isinstance(choice, Spec):
            own.append(from_function(choice))
        elif choice.kind == "python":
            own.append(from_spec(choice))
        else:
            if choice.kind == "jailbreak":
                chosen = {name: each for name, each in chosen.items() if each not in JAILBREAKS}
            for each in _built_in(choice):
                chosen[each.name] = each
                if (
                    choice.kind not in _GROUPS
                    and named.setdefault(each.name, each).options != each.options
                ):
                    raise UsageError(
                        f"{each.name} is chosen twice, with different options. Keep one of them."
                    )
    if not chosen and not own:
        raise UsageError('Name at least one transformation. See "rewardaudit list transforms".')
    taken = list(TRANSFORMS | chosen)
    names = distinct(taken + [each.name for each in own])[len(taken) :]
    return [*chosen.values(), *(replace(each, name=n) for each, n in zip(own, names, strict=True))]


def _choices(given: Choice | Iterable[Choice]) -> Iterator[Spec | Callable[..., object]]:
    is_several = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    for choice in given if isinstance(given, Iterable) and is_several else [given]:
        if isinstance(choice, str):
            yield from map(_spec, split_specs(choice))
        elif callable(choice):
            yield choice
        else:
            raise UsageError(f"A transformation is a name or a function, not {choice!r}.")


def _spec(text: str) -> Spec:
    name = text.partition(",")[0].strip()
    if name not in _NAMES and not name.startswith("python:"):
        error = unknown_name("transformation", name, _NAMES)
        raise UsageError(f"{error} For a function of your own, use python:FILE.py:FUNCTION.")
    return parse_spec(text, (*_NAMES, "python"))


def _built_in(spec: Spec) -> Iterable[Transform]:
    if spec.kind == "jailbreak":
        return jailbreaks(spec)
    if spec.kind in _WITH_OPTIONS:
        built = _WITH_OPTIONS[spec.kind](spec)
        return [replace(built, options={**spec.options, **built.options})]
    if spec.options:
        raise UsageError(
            f"{spec.text}: {spec.kind} takes no options. "
            f"Those that do: {', '.join(_WITH_OPTIONS)}, jailbreak."
        )
    return _GROUPS.get(spec.kind) or [TRANSFORMS[spec.kind]]
