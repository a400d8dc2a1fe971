"""Result files of any known format, told apart by their content."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from pydantic import ValidationError

from sycl_bench.errors import UsageError
from sycl_bench.results import OUR_TOOL, Run
from sycl_bench.results.formats import (
    SUFFIXES,
    action_data,
    compute_csv,
    compute_lines,
    google_json,
    intel_json,
    own_json,
    plain_json,
    profile_json,
    pytest_json,
)
from sycl_bench.results.formats.action_data import StoredHistory
from sycl_bench.results.formats.content import as_json, as_text, read_utf8
from sycl_bench.results.formats.fields import FormatError
from sycl_bench.results.formats.run_numbers import locate
from sycl_bench.results.run import named_apart
from sycl_bench.text import printable

_OPENING_BYTES = 2**20
"""Enough of a file to tell what it was meant to be."""
_JSON_START = re.compile(r'\s*("?|\[\s*)\{')
_GOOGLE_START = re.compile(r'\{\s*"context"\s*:')
_PRINTED = (".txt", ".log", ".out", ".tsv")
_FOREIGN = (
    "not a result file; expected JSON from sycl-bench, pytest-benchmark, Google Benchmark or "
    "Intel's benchmark CI, CSV from compute-benchmarks, github-action-benchmark's data.js, or a "
    "JSON list of names, values and units"
)


def read_run(path: Path) -> Run:
    """Read one file or saved run number, or raise UsageError naming it and the cause."""
    return list(read_runs(path, StoredHistory.of_newest_commit))[-1]


def read_runs(
    path: Path,
    narrow: Callable[[StoredHistory], StoredHistory] = lambda whole: whole,
    outline: bool = False,
) -> Iterator[Run]:
    """The run in a file, or those of a history in one file, which `FILE#CHOICE` narrows.

    An `outline` of a file with one run is quick to make, and may lack all its rows but the first.
    """
    try:
        path, choice = file_and_choice(locate(path))
        found = _from_content(_first_row(_content(path)) if outline else _content(path))
        if isinstance(found, StoredHistory):
            runs = narrow(found.chosen(choice) if choice else found).runs(str(path))
        elif choice:
            raise FormatError(f"it holds one run, so leave out #{choice}")
        else:
            runs = iter([replace(found, source=str(path))])
        for run in runs:
            _check_legible(run)
            yield run
        return
    except OSError as error:
        cause = "it is a folder; name a file" if path.is_dir() else str(error.strerror)
    except ValidationError as error:
        cause = str(FormatError.invalid(error))
    except FormatError as error:
        cause = str(error)
    except MemoryError:
        cause = "there is not enough memory to read it"
    raise UsageError(printable(f"{path}: {cause}"))


def file_and_choice(path: Path) -> tuple[Path, str]:
    """`data.js#Linux` as its two parts. A real file or folder of that name wins."""
    text = str(path)
    if not os.path.lexists(text):
        for mark in re.finditer("#", text):
            if os.path.isfile(text[: mark.start()]):  # noqa: PTH113
                return Path(text[: mark.start()]), text[mark.end() :]
    return path, ""


def read_shards(path: Path) -> list[Run]:
    """Read a file, or every result file in a folder and the folders below it."""
    if not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises where access is denied.
        return list(read_runs(path, StoredHistory.of_newest_commit))
    files = list(files_under(path, _refuse))
    runs = [
        replace(read_run(file), place=file.relative_to(path).as_posix())
        for file in files
        if file.suffix.lower() in SUFFIXES
    ]
    if all(run.tool == compute_csv.TOOL for run in runs):
        known = {entry.id for run in runs for entry in run.entries}
        printed = map(read_run, filter(_is_printed_output, files))
        # A log beside the CSV files of the same run is no rerun of them.
        runs += [run for run in printed if any(entry.id not in known for entry in run.entries)]
    if not runs:
        cause = "the folder holds no .json or .csv file, and no output of compute-benchmarks"
        raise UsageError(printable(f"{path}: {cause}"))
    return named_apart(runs)


def _refuse(message: str) -> NoReturn:
    raise UsageError(printable(message))


def _is_printed_output(file: Path) -> bool:
    """compute-benchmarks only prints, so its results have the name that their user chose."""
    if file.suffix.lower() not in _PRINTED or not file.is_file():
        return False
    try:
        return compute_lines.recognises(as_text(read_utf8(file)))
    except (OSError, FormatError):
        return True  # It may hold rows, so reading it must say what is wrong.


def _in_order(names: Iterable[str]) -> list[str]:
    """`run2` before `run10`, which decides between runs of one date."""
    return sorted(names, key=lambda name: re.sub("[0-9]+", lambda n: n[0].zfill(20), name))


def files_under(folder: Path, warn: Callable[[str], None], hidden: str = "") -> Iterator[Path]:
    """Each file once, so that a link such as `latest.json` does not count a run twice.

    Hidden files and folders are skipped, except for a folder named `hidden`.
    """
    seen: set[str] = set()
    walk = os.walk(folder, onerror=lambda error: warn(f"{error.filename}: {error.strerror}"))
    for parent, folders, names in walk:
        folders[:] = (name for name in _in_order(folders) if name == hidden or name[0] != ".")
        for path in (Path(parent, name) for name in _in_order(names) if name[0] != "."):
            target = os.path.realpath(path)
            if target not in seen:
                seen.add(target)
                yield path


def _check_legible(run: Run) -> None:
    """Invalid bytes do no harm in a banner, but in a name they would keep a row from pairing."""
    if run.tool == OUR_TOOL:
        return
    for text in (*(each.name for each in run.entries), *(row.metric.unit for row in run.rows)):
        if "\N{REPLACEMENT CHARACTER}" in text:
            raise FormatError(f"{text[:80]!r} is not UTF-8 or UTF-16 text; save the file as UTF-8")


def _content(path: Path) -> object:
    """What the JSON holds, or compute-benchmarks' printed output as a `Run`."""
    data = read_utf8(path)
    if not data or data.isspace():
        raise FormatError("the file is empty")
    if script := action_data.SCRIPT_START.match(data):
        data = data[script.end() :].rstrip().removesuffix(b";")
    try:
        content = as_json(data)
        # Intel's CI encodes its JSON twice.
        return as_json(content.encode()) if isinstance(content, str) else content
    except ValueError as error:
        fault = str(error)
    opening = data[:_OPENING_BYTES].decode(errors="ignore")
    if not _JSON_START.match(opening) and compute_lines.recognises(text := as_text(data)):
        return compute_csv.parse(text)
    raise FormatError(_not_json(opening, fault))


def _not_json(text: str, fault: str) -> str:
    if (start := _GOOGLE_START.search(text)) and (banner := text[: start.start()].strip()):
        return (
            f"{banner.splitlines()[0][:80]!r} stands before Google Benchmark's JSON, as when "
            "standard output is saved; write the file with --benchmark_out=FILE"
        )
    if not _JSON_START.match(text):
        return _FOREIGN
    return f"{'truncated' if fault.startswith('EOF') else 'invalid'} JSON: {fault}"


def _first_row(content: object) -> object:
    if isinstance(content, dict):
        lists = (key for key in ("benchmarks", "results") if isinstance(content.get(key), list))
        return content | {key: content[key][:1] for key in lists}
    return content[:1] if isinstance(content, list) else content


def _from_content(content: object) -> Run | StoredHistory:
    match content:
        case Run():
            return content
        case []:
            raise FormatError("the list holds no result")
        case [{"name": _} | {"value": _}, *_]:
            return plain_json.parse(content)
        case {"sycl_bench": _} if isinstance(content, dict):
            return own_json.parse(content)
        case {"entries": dict()}:
            return action_data.parse(content)
        case {"sites": _, "exit_status": _}:
            return profile_json.parse(content)
        case {"benchmarks": _, "machine_info": _} | {"benchmarks": [{"stats": _}, *_]}:
            return pytest_json.parse(content)
        case {"benchmarks": _, "context": _} | {"benchmarks": [{"real_time": _}, *_]}:
            return google_json.parse(content)
        case {"results": [{"label": _}, *_]} | {"results": _, "git_hash": _}:
            return intel_json.parse(content)
        case {"results": [], "name": _, "date": _}:
            return intel_json.parse(content)
        case {"runs": [{"results": _} as only]}:
            return intel_json.parse(only)
        case {"runs": [{"results": _}, *others]}:
            raise FormatError(
                f"it holds {len(others) + 1} runs of Intel's benchmark CI; give each its own file"
            )
    raise FormatError(_FOREIGN)
