"""Where a record's calls came from, and which kernel they launched, in the author's own names."""

import linecache
import re
import tokenize
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain, pairwise
from pathlib import Path

from sycl_bench.profiler.causes import FREE_FUNCTION
from sycl_bench.profiler.log import Frame, LogRecord, Place
from sycl_bench.profiler.profile import Origin
from sycl_bench.runtime import binutils

_WRAPPER = re.compile(
    r"sycl::(?:\w+::)*detail::"
    r"(?:__pf_kernel_wrapper|reduction::\w+Krn|\w+FreeFunctionKernelWrapper|(RoundedRange)\w+)<"
)
_REDUCTION = re.compile(r"sycl::detail::(NDRangeReduction|reduction|reduCGFunc)")
_PARENTHESES = re.compile(r"&\(([^()]*)\)|(?<!&)\([^()]*\)(?: const)?")
_RENAMED = re.compile(r"k(_ZTS\w+)_[0-9a-f]{24}_\d+|k_(\w+)_[0-9a-f]{24}_\d+")


def original(symbol: str) -> str:
    """A kernel's symbol without what launcher/spirv.py adds to make a module's names unique."""
    renamed = _RENAMED.fullmatch(symbol)
    return renamed[1] or renamed[2] if renamed else symbol


def unwrapped(demangled: str) -> str:
    """A kernel's name without the runtime's wrappers for range rounding and reductions."""
    name = re.sub(r"^typeinfo name for |(?<=sycl::)_V1::|\(anonymous namespace\)::", "", demangled)
    name = name.replace(FREE_FUNCTION, "")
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
    """Split at the separators outside all brackets."""
    parts, depth = [""], 0
    for token in re.split(f"([<>(){{}}]|{separator})", text):
        depth += (token in ("<", "(", "{")) - (token in (">", ")", "}"))
        if token == separator and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return parts


_SYCL_OR_STD_FUNCTION = re.compile(r"_ZZ?NK?(4sycl|St)|_ZSt")
_SYCL_OR_STD_FILE = re.compile(r"/include/(sycl|c\+\+)/|/libsycl(-preview)?\.so")
_SYCL_CALLS = re.compile(
    r"submit(_impl|_with(out)?_event\w*|_\w+_direct\w*|_profiling_tag)?|ext_oneapi_\w+|nd_launch"
    r"|launch(_grouped|_task)?|parallel_for|single_task|host_task|execute_graph|wait(_and_throw)?"
    r"|mem(cpy|set|_advise)|fill|copy|prefetch|(partial_|command_|event_)?barrier"
)
_INSTALLED = re.compile(
    r"-packages/|/lib/python3|^(/usr(/local)?)?/(lib|include|bin)|^/opt/intel/|/opt/spack/"
    r"|/lib(mkl_|onemath|dnnl|onedal|ccl|DPCTL|torch)[^/]*$"
)
_LONGEST_STATEMENT = 1000


def origins(
    records: Sequence[LogRecord], others: Sequence[LogRecord] = ()
) -> list[tuple[Origin, str | None]]:
    """Each record's origin and kernel. The `others` only help to tell which lines are helpers."""
    wanted, records = len(records), [*records, *others]
    stacks = _Stacks(records)
    symbols = [original(record.kernel) for record in records]
    demangled = binutils.demangled(symbols)
    kernels = [unwrapped(demangled[symbol]) for symbol in symbols]
    lines = [stacks.lines(record) for record in records]

    # A line that launches several kernels is in a launch helper, and so may its callers be.
    launched = defaultdict(set)
    for stack, kernel in zip(lines, kernels, strict=True):
        for depth in range(len(stack) if kernel else 0):
            launched[_path(stack, depth)].add(kernel)

    def caller(record: LogRecord, stack: Sequence[Place]) -> Place | None:
        depths = range(len(stack) if record.kernel else 0)
        if depth := next((d for d in depths if len(launched[_path(stack, d)]) == 1), 0):
            return stack[depth]
        if stack[0].installed:
            return stack[1] if stack[1:] else None
        is_library = _is_shared(stack[0].library) and not record.python
        return next((p for p in stack if not _is_shared(p.library)), None) if is_library else None

    callers = list(map(caller, records[:wanted], lines))
    places = chain((stack[0] for stack in lines), filter(None, callers))
    names = binutils.demangled(place.function for place in places)

    @cache
    def named(place: Place) -> Place:
        source = linecache.getline(place.file, place.line).strip()
        return replace(place, function=names.get(place.function, place.function), source=source)

    statements = cache(_statements)

    @cache
    def in_statement(place: Place) -> Place:
        line, source = statements(place.file).get(place.line) or (place.line, named(place).source)
        return replace(_marked(place), line=line, source=source)

    return [
        (
            Origin(
                named(stack[0]),
                in_statement(record.python) if record.python else None,
                named(outer) if outer else None,
            ),
            readable(kernel) or None,
        )
        for record, stack, outer, kernel in zip(records, lines, callers, kernels, strict=False)
    ]


def _statements(file: str) -> dict[int, tuple[int, str]]:
    """For each line of a Python statement that has several, the statement's first line and text."""
    found, lines = {}, linecache.getlines(file)
    tokens: list[tokenize.TokenInfo] = []
    with suppress(tokenize.TokenError, SyntaxError):  # The file may have changed since it ran.
        for token in tokenize.generate_tokens(iter(lines).__next__):
            if token.type == tokenize.NEWLINE and tokens:
                first, last = tokens[0].start[0], token.start[0]
                if last > first:
                    found.update(dict.fromkeys(range(first, last + 1), (first, _one_line(tokens))))
                tokens = []
            elif token.type != tokenize.COMMENT and token.string.strip():
                tokens.append(token)
    return found


def _one_line(tokens: Sequence[tokenize.TokenInfo]) -> str:
    parts = [tokens[0].string]
    for before, token in pairwise(tokens):
        is_wrapped = token.start[0] > before.end[0]
        at_bracket = before.string in ("(", "[", "{") or token.string in (")", "]", "}")
        is_tight = at_bracket if is_wrapped else token.start == before.end
        parts.append(token.string if is_tight else f" {token.string}")
    return " ".join("".join(parts).split())[:_LONGEST_STATEMENT]


class _Stacks:
    """A library's addresses are looked up together, and only if one of them is needed."""

    def __init__(self, records: Iterable[LogRecord]) -> None:
        self._addresses = defaultdict(set)
        self._places: dict[str, dict[int, list[Place]]] = {}
        self._lines: dict[object, list[Place]] = {}
        for frame in (frame for record in records for frame in record.frames):
            self._addresses[frame.file].add(frame.return_address)

    def lines(self, record: LogRecord) -> list[Place]:
        """The innermost line outside SYCL's headers, then those of the program's own beyond it."""
        key = record.frames, record.location  # Many Python lines share one native stack.
        if key not in self._lines:
            self._lines[key] = self._find_lines(record)
        return self._lines[key]

    def _find_lines(self, record: LogRecord) -> list[Place]:
        innermost = record.frames[0]
        fallback = Place(innermost.file, address=innermost.return_address)
        found = next(self._outside_headers(record.frames), fallback)
        place = found if "/libsycl" in innermost.file else _with_location(found, record.location)
        # Beyond Python's interpreter, native lines say nothing.
        frames = (
            frame
            for frame in record.frames
            if not _is_installed(frame.file) and not re.search("/(lib)?python[^/]*$", frame.file)
        )
        own = [p for p in map(_marked, self._outside_headers(frames)) if not p.installed]
        own = [other for other in own if other.line or not other.file]
        # With no debug information, the function that a helper was inlined into is its caller.
        if place.function.partition("<")[0] in found.function:
            own = [other for other in own if other != found]
        return [_marked(place), *(other for other in own if other.function != "_start")]

    def _outside_headers(self, frames: Iterable[Frame]) -> Iterator[Place]:
        for file, address in frames:
            if not file or _SYCL_OR_STD_FILE.search(file):
                continue
            if file not in self._places:
                self._places[file] = _places_at(file, sorted(self._addresses[file]))
            for place in self._places[file][address]:
                if not (_SYCL_OR_STD_FUNCTION.match(place.function) or _is_header(place)):
                    yield place


def _places_at(file: str, return_addresses: Sequence[int]) -> dict[int, list[Place]]:
    """For each address, the functions inlined there, and then the one that holds it."""
    # A return address lies just past its call.
    calls = binutils.frames_at(file, (address - 1 for address in return_addresses))
    found = {call + 1: [Place(file, *each) for each in frames] for call, frames in calls.items()}
    # With no debug information addr2line names the nearest symbol, even one that ends before.
    if unplaced := [address for address in found if not any(p.line for p in found[address])]:
        names = symbols_at(file, (address - 1 for address in unplaced))
        found.update({each: [Place(file, names[each - 1], address=each)] for each in unplaced})
    return found


def symbols_at(file: str, addresses: Iterable[int]) -> dict[int, str]:
    """The function that holds each, by the file's symbols. Empty where it has none."""
    symbols = sorted(binutils.functions(file) or binutils.functions(file, "--dynamic"))

    def name(address: int) -> str:
        index = bisect_right(symbols, address, key=lambda symbol: symbol.address)
        holder = symbols[index - 1] if index else binutils.Symbol(0, 0, "")
        return holder.name if address < holder.address + holder.size else ""

    return {address: name(address) for address in addresses}


def _path(stack: Sequence[Place], depth: int) -> tuple[tuple[str, int], ...]:
    """The lines up to a depth, which all instances of a template share."""
    return tuple((p.file or p.library, p.line or p.address) for p in stack[: depth + 1])


def _is_shared(file: str) -> bool:
    return bool(re.search(r"\.so(\.\d+)*$", file))


def _is_header(place: Place) -> bool:
    return bool(_SYCL_OR_STD_FILE.search(place.file))


def _marked(place: Place) -> Place:
    return replace(place, installed=_is_installed(place.library) or _is_installed(place.file))


@cache
def _is_installed(file: str) -> bool:
    """By a system's, a vendor's, conda's or a virtual environment's folders, or by its name."""
    return bool(_INSTALLED.search(file)) or any(
        folder.name in ("lib", "include")
        and any((folder.parent / mark).exists() for mark in ("conda-meta", "pyvenv.cfg"))
        for folder in Path(file).parents
    )


def _with_location(place: Place, location: Place) -> Place:
    """A code location needs no debug information, but some name the header that made them."""
    if location.file:
        is_users = not _is_header(location)
    else:
        is_users = bool(location.function) and not _SYCL_CALLS.fullmatch(
            location.function.partition("<")[0]
        )
    if place.line or not (is_users and location.line):
        return place
    # In a lambda the location says only `operator()`.
    is_vague = not location.function or location.function.startswith("operator()")
    function = place.function if is_vague and place.function else location.function
    return Place(place.library, function, location.file or place.file, location.line)
