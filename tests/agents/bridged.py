#!/usr/bin/env python3
"""Stands in for an agent with a bridge. The test appends the bridge's lines to `run/says`, or `link` for a new link."""
import json
import os
import subprocess
import sys
import threading
import time
import tty
from pathlib import Path

RUN = Path(os.environ["TMPDIR"])


def note(name, value):
    with open(RUN / name, "a") as file:
        file.write(json.dumps(value) + "\n")


def say(link, line):
    try:
        link.stdin.write(line)
        link.stdin.flush()
    except BrokenPipeError:
        pass


def hear(link):
    for order in map(json.loads, link.stdout):
        if order["type"] == "ping":
            say(link, b'{"type": "pong"}\n')
        note("orders", order)


def keys():
    tty.setraw(0)
    while key := os.read(0, 100):
        note("keys", key.decode())


if sys.argv[1:] == ["--version"]:
    sys.exit(print((RUN / "version").read_text()))
says = open(RUN / "says", "a+b")
given = None if os.isatty(0) else sys.stdin.read()
if given is None:
    threading.Thread(target=keys, daemon=True).start()
note("launches", {"words": sys.argv[1:], "settings": os.environ.get("OPENCODE_CONFIG_CONTENT"), "input": given})
line, end = b"", time.time() + 120
while time.time() < end:
    line += says.readline()
    if not line.endswith(b"\n"):
        time.sleep(0.01)
        continue
    if line == b"link\n":
        link = subprocess.Popen([os.environ["UNPARK_PROGRAM"], "bridge"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        threading.Thread(target=hear, args=[link], daemon=True).start()
    elif line.startswith(b"exit "):
        os._exit(int(line[5:]))
    else:
        say(link, line)
    line = b""
