"""`troupe init`, `troupe serve DIR`, and the troupe.yaml that is found without being named."""

import os
import re
import resource
import shutil
import subprocess
from pathlib import Path
from urllib.parse import quote

import pytest

from harness import apps
from harness.program import PROJECT
from harness.projects import TypedDaemon, contents, copy_skeleton, troupe, write_files

FRAMEWORKS = ["laravel", "symfony"]
SAYS_ITS_NAME = "<?php echo 'ran ', $_SERVER['SCRIPT_NAME'];"


@pytest.fixture
def project(tmp_path):
    """Its name would break a shell command or a YAML file that did not quote it."""
    (path := tmp_path / "ann's: #1 $café").mkdir()
    return path


@pytest.fixture
def typed(tmp_path_factory):
    daemons = []

    def start(*words, cwd=None, env=None, has_own_binary=False):
        home = tmp_path_factory.mktemp("troupe")
        daemons.append(daemon := TypedDaemon(home, words, cwd or home, env))
        if has_own_binary:
            daemon.use_own_binary()
        daemon.start()
        return daemon

    yield start
    statuses = [daemon.stop() for daemon in daemons]
    print(*(daemon.log() for daemon in daemons))
    assert statuses == [0] * len(daemons)


@pytest.fixture(params=["init", "directory"])
def either_way(request, typed):
    """Asking for this runs the test with `troupe init && troupe serve`, and with `troupe serve DIR`."""

    def start(project, **options):
        if request.param == "directory":
            return typed(project, **options)
        init(project)
        return typed(cwd=project, **options)

    start.writes = request.param == "init"
    return start


def init(project):
    ran = troupe("init", cwd=project)
    assert (ran.returncode, ran.stderr) == (0, "")
    return ran.stdout


def failure(ran, status=1):
    assert (ran.returncode, ran.stdout) == (status, "")
    return ran.stderr


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def assert_skeleton_works(site, framework, in_worker_mode):
    """Gives the framework's version."""
    ann, bob = apps.Browser(site.address), apps.Browser(site.address)
    assert ann.get("/").text == f"Welcome to Playbill on {framework.title()}\n"
    assert ann.get("/hello/ann").text == "Hello, ann"
    assert [each.get("/visits").text for each in (ann, ann, bob, ann)] == ["1", "2", "1", "3"]
    assert ann.get("/robots.txt").text == "User-agent: *\n"
    for path in ("/missing", "/.env", "/composer.json", "/troupe.yaml", "/vendor/autoload.php"):
        assert ann.get(path).status == 404, path
    about = ann.get("/about").json()
    assert (about["adapter"], about["link"]) == (in_worker_mode, "http://localhost/hello/ann")
    return about["version"]


# What init finds and writes


@pytest.mark.parametrize(
    "names, found, root",
    [
        ("index.php wp-load.php", "WordPress", "."),
        ("index.php wp-load.php public/index.php", "WordPress", "."),
        ("composer.json web/index.php web/wp-config.php web/wp/wp-load.php", "WordPress", "web"),
        ("artisan bootstrap/app.php public/index.php server.php", "Laravel", "public"),
        ("bin/console src/Kernel.php public/index.php", "Symfony", "public"),
        ("composer.json public/index.php public/a.css src/A.php", "a plain site with a front controller", "public"),
        ("composer.json index.php src/A.php vendor/autoload.php", "a plain site with a front controller", "."),
        (".htaccess index.php", "a plain site with a front controller", "."),
        ("composer.json public/index.php public/admin/login.php", "a plain site", "public"),
        ("composer.json public/index.php public/docs/index.html", "a plain site", "public"),
        ("index.php", "a plain site", "."),
        ("index.php public/a.css", "a plain site", "."),
        ("index.php public/index.php", "a plain site", "public"),
        ("config.php public_html/index.php", "a plain site", "public_html"),
        ("index.html", "a plain site", "."),
        ("Hello.PHP", "a plain site", "."),
    ],
)
def test_init_says_what_it_found(project, names, found, root):
    write_files(project, dict.fromkeys(names.split(), ""))
    assert init(project).startswith(f"Found {found}, ")
    assert f"\n  document_root: {root}\n" in (project / "troupe.yaml").read_text()
    checked = troupe("check", cwd=project)
    assert (checked.returncode, checked.stderr) == (0, "")


def test_lumen_is_not_given_to_the_laravel_adapter(project):
    write_files(project, {"artisan": "", "bootstrap/app.php": r"<?php return new Laravel\Lumen\Application();", "public/index.php": ""})
    assert init(project).startswith("Found a plain site with a front controller")


def test_the_next_steps_can_be_pasted(project):
    copy_skeleton(project, "plain_skeleton")
    steps = troupe("init", project.name, cwd=project.parent).stdout.split("Next:\n")[1]
    ran = subprocess.check_output(["sh", "-ec", 'troupe() { echo "$* in $PWD"; }\n' + steps], cwd=project.parent, text=True)
    assert ran == f"serve in {project}\n"


@pytest.mark.parametrize("command", ["init", "serve"])
def test_a_directory_with_nothing_to_serve_is_an_error(project, command):
    write_files(project, {"notes.txt": "", "src/A.php": ""})
    before = contents(project)
    assert "found nothing to serve" in failure(troupe(command, ".", cwd=project))
    assert "absent" in failure(troupe(command, "absent", cwd=project), status=2)
    assert "notes.txt" in failure(troupe(command, "notes.txt", cwd=project), status=2)
    assert contents(project) == before


def test_serve_with_nothing_to_go_by_suggests_init(project):
    assert failure(troupe("serve", cwd=project)).endswith('run "troupe init" first\n')
    assert "init" not in failure(troupe("serve", cwd=project, env={"DOCUMENT_ROOT": "/absent"}))


def test_serve_takes_a_directory_or_a_file(project):
    assert "excludes" in failure(troupe("serve", ".", "--config", "a.yaml", cwd=project), status=2)


@pytest.mark.parametrize("make", [lambda file: file.write_text("# mine"), lambda file: file.symlink_to("nowhere")], ids=["file", "link"])
def test_init_leaves_a_project_with_settings_alone(project, make):
    make(copy_skeleton(project, "laravel_skeleton") / "troupe.yaml")
    before = contents(project)
    assert "troupe.yaml is there already" in failure(troupe("init", cwd=project))
    assert contents(project) == before


def test_init_keeps_a_worker_script(project, typed):
    write_files(copy_skeleton(project, "laravel_skeleton"), {"public/worker.php": "<?php // for another server"})
    assert "Wrote public/troupe-worker.php" in init(project)
    assert (project / "public/worker.php").read_text() == "<?php // for another server"
    assert typed(cwd=project).get("/about").json()["adapter"]

    edit(project / "public/troupe-worker.php", "<?php", "<?php // edited")
    before = contents(project)
    (project / "troupe.yaml").unlink()
    assert "Kept public/troupe-worker.php" in init(project)
    assert contents(project) == before


@pytest.mark.parametrize("fails_at", ["public/worker.php", "troupe.yaml"])
def test_a_write_that_fails_leaves_nothing(project, tmp_path, fails_at):
    init(whole := copy_skeleton(tmp_path / "whole", "laravel_skeleton"))
    limit = (whole / fails_at).stat().st_size - 1
    before = contents(copy_skeleton(project, "laravel_skeleton"))
    ran = troupe("init", cwd=project, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert failure(ran) == f"troupe: cannot write {fails_at}: File too large\n"
    assert contents(project) == before


# Laravel and Symfony


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_framework_is_served(project, either_way, framework):
    site = either_way(copy_skeleton(project, f"{framework}_skeleton"))
    assert_skeleton_works(site, framework, in_worker_mode=either_way.writes)
    write_files(project, {"public/app.sqlite": "secret", "public/uploads/a.php": "secret", "public/openapi.yaml": "open"})
    assert [site.get(path).status for path in ("/app.sqlite", "/uploads/a.php", "/openapi.yaml")] == [404, 404, 200]
    assert [site.get(path).status for path in ("/worker.php", "/worker.php/hello/ann")] == [404, 404]
    old_link = site.get("/index.php/hello/ann?a=1")
    if either_way.writes:
        assert (old_link.status, old_link.headers["Location"]) == (308, "/hello/ann?a=1")
    else:
        assert old_link.text == "Hello, ann"


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_what_init_wrote_works_in_another_checkout(project, tmp_path, typed, framework):
    for folder in ("lang", "templates"):
        (project / folder).mkdir()
    init(copy_skeleton(project, f"{framework}_skeleton"))
    written = (project / "troupe.yaml").read_text() + (project / "public/worker.php").read_text()
    assert str(tmp_path) not in written and str(PROJECT) not in written
    # Git would bring neither empty folders nor .env.
    moved = shutil.move(project, tmp_path / "moved")
    subprocess.run(["find", moved, "-type", "d", "-empty", "-delete"], check=True)
    variables = dict(line.split("=") for line in (moved / ".env").read_text().split())
    (moved / ".env").unlink()
    assert_skeleton_works(typed(moved, env=variables), framework, in_worker_mode=True)


@pytest.mark.parametrize("framework, code", [("laravel", "routes/web.php"), ("symfony", "src/Controller/Pages.php")])
def test_an_edit_shows(project, either_way, framework, code):
    copy_skeleton(project, f"{framework}_skeleton")
    site = either_way(project)
    assert site.get("/hello/ann").text == "Hello, ann"
    edit(project / code, "Hello,", "Goodbye,")
    site.wait_until(lambda: site.get("/hello/ann").text == "Goodbye, ann", "the edit to show")
    edit(project / ".env", "Playbill", "Encore")
    site.wait_until(lambda: "Encore" in site.get("/").text, "the new .env to show")


def test_a_variable_turns_the_watch_off(project):
    init(copy_skeleton(project, "laravel_skeleton"))
    assert "/routes" in troupe("check", cwd=project).stdout
    assert "\n  watch: []\n" in troupe("check", cwd=project, env={"PHP_WATCH": "off"}).stdout


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_missing_dependencies_are_named(project, framework):
    shutil.rmtree(copy_skeleton(project, f"{framework}_skeleton") / "vendor")
    message = r'dependencies .*are not installed: run "composer install"'
    assert re.search(message, failure(troupe("serve", ".", cwd=project)))
    assert "composer install  # the dependencies are not installed" in init(project)
    assert re.search(message, failure(troupe("serve", cwd=project)).splitlines()[-1])


def test_a_front_controller_that_uses_symfonys_runtime_is_run(project, either_way):
    template = Path("/usr/share/php/Symfony/Component/Runtime/Internal/autoload_runtime.template").read_text()
    loader = template.replace("%runtime_class%", r"Symfony\Component\Runtime\SymfonyRuntime::class")
    index = r"""<?php
        require_once dirname(__DIR__) . '/vendor/autoload_runtime.php';
        return function (array $context) {
            $_ENV['APP_NAME'] = 'Encore';
            return new App\Kernel($context['APP_ENV'], (bool) $context['APP_DEBUG']);
        };"""
    files = {"vendor/autoload_runtime.php": loader.replace("%runtime_options%", "['project_dir' => dirname(__DIR__)]"), "public/index.php": index}
    write_files(copy_skeleton(project, "symfony_skeleton"), files)
    edit(project / "vendor/autoload.php", "\nspl_autoload", "\nrequire_once 'Symfony/Component/Runtime/autoload.php';\nspl_autoload")
    site = either_way(project)
    assert [site.get("/").text for _ in range(20)] == ["Welcome to Encore on Symfony\n"] * 20
    assert site.get("/about").json()["adapter"] == either_way.writes


def test_a_kernel_may_have_another_namespace(project, typed):
    copy_skeleton(project, "symfony_skeleton")
    edit(project / "src/Kernel.php", "namespace App;", "// Its namespace is not the usual one.\r\nnamespace App\\Shop;")
    edit(project / "vendor/autoload.php", "\nspl_autoload", "\nrequire __DIR__ . '/../src/Kernel.php';\nspl_autoload")
    init(project)
    assert typed(cwd=project).get("/hello/ann").text == "Hello, ann"


def test_the_link_to_laravels_storage_is_followed(project, either_way):
    write_files(copy_skeleton(project, "laravel_skeleton"), {"storage/app/public/a.txt": "public", "storage/app/b.txt": "private"})
    (project / "public/storage").symlink_to(project / "storage/app/public")
    (project / "public/more").symlink_to(project / "storage/app")
    site = either_way(project)
    assert site.get("/storage/a.txt").text == "public"
    assert site.get("/more/b.txt").status == 404


def test_the_applications_own_copy_of_an_adapter_wins(project):
    where = r"echo (new ReflectionClass(Troupe\Adapters\Snapshot::class))->getFileName();"
    write_files(project, {"bare.php": f"<?php {where}", "own.php": f"<?php require $argv[1]; {where}"})
    assert troupe("run", "bare.php", cwd=project).stdout == "troupe:Adapters/Snapshot.php"
    assert troupe("run", "own.php", PROJECT / "adapters/autoload.php", cwd=project).stdout == f"{PROJECT}/adapters/src/Snapshot.php"


# WordPress and plain sites

PRIVATE = """
    .env .git/config .troupe/jobs.sqlite composer.json composer.lock auth.json package.json error_log
    production.env config.yml config/database.ini Backup.SQL backup.sql.gz backup.sql.zip data/app.sqlite
    data/app.sqlite-wal logs/debug.log tls.pem config.php.txt config.php~ config.php.1 config.bak troupe.yaml.orig
    backup.sql.tar.gz backup.sql.7z backup.sql.1 site.dump logs/app.log.1 logs/app.log.2.gz logs/app.log-20301231
    logs/access_log error_log.1 id_rsa push.p12 web.config phpunit.xml
    vendor/composer/installed.json vendor/bin/phpunit vendor/autoload.php vendor/a/b/tool.php
    uploads/a.php uploads/2030/a.PHP uploads/a.phtml
""".split()
PUBLIC = "style.css app.js app.log.js jquery.dump.js manifest.json uploads/a.png uploads/report.zip vendor/bootstrap/a.css .well-known/security.txt".split()


def assert_only_public_files_are_served(site, root, private):
    write_files(root, dict.fromkeys(private, "secret") | dict.fromkeys(PUBLIC, "open"))
    visitor = apps.Browser(site.address)
    assert {name: visitor.get(f"/{name}").status for name in private} == dict.fromkeys(private, 404)
    assert {name: visitor.get(f"/{name}").text for name in PUBLIC} == dict.fromkeys(PUBLIC, "open")
    for path in ("/troupe.yaml", "//composer.json", "/composer%2Ejson", "/uploads/a.php/b.png", "/vendor/a/b/tool.php/x"):
        assert not re.search("secret|document_root", visitor.get(path).text), path


def test_a_plain_site_shows_its_pages_and_nothing_private(project, either_way):
    site = either_way(write_files(copy_skeleton(project, "plain_skeleton"), {"shop/index.php": SAYS_ITS_NAME}))
    assert [site.get(path).text for path in ("/", "/about.php", "/shop/")] == ["Welcome to Playbill on PHP\n", "About us", "ran /shop/index.php"]
    assert_only_public_files_are_served(site, project, PRIVATE)


def test_a_front_controller_takes_every_route_and_no_other_script_runs(project, either_way):
    site = either_way(write_files(project, {"composer.json": "{}", "index.php": SAYS_ITS_NAME, "src/A.php": "secret", "a.css": "css"}))
    write_files(project, {"config/keys.json": "secret", "vendor/a/b/notes.txt": "secret"})
    for path in ("/", "/orders/7", "/openapi.yaml", "/src/A.php"):
        assert site.get(path).text == "ran /index.php"
    assert site.get("/a.css").text == "css"
    assert [site.get(path).status for path in ("/composer.json", "/config/keys.json", "/vendor/a/b/notes.txt")] == [404] * 3


def test_a_folder_that_its_htaccess_closes_stays_closed(project, either_way):
    closed = {
        "old": "Order deny,allow\nDeny from all\n",
        "a/b/new": "\ufeffREQUIRE  all denied\r\n",
        "both": "<IfModule mod_authz_core.c>\n\tRequire all denied\n</IfModule>\n",
        "staff": "AuthType Basic\nRequire valid-user\n",
        'ann\'s "#1": [é], *\n- x': "deny from all",
    }
    left_open = {
        "some": "<FilesMatch \\.php$>\nRequire all denied\n</FilesMatch>\n",
        "most": "Require all denied\n<Files a.txt>\nRequire all granted\n</Files>\n",
        "older": "# Deny from all\nOptions -Indexes\n",
    }
    for folder, text in (closed | left_open).items():
        write_files(project, {"index.html": "", f"{folder}/.htaccess": text, f"{folder}/a.txt": ""})
    site = either_way(project)
    statuses = {folder: site.get(f"/{quote(folder)}/a.txt").status for folder in closed | left_open}
    assert statuses == dict.fromkeys(closed, 404) | dict.fromkeys(left_open, 200)


@pytest.mark.parametrize("command", ["init", "serve"])
def test_a_site_behind_apaches_password_is_not_opened_to_all(project, command):
    write_files(project, {"index.php": "", ".htaccess": "AuthType Basic\r\nRequire valid-user\r\n"})
    before = contents(project)
    assert ".htaccess: it guards the whole site" in failure(troupe(command, ".", cwd=project))
    assert contents(project) == before


def test_an_edit_to_a_cached_page_shows_at_once(project, either_way):
    page = write_files(project, {"index.php": "<?php echo 'first ', +opcache_is_script_cached(__FILE__);"}) / "index.php"
    os.utime(page, (1, 1))
    site = either_way(project)
    assert site.get("/").text == "first 1"
    edit(page, "first", "second")
    assert site.get("/").text.startswith("second")


def test_wordpress_works_and_shows_nothing_private(project, either_way, mariadb):
    root = apps.copy_wordpress(project, mariadb)
    site = either_way(root)
    admin, visitor = apps.Browser(site.address), apps.Browser(site.address)
    apps.install_wordpress(admin)
    admin.get("/wp-login.php")
    assert admin.submit("/wp-login.php", apps.ADMIN).status == 302
    assert admin.get("/wp-admin").headers["Location"] == "/wp-admin/"
    assert "Dashboard" in admin.get("/wp-admin/").text
    assert "Maximum upload file size: 60 MB" in admin.get("/wp-admin/media-new.php").text

    form = admin.get("/wp-admin/options-permalink.php").text
    assert 'value="/%postname%/"' in form and "/index.php/%postname%" not in form
    nonce = re.search('name="_wpnonce" value="(\\w+)', form)[1]
    admin.submit("/wp-admin/options-permalink.php", {"_wpnonce": nonce, "selection": "/%postname%/", "permalink_structure": "/%postname%/"})
    nonce = admin.get("/wp-admin/admin-ajax.php?action=rest-nonce").text
    admin.submit(f"/wp-json/wp/v2/posts?_wpnonce={nonce}", {"title": "wp-config tips", "content": "Keep it safe.", "status": "publish"})
    assert "Keep it safe." in visitor.get("/wp-config-tips/").text
    assert visitor.get("/wp-includes/js/jquery/jquery.min.js").status == 200

    assert visitor.get("/wp-config.php").status == 404
    copies = ["wp-config.php.bak", "wp-config.txt", "wp-config-old.php", "old-wp-config.php", "wp-config.php_2030", "old/wp-config.zip"]
    within = ["wp-content/debug.log", "wp-content/uploads/2030/a.php", "wp-content/plugins/a/vendor/b/tool.php"]
    assert_only_public_files_are_served(site, root, PRIVATE + copies + within)


def test_troupes_own_files_are_hidden_whatever_the_settings(project, typed):
    write_files(project, {"site[1].txt": "{state_dir: state, http: {document_root: .}}", "state/key": "secret", "a.txt": "open"})
    site = typed("--config", "site[1].txt", cwd=project)
    assert [site.get(path).status for path in ("/site%5B1%5D.txt", "/state/key", "/a.txt")] == [404, 404, 200]


# Which settings are used


def settings_that_answer(text):
    return {"troupe.yaml": f"{{http: {{document_root: .}}, rules: [{{respond: {text}}}]}}"}


def test_serving_a_directory_writes_nothing_into_it(project, typed):
    before = contents(copy_skeleton(project, "plain_skeleton"))
    site = typed(".", cwd=project)
    assert site.get("/about.php").text == "About us"
    assert f"serving {project}" in site.log()
    assert site.run_reload() == (0, "")
    assert site.stop() == 0 and contents(project) == before


def test_variables_override_what_is_worked_out(project, typed):
    site = typed(copy_skeleton(project, "plain_skeleton"), env={"ENTRY_FILE": "about.php"})
    assert site.get("/").text == "About us"


def test_a_reload_follows_the_link_to_a_directory(project, typed):
    write_files(project, {"1/index.php": "first", "2/public/index.php": "second"})
    (project / "current").symlink_to("1")
    site = typed("current", cwd=project)
    (project / "next").symlink_to("2")
    (project / "next").rename(project / "current")
    assert site.get("/").text == "first"
    assert site.run_reload() == (0, "")
    site.server()
    assert site.get("/").text == "second"


@pytest.mark.parametrize("words", [[], ["."]], ids=["found", "directory"])
def test_a_reload_reads_the_same_file_and_fails_without_it(project, typed, words):
    site = typed(*words, cwd=write_files(project, settings_that_answer("first") | {"public/index.php": "unguarded"}))
    assert site.get("/").text == "first"
    write_files(project, settings_that_answer("second"))
    assert site.run_reload() == (0, "")
    (project / "troupe.yaml").unlink()
    assert "troupe.yaml: cannot be read" in site.run_reload()[1]
    assert site.get("/").text == "second"


@pytest.mark.parametrize("words", [[], ["."]], ids=["defaults", "directory"])
def test_neither_a_reload_nor_an_upgrade_takes_on_a_new_file(project, typed, words):
    site = typed(*words, cwd=write_files(project, {"public/index.php": "page"}), has_own_binary=True)
    write_files(project, settings_that_answer("new"))
    site.upgrade()
    site.reload()
    site.wait_for_log("the keeper now runs")
    assert "troupe.yaml is not in use" in site.reload()
    assert site.get("/").text == "page"


@pytest.mark.parametrize("command", ["serve", "check", "check --route /", "check .", "run a.php", "jobs", "top"])
def test_each_command_finds_the_file(project, command):
    write_files(project, {"troupe.yaml": "php: {wokers: 1}"})
    assert 'troupe.yaml:1: unknown key "php.wokers"' in failure(troupe(*command.split(), cwd=project))


def test_a_document_root_in_a_variable_is_another_application(project, tmp_path, typed):
    init(copy_skeleton(project, "laravel_skeleton"))
    site = typed(cwd=project, env={"DOCUMENT_ROOT": copy_skeleton(tmp_path / "other", "plain_skeleton")})
    assert site.get("/about.php").text == "About us"
    assert "troupe.yaml is not in use" in site.log()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_file_that_another_user_left_in_a_common_directory_is_refused(project):
    write_files(project, {"troupe.yaml": "", "a.php": "ran"})
    os.chown(project / "troupe.yaml", 65534, 65534)
    assert troupe("run", "a.php", cwd=project).stdout == "ran"
    project.chmod(0o1777)
    assert "another user's" in failure(troupe("run", "a.php", cwd=project))
    assert troupe("run", "--config", "troupe.yaml", "a.php", cwd=project).stdout == "ran"
