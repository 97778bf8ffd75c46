"""What a long command shows meanwhile."""

import time

from hpsearch.workers.progress import progress


def test_a_bar_is_drawn_when_work_ends_and_not_while_it_lasts(monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    with progress("Runs", 3) as advance:
        capsys.readouterr()
        time.sleep(0.5)
        assert not capsys.readouterr().err
        advance(1)
        assert "Runs: 1/3, about" in capsys.readouterr().err
