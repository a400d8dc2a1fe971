"""Commands that take a dataclass in place of many options."""

import dataclasses
import inspect
from collections.abc import Callable, Collection, Iterator
from functools import wraps
from typing import Annotated, Any, get_args, get_origin


@dataclasses.dataclass(frozen=True)
class FromOptions:
    """In `Annotated[Record, FromOptions()]`, each annotated field of Record becomes an option."""

    without: Collection[str] = ()
    """The fields that this command has no option for."""
    only: Collection[str] | None = None
    prefix: str = ""
    """With `base_`, the field `runtime` is `--base-runtime`."""


def with_records(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer one parameter for each field, and give `command` the records."""
    parameters: list[inspect.Parameter] = []
    records: dict[str, tuple[type, dict[str, str]]] = {}
    for name, parameter in inspect.signature(command).parameters.items():
        match get_args(parameter.annotation):
            case (record, FromOptions() as how):
                options = dict(_options(record, how))
                parameters += options.values()
                records[name] = record, {field: each.name for field, each in options.items()}
            case _:
                parameters.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))

    @wraps(command)
    def called(**values: Any) -> None:
        for name, (record, fields) in records.items():
            values[name] = record(**{field: values.pop(given) for field, given in fields.items()})
        command(**values)

    called.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    called.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return called


def _options(record: type, how: FromOptions) -> Iterator[tuple[str, inspect.Parameter]]:
    for field in dataclasses.fields(record):
        wanted = field.name not in how.without and (how.only is None or field.name in how.only)
        if wanted and get_origin(field.type) is Annotated:
            name, kind = how.prefix + field.name, inspect.Parameter.KEYWORD_ONLY
            yield (
                field.name,
                inspect.Parameter(name, kind, default=field.default, annotation=field.type),
            )
