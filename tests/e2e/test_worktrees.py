"""Tests that run the code of another worktree do not pass."""

import pytest

from runner_suites import link_node_modules

pytestmark = [pytest.mark.hosts("docker"), pytest.mark.users("user")]


def add_worktree(world, path):
    world.policy("strict = true")
    world.write(".gitignore", ".venv\nnode_modules\n.trees\n")
    made = world.bare("sh", "-ec", "git init -q; git add .; "
                      "git -c user.name=a -c user.email=a@a.test commit -qm first; "
                      'git worktree add -q --detach "$0"', path)
    assert made.returncode == 0, made
    return path


def check_refused(result, file, status=125):
    assert result.returncode == status, result
    assert f"ran {file} from another worktree" in result.stderr, result


@pytest.mark.hosts("namespaces", "docker")
@pytest.mark.parametrize("place", ["../other", ".trees/other"])
def test_a_shared_virtualenv_that_points_at_the_main_checkout(world, place):
    world.write("src/shop.py", "")
    world.write("test_it.py", """
        import unittest, library
        class It(unittest.TestCase):
            def test_it(self): import shop
    """)
    tree = add_worktree(world, (world.project / place).resolve())
    assert world.bare("python3", "-m", "venv", "--without-pip", "--system-site-packages",
                      ".venv").returncode == 0
    [packages] = world.project.glob(".venv/lib/*/site-packages")
    world.write(packages / "library.py", "")
    world.write(packages / "shop.pth", f"{world.project}/src\n")
    python = [world.project / ".venv/bin/python", "-m"]

    for runner in "pytest", "unittest":
        result = world.run("--", *python, runner, cwd=tree)
        check_refused(result, "src/shop.py")
    check_refused(world.run("each", "--", *python, "pytest", cwd=tree), "src/shop.py", status=1)
    assert "PYTHONPATH" in result.stderr
    cured = world.run("--set", f"PYTHONPATH={tree}/src", "--", *python, "pytest", cwd=tree)
    assert (cured.returncode, cured.stderr) == (0, ""), cured
    assert world.run("--", *python, "unittest").returncode == 0


@pytest.mark.parametrize("command", ["node --test", "jest", "vitest run --globals"])
def test_shared_node_modules_that_link_to_a_workspace_of_the_main_checkout(world, command):
    test = 'const it = globalThis.it ?? require("node:test"); it("it", () => {{ require("{}"); }});'
    world.write("package.json", "{}")
    world.write("packages/shop/index.js", "exports.price = 1;")
    world.write("test/it.test.js", test.format("shop"))
    tree = add_worktree(world, world.root / "other")
    link_node_modules(world)
    world.write("node_modules/library/index.js", "")
    (world.project / "node_modules/shop").symlink_to("../packages/shop")
    (tree / "node_modules").symlink_to(world.project / "node_modules")
    world.env["PATH"] += f":{tree}/node_modules/.bin"
    flags = ["--write", f"{world.project}/node_modules/", "--"]

    check_refused(world.run(*flags, *command.split(), cwd=tree), "packages/shop/index.js")
    world.write(tree / "test/it.test.js", test.format("library"))
    result = world.run(*flags, *command.split(), cwd=tree)
    assert result.returncode == 0, result
