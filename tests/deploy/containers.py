"""Runs a container's own arguments with no container engine.

Bubblewrap gives each process the file system that it would have: this machine's /usr and the
binary where deploy/Dockerfile puts it, read-only, and its volumes at their mount paths.
"""

import json
import os
import re
import shutil
import signal
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cluster.harness import Process
from deploy.tools import DEPLOY, need, run


@dataclass
class Container:
    command: list[str]
    user: str
    env: dict[str, str] = field(default_factory=dict)
    workdir: str = "/"
    # Mount path: (folder, read-only).
    mounts: dict[str, tuple[Path, bool]] = field(default_factory=dict)


def from_image(args):
    """A container of the Dockerfile's last stage."""
    stage = (DEPLOY / "Dockerfile").read_text().rpartition("\nFROM ")[2]
    setting = dict(re.findall(r"^(ENV|USER|WORKDIR|ENTRYPOINT) (.*)", stage, re.MULTILINE))
    return Container(
        command=json.loads(setting["ENTRYPOINT"]) + args,
        user=setting["USER"],
        env=dict(pair.split("=") for pair in setting["ENV"].split()),
        workdir=setting["WORKDIR"],
    )


class Sandbox(Process):
    def kill(self):
        """Bubblewrap gives up the right to signal another user, so its child would outlive it."""
        if self.running():
            with suppress(FileNotFoundError, ProcessLookupError):
                for child in Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split():
                    os.kill(int(child), signal.SIGKILL)
                    self.popen.wait()
        super().kill()


class Containers:
    """The containers of one test, which share its network."""

    def __init__(self, hornbeam):
        need("bwrap", "setpriv")
        self.binary = hornbeam.binary.resolve()
        self.folder = hornbeam.folder
        self.hosts = self.folder / "hosts"
        self.hosts.write_text("127.0.0.1 localhost\n")
        self.processes = []

    def add_host(self, name):
        with open(self.hosts, "a") as hosts:
            print("127.0.0.1", name, file=hosts)

    def volume(self, name, user, mode=0o700):
        folder = self.folder / "volumes" / name
        folder.mkdir(parents=True, exist_ok=True)
        shutil.chown(folder, *map(int, user.split(":")))
        folder.chmod(mode)
        return folder

    def start(self, container):
        log = self.folder / f"container-{len(self.processes)}.log"
        self.processes.append(Sandbox(self.command(container), log, env=container.env))
        return self.processes[-1]

    def close(self):
        for process in self.processes:
            process.kill()

    def command(self, container):
        libraries = Path(re.search(r"=> (\S+)/libgrpc\.so", run("ldd", self.binary))[1]).resolve()
        system = [path for path in map(Path, ("/usr", "/bin", "/lib", "/lib64")) if path.exists()]
        mounts = {path: (path, True) for path in (*system, libraries)}
        mounts["/opt/hornbeam/bin/hornbeam"] = (self.binary, True)
        mounts["/opt/hornbeam/lib"] = (libraries, True)
        mounts |= {"/etc/hosts": (self.hosts, True)} | container.mounts
        words = [shutil.which("bwrap"), "--unshare-pid", "--as-pid-1"]
        for path, (source, read_only) in mounts.items():
            words += ["--dir", Path(path).parent, "--ro-bind" if read_only else "--bind"]
            words += [source, path]
        words += [
            "--dir",
            container.workdir,
            "--proc",
            "/proc",
            "--dev",
            "/dev",
            "--remount-ro",
            "/",
        ]
        user, group = container.user.split(":")
        words += ["--chdir", container.workdir, shutil.which("setpriv"), "--no-new-privs"]
        words += ["--reuid", user, "--regid", group, "--clear-groups", "--bounding-set=-all"]
        return [*words, "--inh-caps=-all", *container.command]
