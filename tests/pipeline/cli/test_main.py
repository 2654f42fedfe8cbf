import os
import pty
import subprocess
import sys

import pytest

from tests.support.commands import COMMAND, cli, run_serially


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--saliency", "best"], "learned, rc, crf, ft"),
        (["--rounds", "-1"], "rounds"),
        (["--sketch", "absent.png"], "absent.png"),
        (["--workers", "2", "--scheduler", "tcp://127.0.0.1:1"], "not both"),
        (["--no-such-option"], "No such option"),
    ],
)
def test_a_wrong_call_exits_with_2_before_any_work(photos, out, options, message):
    assert message in cli("run", photos, "--out", out, *options, status=2).stderr
    assert not out.exists()


def test_without_the_extra_the_install_command_is_given(photos, out, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['torch'] = None")
    env = {"PYTHONPATH": str(tmp_path)}
    done = cli("run", photos, "--out", out, "--appearance", "neural", env=env, status=2)
    assert 'pip install ".[neural]"' in done.stderr


def test_help_imports_nothing_heavy():
    code = "import sys, salientshape.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pyarrow", "distributed", "torch"} & set(loaded)


def test_a_rerun_counts_its_new_photos_and_gives_no_rate(photos, out):
    run_serially(photos, out)
    (photos / "more.jpg").write_bytes((photos / "0000.jpg").read_bytes() + b"1")
    printed = cli("run", photos, "--out", out, "--workers", 1).stdout
    assert "Cut 1 photo, and reused 12 stored cuts" in printed and "photos/s" not in printed


def test_a_terminal_gets_bars_in_which_a_keyword_stays_text(photos, out):
    ours, theirs = pty.openpty()
    command = [*COMMAND, "run", photos, "--out", out, "--keyword", "[red]x[/]", "--workers", "1"]
    env = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(command, stderr=theirs, stdout=theirs, env=env) as process:
        os.close(theirs)
        screen = b""
        with (
            open(ours, "rb", buffering=0) as terminal,
            pytest.raises(OSError, match="Input/output"),
        ):
            while True:
                screen += terminal.read(4096)
    assert process.returncode == 0
    assert "━" in screen.decode()
    assert "[red]x[/]: first cut" in screen.decode()
    assert "12 photos in 1 keyword: 12 ok, 0 failed." in screen.decode()
