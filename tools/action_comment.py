"""The step of action.yml that keeps one comment on the pull request up to date.

The comment is about the pull request's newest commit, and has a section for each gate that has
judged it. This is the only step with a token, so it starts no process. It uses the standard
library alone, and whatever goes wrong is a warning: the verdict is the gate's.
"""

import hashlib
import itertools
import json
import os
import random
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

MOST_COMMENT_BYTES = 65_000
"""GitHub refuses a comment of over 65,536 characters."""
SETTLE_SECONDS = 2.0
"""Longer than another job usually takes between reading the comment and writing it."""

_AUTHOR = "github-actions[bot]"
_MARK = "<!-- sycl-bench "
_SECTION = re.compile(rf"^{_MARK}gate (\w+) -->$", re.MULTILINE)
_CUT = "\n\nThe rest is in the job summary."
_PAGE_SIZE = 100
_MOST_WRITES = 5
_TIMEOUT_SECONDS = 30
_LONGEST_TITLE = 200


class CommentError(Exception):
    pass


@dataclass(frozen=True)
class Comment:
    id: int
    body: str


@dataclass(frozen=True)
class PullRequest:
    repository_url: str
    number: int
    token: str = field(repr=False)

    def head(self) -> str:
        return str(self._call("GET", f"pulls/{self.number}")["head"]["sha"])

    def our_comments(self) -> list[Comment]:
        """Oldest first. Anyone can copy the mark, so the author counts too."""
        ours = []
        for page in itertools.count(1):
            query = f"per_page={_PAGE_SIZE}&page={page}"
            listed = self._call("GET", f"issues/{self.number}/comments?{query}")
            for each in listed:
                body = (each.get("body") or "").replace("\r\n", "\n")  # as after an edit by hand
                if body.startswith(_MARK) and (each.get("user") or {}).get("login") == _AUTHOR:
                    ours.append(Comment(each["id"], body))
            if len(listed) < _PAGE_SIZE:
                break
        return ours

    def create(self, body: str) -> None:
        self._call("POST", f"issues/{self.number}/comments", body)

    def update(self, comment: Comment, body: str) -> None:
        self._call("PATCH", f"issues/comments/{comment.id}", body)

    def delete(self, comment: Comment) -> None:
        try:
            self._call("DELETE", f"issues/comments/{comment.id}")
        except HTTPError as error:
            if error.code != HTTPStatus.NOT_FOUND:  # Another job was first.
                raise

    def _call(self, method: str, path: str, body: str | None = None) -> Any:
        headers = {"Accept": "application/vnd.github+json", "Content-Type": "application/json"}
        data = None if body is None else json.dumps({"body": body}).encode()
        request = Request(f"{self.repository_url}/{path}", data, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        with urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
            return json.loads(response.read() or "null")


def publish(request: PullRequest, commit: str, gate: str, section: str) -> None:
    """Put this gate's section into the comment.

    GitHub has no conditional update, so jobs that end together can overwrite each other, or each
    create a comment. Each job therefore reads again after a pause, and repairs what it finds.
    """
    for writes in itertools.count():
        comments = request.our_comments()
        if request.head() != commit:
            print("The pull request has a newer commit, so its comment is left as it is.")
            return
        sections: dict[str, str] = {}
        for comment in reversed(comments):
            sections |= _sections(comment.body, commit)
        body = _body(commit, sections | {gate: section})
        if len(comments) == 1 and _shows(sections.get(gate), section, written=writes > 0):
            return
        if writes == _MOST_WRITES:
            raise CommentError("other jobs kept overwriting it")
        if comments:
            request.update(comments[0], body)
        else:
            request.create(body)
        for duplicate in comments[1:]:
            request.delete(duplicate)
        time.sleep(SETTLE_SECONDS * random.uniform(1, 1.5))


def _shows(shown: str | None, section: str, written: bool) -> bool:
    """Whether the comment shows `section`. Once we wrote it, another job may have shortened it."""
    if shown is None:
        return False
    is_cut = written and shown.endswith(_CUT) and section.startswith(shown.removesuffix(_CUT))
    return shown == section or is_cut


def _heading(commit: str) -> str:
    return f"{_MARK}commit {commit} -->\n## sycl-bench on {commit[:7]}"


def _sections(body: str, commit: str) -> dict[str, str]:
    """By gate. Those about another commit are out of date."""
    heading, *parts = _SECTION.split(body)
    if not heading.startswith(_heading(commit)):
        return {}
    return {gate: text.strip() for gate, text in zip(parts[::2], parts[1::2], strict=True)}


def _body(commit: str, sections: Mapping[str, str]) -> str:
    """Short sections stay whole, and the long ones share what room is left."""
    marks = {gate: f"\n\n{_MARK}gate {gate} -->\n" for gate in sections}
    room = MOST_COMMENT_BYTES - _size(_heading(commit)) - sum(map(_size, marks.values()))
    fitted: dict[str, str] = {}
    for gate in sorted(sections, key=lambda gate: _size(sections[gate])):
        fitted[gate] = _cut(sections[gate], room // (len(sections) - len(fitted)))
        room -= _size(fitted[gate])
    by_title = sorted(fitted, key=fitted.__getitem__)
    return _heading(commit) + "".join(marks[gate] + fitted[gate] for gate in by_title)


def _cut(text: str, room: int) -> str:
    """At the end of a line, since half a line could turn quoted text into Markdown."""
    if _size(text) <= room:
        return text
    kept = text.removesuffix(_CUT).encode()[: max(room - _size(_CUT), 0)]
    return kept.rpartition(b"\n")[0].decode().rstrip() + _CUT


def _size(text: str) -> int:
    return len(text.encode())


def _this_gate(environment: Mapping[str, str]) -> tuple[str, str]:
    """Its identity, which is the same when the job runs again, and its section."""
    inputs = json.loads(environment["ACTION_INPUTS"])
    matrix = json.loads(environment["ACTION_MATRIX"] or "null") or {}
    job = [environment["GITHUB_WORKFLOW"], environment["GITHUB_JOB"], *map(str, matrix.values())]
    step = [inputs[name] for name in ("mode", "args", "base", "head", "history", "driver-version")]
    gate = hashlib.sha256(ascii([job, step]).encode()).hexdigest()[:12]

    # `args` is left out of the title: it may hold a secret, which only the log would mask.
    title = " ".join(" / ".join([*job, inputs["mode"]]).split())[:_LONGEST_TITLE]
    literal = "".join(c if c.isalnum() or c == " " else f"&#{ord(c)};" for c in title)
    run = "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}"
    file = Path(environment["RUNNER_TEMP"], "sycl-bench", "report.md")
    report = "sycl-bench gave no verdict; the run has the cause."
    if file.exists():
        report = file.read_text(encoding="utf-8", errors="replace")
        file.unlink()
    if token := environment["ACTION_TOKEN"]:  # The job may have given it to the benchmark.
        report = report.replace(token, "***")
    report = report.replace(_MARK, "<!--  sycl-bench ")  # A report cannot start a section.
    link = f"[run]({run.format_map(environment)})"
    return gate, f"### <code>{literal}</code> ({link})\n\n{report}".rstrip()


def _explain(error: Exception) -> str:
    """Never the server's own words or a header, which could hold the token."""
    if isinstance(error, HTTPError):
        if error.code in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
            return (
                f"GitHub answered {error.code}. The job needs `pull-requests: write`, which a "
                "pull request from a fork does not get"
            )
        return f"GitHub answered {error.code}"
    if isinstance(error, CommentError):
        return str(error)
    if isinstance(error, OSError):
        return f"the request failed ({type(getattr(error, 'reason', error)).__name__})"
    return "GitHub's answer could not be read"


def main(environment: Mapping[str, str]) -> None:
    event = json.loads(Path(environment["GITHUB_EVENT_PATH"]).read_bytes()).get("pull_request")
    if not event:
        print("This event has no pull request to comment on.")
        return
    url = "{GITHUB_API_URL}/repos/{GITHUB_REPOSITORY}".format_map(environment)
    request = PullRequest(url, event["number"], environment["ACTION_TOKEN"])
    gate, section = _this_gate(environment)
    try:
        publish(request, event["head"]["sha"], gate, section)
    except (CommentError, OSError, HTTPException, ValueError, KeyError, TypeError) as error:
        print(
            f"::warning title=sycl-bench::The comment was not updated: {_explain(error)}. "
            "The job summary has the result."
        )


if __name__ == "__main__":
    main(os.environ)
