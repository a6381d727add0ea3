"""What a calibration file, which may come from anyone, cannot do without the user's consent."""

from urllib.parse import urlsplit

from rewardaudit.errors import UsageError
from rewardaudit.llm.credentials import is_loopback
from rewardaudit.models.spec import Spec


def risk_of(spec: Spec) -> str | None:
    """What building this model would do that needs consent, if anything."""
    if spec.kind == "python":
        return f"would run the code of python:{spec.target}"
    if "api_key_env" in spec.options:
        return f"would send an API key from your environment to {spec.target}"
    if "://" in spec.target and not is_loopback(_host(spec.target)):
        return f"would send your data to {spec.target}"
    return None


def refusal(file: str, risk: str) -> UsageError:
    return UsageError(
        f"{file} {risk}. If you trust the file, write {file},trust=true. "
        f"Or name the model yourself, as in {file},base=MODEL."
    )


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""
