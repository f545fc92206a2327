"""PHP libraries from another suite of Debian, unpacked in the user's cache and never installed."""

import fcntl
import hashlib
import os
import re
import subprocess
import tempfile
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "troupe" / "debian-php"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
LIBRARIES = "usr/share/php"


def libraries(suite, *packages):
    """Gives a directory for `include_path`, with these packages and the PHP libraries that they need.

    It stands for /usr/share/php, so a package's commands are in `../../bin`. Leave the real one out
    of `include_path`, or an optional library may come from there. Delete the cache to get updates.
    """
    home = CACHE / suite
    home.mkdir(parents=True, exist_ok=True)
    root = home / hashlib.sha256(" ".join(sorted(packages)).encode()).hexdigest()[:12]
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not root.exists():
            with tempfile.TemporaryDirectory(dir=home) as scratch:
                unpacked = Path(scratch) / "root"
                for archive in _download(suite, packages, home, Path(scratch)):
                    _run("dpkg-deb", "--extract", archive, unpacked)
                _relocate(unpacked, root)
                unpacked.rename(root)
    return root / LIBRARIES


def _download(suite, packages, home, target):
    """apt checks them against Debian's signed index. Its private lists leave the system's untouched."""
    mirrors = _run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian").split()
    assert mirrors, "apt knows no Debian mirror. Run 'apt-get update'."
    (home / "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirrors[0]} {suite} main\n")
    (home / "lists" / "partial").mkdir(parents=True, exist_ok=True)
    (home / "status").touch()
    options = {
        "Dir::Etc::sourcelist": home / "sources.list",
        "Dir::Etc::sourceparts": "-",
        "Dir::State::lists": home / "lists",
        "Dir::State::status": home / "status",
        "Dir::Cache": home,
        "Acquire::Languages": "none",
        "Acquire::Retries": 3,
    }
    apt = ["apt-get", *(f"-o{name}={value}" for name, value in options.items())]
    _run(*apt, "update", "--error-on=any")
    plan = _run(*apt, "install", "--simulate", "--no-install-recommends", *packages)
    portable = re.findall(r"^Inst (\S+) \((\S+) .*\[all\]\)", plan, re.MULTILINE)
    wanted = {name: version for name, version in portable if name.startswith("php") or name in packages}
    assert wanted.keys() >= set(packages), f"not of Architecture all in {suite}: {set(packages) - wanted.keys()}"
    _run(*apt, "download", *(f"{name}={version}" for name, version in wanted.items()), cwd=target)
    return sorted(target.glob("*.deb"))


def _relocate(unpacked, root):
    """Some autoloaders name /usr/share/php, and would mix the system's versions in."""
    for path in [*(unpacked / LIBRARIES).rglob("*.php"), *unpacked.glob("usr/bin/*")]:
        if path.is_file() and not path.is_symlink():
            code = path.read_bytes()
            moved = re.sub(rb"/usr/share/php\b", lambda _: bytes(root / LIBRARIES), code)
            if moved != code:
                path.write_bytes(moved)


def _run(*command, cwd=None):
    ran = subprocess.run(command, cwd=cwd, env=os.environ | {"LC_ALL": "C"}, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout
