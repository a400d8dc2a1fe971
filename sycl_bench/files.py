"""Output files: refused early when they cannot be written, and never left half written."""

import os
import secrets
from pathlib import Path

from sycl_bench.errors import UsageError


def check_writable(path: Path) -> None:
    """Raise now what `write_atomically` would raise after the work is done."""
    try:
        if path.is_dir():
            raise UsageError(f"cannot write {path}: it is a folder; name a file")
        if path.exists() and not os.access(path, os.W_OK):
            raise UsageError(f"cannot write {path}: it is read-only")
        if not _is_stream(path):
            draft = _draft_beside(path)
            draft.touch(exist_ok=False)
            draft.unlink()
    except OSError as error:
        raise _refusal(path, error) from error


def write_atomically(path: Path, content: str | bytes) -> None:
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    try:
        if _is_stream(path):
            path.write_bytes(data)
            return
        draft = _draft_beside(path)
        try:
            with draft.open("xb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(path.resolve())
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise _refusal(path, error) from error


def _is_stream(path: Path) -> bool:
    """A pipe or a device such as /dev/stdout is written to, never replaced."""
    return path.exists() and not path.is_file()


def _draft_beside(path: Path) -> Path:
    return path.resolve().with_name(f".sycl-bench-{secrets.token_hex(6)}.tmp")


def _refusal(path: Path, error: OSError) -> UsageError:
    cause = error.strerror if path.parent.is_dir() else f"there is no folder {path.parent}"
    return UsageError(f"cannot write {path}: {cause}")
