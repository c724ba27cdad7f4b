"""Client against real coordinators: jobs, credentials, restarts and progress."""

import os
import pickle
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import hornbeam as hb
import numpy as np
import pytest

ENDLESS = {"model": "mlp", "epochs": 100_000, "patience": 0}


@pytest.fixture
def csv(examples):
    return examples / "penguins.csv"


def test_a_jobs_life(cluster, csv, trained, penguins):
    cluster.start(workers=1)
    with hb.Client(cluster.address) as client:
        assert len(client.status().workers) == 1
        table = client.upload(csv, "species", drop=["sex"])
        assert table.info.rows == 344
        job = client.submit(table, trees=20, request_id="once")
        assert client.submit(table.id, trees=20, request_id="once").id == job.id
        *_, last = client.watch(job)
        assert (last.state, last.finished, last.error) == ("succeeded", True, None)
        model = client.download(job.id)
        assert bytes(model) == trained(csv, "--target", "species", "--drop", "sex", "--trees", 20)

        endless = client.submit(table, **ENDLESS)
        assert [each.id for each in client.jobs()] == [endless.id, job.id]
        assert client.cancel(endless).state == "cancelled"
        with pytest.raises(hb.HornbeamError, match="cancelled"):
            client.wait(endless)

        labels = client.predict(model, csv)
        assert (labels == penguins[1]).mean() > 0.98
        client.delete(job)
        client.delete(endless)
        with pytest.raises(hb.NotFoundError):
            client.job(job)
        # The coordinator has dropped the model and the table, and the client sends them again.
        assert np.array_equal(client.predict(model, penguins[0]), labels)
        assert bytes(client.run(table, trees=20)) == bytes(model)


def test_an_estimator_on_a_cluster_needs_no_binary(cluster, penguins, monkeypatch):
    local = hb.ForestClassifier(n_estimators=9).fit(*penguins)
    expected = local.predict_proba(penguins[0])
    cluster.start(workers=2)
    monkeypatch.setenv("HORNBEAM_BINARY", "absent")
    monkeypatch.setenv("https_proxy", f"http://{cluster.address}")
    for coordinator in (cluster.address, hb.Client(cluster.address), None):
        if coordinator is None:
            monkeypatch.setenv("HORNBEAM_COORDINATOR", cluster.address)
        forest = hb.ForestClassifier(n_estimators=9, coordinator=coordinator).fit(*penguins)
        assert bytes(forest.model_) == bytes(local.model_)
        saved = pickle.dumps(forest)
        assert (cluster.folder / "config/hornbeam/token").read_bytes().strip() not in saved
        assert np.array_equal(pickle.loads(saved).predict_proba(penguins[0]), expected)
    assert len(hb.Client().jobs()) == 3
    assert "<iframe" not in forest._repr_html_()


def test_training_goes_on_through_a_restart(cluster, csv, trained):
    cluster.start()
    seen = []

    def restart_once(job):
        if job.message.waiting_reason and not seen:
            seen.append(job)
            cluster.coordinator.kill()
            pool.submit(cluster.start, workers=1)

    with ThreadPoolExecutor() as pool, pytest.warns(hb.HornbeamWarning) as caught:
        model = hb.Client(cluster.address).train(csv, "species", progress=restart_once)
    assert "worker" in str(caught[0].message)
    assert bytes(model) == trained(csv, "--target", "species")


def test_a_coordinator_that_stays_away(cluster):
    cluster.start()
    client = hb.Client(cluster.address, patience=0.3)
    client.status()
    cluster.coordinator.kill()
    with pytest.warns(hb.HornbeamWarning, match="lost"), pytest.raises(hb.UnavailableError):
        client.status()
    with pytest.raises(ConnectionError, match=f"no coordinator answers at {cluster.address}"):
        hb.Client(cluster.address).status()


def test_tokens_and_tls(cluster, tmp_path):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key"]
    name = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(["openssl", "req", "-x509", *key, *name, "-out", "cert"], check=True)
    (tmp_path / "tokens").write_text("# ours\nright\n")
    (tmp_path / "mine").write_text("wrong\n")
    cluster.start(
        "--token-file", "tokens", "--tls-cert", "cert", "--tls-key", "key", "--tls-ca", "cert"
    )
    mutual = {"tls_ca": "cert", "tls_cert": "cert", "tls_key": "key"}

    with pytest.raises(hb.HornbeamError, match="needs a token_file"):
        hb.Client(cluster.address, **mutual).status()
    client = hb.Client(cluster.address, token_file="mine", **mutual)
    with pytest.raises(hb.HornbeamError, match="refused the token in mine"):
        client.status()
    (tmp_path / "mine").write_text("# rotated\nright\n")
    assert client.jobs() == []
    for lacking in ({}, {"tls_ca": "cert"}):
        with pytest.raises(hb.UnavailableError):
            hb.Client(cluster.address, token_file="mine", **lacking).status()


def test_nothing_leaves_the_machine_in_the_clear_unasked(cluster, monkeypatch):
    cluster.start()
    # Only the guard resolves names through Python, so the calls still go to this coordinator.
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: [(0, 0, 0, "", ("192.0.2.1", 0))])
    with pytest.raises(hb.InputError, match="without TLS"):
        hb.Client(cluster.address).status()
    assert hb.Client(cluster.address, insecure=True).jobs() == []


def test_bad_input_is_named(csv, tmp_path):
    with hb.Client() as client:
        with pytest.raises(hb.InputError, match='`target`.*did you mean "species"'):
            client.train(csv, "specie")
        with pytest.raises(hb.InputError, match="`trees` does not apply"):
            client.train(csv, "species", model="tree", trees=3)
        with pytest.raises(TypeError, match="tres"):
            client.train(csv, "species", tres=3)
        with pytest.raises(FileNotFoundError):
            client.train("absent.csv", "species")
        model = client.train(csv, "species", trees=1)
        with pytest.raises(hb.InputError, match="damaged"):
            client.predict(hb.Model(bytes(model)[:-30] + bytes(30)), csv)
    with pytest.raises(hb.InputError, match="not a Hornbeam model"):
        hb.Model.load(csv)
    with pytest.raises(hb.InputError, match="HOST:PORT"):
        hb.Client("no port").status()


def test_csv_settings_hold_for_training_and_prediction(tmp_path, trained):
    (tmp_path / "rows.csv").write_bytes("é|a\nü|b\n".encode("latin1"))
    csv = {"header": False, "delimiter": "|", "encoding": "latin1"}
    flags = ["--no-header", "--delimiter", "|", "--encoding", "latin1", "--model", "tree"]
    with hb.Client() as client:
        model = client.train("rows.csv", "c2", csv=csv, model="tree")
        assert bytes(model) == trained("rows.csv", "--target", "c2", *flags)
        assert client.predict(model, "rows.csv", csv=csv).tolist() == ["a", "b"]
        assert client.predict(model, {"c1": "ü"}).tolist() == ["b"]


def test_progress(penguins, capsys):
    hb.ForestClassifier().fit(*penguins)
    assert capsys.readouterr() == ("", "")
    hb.ForestClassifier(verbose=True).fit(*penguins)
    assert "100/100 trees" in capsys.readouterr().err
    hb.MLPClassifier(epochs=5, verbose=1).fit(*penguins)
    assert "validation_loss=" in capsys.readouterr().err


def test_an_interruption_cancels_the_job(csv):
    def interrupt(job):
        raise KeyboardInterrupt

    with hb.Client() as client:
        with pytest.raises(KeyboardInterrupt):
            client.train(csv, "species", progress=interrupt, **ENDLESS)
        assert [job.state for job in client.jobs()] == ["cancelled"]


def test_threads_share_a_client_and_forgotten_jobs_are_deleted(csv):
    with hb.Client() as client, ThreadPoolExecutor(4) as pool:
        models = set(pool.map(lambda _: bytes(client.train(csv, "species", trees=2)), range(40)))
        assert len(models) == 1
        kept = client.train(csv, "species", trees=2)
        assert [bytes(client.download(job)) for job in client.jobs()] == [bytes(kept)]


def test_saving_keeps_a_files_permissions(csv, tmp_path, hornbeam):
    (tmp_path / "model.hbm").touch(mode=0o600)
    with hb.Client() as client:
        client.train(csv, "species", trees=2).save("model.hbm")
    assert os.stat("model.hbm").st_mode & 0o777 == 0o600
    with pytest.warns(hb.HornbeamWarning, match="trained on"):
        scores = hb.Model.load("model.hbm").evaluate(csv)
    assert scores == hornbeam.json("evaluate", "model.hbm", csv)
