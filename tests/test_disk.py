import errno
import fcntl
from pathlib import Path

import pytest
from toy_study import TRAIN, recorded, write_study

from hpsearch import UserError
from hpsearch.disk import locked


def test_a_folder_has_one_writer_at_a_time():
    folder = Path("new/folder")
    refused = pytest.raises(UserError, match="Another replay is writing")
    with locked(folder, "replay"), refused, locked(folder, "replay"):
        pass
    with locked(folder, "replay"):
        pass


@pytest.mark.filterwarnings("ignore:.*flock")
def test_a_dead_writers_lock_on_a_shared_disk_can_be_cleared_as_the_message_says(cli, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    write_study([1])
    Path("cache").mkdir()
    Path("cache/.lock").write_text("4242\nanother-machine\n")
    assert "delete cache/.lock" in cli(*TRAIN, code=2).err
    Path("cache/.lock").unlink()
    cli(*TRAIN)
    assert recorded() == [(1, 0)]
