"""A file's bytes as JSON or as text, within limits that keep a gate under 1.5 GB of memory.

The limits are checked before parsing, since the parser aborts or hangs if it runs out of memory.
"""

import io
import json
import re
from pathlib import Path

from pydantic_core import from_json

from sycl_bench.results.formats.fields import FormatError

MOST_BYTES = 256 * 2**20
MOST_VALUES = 8_000_000
"""With keys. pytest-benchmark fits fewer samples into MOST_BYTES, and a `data.js` of 1,500 runs of
200 rows has little over half as many."""
MOST_CONTAINERS = 1_000_000
MOST_TEXT_BYTES = 64 * 2**20
MOST_LINES = 1_000_000
"""These two are for printed output."""
MOST_NESTING = 200
"""The JSON parser's own limit."""

_CHUNK_CHARACTERS = 2**20
_ESCAPE = re.compile(rb"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.I)
_WIDE_CHARACTER = re.compile(rb"[\xf0-\xf4]|\\u[dD]")
"""One makes its string take four bytes for every character."""
_REPLACEMENT = "\N{REPLACEMENT CHARACTER}".encode()


def read_utf8(path: Path) -> bytes:
    """Recoded in chunks, since one emoji would make a string of the whole four times as large."""
    size = path.stat().st_size
    _check_size(size)
    with path.open("rb") as stream:
        data = stream.read(size or MOST_BYTES + 1)  # A pipe has no size.
    _check_size(len(data))
    text = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), "replace", newline="")
    recoded = io.BytesIO()
    while chunk := text.read(_CHUNK_CHARACTERS):
        recoded.write(chunk.encode())
        _check_size(recoded.tell())
    return recoded.getvalue()


def _check_size(size_bytes: int) -> None:
    if size_bytes > MOST_BYTES:
        raise FormatError(f"larger than the limit of {MOST_BYTES // 2**20} MiB")


def as_json(data: bytes) -> object:
    """Raises ValueError if it is no JSON. The counts include the few marks within strings."""
    if data.count(b"{") + data.count(b"[") > MOST_CONTAINERS:
        raise FormatError(f"more than the limit of {MOST_CONTAINERS:,} objects and lists")
    if data.count(b",") + data.count(b":") > MOST_VALUES:
        raise FormatError(f"more than the limit of {MOST_VALUES:,} keys and values")
    if len(data) > MOST_BYTES // 2 and _WIDE_CHARACTER.search(data):
        raise FormatError(f"larger than the limit of {MOST_BYTES // 2**21} MiB for JSON with emoji")
    if b"\\ud" in data:  # Python writes a bad byte as a lone surrogate, which the parser refuses.
        data = _ESCAPE.sub(lambda found: found[1] or _REPLACEMENT, data)
    try:
        return from_json(data)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise FormatError(f"nested deeper than the limit of {MOST_NESTING} levels") from error
        raise


def as_text(data: bytes) -> str:
    if len(data) > MOST_TEXT_BYTES or max(map(data.count, (b"\n", b"\r"))) > MOST_LINES:
        raise FormatError(
            f"not JSON, and past the limit for text of {MOST_TEXT_BYTES // 2**20} MiB or "
            f"{MOST_LINES:,} lines"
        )
    return data.decode()
