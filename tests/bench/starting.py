"""What watching costs a command that only starts programs."""

from launcher import TRUE, both_backends
from measure import Bench


def programs(bench: Bench) -> None:
    (bench.project / "no-retry.toml").write_text(
        'run.retry_interrupted = false\n')
    for shell in ("bash", "dash"):
        loop = [shell, "-c", f"i=0; while [ $i -lt 1000 ]; do {TRUE}; i=$((i+1)); done"]
        bench.compare(f"A {shell} loop that starts 1,000 programs", {
            "bare": loop, **both_backends(bench, loop),
            "belljar, no retry": bench.jar("--policy", "no-retry.toml", "--", *loop),
        }, 15)
