"""The four feature flags, and `NAME=VALUE` as users write it."""

import os
from collections.abc import Iterable, Mapping

from sycl_bench.errors import UsageError, unknown
from sycl_bench.results import FLAGS

VARIABLE = "SYCL_BENCH_FLAGS"
Flags = Mapping[str, bool]

_SWITCH = {"on": True, "true": True, "1": True, "off": False, "false": False, "0": False}


def switch(value: object, where: str) -> bool:
    try:
        return _SWITCH[str(value).strip().lower()]
    except KeyError:
        raise UsageError(f"{where}: must be on or off, not {value!r}") from None


def check_flags(given: Mapping[str, object], prefix: str) -> dict[str, bool]:
    for name in given:
        if name not in FLAGS:
            raise UsageError(f"{prefix}{name}: {unknown('flag', name, FLAGS)}")
    return {name: switch(value, f"{prefix}{name}") for name, value in given.items()}


def split_setting(text: str, option: str, form: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and name.strip()):
        raise UsageError(f"{option} {text}: write it as {form}")
    return name.strip(), value


def parse_flags(texts: Iterable[str], option: str) -> dict[str, bool]:
    """Each text holds one `NAME=on|off`, or several with commas between."""
    settings = (part for text in texts for part in text.split(",") if part.strip())
    pairs = (split_setting(setting, option, "NAME=on or NAME=off") for setting in settings)
    return check_flags(dict(pairs), f"{option} ")


def given_flags(texts: Iterable[str], option: str) -> dict[str, bool]:
    """The flags of the command line, over those of the environment."""
    return parse_flags([os.environ.get(VARIABLE, "")], VARIABLE) | parse_flags(texts, option)
