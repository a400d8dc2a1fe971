"""Config tables that refuse unknown keys, and say which key was meant."""

from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from sycl_bench.errors import unknown


class ConfigTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


def describe(error: ValidationError, top: type[ConfigTable]) -> str:
    """The first problem. A misspelt key comes before the missing key that it causes."""
    problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    path = problem["loc"]
    where = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in path)[1:]
    if problem["type"] == "date_type":
        return f"{where}: write a date with no quotes and no time, such as 2027-03-01"
    if problem["type"] != "extra_forbidden":
        return f"{where}: {problem['msg'][0].lower()}{problem['msg'][1:]}"
    table = top
    for part in path[:-1]:
        if isinstance(part, str) and part in table.model_fields:
            table = _table_in(table.model_fields[part].annotation) or table
    return f"{where}: {unknown('key', str(path[-1]), table.model_fields)}"


def _table_in(annotation: Any) -> type[ConfigTable] | None:
    tables = (each for each in get_args(annotation) if isinstance(each, type))
    return next((each for each in tables if issubclass(each, ConfigTable)), None)
