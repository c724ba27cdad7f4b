"""A coordinator, with a worker inside it, that serves one client and leaves nothing behind."""

import os
import secrets
import shutil
import subprocess
import tempfile
import time
import weakref
from pathlib import Path
from typing import IO

from hornbeam.binary import environment, find_binary
from hornbeam.errors import UnavailableError

# However this process ends, even by SIGKILL, the pipe to the coordinator's input closes and it
# exits. The shell outlives both to remove the folder.
_KEEPER = 'trap : HUP INT TERM; "$@"; rm -rf -- "$0"'
# A socket's whole path must fit in 107 bytes.
_LONGEST_PARENT = 80
_START_SECONDS = 60
_LOG_BYTES = 4096


def _stop(keeper: subprocess.Popen[bytes], log: IO[bytes], folder: Path) -> None:
    keeper.communicate()
    log.close()
    shutil.rmtree(folder, ignore_errors=True)


class PrivateCoordinator:
    """Stops at `stop()`, when it is collected, or when this process ends."""

    def __init__(self, threads: int | None) -> None:
        binary = find_binary()
        parent = tempfile.gettempdir()
        if len(os.fsencode(parent)) > _LONGEST_PARENT:
            parent = "/tmp"
        folder = Path(tempfile.mkdtemp(prefix="hornbeam-", dir=parent))
        self.address = f"unix:{folder / 'socket'}"
        self.token_file = folder / "token"
        self.token_file.touch(mode=0o600)
        self.token_file.write_text(secrets.token_hex(32))
        self._log = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        command = [
            *(binary, "coordinator", "--with-worker", "--temporary", "--exit-with-stdin"),
            *("--listen", self.address, "--metrics", "off"),
            *("--state-dir", str(folder / "state"), "--token-file", str(self.token_file)),
            *(("--threads", str(threads)) if threads else ()),
        ]
        self._keeper = subprocess.Popen(
            ["/bin/sh", "-c", _KEEPER, folder, *command],
            cwd="/",
            env=environment(),
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            # Ctrl-C is for the job, which the client cancels. The coordinator stays.
            start_new_session=True,
        )
        self.stop = weakref.finalize(self, _stop, self._keeper, self._log, folder)
        self._listening = False

    def running(self) -> bool:
        return self._keeper.poll() is None

    def await_listening(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not self._listening:
            if not self.running() or time.monotonic() > deadline:
                raise self.failure("did not start")
            time.sleep(0.002)
            self._listening = "event=listening" in self._end_of_log()

    def failure(self, what: str) -> UnavailableError:
        last = self._end_of_log().strip().rpartition("\n")[2]
        return UnavailableError(f"the private coordinator {what}; the last that it said is: {last}")

    def disown(self) -> None:
        """For a forked child, which must neither stop its parent's coordinator nor keep it up."""
        self.stop.detach()
        if self._keeper.stdin:
            self._keeper.stdin.close()

    def _end_of_log(self) -> str:
        if self._log.closed:
            return "(it was closed)"
        start = max(os.fstat(self._log.fileno()).st_size - _LOG_BYTES, 0)
        return os.pread(self._log.fileno(), _LOG_BYTES, start).decode(errors="replace")
