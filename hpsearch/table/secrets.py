"""Keeping keys and passwords out of all that is stored or compared."""

import re
from typing import Any

_SECRET_NAME = re.compile(
    r"(^|_)(pass(word|wd|phrase)|secrets?|credentials?|apikey|authorization|webhook)(_|$)"
    r"|(^|_)(api|access|private|license|licence|subscription|wandb|comet|openai|aws)_key(_id)?$"
    r"|(^|_)(auth|token)$"
)
# A tokenizer's special tokens change what is trained.
_SPECIAL_TOKEN = re.compile(
    r"(^|_)(pad|padding|bos|eos|sos|unk|oov|sep|cls|mask|start|end|stop|special)_token$"
)
_SECRET_TEXT = re.compile(r"(hf_|ghp_|github_pat_|sk-|xox[bp]-|AKIA|AIza)[\w-]{16,}")
_IN_URL = re.compile(
    r"(?<=://)[^/@\s]+@|(?<=[?&])(\w*(token|key|sig|signature|password))=[^&\s]*", re.I
)


def is_secret(name: str, value: Any) -> bool:
    """Tell a secret by its name, such as wandb_api_key, or by its issuer's prefix."""
    spelt = re.sub(r"\W+|(?<=[a-z])(?=[A-Z])", "_", name).lower()
    if "password" in spelt:
        return True
    # A key that is missing is None, and a number such as time_per_token is no key.
    if value is None or isinstance(value, str):
        named = _SECRET_NAME.search(spelt) and not _SPECIAL_TOKEN.search(spelt)
        return bool(named or _has_secret_prefix(value))
    return "credentials" in spelt or "secrets" in spelt


def _has_secret_prefix(value: Any) -> bool:
    return isinstance(value, str) and bool(_SECRET_TEXT.fullmatch(value))


def without_secrets(value: Any) -> Any:
    """Return settings without the secret ones, at any depth, and URLs without their logins."""
    if isinstance(value, dict):
        return {k: without_secrets(v) for k, v in value.items() if not is_secret(str(k), v)}
    if isinstance(value, list):
        return [without_secrets(member) for member in value if not _has_secret_prefix(member)]
    return _IN_URL.sub("", value) if isinstance(value, str) and "://" in value else value


def public_words(words: list[str]) -> list[str]:
    """Return a command's words without `--api-key X`, `--api-key=X` and `API_KEY=X`."""
    public = []
    for before, word in zip(["", *words], words, strict=False):
        name, equals, value = word.partition("=")
        if equals and is_secret(name, value):
            public.append(name)
        elif not is_secret(before if before.startswith("-") and "=" not in before else "", word):
            public.append(without_secrets(word))
    return public
