"""A kernel's name as its author would give it, from the type that the compiler names it by."""

import re

_WRAPPER = re.compile(r"sycl::detail::(?:__pf_kernel_wrapper|reduction::\w+Krn|(RoundedRange)\w+)<")
_REDUCTION = re.compile(r"sycl::detail::(NDRangeReduction|reduction|reduCGFunc)")
_PARENTHESES = re.compile(r"&\(([^()]*)\)|(?<!&)\([^()]*\)(?: const)?")
_RENAMED = re.compile(r"k(_ZTS\w+)_[0-9a-f]{24}_\d+|k_(\w+)_[0-9a-f]{24}_\d+")


def original(symbol: str) -> str:
    """Without what launcher/spirv.py adds to make a module's names unique."""
    renamed = _RENAMED.fullmatch(symbol)
    return renamed[1] or renamed[2] if renamed else symbol


def unwrapped(demangled: str) -> str:
    """Without what the runtime wraps around a kernel to round its range or to reduce."""
    name = re.sub(r"^typeinfo name for |(?<=sycl::)_V1::|\(anonymous namespace\)::", "", demangled)
    while wrapper := _WRAPPER.match(name):
        arguments = _split(name[wrapper.end() : -1], ",")
        name = arguments[-1 if wrapper[1] else 0].strip()
    return "sycl::reduction" if _REDUCTION.match(name) else name


def readable(name: str) -> str:
    """`Scale` for a class that is declared in a function, and `solve<float>::lambda` for a lambda.

    Parameters and the numbers of lambdas are dropped, so that the name outlasts unrelated edits.
    """
    *scopes, last = _split(name, "::")
    is_local = any(scope == "main" or scope.endswith((")", " const")) for scope in scopes)
    if is_local and not last.startswith(("{", "$")):
        name = last
    removed = 1
    while removed:
        name, removed = _PARENTHESES.subn(lambda found: found[1] or "", name)
    name = re.sub(r"\{lambda#\d+\}|\$_\d+", "lambda", name).replace(" >", ">")
    name = re.sub(r"(lambda::operator::)+(?=lambda)", "", name)
    return re.sub(r"\boperator(?=<|::)", "operator()", name)


def _split(text: str, separator: str) -> list[str]:
    """At the separators outside all brackets."""
    parts, depth = [""], 0
    for token in re.split(f"([<>(){{}}]|{separator})", text):
        depth += (token in ("<", "(", "{")) - (token in (">", ")", "}"))
        if token == separator and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return parts
