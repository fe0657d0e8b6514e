"""The commands that need no model."""

import json
import subprocess

from seek_rpc.testing import call
from tests.cli.support import SEEK, Terminal, complaint, output, write
from tests.world import KEY, refused


def two_turns(world):
    """The session stays open, as in an editor."""
    world.script(write("a.txt", "one\n"), "Wrote a.", write("sub/b.txt", "two\n"), "Wrote b.")
    session = world.session()
    session.turn("Write the first file\nwith care")
    session.turn("Write the 第二 file")
    return session


def turn_ends(world, session_id):
    entries = json.loads(output(world.seek("sessions", "show", session_id, "--json")))
    return [entry["sequence"] for entry in entries if "ends_turn" in entry]


def test_sessions_are_listed_searched_and_shown(world):
    session = two_turns(world)
    (world.home / "sessions" / "broken.jsonl").write_text("not a log\n")
    listed = json.loads(output(world.seek("sessions", "list", "--format=json")))
    assert listed == [
        {"id": session.id, "title": "Write the first file", "updated_at_ms": listed[0]["updated_at_ms"]},
        {"id": "broken", "title": None, "updated_at_ms": None},
    ]
    [row] = output(world.seek("sessions", "search", "第二")).splitlines()
    assert row.split("\t")[::2] == [session.id, "2", "Write the first file"]
    shown = output(world.seek("sessions", "show", session.id))
    assert f"\n{turn_ends(world, session.id)[0]}  End of turn 1: completed." in shown.replace("   ", "  ")
    assert "+two" in shown


def test_a_table_fits_the_terminal_and_honours_no_color(world):
    world.script("Yes.")
    world.seek("-p", "A very long title \x1b[31m " * 9)
    with Terminal(world, "--list") as wide:
        assert wide.status() == 0
    header, row = wide.text.split("\n")
    assert (header.split()[0], row[-1], wide.colour_of(row[:8])) == ("ID", "…", "cyan")
    world.env["NO_COLOR"] = "1"
    with Terminal(world, "--list", columns=50) as narrow:
        assert narrow.status() == 0
    assert narrow.text.split("\n")[1].startswith("  A very long title \\x1b[31m")
    assert b"\x1b" not in narrow.raw


def test_a_fork_ends_where_a_turn_does(world):
    session = two_turns(world)
    first, _ = turn_ends(world, session.id)
    fork = ("sessions", "fork", session.id, "--as", "copy")
    assert f"Those that do: {first}, " in complaint(world.seek(*fork, "--through", first - 1))
    assert output(world.seek(*fork, "--through", first, "--notice", f"Mind {KEY}")) == "copy\n"
    assert "already in use" in complaint(world.seek(*fork))
    world.script("Fine.")
    session.server.resume("copy").turn()
    assert "Mind [key hidden]" in world.told
    assert "Wrote a." in world.told
    assert "Wrote b." not in world.told


def test_a_summary_replaces_a_range_for_the_model(world):
    session = two_turns(world)
    world.write({"summary.md": f"\r\nThe gist, and {KEY}.\r\n".encode("utf-8-sig")})
    compact = ("sessions", "compact", session.id, "--file", "summary.md", "--from", 1, "--to")
    first, last = turn_ends(world, session.id)
    assert "open in another process" in complaint(world.seek(*compact, first))
    session.call("session/close")
    assert "goes past the last record" in complaint(world.seek(*compact, last + 1))
    output(world.seek(*compact, first))
    world.script("Fine.")
    session.server.resume(session.id).turn()
    assert "conversation]\\nThe gist, and [key hidden]." in world.told
    assert "Wrote a." not in world.told
    assert "Wrote b." in world.told
    assert KEY.encode() not in world.stored()


def test_a_key_in_a_session_of_the_go_seek_is_not_copied_or_shown(world):
    header = {
        "schema_version": 3,
        "id": "go",
        "created_at": "2026-05-01T10:00:00Z",
        "cwd": str(world.project),
    }
    lines = [header, {"role": "user", "content": f"Use {KEY}"}, {"role": "assistant", "content": "Yes."}]
    (original := world.home / "sessions/go.jsonl").parent.mkdir()
    original.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    assert "Use [key hidden]" in output(world.seek("sessions", "search", "Use"))
    output(world.seek("sessions", "fork", "go"))
    original.unlink()
    assert KEY.encode() not in world.stored()


def test_a_mistyped_id_deletes_nothing(world):
    session = two_turns(world)
    session.call("session/close")
    assert "no session nope" in complaint(world.seek("sessions", "delete", session.id, "nope"))
    output(world.seek("sessions", "delete", session.id))
    with refused("not_found"):
        session.server.resume(session.id)


def test_undo_and_redo_work_while_an_editor_has_the_session_open(world):
    session = two_turns(world)
    assert output(world.seek("undo", "--dry-run", "-n", 2)).startswith("Would undo: 2 files")
    assert output(world.seek("undo", "a.txt")) == "Undone: 1 file\n  removed  a.txt\n"
    output(world.seek("undo", "--session", session.id, "b.txt", cwd=world.project / "sub"))
    assert (world.read("a.txt"), world.read("sub/b.txt")) == (None, None)
    world.env["SEEK_API_URL"] = "no URL, and none is needed"
    assert f"nothing to undo. That is in {session.id}" in complaint(world.seek("undo"))
    output(world.seek("redo"))
    assert (world.read("a.txt"), world.read("sub/b.txt")) == (None, "two\n")
    world.script("I see.")
    session.turn()
    assert "[Files changed by the user]" in world.told


def test_a_conflict_changes_nothing_unless_forced(world):
    two_turns(world)
    world.write({"sub/b.txt": "mine\n"})
    assert "sub/b.txt" in complaint(world.seek("checkpoint", "restore", "1"))
    assert world.read("a.txt") == "one\n"
    output(world.seek("checkpoint", "restore", "--force", "last"))
    assert (world.read("a.txt"), world.read("sub/b.txt")) == ("one\n", None)
    assert "its turns are 1 to 2" in complaint(world.seek("checkpoint", "restore", "3"))


def test_checkpoints_are_listed_and_pruned(world):
    two_turns(world)
    assert output(world.seek("checkpoint", "prune", "--keep", 1)).startswith(
        "Pruned 1 checkpoint and 1 change"
    )
    assert [each["turn"] for each in json.loads(output(world.seek("checkpoint", "list", "--json")))] == [2]


def test_a_piped_diff_is_exact_enough_to_apply(world):
    world.commit({"w.txt": (before := "a\r\n\x1b[1mb\r\n")})
    world.script(call("edit", path="w.txt", old_string="a", new_string="c"), "Done.")
    output(world.seek("-p", "Edit"))
    patch = subprocess.check_output([*SEEK, "checkpoint", "diff", "1"], cwd=world.project, env=world.env)
    subprocess.run(["git", "apply", "-R"], input=patch, cwd=world.project, env=world.env, check=True)
    assert world.read("w.txt") == before


def test_doctor_shows_no_key_and_sends_nothing(world):
    world.env["SEEK_API_URL"] = world.endpoint.url.replace("//", "//me:a-long-password@") + "?token=secret"
    world.write(
        {".seek/skills/bad.md": "No front matter", ".mcp.json": '{"mcpServers": {"x": {"command": "x"}}}'}
    )
    report = output(world.seek("doctor"))
    assert ("bad.md was skipped" in report, "x is not trusted yet" in report) == (True, True)
    assert "Set in DEEPSEEK_API_KEY" in report
    assert "It is turned off" in report
    assert not any(secret in report for secret in (KEY, "a-long-password", "secret\n"))
    assert world.endpoint.connections == 0
    done = world.seek("doctor", "--system-prompt-file", "gone.md")
    assert (done.returncode, "fault prompt   Can't read gone.md" in done.stdout) == (1, True)


def test_undo_follows_a_folder_that_has_moved(world):
    world.script(write("a", "new\n"), "Done.")
    output(world.seek("-p", "Go", "--session", "moved"))
    world.project = world.project.rename(world.folder / "elsewhere")
    output(world.seek("undo", "--session", "moved", "--dir", world.project))
    assert world.read("a") is None
