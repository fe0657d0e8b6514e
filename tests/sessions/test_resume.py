import shutil
from itertools import count, pairwise

from seek_rpc.testing import Say, Stall, call
from tests.world import extends, refused

MODELS = ("deepseek-flash", "kimi-k3", "glm-5.3")


def test_a_kill_at_any_event_loses_nothing_seen_and_runs_nothing_twice(world):
    def model(request):
        if request.messages[-1]["content"] != "Go":
            return "Done."
        calls = [
            call("write", path=f"file{moment}", content="a"),
            call("bash", command=f"echo x >> ran{moment}"),
        ]
        return Say("On it.", "Thinking.", [*calls, call("list_dir")])

    world.endpoint.default = model
    server = world.server("--yolo")
    for moment in count(1):
        session = server.new_session()
        session.start()
        events = (
            m
            for m in server.messages(len(server.received))
            if m["method"].startswith(("item/s", "item/c", "turn/"))
        )
        last = next(event for number, event in enumerate(events, 1) if number == moment)
        server.kill()

        server = world.server("--yolo")
        resumed = server.resume(session.id)
        assert [item for item in resumed.history if item in session.items()] == session.items()
        for name in MODELS:
            resumed.call("session/configure", model=name)
            resumed.turn("Again")
            assert len(world.results) in (0, 3)
        assert world.read(f"ran{moment}") in (None, "x\n")
        if last["method"] == "turn/completed":
            break
    assert moment > 14


def test_every_request_extends_the_one_before(world):
    world.write({"AGENTS.md": "Be brief.", "deep/AGENTS.md": "Be deep."})
    session = world.session("--yolo")
    for turn in range(1, 21):
        steps = [call("write", path=f"deep/f{turn}-{step}", content="é\u2028") for step in range(3)]
        world.script(*steps, Say("Hm.", "So.", [call("grep", pattern=f"f{turn}")]), "Done.")
        session.turn(f"Task {turn}")
        if turn % 3 == 0:
            session.call("change/undo")
            world.write({"AGENTS.md": f"Be brief, version {turn}."})
        if turn % 4 == 0:
            session.call("session/configure", mode="edit" if turn % 8 else "yolo")
            session.server.call("memory/save", entry={"name": f"n{turn}", "tagline": "t", "content": "c"})
        if turn % 7 == 0:
            session.server.kill()
            world.env["TZ"] = "UTC+12" if turn == 7 else "UTC-14"  # These two are never on the same day.
            session = world.server().resume(session.id)

    requests = world.endpoint.requests
    assert len(requests) == 100
    assert all(extends(*pair) for pair in pairwise(requests))
    assert world.told.count("Date: ") >= 2
    assert world.told.count("Be deep.") == 1
    assert "version 18" in world.told


def test_one_process_writes_and_others_read_fork_and_take_over(world):
    world.script("First.", Stall("Second"), "Third.")
    session = world.session(mode="yolo")
    session.turn("One")
    session.start("Two")
    session.wait("item/delta")
    other = world.server()
    with refused("locked"):
        other.resume(session.id)
    with refused("locked"):
        other.call("session/delete", session_id=session.id)
    assert other.call("session/items", session_id=session.id)["items"][-1]["text"] == "Two"
    assert other.call("session/fork", session_id=session.id)["session"]["turns"] == 1
    session.server.kill()

    resumed = other.resume(session.id)
    assert resumed.history[-1]["text"] == "Turn 2 was interrupted."
    assert other.received[-2]["params"]["status"] == "interrupted"
    assert resumed.info["mode"] == "edit"
    assert resumed.turn()["turn"] == 3


def test_flags_beat_what_is_stored_and_the_environment_does_not(world):
    session = world.session(model="glm-5.3", mode="plan", effort="low")
    session.server.close()
    world.env["SEEK_MODEL"] = "kimi-k3"
    server = world.server("--effort", "max")
    assert server.call("session/configure", session_id=session.id, title="New")["session"]["effort"] == "low"
    assert server.call("session/fork", session_id=session.id)["session"]["effort"] == "max"
    info = server.resume(session.id).info

    assert (info["model"], info["mode"], info["effort"]) == ("glm-5.3", "plan", "max")
    assert server.new_session().info["model"] == "kimi-k3"


def test_a_renamed_folder_is_found_by_a_phrase_and_keeps_its_undo(world):
    world.script(call("write", path="a", content="1"), "好的")
    session = world.session()
    session.turn("请修复登录页面")
    session.server.close()
    old, world.project = world.project, world.project.rename(world.folder / "renamed")

    server = world.server()
    assert [found["id"] for found in server.call("session/list", query="登录")["sessions"]] == [session.id]
    with refused("wrong_folder", str(old)):
        server.resume(session.id)
    resumed = server.resume(session.id, cwd=str(world.project))
    assert resumed.call("change/undo")["files"] == [{"path": "a", "kind": "delete"}]
    assert len(server.call("session/list", cwd=str(world.project))["sessions"]) == 1
    with refused("wrong_folder", "renamed"):
        server.resume(session.id, cwd=str(world.home))


def test_bad_ids_and_unreadable_logs_are_named(world):
    session = world.session()
    server, logs = session.server, world.home / "sessions"
    (logs / "newer.jsonl").write_text('{"format": "seek-session", "version": 2}\n')
    (logs / "zeroed.jsonl").write_bytes(bytes(100))
    (logs / "sessions/theirs").mkdir(parents=True)
    (logs / "sessions/theirs/openseek_session-theirs.jsonl").write_text(
        '{"version": 1, "system_prompt": ""}\n'
    )
    cases = {
        "missing": ("not_found", "missing"),
        "../config": ("invalid", "letters"),
        "newer": ("unsupported", "newer seek"),
        "zeroed": ("store_damaged", "zeroed"),
        "theirs": ("unsupported", "OpenSeek"),
    }
    for session_id, (kind, saying) in cases.items():
        with refused(kind, saying):
            server.resume(session_id)
    with refused("conflict", "in use"):
        session.call("session/fork", new_id="newer")
    with refused("invalid", "`new_id`"):
        session.call("session/fork", new_id="../config")

    listed = server.call("session/list")["sessions"]
    assert [(each["id"], "damage" in each) for each in listed] == [
        (session.id, False),
        ("zeroed", True),
        ("newer", True),
    ]
    session.call("session/close")
    with refused("not_found", "Resume"):
        session.start()


def test_damage_within_a_log_is_reported_and_the_rest_resumes(world):
    world.script(Say(calls=[call("list_dir"), call("grep", pattern="x")]), "Done.", "Next.")
    session = world.session()
    session.turn()
    session.call("session/close")
    log = world.home / f"sessions/{session.id}.jsonl"
    damaged = log.read_bytes().replace(b'{"type":"answered"', b"\0\0", 1)
    log.write_bytes(damaged + b'{"type":"tur')

    resumed = session.server.resume(session.id)
    resumed.turn()
    assert "1 of its" in resumed.info["damage"]
    assert "was lost" in world.results[0]
    assert log.read_bytes().startswith(damaged)
    assert world.stored("sessions/torn") == b'{"type":"tur'


def test_a_log_cut_during_a_command_or_behind_its_header_resumes(world):
    world.script(call("bash", command="ls"), "Done.", "Afresh.")
    session = world.session()
    session.turn()
    used = session.events("usage/updated")[0]["usage"]
    session.call("session/close")
    log = world.home / f"sessions/{session.id}.jsonl"
    log.write_bytes(log.read_bytes().partition(b'{"type":"answered"')[0])

    command = session.server.resume(session.id).history[1]
    assert (command["type"], command["command"], command["status"]) == ("command_execution", "ls", "failed")
    ended = session.events("turn/completed")[-1]
    assert (ended["status"], ended["usage"]) == ("interrupted", used)

    session.call("session/close")
    log.write_bytes(log.read_bytes().partition(b'"cwd"')[0])
    assert session.server.resume(session.id).turn()["text"] == "Afresh."


def test_a_fork_copies_finished_turns_and_leaves_the_source_alone(world):
    world.script(call("write", path="a", content="1"), "One.", "Two.", "Three.")
    world.configure(mode="ask")
    session = world.session(mode="yolo")
    session.turn("First")
    session.turn("Second")
    before = (log := world.home / f"sessions/{session.id}.jsonl").read_bytes()
    world.write({"AGENTS.md": "New rules."})
    info = session.call("session/fork", through_turn=1, new_id="alt", notice="Try another way.")["session"]
    fork = session.server.resume("alt")

    assert (info["parent_id"], info["mode"], info["usage"]["prompt_tokens"]) == (session.id, "ask", 0)
    assert all(each["created_at"] <= each["updated_at"] for each in (session.info, info))
    assert fork.call("change/list")["changes"] == []
    assert fork.turn("Third")["turn"] == 2
    assert world.endpoint.requests[-1].messages[0]["content"].endswith("New rules.")
    assert [word in world.told for word in ("[session forked]", "Try another way.", "Second")] == [
        True,
        True,
        False,
    ]
    assert log.read_bytes() == before
    assert session.call("session/fork", through_turn=0)["session"]["turns"] == 0
    assert session.command("/branch")["session"]["turns"] == 2
    with refused("not_found", "Turn 9"):
        session.call("session/fork", through_turn=9)


def test_listing_pages_searches_and_rebuilds_its_index(world):
    world.endpoint.default = lambda request: f"About {request.messages[-1]['content'].upper()}ISH things"
    server = world.server()
    sessions = [server.new_session() for _ in range(5)]
    for number, session in enumerate(sessions):
        session.turn(f'topic{number}\n100% "quoted"')

    def titles(**params):
        return [each["title"] for each in server.call("session/list", **params)["sessions"]]

    page = server.call("session/list", limit=3)
    assert titles(limit=3) + titles(cursor=page["next_cursor"]) == [f"topic{n}" for n in (4, 3, 2, 1, 0)]
    assert titles(query='about Topic2 0% "QUOTED"ish') == ["topic2"]
    assert titles(query="%_") == titles(cwd=str(world.home)) == []
    sessions[0].turn("Straße")
    sessions[1].call("session/close")
    sessions[1].call("session/configure", title="Renamed")
    assert titles(query="strasseish") == ["topic0"]
    sessions[2].call("session/delete")
    assert b"topic2" not in world.stored().lower()
    with refused("invalid", "cursor"):
        titles(cursor="next")
    shutil.copy(world.home / f"sessions/{sessions[3].id}.jsonl", world.home / "sessions/copied.jsonl")
    assert (expected := titles()) == ["Renamed", "topic0", "topic4", "topic3", "topic3"]

    (index,) = world.home.rglob("*.sqlite")
    index.write_bytes(bytes(index.stat().st_size))
    assert titles() == expected
    items, cursor = [], None
    while page := sessions[0].call("session/items", limit=3, cursor=cursor):
        items = page["items"] + items
        if not (cursor := page.get("next_cursor")):
            break
    assert items == sessions[0].call("session/resume")["items"]
    assert {oct(path.stat().st_mode)[-3:] for path in (world.home / "sessions").rglob("*")} == {"600", "700"}


def test_an_unsaved_session_undoes_and_leaves_nothing_behind(world):
    world.commit({"a": "1"})
    (scratch := world.folder / "scratch").mkdir()
    world.env["TMPDIR"] = str(scratch)
    world.script(call("bash", command="echo 2 > a"), "Done.")
    session = world.session("--no-save", "--yolo")
    session.turn()
    session.call("change/undo")
    session.server.close()

    assert world.read("a") == "1"
    assert [path.name for path in (*world.home.iterdir(), *scratch.iterdir())] == ["config.json"]
    assert world.git("for-each-ref", "refs/seek") == ""


def test_exports_keep_hostile_text_as_text(world):
    hostile = "<script>alert(1)</script> [x](javascript:alert(1)) ![i](http://127.0.0.1:1/i.png) \x1b[31m ```"
    world.script(call("write", path="<b>.txt", content=hostile), f"**Bold** {hostile}")
    session = world.session()
    session.turn(hostile)
    page, markdown = (session.call("session/export", format=form)["text"] for form in ("html", "markdown"))

    assert "<strong>Bold</strong>" in page
    assert [bad for bad in ("<script", "<img", 'href="javascript', "<b>", "\x1b") if bad in page] == []
    assert "````diff\n" in markdown
    assert session.id in markdown
