"""`php.watch` reloads the daemon when files change."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

# A user namespace has a limit of its own, which binds no other process.
FEW_WATCHES = ["unshare", "-Ur", "sh", "-c", 'echo 8 >/proc/sys/user/max_inotify_watches && exec "$@"', "sh"]
AT_THE_LIMIT = r"php\.watch: cannot watch \S+/src/\d+: .*raise fs\.inotify\.max_user_watches"


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture
def watching(app, tmp_path):
    """Starts a daemon that answers with what `src/**.txt` and `.env` held when it booted."""
    save(tmp_path / "src/a.txt", "a")
    save(tmp_path / ".env", "")
    boot = f"$seen = shell_exec('cd {tmp_path}; cat $(find src/ -name \"*.txt\" | sort) .env');"
    paths = [str(tmp_path / "src"), str(tmp_path / ".env")]
    return lambda **options: app("echo $GLOBALS['seen'];", boot=boot, settings={"php.watch": paths}, **options)


def wait_for_answer(daemon, text):
    daemon.wait_until(lambda: daemon.get().text == text, f"the answer {text!r}")


def test_edited_code_is_served(serve, mode):
    script = "<?php $run = fn () => print('%s'); oxphp_is_worker() ? oxphp_worker($run) : $run();"
    daemon = serve(
        {"index.php": script % "old"},
        settings={"php.watch": ["public"], "php.entry": "index.php", "php.worker_mode": mode == "worker"},
        ini={"opcache.validate_timestamps": "0"},
    )
    assert daemon.get().text == "old"
    daemon.write("index.php", script % "new")
    wait_for_answer(daemon, "new")
    assert f"{daemon.root}/index.php has changed" in daemon.log()


def test_new_and_moved_directories_are_watched(watching, tmp_path):
    daemon = watching()
    save(tmp_path / "src/new/deep/b.txt", "b")
    wait_for_answer(daemon, "ab")
    save(tmp_path / "src/new/deep/b.txt", "c")
    wait_for_answer(daemon, "ac")
    (tmp_path / "src/new").rename(tmp_path / "src/0")
    wait_for_answer(daemon, "ca")
    (tmp_path / "src/0/deep/b.txt").unlink()
    wait_for_answer(daemon, "a")

    shutil.rmtree(tmp_path / "src")
    daemon.wait_for_log("reload failed.*php.watch: expected a file or a directory at .*: No such file")
    for text in "de":
        save(tmp_path / "src/a.txt", text)
        wait_for_answer(daemon, text)


def test_a_file_is_watched_however_often_it_is_replaced(watching, tmp_path):
    daemon = watching()
    for text in "12":
        save(tmp_path / "next", text)
        (tmp_path / "next").rename(tmp_path / ".env")
        wait_for_answer(daemon, "a" + text)


def test_links_are_followed_but_not_in_circles(watching, tmp_path):
    save(tmp_path / "package/b", "b")
    (tmp_path / "src/package").symlink_to(tmp_path / "package")
    (tmp_path / "package/back").symlink_to(tmp_path / "src")
    daemon = watching()
    save(tmp_path / "package/b", "c")
    daemon.wait_for_log("src/package/b has changed")


def test_a_burst_is_one_reload_and_other_files_are_ignored(watching, tmp_path):
    save(tmp_path / "src/.git/index", "")
    daemon = watching()
    # However slowly the test writes, the daemon finds the changes together.
    server = daemon.server()
    os.kill(server, signal.SIGSTOP)
    threads = Path(f"/proc/{server}/task")
    daemon.wait_until(lambda: all(") T " in each.read_text() for each in threads.glob("*/stat")), "the stop")
    for ignored in ("src/.git/index", "src/.a.txt.swp", "src/a.txt~", "beside"):
        save(tmp_path / ignored, "ignored")
    for number in range(100):
        save(tmp_path / f"src/b{number}.txt", "b")
    os.kill(server, signal.SIGCONT)
    wait_for_answer(daemon, "a" + "b" * 100)

    save(tmp_path / ".env", "!")
    wait_for_answer(daemon, "a" + "b" * 100 + "!")
    assert re.findall(r"([^/]+) has changed", daemon.log()) == ["b0.txt", ".env"]


def test_the_limit_on_watches_is_named(watching, tmp_path):
    daemon = watching(started=False)
    daemon.start(FEW_WATCHES)
    for number in range(10):
        (tmp_path / f"src/{number}").mkdir()
    daemon.wait_for_log("error " + AT_THE_LIMIT)
    save(tmp_path / "src/a.txt", "b")
    wait_for_answer(daemon, "b")
    assert daemon.stop() == 0

    daemon.launch(FEW_WATCHES)
    assert daemon.wait() == 1
    assert re.match("troupe: " + AT_THE_LIMIT, daemon.log())
    daemon.start()
