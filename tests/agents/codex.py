#!/usr/bin/python3
"""A stand-in for Codex. It holds the same locks and rollouts open, and fills them with the real client's records.

`codex.json` in its folder steers it: `failure` names a fixture, which applies `until` an epoch; `model`; `deaf` leaves
the queue unread; `old` has no `queue`; `no_goals` has the app server refuse; `window` is the five-hour window that answers
report. Every byte that it is sent goes to `keys`, and every command line to `launches`.
"""

import json
import os
import select
import sys
import time
import tty
import uuid
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, TextIO

Record = dict[str, Any]

FOLDER = Path(os.environ["UNPARK_STAND_IN"])
FIXTURES = Path(__file__).resolve().parents[2] / "agents/tests/agents/fixtures/codex"
HOME = Path.home() / ".codex"
# Earlier threads stay open, as in the real client.
HELD: list[TextIO] = []


def steering() -> Record:
    path = FOLDER / "codex.json"
    return json.loads(path.read_text()) if path.exists() else {}


def fixture(name: str) -> list[Record]:
    return [json.loads(line) for line in (FIXTURES / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()]


def hold(path: Path) -> TextIO:
    path.parent.mkdir(parents=True, exist_ok=True)
    HELD.append(path.open("a", buffering=1))
    return HELD[-1]


def log(name: str, text: str) -> None:
    with (FOLDER / name).open("a", newline="") as file:
        file.write(text)


def new_id() -> str:
    return str(uuid.UUID(f"{int(time.time() * 1000):012x}{uuid.uuid4().hex[12:]}"))


def workplace() -> str:
    return os.path.abspath(sys.argv[sys.argv.index("-C") + 1] if "-C" in sys.argv else ".")


def new_rollout(name: str) -> Path:
    return HOME / time.strftime(f"sessions/%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S-{name}.jsonl")


def rollout_of(thread: str) -> Path | None:
    return max(HOME.glob(f"sessions/*/*/*/rollout-*-{thread}*.jsonl"), default=None)


class Thread:
    def __init__(self, thread: str | None = None, source: object = "cli") -> None:
        self.id = thread or new_id()
        self.source = source
        self.tokens = 0
        lock = HOME / f"thread-writer-locks/{self.id}.lock"
        lock.unlink(missing_ok=True)
        self.lock = hold(lock)
        path = rollout_of(self.id)
        self.rollout = hold(path) if path else None

    def write(self, record: Record) -> None:
        time.sleep(0.002)
        print(json.dumps({**record, "timestamp": datetime.now(timezone.utc).isoformat()}), file=self.rollout)

    def opening(self) -> Record:
        meta = fixture("limit")[0]
        meta["payload"].update(id=self.id, cwd=workplace(), source=self.source, originator="codex-tui")
        return meta

    def open_rollout(self) -> None:
        if not self.rollout:
            path = rollout_of(self.id)
            self.rollout = hold(path or new_rollout(self.id))
            if not path:
                self.write(self.opening())

    def rewind(self) -> None:
        """The new file is there before it is held open."""
        if self.rollout:
            self.rollout.close()
        (FOLDER / "rewound").write_text(json.dumps(self.opening()) + "\n")
        (FOLDER / "rewound").rename(new_rollout(f"{self.id}_{new_id()}"))
        self.rollout = None

    def turn(self, prompt: str, failure: str | None = None) -> str | None:
        """Gives the answer, or None if the turn failed."""
        steer, answer, turn = steering(), f"Done: {prompt}", str(uuid.uuid4())
        failure = failure or (steer.get("failure") if time.time() < steer.get("until", 0) else None)
        _, *records = fixture(failure or "limit-resume-interrupt")
        if not failure:
            ends = [index + 1 for index, record in enumerate(records) if record["payload"].get("type") == "task_complete"]
            records = records[ends[0] : ends[1]]
        self.open_rollout()
        for record in records:
            payload = record["payload"]
            message = payload.get("item", payload)
            for part in message.get("content", []):
                part["text"] = prompt if message["type"] == "UserMessage" or message.get("role") == "user" else answer
            for window in (payload.get("rate_limits") or {}).values():
                if isinstance(window, dict) and window.get("used_percent") == 100:
                    window["resets_at"] = steer.get("until", int(time.time()) + 1)
            if "window" in steer and payload.get("info"):
                self.tokens += payload["info"]["last_token_usage"]["total_tokens"]
                payload["info"]["total_token_usage"]["total_tokens"] = self.tokens
                payload["rate_limits"]["primary"].update(steer["window"])
            if "turn_id" in payload:
                payload["turn_id"] = turn
            if record["type"] == "turn_context":
                payload["cwd"] = workplace()
            if "model" in payload:
                payload["model"] = steer.get("model", "usual")
            self.write(record)
        return None if failure else answer


def queue(thread: str, message: str) -> int:
    if not rollout_of(thread):
        print(f"Error: no rollout found for thread id {thread}", file=sys.stderr)
        return 1
    draft = FOLDER / f"draft-{os.getpid()}"
    draft.write_text(message)
    draft.rename(FOLDER / f"queued-{thread}-{time.time_ns()}")
    return 0


def app_server() -> int:
    """Knows of one goal, which is in the file `goal`. A thread's process would take it up once it is active."""
    for request in map(json.loads, sys.stdin):
        goal = json.loads((FOLDER / "goal").read_text())
        if request["method"] == "thread/goal/set":
            goal["status"] = request["params"]["status"]
            (FOLDER / "goal").write_text(json.dumps(goal))
        if "id" in request:
            reply = {"error": {"message": "no goals here"}} if steering().get("no_goals") else {"result": {"goal": goal}}
            print(json.dumps({"method": "account/updated"}), json.dumps({"id": request["id"], **reply}), sep="\n", flush=True)
    return 0


def headless(thread: Thread, prompt: str, as_json: bool) -> int:
    # The real client takes about this long to start on a turn.
    time.sleep(0.5)
    answer = thread.turn(prompt)
    if as_json:
        for kind in ["thread.started", *(["turn.completed"] if answer else ["error", "turn.failed"])]:
            print(json.dumps({"type": kind}))
    elif answer:
        print(answer)
    return 0 if answer else 1


def interactive(thread: Thread) -> int:
    tty.setcbreak(0)
    print("stand-in for Codex", flush=True)
    threads, typed = [thread], ""
    while True:
        if select.select([0], [], [], 0.3)[0]:
            keys = os.read(0, 4096).decode()
            if not keys:
                return 1
            log("keys", keys)
            typed += keys
        elif not steering().get("deaf"):
            for each in threads:
                for path in sorted(FOLDER.glob(f"queued-{each.id}-*")):
                    message = path.read_text()
                    path.unlink()
                    each.turn(message)
        while "\n" in typed:
            line, typed = typed.split("\n", 1)
            if line == "/new":
                thread = Thread()
                threads.append(thread)
            elif line == "/back":
                thread = threads[0]
            elif line == "/unload":
                thread.lock.close()
                Path(thread.lock.name).unlink()
            elif line == "/goal":
                thread.write({"type": "event_msg", "payload": {"type": "thread_goal_updated"}})
            elif line == "/open":
                thread.open_rollout()
            elif line == "/rewind":
                thread.rewind()
            elif line == "/interrupt":
                thread.write(fixture("limit-resume-interrupt")[-1])
            elif line == "/subagent":
                Thread(source={"subagent": {"thread_spawn": {"parent_thread_id": thread.id}}}).turn("help", "limit")
            else:
                thread.turn(line)
            print(f"took <{line}>", flush=True)


def main(arguments: list[str]) -> int:
    if arguments == ["--version"]:
        print("codex-cli 0.177.3")
        return 0
    if arguments == ["--help"]:
        print("Commands:\n  exec" + ("" if steering().get("old") else "\n  queue\nOptions:\n  --no-daemon"))
        return 0
    log("launches", json.dumps(arguments) + "\n")
    if arguments[:1] == ["queue"]:
        return queue(arguments[-2], arguments[-1].removeprefix("--message="))
    if "--managed-daemon" in arguments:
        # The real one has no terminal. Here, what is typed stands for what its windows ask of it.
        hold(HOME / "app-server-daemon/daemon.pid").write(json.dumps({"pid": os.getpid()}) + "\n")
    elif arguments[:1] == ["app-server"]:
        return app_server()
    thread = Thread(arguments[arguments.index("resume") + 1] if "resume" in arguments else None)
    return headless(thread, arguments[-1], "--json" in arguments) if "exec" in arguments else interactive(thread)


sys.exit(main(sys.argv[1:]))
