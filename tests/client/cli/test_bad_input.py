"""Bad input gets one clear line, and nothing ends in a signal or costs the user a file."""

import contextlib
import os
import resource
import signal
import socket
import subprocess
import time

import pytest

from tables import write_csv

TRAIN = "train t.csv --target y -o out"


@pytest.fixture
def files(hornbeam, tmp_path):
    write_csv(tmp_path / "t.csv", "xyz", [(i / 7, "abc"[i % 3], i % 5 + 0.5) for i in range(30)])
    hornbeam("train", "t.csv", "--target", "y", "--trees", 3, "-o", "m")
    hornbeam("train", "t.csv", "--target", "z", "--trees", 3, "-o", "r")
    model = (tmp_path / "m").read_bytes()
    (tmp_path / "cut").write_bytes(model[:-20])
    (tmp_path / "flipped").write_bytes(model[:99] + bytes([model[99] ^ 1]) + model[100:])
    (tmp_path / "empty.csv").write_text("")
    (tmp_path / "header.csv").write_text("x,y,z\n")
    (tmp_path / "ragged.csv").write_text("x,y,z\n1,a,2\n2,b,3\n3,a,4,5,6\n4,b,5\n")
    (tmp_path / "other.csv").write_text("z,y\n1,a\n")
    (tmp_path / "out").write_text("precious")
    return snapshot(tmp_path)


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def the_error(stderr):
    *notices, error = stderr.splitlines()
    assert error.startswith("error: ") and not any("error" in line for line in notices)
    return error


REFUSALS = {
    "": "train, predict",
    "trian": "'trian'",
    "train": "DATA",
    "train t.csv": "--target",
    "train t.csv --traget y": "--traget",
    "train t.csv other.csv --target y": "other.csv",
    "train nowhere.csv --target y -o out": "nowhere.csv",
    "train t.csv --target colour -o out": "colour",
    "train empty.csv --target y -o out": "empty.csv",
    "train header.csv --target y -o out": "header.csv",
    "train ragged.csv --target y -o out": "ragged.csv",
    "train m --target y -o out": "m: ",
    "train t.csv --target y -o t.csv": "would replace",
    "train t.csv --target y -o no/folder/m": "no/folder/m",
    "train t.csv --target y -o .": "directory",
    "train t.csv --target y --detach": "--coordinator",
    "train t.csv --target z --class-weight balanced": "--class-weight",
    "train t.csv --target z --metric auc": "--metric auc",
    # Flags are checked before the file is opened.
    "train nowhere.csv --target y --hidden 8": "--hidden does not apply to --model forest",
    "train nowhere.csv --target y --model tree --trees 3": "--trees does not apply",
    "train nowhere.csv --target y --model mlp --max-depth 3": "--max-depth does not apply",
    "train nowhere.csv --target y --model mlp --multiway": "--multiway does not apply",
    "train nowhere.csv --target y --prune auto": "--prune does not apply",
    "train nowhere.csv --target y --model hybrid --prune none": "--prune does not apply",
    "train nowhere.csv --target y --model perceptron --dropout 0": "--dropout does not apply",
    f"{TRAIN} --model bush": "forest|tree",
    f"{TRAIN} --trees 0": "--trees",
    f"{TRAIN} --trees many": "--trees",
    f"{TRAIN} --trees 99999999999": "--trees",
    f"{TRAIN} --seed -1": "--seed",
    f"{TRAIN} --min-gain nan": "--min-gain",
    f"{TRAIN} --test-fraction 1": "--test-fraction",
    f"{TRAIN} --validation-fraction -0.1": "--validation-fraction",
    f"{TRAIN} --validation t.csv --validation-fraction 0.2": "not both",
    f"{TRAIN} --model mlp --hidden 8,,8": "--hidden",
    "predict nowhere t.csv -o out": "nowhere",
    "predict cut t.csv -o out": "cut: the model is damaged",
    "predict flipped t.csv -o out": "flipped: the model is damaged",
    "predict empty.csv t.csv -o out": "not a Hornbeam model",
    "predict t.csv m -o out": "t.csv: not a Hornbeam model",
    "predict m other.csv -o out": '"x"',
    "predict m ragged.csv -o out": "ragged.csv",
    "predict m t.* -o t.csv": "would replace",
    "predict m . -o t.csv": "would replace",
    "predict m t.csv -o m": "would replace",
    "predict m t.csv --keep id -o out": '"id"',
    "predict m t.csv --keep x --keep x -o out": "--keep",
    "predict m t.csv --threshold 0.5 -o out": "--positive",
    "predict m t.csv --positive a --threshold 2 -o out": "--threshold",
    "predict r t.csv --probabilities -o out": "--probabilities",
    "evaluate m t.csv --positive d": '"a", "b", "c"',
    "evaluate m t.csv --weight nothing": '--weight: there is no column "nothing"',
    "evaluate m t.csv --weight y": "--weight cannot be the target",
    "evaluate r t.csv --weight y": '--weight: the model does not read "y" as numbers',
    "evaluate m header.csv": "header.csv",
    "evaluate r t.csv --threshold 0.5": "--threshold",
    "evaluate r t.csv --importance --metric auc": "--metric",
    "compare t.csv --target y --folds 1 -o out": "--folds",
    "compare t.csv --target y --folds 31 -o out": "--folds",
    "compare t.csv --target y --folds 30 --models tree --metric auc -o out": "AUC",
    "compare t.csv --target y --models tree,bush -o out": '"bush"',
    "compare t.csv --target y --models tree,mlp --trees 3 -o out": "--models tree,mlp",
    "compare t.csv --target y --models tree --trees 3 -o out": "--models tree",
    "compare t.csv --target x --models perceptron -o out": "a perceptron only classifies",
    "compare t.csv --target y --axes x,colour -o out": "--axes",
    "export flipped -o out": "damaged",
    "export m": "--output",
}


def test_refusals(hornbeam, files, subtests):
    for command, message in REFUSALS.items():
        with subtests.test(command):
            done = hornbeam(*command.split(), status=2)
            assert message in the_error(done.stderr) and done.stdout == ""
            assert snapshot(hornbeam.folder) == files


def test_no_coordinator_at_that_address(hornbeam, files):
    (hornbeam.folder / "token").write_text("a" * 40)
    with socket.socket() as reserved:  # Bound but not listening, so nothing else can answer.
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        done = hornbeam(*TRAIN.split(), "--coordinator", address, "--token-file", "token", status=1)
    assert address in the_error(done.stderr)
    assert (hornbeam.folder / "out").read_text() == "precious"


def test_version_and_help(hornbeam):
    assert hornbeam("--version").stdout.startswith("hornbeam 0.")
    assert "--min-samples-leaf" in hornbeam("train", "--help").stdout


@pytest.mark.parametrize("command", [TRAIN, "predict m t.csv -o out", "export m -o out"])
def test_a_write_that_fails_half_way(hornbeam, files, command):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40, 40))

    done = hornbeam(*command.split(), status=1, preexec_fn=limit)
    assert "out" in the_error(done.stderr) and snapshot(hornbeam.folder) == files


def test_running_out_of_memory(hornbeam, files):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (600 << 20, 600 << 20))

    if b"libasan" in hornbeam.binary.read_bytes():
        pytest.skip("the address sanitizer cannot start under a memory limit")
    flags = ("--model", "mlp", "--hidden", "9000,9000", "--threads", 1)
    done = hornbeam(*TRAIN.split(), *flags, status=1, preexec_fn=limit)
    assert "memory" in the_error(done.stderr) and snapshot(hornbeam.folder) == files


def start(hornbeam, command, **streams):
    place = {"cwd": hornbeam.folder, "env": hornbeam.env, "text": True}
    arguments = [hornbeam.binary, *command.split()]
    return subprocess.Popen(arguments, stderr=subprocess.PIPE, **place, **streams)


@pytest.mark.parametrize("command", ["predict m t.csv", "evaluate m other-rows.csv --json"])
def test_a_closed_pipe_ends_quietly(hornbeam, files, command):
    (hornbeam.folder / "other-rows.csv").write_text("x,y,z\n1,a,2\n")
    reader, writer = os.pipe()
    os.close(reader)
    process = start(hornbeam, command, stdout=writer)
    os.close(writer)
    assert process.communicate(timeout=60)[1] == "" and process.returncode == 1


def test_dev_stdout_does_not_replace_the_file_behind_it(hornbeam, files, tmp_path):
    with (tmp_path / "out").open("a") as log:
        start(hornbeam, "predict m t.csv -o /dev/stdout", stdout=log).communicate(timeout=60)
    assert (tmp_path / "out").read_text().startswith("preciousprediction\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_during_training(hornbeam, files, number):
    process = start(hornbeam, f"{TRAIN} --model mlp --epochs 1000000 --patience 0")
    assert "training" in process.stderr.readline()
    process.send_signal(number)
    assert "interrupted" in the_error(process.communicate(timeout=60)[1])
    assert process.returncode == 1 and snapshot(hornbeam.folder) == files


def test_an_interrupt_while_writing_leaves_no_temporary(hornbeam, files, tmp_path):
    (tmp_path / "many.csv").write_text("x,z\n" + "1.5,2.5\n" * 3_000_000)
    hornbeam("train", "t.csv", "--target", "y", "--trees", 300, "-o", "slow")
    before = snapshot(tmp_path)
    process = start(hornbeam, "predict slow many.csv -o out")

    def is_writing():
        with contextlib.suppress(FileNotFoundError):
            return any(path.stat().st_size > 0 for path in tmp_path.glob(".*.tmp"))

    while not is_writing():
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    assert "interrupted" in the_error(process.communicate(timeout=60)[1])
    assert snapshot(tmp_path) == before
