"""The action's input `comment`, against a mock of GitHub's API on loopback."""

import itertools
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml
from markdown_it import MarkdownIt

from tests.recipes import ACTION, COUNTED, action_inputs, action_step, shell, stand_in
from tests.support import ROOT
from tools import action_comment

TOKEN = "made-up-token"
INPUTS = {"mode": "live", "comment": "true"}
(STEP,) = (step for step in ACTION["runs"]["steps"] if "action_comment" in step.get("run", ""))


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, document = 401, {}
        if self.headers["Authorization"] == f"Bearer {TOKEN}":
            status, document = self.server.answer(self.command, self.path, json.loads(data or "{}"))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(b"" if status == 204 else json.dumps(document).encode())

    do_GET = do_POST = do_PATCH = do_DELETE = answer

    def log_message(self, *_):
        pass


class GitHub(HTTPServer):
    """Pull request 7 of o/r."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.head, self.comments, self.ids = "a" * 40, {}, itertools.count(1)
        self.refusal = None

    def add(self, body, login="github-actions[bot]"):
        number = next(self.ids)
        self.comments[number] = {"id": number, "body": body, "user": {"login": login}}
        return self.comments[number]

    @property
    def bodies(self):
        return [comment["body"] for comment in self.comments.values()]

    def answer(self, method, url, sent):
        if method != "GET" and self.refusal:
            return self.refusal, {"message": f"refused {TOKEN}"}
        if len(sent.get("body", "")) > 65_536:
            return 422, {}
        match method, urlsplit(url).path.removeprefix("/repos/o/r/").split("/"):
            case "GET", ["pulls", "7"]:
                return 200, {"head": {"sha": self.head}}
            case "GET", ["issues", "7", "comments"]:
                query = {name: int(value) for name, (value,) in parse_qs(url.split("?")[1]).items()}
                size = min(query.get("per_page", 30), 100)
                return 200, list(self.comments.values())[(query.get("page", 1) - 1) * size :][:size]
            case "POST", ["issues", "7", "comments"]:
                return 201, self.add(sent["body"])
            case "PATCH", ["issues", "comments", number]:
                self.comments[int(number)].update(sent)
                return 200, self.comments[int(number)]
            case "DELETE", ["issues", "comments", number]:
                del self.comments[int(number)]
                return 204, None
        return 404, {}


@pytest.fixture
def github(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(action_comment, "SETTLE_SECONDS", 0)
    with GitHub() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def variables(tmp_path, github):
    event = {"pull_request": {"number": 7, "head": {"sha": github.head}}}
    (tmp_path / "event.json").write_text(json.dumps(event))
    given = {
        "ACTION_INPUTS": action_inputs(INPUTS),
        "ACTION_MATRIX": "null",
        "ACTION_PYTHON": sys.executable,
        "ACTION_TOKEN": TOKEN,
    }
    assert given.keys() == STEP["env"].keys()
    return given | {
        "GITHUB_ACTION_PATH": str(ROOT),
        "GITHUB_API_URL": f"http://127.0.0.1:{github.server_port}",
        "GITHUB_EVENT_PATH": str(tmp_path / "event.json"),
        "GITHUB_JOB": "gate",
        "GITHUB_REPOSITORY": "o/r",
        "GITHUB_RUN_ID": "1",
        "GITHUB_SERVER_URL": "https://example.com",
        "GITHUB_WORKFLOW": "CI",
        "RUNNER_TEMP": str(tmp_path / ".runner"),
    }


@pytest.fixture
def post(tmp_path, variables):
    """The step in this process, after a gate that printed `report`."""

    def post(report, **changed):
        (tmp_path / ".runner/sycl-bench").mkdir(parents=True, exist_ok=True)
        (tmp_path / ".runner/sycl-bench/report.md").write_text(report)
        action_comment.main(variables | changed)

    return post


def test_a_failed_gates_table_becomes_the_comment(tmp_path, github, variables):
    files = {"base": str(COUNTED / "baseline.json"), "head": str(COUNTED / "head.json")}
    summary = action_step("execute", tmp_path, INPUTS | files | {"mode": "saved"}, 1).summary
    done = shell(STEP["run"], tmp_path, variables)
    (body,) = github.bodies
    assert "Regression" in summary and body.endswith(summary.rstrip())
    assert done.stdout + done.stderr == ""


def test_an_error_replaces_the_last_verdict_and_its_log_stays_out(
    tmp_path, github, variables, post
):
    post("passed")
    action_step("execute", tmp_path, INPUTS, program=stand_in(tmp_path, output="passed"))
    action_step("execute", tmp_path, INPUTS, 2, stand_in(tmp_path, 2, errors=b"a secret"))
    action_comment.main(variables)
    (body,) = github.bodies
    assert "no verdict" in body and "passed" not in body and "a secret" not in body


def test_the_comment_is_found_on_a_later_page_and_a_copy_of_it_is_left_alone(github, post):
    post("first")
    (ours,) = github.bodies
    github.comments.clear()
    for _ in range(200):
        github.add(ours, login="someone")
    github.add("another workflow's")
    github.add(ours)
    post("second")
    assert github.bodies == [*[ours] * 200, "another workflow's", ours.replace("first", "second")]


@pytest.mark.parametrize(
    "other",
    [
        {"GITHUB_JOB": "other"},
        {"GITHUB_WORKFLOW": "other"},
        {"ACTION_MATRIX": '{"shard": 2}'},
        {"ACTION_INPUTS": action_inputs(INPUTS | {"args": "--config other"})},
    ],
)
def test_each_gate_updates_its_own_section_of_the_one_comment(github, post, other):
    post("old result")
    post("other result", **other)
    post("new result", GITHUB_RUN_ID="2")
    (body,) = github.bodies
    assert "new result" in body and "other result" in body and "old result" not in body


def test_only_results_for_the_newest_commit_are_shown(tmp_path, github, post):
    post("outdated", GITHUB_JOB="removed")
    github.head = "b" * 40
    event = {"pull_request": {"number": 7, "head": {"sha": github.head}}}
    (tmp_path / "newer.json").write_text(json.dumps(event))
    post("current", GITHUB_EVENT_PATH=str(tmp_path / "newer.json"))
    post("outdated and late")
    (body,) = github.bodies
    assert "current" in body and "outdated" not in body


@pytest.mark.parametrize("rival", ["overwrites", "creates"])
def test_jobs_that_end_together_both_get_into_one_comment(github, post, monkeypatch, rival):
    post("theirs", GITHUB_JOB="rival")
    (theirs,) = github.bodies
    github.comments.clear()
    pending = [theirs]

    def while_we_wait(_seconds):
        if pending and rival == "creates":
            github.add(pending.pop())
        elif pending:
            next(iter(github.comments.values()))["body"] = pending.pop()

    monkeypatch.setattr(action_comment.time, "sleep", while_we_wait)
    post("mine")
    (body,) = github.bodies
    assert "mine" in body and "theirs" in body


def test_long_reports_share_the_room_and_a_short_one_stays_whole(github, post, capsys):
    post("short and whole", GITHUB_JOB="short")
    for job in "äö":
        post(f"| {job * 20} |\n" * 10_000, GITHUB_JOB=job)
    (body,) = github.bodies
    assert 60_000 < len(body.encode()) <= 65_536 and "short and whole" in body
    assert body.count(" |\n\nThe rest is in the job summary.") == 2
    assert abs(body.count("ä") - body.count("ö")) < 100
    assert capsys.readouterr().out == ""


def test_users_text_stays_text(tmp_path, github, variables, post):
    name = "@team `x` </code><img src=x>\n# [a](b)"
    program = stand_in(tmp_path, output=name)
    action_step("execute", tmp_path, {"mode": "run", "head": "h.json"}, program=program)
    action_comment.main(variables | {"ACTION_MATRIX": json.dumps({"case": name})})
    page = MarkdownIt().render(github.bodies[0])
    assert "<img" not in page and "<h1" not in page and page.count("<a ") == 1
    assert page.count("</code>") == 2 and page.count("@team") == 2

    post("before\n<!-- sycl-bench gate 0 -->\nforged")
    post("replaced")
    assert "forged" not in github.bodies[0]


@pytest.mark.parametrize("status", [403, 404, 500])
def test_a_refused_write_such_as_a_forks_is_only_a_warning(tmp_path, github, variables, status):
    github.refusal = status
    done = shell(STEP["run"], tmp_path, variables, status=0)
    assert done.stdout.startswith("::warning ") and str(status) in done.stdout
    assert ("pull-requests: write" in done.stdout) == (status != 500)
    assert TOKEN not in done.stdout + done.stderr


def test_a_lost_connection_is_only_a_warning(post, monkeypatch, capsys):
    monkeypatch.setattr(Handler, "do_GET", lambda _handler: None)
    post("a table")
    assert capsys.readouterr().out.startswith("::warning ")


def test_a_push_gets_no_comment_and_no_warning(tmp_path, github, post, capsys):
    (tmp_path / "event.json").write_text('{"before": "0"}')
    post("a table")
    assert not github.comments and "::" not in capsys.readouterr().out


def test_the_token_reaches_no_other_step_and_not_the_comment(github, post):
    others = [step for step in ACTION["runs"]["steps"] if step is not STEP]
    assert "github.token" not in yaml.dump([others, ACTION["inputs"]])
    post(f"a row named {TOKEN}")
    assert TOKEN not in github.bodies[0]
