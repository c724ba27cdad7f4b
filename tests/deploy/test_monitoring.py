"""The dashboard and the alert rules, against a real Prometheus."""

import json
import math
import re
import shutil
import time

import pytest

from cluster.harness import Process, wait_for, write_table
from deploy.tools import DEPLOY, ROOT, need, query, run

ALERTS = DEPLOY / "prometheus/alerts.yml"
ALERT_TESTS = ROOT / "tests/deploy/alerts_test.yml"
PANELS = json.loads((DEPLOY / "grafana/dashboards/hornbeam.json").read_text())["panels"]
VARIABLES = {"$cluster": "default", "$__rate_interval": "5m", "$__range": "15m"}


def queries():
    """Each panel's title and query, with Grafana's variables filled in."""
    for panel in PANELS:
        for target in panel["targets"] if panel["type"] != "row" else []:
            expression = re.sub(r"\$\w+", lambda found: VARIABLES[found[0]], target["expr"])
            yield panel["title"], expression, re.findall(r"{{(\w+)}}", target["legendFormat"])


def panel_query(title):
    return next(expression for name, expression, _ in queries() if name == title)


@pytest.fixture
def prometheus(cluster):
    """Starts a coordinator and Prometheus, with the shipped files. Returns a query function."""
    need("prometheus", "promtool")
    cluster.start()
    config = (DEPLOY / "prometheus/prometheus.yml").read_text()
    config = config.replace("coordinator:7421", cluster.coordinator.expect(r" metrics=(\S+)")[1])
    (cluster.folder / "prometheus.yml").write_text(re.sub(r"interval: \w+", "interval: 1s", config))
    shutil.copy(ALERTS, cluster.folder)
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb"]
    command = ["prometheus", *flags, "--web.listen-address=127.0.0.1:0"]
    process = Process(command, cluster.folder / "prometheus.log", cwd=cluster.folder)
    cluster.processes.append(process)
    address = process.expect(r'"Listening on" address=(\S+)')[1]
    return lambda expression: query(address, expression)


def predict_a_row(cluster, job):
    """One Predict call, through `buf curl`."""
    token = (cluster.folder / "config/hornbeam/token").read_text().strip()
    request = {"job_id": job, "rows": [{"a": 0, "b": 1}]}
    url = f"http://{cluster.address}/hornbeam.v1.TrainerService/Predict"
    flags = ["--protocol=grpc", "--http2-prior-knowledge", f"-Hauthorization: Bearer {token}"]
    run("buf", "curl", *flags, "--schema", ROOT / "proto", "-d", json.dumps(request), url)


def test_every_panel_has_data_while_a_cluster_trains(cluster, prometheus):
    (cluster.folder / "small.csv").write_text("a,b,y\n0,0,no\n0,1,yes\n1,0,yes\n1,1,no\n")
    small = cluster.submit("small.csv", "--target", "y", "--model", "tree")
    waiting = f'ALERTS{{alertname="HornbeamJobWaiting", job_id="{small}"}}'
    wait_for(lambda: prometheus(waiting), "the alert on a job with no worker")
    assert prometheus(panel_query("Jobs with no worker"))[0][1] == 1

    workers = cluster.workers(2)
    cluster.fetch(small)
    wait_for(lambda: len(prometheus("hornbeam_worker_threads")) == 2, "the workers to be found")
    table = write_table(cluster.folder / "table.csv", 2000)
    cluster.fetch(cluster.submit(table, "--target", "y"))
    endless = ["--model", "mlp", "--epochs", 100_000, "--patience", 0]
    job = cluster.submit(table, "--target", "y", *endless)

    def has_data(expression, legend):
        found = [labels for labels, value in prometheus(expression) if math.isfinite(value)]
        return found and all(labels.keys() >= set(legend) for labels in found)

    empty, deadline = list(queries()), time.monotonic() + 60
    while empty := [each for each in empty if not has_data(*each[1:])]:
        assert time.monotonic() < deadline, f"no data for {empty}"
        predict_a_row(cluster, small)
        time.sleep(0.5)
    assert [labels["job_id"] for labels, _ in prometheus(panel_query("Progress"))] == [job]
    assert len(prometheus(panel_query("Memory"))) == 2

    # The rules' own tests run on made-up series, so their names are checked here.
    for name in set(re.findall(r"(?<!:)\bhornbeam_(?!cluster)\w+", ALERTS.read_text())):
        assert prometheus(name), name
    for process in (cluster.coordinator, workers[0]):
        run("promtool", "check", "metrics", input=process.page("/metrics"))

    cluster.run("jobs", "cancel", job)
    wait_for(lambda: not prometheus(f'{{job_id="{job}"}}'), "the finished job's series to go")
    workers[0].kill()
    wait_for(lambda: prometheus(panel_query("Lost workers") + " >= 1"), "the lost worker")


def test_a_task_on_every_thread_counts_as_all_of_them_busy(cluster):
    cluster.start()
    (worker,) = cluster.workers(1, threads=4)
    table = write_table(cluster.folder / "table.csv", 2000)
    cluster.fetch(cluster.submit(table, "--target", "y", "--model", "tree"))
    (report,) = cluster.json("status")["workers"]
    busy = worker.total("hornbeam_worker_busy_seconds_total")
    assert busy / worker.total("hornbeam_worker_threads") == pytest.approx(report["busy_seconds"])


def test_alert_rules():
    need("promtool")
    run("promtool", "test", "rules", ALERT_TESTS)


def test_every_alert_is_tested_and_documented():
    alerts = set(re.findall(r"alert: (\w+)", ALERTS.read_text()))
    assert set(re.findall(r"alertname: (\w+)", ALERT_TESTS.read_text())) == alerts
    documented = (ROOT / "docs/monitoring.md").read_text()
    assert set(re.findall(r"`(Hornbeam\w+)`", documented)) == alerts
