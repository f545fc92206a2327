"""Debian's Composer with no network. Debian's libraries stand where Packagist's would."""

import json
import shutil
import subprocess

from harness.program import PATIENCE, PROJECT, environment

ADAPTERS = PROJECT / "adapters"


class Project:
    def __init__(self, home, **manifest):
        """`manifest` is the rest of its composer.json."""
        self.home = home
        (home / "offered").mkdir(parents=True)
        repositories = {"packagist.org": False}
        config = {"allow-plugins": {"symfony/runtime": True}}
        (home / "composer.json").write_text(json.dumps({"repositories": repositories, "config": config, **manifest}))

    def offer(self, name, version, code="", **manifest):
        """Makes a package available, whose autoloader runs `code`."""
        folder = self.home / "offered" / name.replace("/", "-")
        folder.mkdir(exist_ok=True)
        (folder / "load.php").write_text(f"<?php {code}")
        own = {"name": name, "version": version, "autoload": {"files": ["load.php"]}}
        (folder / "composer.json").write_text(json.dumps(own | manifest))
        project = json.loads((self.home / "composer.json").read_text())
        project["repositories"][folder.name] = {"type": "path", "url": f"offered/{folder.name}"}
        (self.home / "composer.json").write_text(json.dumps(project))

    def offer_symfony(self, libraries, version):
        """The runtime is the Composer plugin that it is upstream, so it writes vendor/autoload_runtime.php."""
        loads = "require_once 'Symfony/Bundle/FrameworkBundle/autoload.php'; require_once 'Symfony/Component/Dotenv/autoload.php';"
        loads += "require_once 'Symfony/Component/Console/autoload.php';"
        self.offer("symfony/framework-bundle", version, f"set_include_path('{libraries}'); {loads}")
        shutil.copytree(libraries / "Symfony/Component/Runtime", self.home / "offered/symfony-runtime")
        self.offer(
            "symfony/runtime",
            version,
            type="composer-plugin",
            require={"composer-plugin-api": "^2.0"},
            autoload={"psr-4": {"Symfony\\Component\\Runtime\\": "", "Symfony\\Runtime\\Symfony\\Component\\": "Internal/"}},
            extra={"class": "Symfony\\Component\\Runtime\\Internal\\ComposerPlugin"},
        )

    def attempt(self, *arguments):
        env = {"COMPOSER_HOME": self.home / ".composer", "COMPOSER_DISABLE_NETWORK": 1, "COMPOSER_NO_AUDIT": 1}
        return subprocess.run(
            ["/usr/bin/composer", "--no-interaction", *arguments],
            cwd=self.home,
            env=environment(env | {"COMPOSER_ALLOW_SUPERUSER": 1}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=3 * PATIENCE,
        )

    def run(self, *arguments):
        ran = self.attempt(*arguments)
        assert ran.returncode == 0, ran.stdout

    def add_repositories(self, adapters=ADAPTERS):
        """As the manual says to."""
        self.run("config", "repositories.troupe", "path", adapters)
        self.run("config", "repositories.troupe-packages", "path", f"{adapters}/packages/*")

    def require(self, package):
        self.add_repositories()
        self.run("require", f"{package}:*")
