"""Short names for C++ functions, which stay the same when a signature or a template's use does."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

_NOISE = re.compile(
    r"\(anonymous namespace\)::|sycl::_V1::|(?<=std::)__(?:cxx11|1)::| ?\[(?:clone |abi:)[^]]*\]"
    r"|'\d+$|@.*$"
)
_LAMBDA = re.compile(r"\$_\d+|'lambda\d*'")
_TOKEN = re.compile(
    r"((?<!\w)operator(?:\(\)|<=>|<<=?|>>=?|->\*?|[<>]=?|,|(?: [\w:*&]+)+(?:\[\])?)|->|[<>(){},])"
)
_CLOSERS = {"<": ">", "(": ")", "{": "}"}
_QUALIFIERS = re.compile(r"(?: (?:const|volatile)\b| &&?)+")
_LIBRARY_SCOPES = ("std::", "__gnu_cxx::")
_WRAPPERS = ("std::_Function_handler", "std::_Function_base::_Base_manager")
_TEMPLATE_DEPTH = 2
_MOST_NESTING = 100
_SPACE = "\0"
"""Stands for a space inside a name, as in `operator new`, while the return type is cut off."""


@dataclass
class _Brackets:
    opener: str
    arguments: list[list["str | _Brackets"]] = field(default_factory=lambda: [[]])


@lru_cache(maxsize=8192)
def short_name(function: str) -> str:
    """Without return type, parameters and template arguments. A short name stays as it is.

    A class of the standard library keeps its first argument, which is all that tells its uses
    apart: `std::vector<shared_ptr<event_impl>>::~vector`.
    """
    name = _rendered(_parsed(_NOISE.sub("", function)), depth=0)
    name = re.sub(rf"^{_WRAPPERS[0]}<(.*)>::_M_invoke$", r"\1", name)
    return name.replace(_SPACE, " ") or function


def is_standard(name: str) -> bool:
    """Whether a function belongs to the C++ standard library's headers."""
    return name.startswith(_LIBRARY_SCOPES)


def _parsed(text: str) -> list[str | _Brackets]:
    """Brackets that never close are allowed, since older result files cut names short."""
    stack = [_Brackets("")]
    for token in filter(None, _TOKEN.split(text)):
        inner = stack[-1]
        if token in _CLOSERS and len(stack) < _MOST_NESTING:
            stack.append(_Brackets(token))
            inner.arguments[-1].append(stack[-1])
        elif token == _CLOSERS.get(inner.opener):
            stack.pop()
        elif token == "," and inner.opener:
            inner.arguments.append([])
        elif token.startswith("operator "):
            inner.arguments[-1].append(token.replace(" ", _SPACE))
        else:
            inner.arguments[-1].append(token)
    return stack[0].arguments[0]


def _rendered(items: list[str | _Brackets], depth: int) -> str:
    name = ""
    for item in items:
        if isinstance(item, str):
            name += _QUALIFIERS.sub("", item)
        elif item.opener == "{":
            name += "lambda"
        elif item.opener == "<":
            name = name.rstrip()
            name += _template_argument(name.rpartition(" ")[2], item, depth)
    name = _LAMBDA.sub("lambda", name).strip()
    if depth and not name.endswith("lambda"):  # a type, which may be `unsigned int`
        return name.rstrip("*&").replace(" ", _SPACE)
    return re.sub(r"(::lambda(::operator\(\))?)+", "::lambda", name.rpartition(" ")[2])


def _template_argument(template: str, brackets: _Brackets, depth: int) -> str:
    if template in _WRAPPERS:
        return f"<{_rendered(brackets.arguments[-1], 0)}>"
    is_member = "<" in template
    is_plain_type = depth > 0 and "::" not in template
    if is_member or depth >= _TEMPLATE_DEPTH or not (is_standard(template) or is_plain_type):
        return ""
    scoped, bracket, inner = _rendered(brackets.arguments[0], depth + 1).partition("<")
    return f"<{scoped.rpartition('::')[2]}{bracket}{inner}>" if scoped else ""
