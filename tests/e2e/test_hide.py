"""A hidden file looks absent and never changes, whatever the other rules are."""

import pytest

from judge import ROW, assert_passed, snapshot

pytestmark = pytest.mark.loose
strict_or_not = pytest.mark.parametrize("flags", [[], ["--strict"]], ids=["plain", "strict"])


@strict_or_not
def test_it_looks_absent(world, flags):
    for name in ".env", "secrets/key", "conf/a.local", "conf/b":
        world.write(name, ROW)
    (world.project / "link").symlink_to(".env")
    world.policy('paths.hide = [".env", "secrets/", "conf/*.local"]\n')
    result = world.sh("""exec 2> /dev/null; for name in .env link secrets/key conf/a.local; do
            cat $name; stat -L $name; test -r $name && echo $name; done
        cd secrets && echo entered; find . | sort; python3 -c 'import os; print(os.listdir("conf"))'
        """, *flags)
    assert assert_passed(result).split() == [".", "./belljar.toml", "./conf", "./conf/b", "./link",
                                             "['b']"]


@pytest.mark.parametrize("shell", [["sh"], ["busybox", "sh"]], ids=["libc", "static"])
def test_it_looks_absent_through_links(world, shell):
    for name in "secrets/key", "conf/production-settings.local.yaml", "conf/b", "vault-1/token":
        world.write(name, ROW)
    for link, target in {"to-secrets": "secrets", "to-conf": world.project / "conf",
                         "conf/to-key": "../secrets/key", "current": "vault-1"}.items():
        (world.project / link).symlink_to(target)
    world.policy('paths.hide = ["secrets/", "conf/production-*.local.yaml", "vault-*/"]\n')
    result = world.run("--", *shell, "-c", """
        for name in to-secrets/ to-secrets/. to-secrets/key to-conf/to-key to-conf/b \\
                    to-conf/production-settings.local.yaml current/token; do
            ls -L $name; cat $name; test -e $name && echo found; done 2> /dev/null; ls to-conf/""")
    assert assert_passed(result) == f"to-conf/b\n{ROW}found\nb\nto-key\n"


@strict_or_not
def test_it_never_changes(world, flags):
    world.write("conf/.env", ROW)
    before = snapshot(world.project)
    result = world.sh("""set -e; echo x > conf/.env; echo x >> conf/.env; echo x > absent
        cat <> conf/.env; rm -f conf/.env; set +e; exec 2> /dev/null; chmod 0 conf/.env
        mv conf/.env $TMPDIR; ln conf/.env $TMPDIR/hard; cat $TMPDIR/*; true""",
                      "--hide", "conf/.env", "--hide", "absent", *flags)
    assert assert_passed(result) == "x\nx\n" and snapshot(world.project) == before


@pytest.mark.users("user")
def test_it_cannot_be_replaced_or_moved_into_sight(world):
    hidden = world.write("conf/.env", ROW)
    result = world.sh("touch new; mv new conf/.env; mv conf other; cat other/.env; true",
                      "--hide", hidden)
    assert (assert_passed(result), hidden.read_text()) == ("", ROW)


@pytest.mark.users("user")
def test_a_large_directory_loses_only_the_hidden_entries(world):
    names = [f"{'n' * 100}{number}" for number in range(1000)]
    for name in names:
        (world.mkdir("many") / name).touch()
    result = world.run("--hide", "many/*7", "--", "ls", "many")
    assert sorted(assert_passed(result).split()) == sorted(n for n in names if n[-1] != "7")


@pytest.mark.users("user")
def test_a_file_in_home_can_be_hidden_and_a_flag_shows_it_again(world):
    world.write(world.home / ".apprc", ROW)
    world.policy('paths.hide = ["~/.apprc"]\n')
    assert assert_passed(world.sh("ls -A ~; cat ~/.apprc; true")) == ""
    assert assert_passed(world.sh("cat ~/.apprc", "--show", "~/.apprc")) == ROW
