import os
import stat
import sys

import pytest

from seek_rpc.core.errors import SeekError
from seek_rpc.workspace.files import make_private_dir, read_user_text, write_atomically
from seek_rpc.workspace.text import decode_like, encode_like

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes and limits")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@posix
def test_an_edit_keeps_modes_and_links(bench):
    root = bench.root
    bench.put({"run.sh": "old", "target": "old", "one": "old and long"})
    (root / "run.sh").chmod(0o755)
    (root / "link").symlink_to("target")
    os.link(root / "one", root / "two")
    for name, old in (("run.sh", "old"), ("link", "old"), ("one", "old and long")):
        bench.ok("edit", path=name, old_string=old, new_string="new")
    assert mode(root / "run.sh") == 0o755
    assert (root / "link").is_symlink()
    assert {path.name: path.read_text() for path in root.iterdir()} == dict.fromkeys(
        ("run.sh", "link", "target", "one", "two"), "new"
    )


@posix
def test_root_keeps_the_owner_and_a_user_respects_a_read_only_file(bench):
    bench.put({"f": "old"})
    if os.getuid() == 0:
        os.chown(bench.root / "f", 1234, 1235)
        bench.ok("write", path="f", content="new")
        status = (bench.root / "f").stat()
        assert (status.st_uid, status.st_gid) == (1234, 1235)
    else:
        (bench.root / "f").chmod(0o444)
        assert "read-only" in bench.fails("write", path="f", content="new")


@posix
@pytest.mark.parametrize("linked", [False, True])
def test_a_write_that_runs_out_of_room_leaves_the_original_whole(bench, linked):
    import resource

    bench.put({"f": "original"})
    if linked:
        os.link(bench.root / "f", bench.root.parent / "twin")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        error = bench.fails("write", path="f", content="x" * 1000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert f"{bench.root / 'f'}: " in error
    assert (os.listdir(bench.root), bench.get("f")) == (["f"], b"original")


@posix
def test_private_folders_and_files(tmp_path):
    make_private_dir(tmp_path / "a" / "b")
    write_atomically(tmp_path / "a" / "f", b"", 0o600)
    assert [mode(tmp_path / name) for name in ("a", "a/b", "a/f")] == [0o700, 0o700, 0o600]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_settings_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "f").write_bytes("é\r\nb\r\n".encode(encoding))
    assert read_user_text(tmp_path / "f") == "é\nb\n"


def test_a_settings_file_that_is_not_unicode_is_named(tmp_path):
    (tmp_path / "config").write_bytes(b"a\ncaf\xe9\n")
    with pytest.raises(SeekError, match="config, line 2"):
        read_user_text(tmp_path / "config")
    with pytest.raises(SeekError, match="absent"):
        read_user_text(tmp_path / "absent")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_buffer_is_saved_like_its_file(encoding):
    original = "café\r\n".encode(encoding)
    saved = encode_like("thé\nx\n", original)
    assert saved == encode_like("thé\r\nx\r\n", original) == "thé\r\nx\r\n".encode(encoding)
    assert decode_like(saved, original) == "thé\r\nx\r\n"
