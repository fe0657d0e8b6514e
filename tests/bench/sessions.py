"""Many sessions, long sessions, and long runs."""

import itertools
import time
from statistics import median

from tests.bench.client import Session
from tests.bench.model import call, say
from tests.bench.rig import milliseconds, scenario


def stored_session(rig, turns):
    """One made by real turns, whose server has exited."""
    server = rig.server(mode="plan")
    session = server.new_session()
    for number in range(turns):
        session.turn(f"Question {number} about the parser")
    server.close()
    return session.id


@scenario(100, 1000, 10_000)
def many_sessions(rig, count):
    original = stored_session(rig, 5)
    log = (rig.home / "sessions" / f"{original}.jsonl").read_bytes()
    for number in range(1, count):
        (rig.home / "sessions" / f"s{number}.jsonl").write_bytes(log.replace(b"parser", b"topic%d." % number))
    server = rig.server()
    server.call("model/list")

    def first_page(**params):
        assert server.call("session/list", limit=50, **params)["sessions"]

    rig.time("the first page, with no index yet", first_page)
    time.sleep(0.1)
    rig.time("the first page", first_page, 21)
    with rig.probing(server):
        rig.time("the first search", lambda: first_page(query="topic77."))
        rig.time("a later search", lambda: first_page(query="topic78."), 5)
        rig.time("all sessions", lambda: server.unparsed("session/list"), 3)
        rig.time("`session/new`, then the first page", lambda: (server.new_session(), first_page()), 21)
    rig.time("`seek --list`", lambda: rig.seek("--list"), 5)
    rig.time("`seek sessions list --format=json`", lambda: rig.seek("sessions", "list", "--format=json"), 3)
    return f"{count:,} sessions"


@scenario(2000, 20_000)
def long_session(rig, messages):
    session_id, server = stored_session(rig, messages // 2), rig.server()
    session = Session(server, session_id)
    with rig.probing(server):
        rig.time("`session/resume`", lambda: session.unparsed("session/resume"))
        rig.time("the first turn", session.turn)
        rig.time("a later turn", session.turn, 11)
        rig.time("`session/items`, 1,000 of them", lambda: session.unparsed("session/items"), 3)
        rewind = {"turn": messages // 2, "scope": "conversation"}
        rig.time("a rewind", lambda: session.call("checkpoint/restore", **rewind))
        rig.time("`session/fork`", lambda: session.call("session/fork"))
        rig.time("`session/export`, Markdown", lambda: session.unparsed("session/export"))
        rig.time("`session/export`, HTML", lambda: session.unparsed("session/export", format="html"))
        rig.time("`session/compact`", lambda: session.call("session/compact"))
        rig.figures["memory, MB"] = server.megabytes
    rig.time("`seek sessions show`", lambda: rig.seek("sessions", "show", session_id))
    return f"{messages:,} messages"


@scenario(2, 20)
def streams(rig, count):
    server = rig.server()
    sessions = [server.new_session() for _ in range(count)]
    sessions[0].turn()
    rig.model.default, rig.model.pause = say("word ", times=1000), 0.005
    with rig.probing(server):
        cpu = server.cpu_ms
        for session in sessions:
            session.start()
        for session in sessions:
            session.finish()
        rig.figures["CPU for each 1,000 chunks, at 200 a second"] = (server.cpu_ms - cpu) / count
        for session in sessions:
            session.start()
        time.sleep(0.5)
        stops = [milliseconds(lambda s=s: (s.call("turn/cancel"), s.finish("cancelled"))) for s in sessions]
        rig.figures["from a cancel to the turn's end, at worst"] = max(stops)
    return f"{count} at once"


@scenario(100, 1000)
def long_run(rig, turns):
    """Each turn edits a file and runs a command. A session is closed after 50 turns, as users do."""
    rig.run("git", "init", "-q")
    server, times, memory, numbers = rig.server(), [], [], itertools.count()
    with rig.probing(server):
        for _ in range(turns // 50):
            session = server.new_session()
            for number in itertools.islice(numbers, 50):
                work = [call("write", path="a", content=f"{number}\n"), call("bash", command="cp a b")]
                times.append(milliseconds(lambda s=session, w=work: rig.steps(s, w)))
            session.call("session/close")
            memory.append(server.megabytes)
    rig.figures |= {
        "one of the first 50 turns": median(times[:50]),
        "one of the last 50": median(times[-50:]),
    }
    rig.figures |= {"memory after 50 turns, MB": memory[0], "memory at the end, MB": memory[-1]}
    return f"{turns:,} turns"
