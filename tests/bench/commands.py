"""The other front ends, and the methods and tools that no large input touches."""

import json
import os
import sys
from statistics import median
from unittest.mock import patch

from seek_rpc import Seek
from tests.bench.model import call, say
from tests.bench.rig import milliseconds, scenario

ROUNDS = 9


@scenario(None)
def command_line(rig, _):
    """In rounds, so that the machine's load falls on each command alike."""
    rig.model.replies.append(call("write", path="a.txt", content="text\n"))
    rig.seek("-p", "Write it", "--session", "work")
    prompt = json.dumps({"command": "prompt", "text": "Go"}) + "\n"
    works = {
        "`python -c pass`": lambda: rig.run(sys.executable, "-c", "pass"),
        '`python -c "import pygls.server"`': lambda: rig.run(sys.executable, "-c", "import pygls.server"),
        "`seek serve`, one turn": lambda: rig.seek("serve", "--session", "served", input=prompt),
    }
    for line in (
        "--help",
        "--list",
        "undo --session work",
        "redo --session work",
        "checkpoint list --session work",
        "checkpoint diff 1 --session work",
        "sessions show work",
        "sessions search write",
        "sessions fork work",
        "sessions export work",
        "memory list",
        "mcp",
        "doctor",
        "-p Go",
    ):
        works[f"`seek {line.removesuffix(' --session work')}`"] = lambda line=line: rig.seek(*line.split())
    rounds = [[milliseconds(work) for work in works.values()] for _ in range(ROUNDS)]
    rig.figures |= dict(zip(works, map(median, zip(*rounds, strict=True)), strict=True))
    return "start to exit"


@scenario(None)
def small_calls(rig, _):
    (rig.project / "a.py").write_text("value = 0\n" + "other = 1\n" * 300)
    session = rig.server().new_session()
    server, entry = session.client, {"name": "n", "tagline": "t", "content": "c"}
    session.turn()
    rig.time("a turn over JSON-RPC", session.turn, 21)
    for tool, arguments in (
        ("read", lambda n: {"path": "a.py", "offset": n + 1}),
        (
            "edit",
            lambda n: {"path": "a.py", "old_string": f"value = {n}\n", "new_string": f"value = {n + 1}\n"},
        ),
        ("bash", lambda n: {"command": f"echo {n}"}),
        ("grep", lambda n: {"pattern": f"value|{n}x"}),
    ):
        steps = rig.steps(session, [call(tool, **arguments(n)) for n in range(21)])
        rig.figures[f"a step with `{tool}`"] = median(steps)
    for method, params in (
        ("session/new", {}),
        ("model/list", {}),
        ("auth/set", {"provider": "kimi", "api_key": "sk-bench-9876543210"}),
        ("memory/save", {"entry": entry}),
        ("memory/list", {}),
        ("trust/list", {}),
        ("trust/set", {}),
        ("agent/info", {}),
        ("agent/prompt", {"text": "Go"}),
    ):
        rig.time(f"`{method}`", lambda m=method, p=params: server.call(m, **p), 21)
    rig.model.replies.extend([say('{"candidates": []}')] * 21)
    for method, params in (
        ("session/distill", {}),
        ("session/configure", {"title": "Title"}),
        ("command/list", {}),
        ("command/run", {"line": "/usage"}),
        ("job/list", {}),
        ("checkpoint/list", {}),
        ("checkpoint/prune", {}),
    ):
        rig.time(f"`{method}`", lambda m=method, p=params: session.call(m, **p), 21)

    rig.time("`memory/delete`", lambda: server.call("memory/delete", name=entry["name"]))
    document = {"uri": (rig.project / "a.py").as_uri(), "version": 1}
    server.call("textDocument/didOpen", textDocument=document | {"languageId": "python", "text": ""})
    change = {"textDocument": document, "contentChanges": [{"text": "other = 1\n" * 300}]}
    rig.time("`textDocument/didChange`", lambda: server.call("textDocument/didChange", **change), 21)
    server.call("textDocument/didClose", textDocument=document)

    rig.steps(session, [call("bash", command="echo up; sleep 600", background=True)])
    job = {"job_id": session.call("job/list")["jobs"][0]["id"]}
    rig.time("`job/read`", lambda: server.call("job/read", **job), 21)
    rig.time("`job/stop`", lambda: server.call("job/stop", **job))
    rig.model.replies.append(call("bash", command="sleep 1"))
    session.start()
    rig.time("`turn/steer`", lambda: session.call("turn/steer", input="And this"), 21)
    session.finish()

    acp = rig.server(command="acp")
    acp.call("initialize", protocolVersion=1)
    made = acp.call("session/new", cwd=str(rig.project), mcpServers=[])
    prompt = {"sessionId": made["sessionId"], "prompt": [{"type": "text", "text": "Go"}]}
    rig.time("a turn over ACP", lambda: acp.call("session/prompt", **prompt), 21)

    with patch.dict(os.environ, rig.env, clear=True), Seek() as seek:
        thread = seek.start_thread(cwd=rig.project)
        rig.time("a turn through the Python API", lambda: thread.run("Go"), 21)
    return "median"
