"""The check that includes point one way."""

import subprocess

import pytest

from harness.program import PROJECT


def check(tmp_path, path, text):
    (tmp_path / path).parent.mkdir(parents=True)
    (tmp_path / path).write_text(f"#pragma once\n{text}\n")
    ran = subprocess.run([PROJECT / "scripts/check-layers.sh", path], cwd=tmp_path, capture_output=True, text=True)
    return ran.returncode, ran.stdout


def test_an_include_may_point_down_or_stay(tmp_path):
    text = '#include "actors/tasks/task.hpp"\n#include "actors/core/loop.hpp"\n#include "config/text.hpp"\n#include <vector>'
    assert check(tmp_path, "actors/tasks/a.hpp", text) == (0, "")


@pytest.mark.parametrize(
    "path, text, complaint",
    [
        ("actors/core/a.hpp", '#include "actors/tasks/task.hpp"', ":2: includes actors/tasks/task.hpp, but actors/tasks is above actors/core"),
        ("actors/core/a.hpp", "#include <daemon/net/listener.hpp>", "daemon/net is above actors/core"),
        ("php_bridge/api/shared/a.cpp", '#include "php_bridge/api/async/async.hpp"', "is above php_bridge/api/shared"),
        ("actors/core/a.hpp", '#include "../tasks/task.hpp"', "whose folder is not in scripts/layers.txt"),
        ("actors/new/a.hpp", "", "actors/new is not in scripts/layers.txt"),
    ],
)
def test_any_other_fails_with_its_place(tmp_path, path, text, complaint):
    status, output = check(tmp_path, path, text)
    assert status == 1 and output.startswith(path) and complaint in output
