"""deploy/slurm/train.sbatch on a real one-node Slurm."""

import os
import re
import socket

import pytest

from cluster.harness import Process, train_here, wait_for, write_table
from deploy.tools import DEPLOY, attempt, need, run

CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
AuthInfo=socket={folder}/munge.socket,cred_expire=10
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=4096
PartitionName=all Nodes=ALL Default=YES State=UP
"""


@pytest.fixture(scope="module")
def slurm_config(private_network, tmp_path_factory):
    need("munged", "slurmctld", "slurmd", "sbatch", "pgrep")
    folder = tmp_path_factory.mktemp("slurm")
    config = folder / "slurm.conf"
    config.write_text(CONFIG.format(host=socket.gethostname().partition(".")[0], folder=folder))
    (folder / "munge.key").write_bytes(os.urandom(128))
    env = {"PATH": os.environ["PATH"], "SLURM_CONF": str(config)}
    munge = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
    # --force, as only this user can reach the folder.
    munge += [f"--socket={folder}/munge.socket", "--foreground", "--force"]
    daemons = [Process(["munged", *munge], folder / "munged.log")]
    try:
        wait_for((folder / "munge.socket").exists, "munged")
        for name in ("slurmctld", "slurmd"):
            daemons.append(Process([name, "-D"], folder / f"{name}.log", env=env))
        wait_for(lambda: "idle" in attempt("sinfo", "-ho%T", env=env).stdout, "the node")
        yield config
        run("scancel", "--partition=all", env=env)
        wait_for(lambda: not run("squeue", "-h", env=env), "every job to end")
    finally:
        for daemon in daemons:
            daemon.kill()


class Job:
    """A submission from the test's folder."""

    def __init__(self, hornbeam, config, options, *args):
        path = f"{hornbeam.binary.parent}:{os.environ['PATH']}"
        self.env = hornbeam.env | {"PATH": path, "SLURM_CONF": str(config)}
        self.folder = hornbeam.folder
        script = DEPLOY / "slurm/train.sbatch"
        self.id = self.slurm("sbatch", "--parsable", *options.split(), script, *args).strip()
        self.files = self.folder / f"hornbeam-{self.id}"

    def slurm(self, *command):
        return run(*command, env=self.env, cwd=self.folder)

    def output(self):
        file = self.folder / f"slurm-{self.id}.out"
        return file.read_text() if file.exists() else ""

    def finish(self, status=0):
        wait_for(lambda: not self.slurm("squeue", "-h", "-j", self.id), "the job to end", 300)
        assert f"ExitCode={status}:0" in self.slurm("scontrol", "show", "job", self.id), (
            self.output()
        )
        wait_for(lambda: not self.leftovers(), "the job's processes to end", 10)
        return self.output()

    def leftovers(self):
        """The running processes that were given this job's files."""
        return attempt("pgrep", "-f", re.escape(f"{self.files}/")).stdout


@pytest.fixture
def submit(hornbeam, slurm_config):
    return lambda *args: Job(hornbeam, slurm_config, *args)


@pytest.mark.parametrize(
    "shape", ["--ntasks=2 --mem-per-cpu=256M", "--nodes=1 --ntasks-per-node=2 --mem=1G"]
)
def test_each_task_is_a_worker_with_its_share(submit, penguins, penguins_model, shape):
    job = submit(f"{shape} --cpus-per-task=2", "my model.hbm", *penguins)
    output = job.finish()
    assert (job.folder / "my model.hbm").read_bytes() == penguins_model
    started = re.findall(r"event=worker_started \S+ (\S+ \S+)", output)
    assert started == [f"threads=2 memory_bytes={384 * 2**20}"] * 2
    assert output.count("event=draining") == 2 and "Killed" not in output
    assert not job.files.exists()


def test_a_requeued_job_takes_up_the_same_training(submit, hornbeam):
    table = write_table(hornbeam.folder / "table.csv", 20_000)
    args = [table, "--target", "y", "--trees", 150]
    job = submit("--ntasks=1 --mem=1G", "model.hbm", *args)
    wait_for(lambda: "event=job_joined" in job.output(), "the job to start")
    assert job.files.stat().st_mode & 0o077 == 0
    job.slurm("scontrol", "requeue", job.id)
    output = job.finish()
    first, second = re.findall(r"event=job_joined \S+ (\S+)", output)
    assert first == second
    assert (job.folder / "model.hbm").read_bytes() == train_here(hornbeam, *args)


def test_bad_input_fails_the_job_and_leaves_nothing(submit, penguins):
    job = submit("--mem=1G", "model.hbm", penguins[0], "--target", "colour")
    assert "colour" in job.finish(status=2)
    assert not job.files.exists()


def test_the_job_ends_when_no_worker_can_start(submit, penguins):
    job = submit("--mem=16M", "model.hbm", *penguins)
    assert "every worker has stopped" in job.finish(status=2)


def test_the_model_does_not_replace_the_data(submit, hornbeam):
    table = write_table(hornbeam.folder / "table.csv", 100)
    before = table.read_bytes()
    assert "replace the data" in submit("--mem=1G", "table.csv", table, "--target", "y").finish(2)
    assert table.read_bytes() == before
