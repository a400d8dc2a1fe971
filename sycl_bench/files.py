"""Output files: refused early when they cannot be written, and never left half written."""

import os
import secrets
import stat
from contextlib import suppress
from pathlib import Path

from sycl_bench.errors import UsageError, cause_of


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


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = "a file has that name" if path.is_file() else cause_of(error)
        raise UsageError(f"cannot make the folder {path}: {cause}") from error


def write_atomically(path: Path, content: str | bytes) -> None:
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    try:
        if _is_stream(path):
            path.write_bytes(data)
            return
        draft = _draft_beside(path)
        try:
            with draft.open("xb") as stream:
                _copy_permissions(path, draft)
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(path.resolve())
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise _refusal(path, error) from error


def _copy_permissions(old: Path, draft: Path) -> None:
    """The mode, and the group and the owner as far as this user and the file system allow."""
    if not old.exists():
        return
    status = old.stat()
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(draft, -1, status.st_gid)
            os.chown(draft, status.st_uid, -1)
    with suppress(PermissionError):  # a file system with no modes, such as FAT
        draft.chmod(stat.S_IMODE(status.st_mode))


def _is_stream(path: Path) -> bool:
    """A pipe or a device such as /dev/stdout is written to, never replaced."""
    return path.exists() and not path.is_file()


def _draft_beside(path: Path) -> Path:
    return path.resolve().with_name(f".sycl-bench-{secrets.token_hex(6)}.tmp")


def _refusal(path: Path, error: OSError) -> UsageError:
    cause = cause_of(error) if path.parent.is_dir() else f"there is no folder {path.parent}"
    return UsageError(f"cannot write {path}: {cause}")
