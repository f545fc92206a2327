"""Where session files go. `make test-install` restarts the real unit."""

import os
import stat

import pytest

VISIT = "session_start(); echo $_SESSION['visits'] = ($_SESSION['visits'] ?? 0) + 1;"
COOKIE = {"Cookie": "PHPSESSID=visitor"}


@pytest.fixture
def service(app, tmp_path):
    """Starts a daemon with the variables that systemd gives the unit."""
    return lambda env={}, **options: app(VISIT, env={"STATE_DIRECTORY": tmp_path, "TMPDIR": "", **env}, **options)


def test_sessions_outlast_a_restart_in_a_private_directory(service, tmp_path, mode):
    daemon = service()
    assert daemon.get("/", COOKIE).text == "1"
    assert daemon.stop() == 0
    assert os.listdir(tmp_path / "sessions") == ["sess_visitor"]
    assert stat.S_IMODE((tmp_path / "sessions").stat().st_mode) == 0o700
    daemon.start()
    assert daemon.get("/", COOKIE).text == "2"


@pytest.mark.parametrize("ini", [{}, {"session.gc_probability": "0"}], ids=["default", "debian"])
def test_expired_sessions_are_deleted(service, tmp_path, mode, ini):
    daemon = service(ini=ini)
    expired = tmp_path / "sessions/sess_expired"
    expired.touch()
    os.utime(expired, (0, 0))
    daemon.wait_until(lambda: daemon.get("/", COOKIE).status == 200 and not expired.exists(), "the collection")


@pytest.mark.parametrize("way", ["session.save_path", "sys_temp_dir", "php.ini", "TMPDIR"])
def test_a_chosen_place_is_kept(service, tmp_path, way):
    chosen = tmp_path / "chosen"
    chosen.mkdir()
    (tmp_path / "php.ini").write_text(f"session.save_path = {chosen}")
    options = {"php.ini": {"env": {"PHPRC": tmp_path}}, "TMPDIR": {"env": {"TMPDIR": chosen}}}
    assert service(**options.get(way, {"ini": {way: str(chosen)}})).get("/", COOKIE).text == "1"
    assert os.listdir(chosen) == ["sess_visitor"]
    assert not (tmp_path / "sessions").exists()


def test_a_directory_that_cannot_be_made_stops_the_start(service, tmp_path):
    daemon = service(env={"STATE_DIRECTORY": tmp_path / "missing"}, started=False)
    daemon.launch()
    assert daemon.wait() == 1
    assert f"cannot keep sessions in {tmp_path}/missing/sessions: No such file" in daemon.log()
    (tmp_path / "missing").mkdir()
    daemon.start()
