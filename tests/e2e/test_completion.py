"""The completion scripts, each in its real shell: a line is typed, completed with Tab, and read."""

import os
import pty
import re
import select
import shlex
import shutil
import subprocess

import pytest

from world import PATIENCE, SOURCE, need

pytestmark = [pytest.mark.hosts("namespaces"), pytest.mark.users("user")]

# For each shell: how to start it, its start-up file, and what goes there. Ctrl-T prints the line
# as it stands and clears it. `runner` stands for a wrapped command with a completion of its own.
SHELLS = {
    "bash": (["bash", "--rcfile", "../home/.bashrc"], ".bashrc", r"""
        . /usr/share/bash-completion/bash_completion
        . ~/completions/belljar.bash
        complete -W --its-own-flag runner
        show() { printf '<<%s>>\n' "$READLINE_LINE"; READLINE_LINE=; }
        bind -x '"\C-t": show'
        PS1='ready$ '
        """),
    "zsh": (["zsh", "--no-globalrcs"], ".zshrc", r"""
        fpath=(~/completions $fpath)
        autoload -U compinit && compinit -D -u
        _runner() { compadd -- --its-own-flag }
        compdef _runner runner
        show() { print -r -- "<<$BUFFER>>"; BUFFER=; zle reset-prompt }
        zle -N show && bindkey '^T' show
        PS1='ready$ '
        """),
    "fish": (["fish"], ".config/fish/config.fish", r"""
        source ~/completions/belljar.fish
        function runner; end
        complete -c runner -f -l its-own-flag
        function show; printf '<<%s>>\n' (commandline); commandline ''; end
        bind \ct show
        function fish_prompt; printf 'ready$ '; end
        set -g fish_autosuggestion_enabled 0
        """),
}

# What is typed, and what its last word becomes.
CASES = [
    ("belljar doc", "doctor"),
    ("belljar --quiet expl", "explain"),
    ("belljar --prot", "--protect"),
    ("belljar each --jun", "--junit"),
    ("belljar run --sha", "--sha"),
    ("belljar --network pr", "private"),
    ("belljar audit --quiet --backend=lan", "--backend=landlock"),
    ("belljar --preset pyt", "python"),
    ("belljar --profile nig", "nightly"),
    ("belljar run --condition timez", "timezone"),
    ("belljar shake --only order,sta", "order,stall"),
    ("belljar --protect led", "ledger one.jsonl"),
    ("belljar --report=bel", "--report=belljar.toml"),
    ("belljar --timeout led", "led"),
    ("belljar -- simulate_ho", "simulate_host"),
    ("belljar run simulate_ho", "simulate_host"),
    ("belljar --set A=b:c -- runner --its", "--its-own-flag"),
    ("belljar audit --all runner --its", "--its-own-flag"),
    ("belljar -- runner --prot", "--prot"),
]


def read_until(terminal, pattern):
    seen = ""
    while not (match := re.search(pattern, seen)):
        assert select.select([terminal], [], [], PATIENCE / 5)[0], f"no {pattern} in {seen!r}"
        seen += os.read(terminal, 4096).decode(errors="replace")
    return match


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(world, shell):
    need(shutil.which(shell), shell)
    command, start_up_file, start_up = SHELLS[shell]
    shutil.copytree(SOURCE / "packaging" / "completions", world.home / "completions")
    world.write(world.home / start_up_file, start_up)
    # Without this directory, fish sets about parsing every man page in the background.
    world.mkdir(world.home / ".local/share/fish/generated_completions")
    world.mkdir(world.home / ".cache/fish/generated_completions")
    world.policy('[profile.nightly.env]\npass = ["A"]\n')
    world.write("ledger one.jsonl", "")
    terminal, shell_side = pty.openpty()
    os.fchown(shell_side, world.uid, -1)
    world.spawn("setsid", "--ctty", *command, env={"TERM": "dumb", "LANG": "C.UTF-8"},
                stdin=shell_side, stdout=shell_side, stderr=subprocess.STDOUT)
    os.close(shell_side)
    try:
        read_until(terminal, r"ready\$")
        wrong = []
        for typed, word in CASES:
            os.write(terminal, f"{typed}\t\x14".encode())
            line = read_until(terminal, r"(?s)<<(.*)>>.*ready\$")[1]
            if shlex.split(line) != [*typed.split()[:-1], word]:
                wrong.append(line)
    finally:
        os.close(terminal)
    assert not wrong


def test_a_broken_policy_does_not_disturb_completion(world):
    world.policy("[profile.")
    result = world.run("--complete", "--profile", "")
    assert (result.returncode, result.stdout, result.stderr) == (0, "words\n", "")


def test_a_profile_name_cannot_steer_the_terminal(world):
    world.policy('[profile."a\\u001b[2J".env]\n[profile."b\\nfiles".env]\n')
    assert world.run("--complete", "--profile", "").stdout == "words\n"
