"""Metrics, service discovery and logs."""

import json
import re

from cluster.harness import tasks_done, wait_for


def test_a_running_job_has_series_that_go_when_it_does(cluster, table):
    (worker,) = cluster.start("--checkpoint-interval", "50ms", workers=1)
    job = cluster.submit(*table, "--model", "mlp", "--epochs", 10_000, "--patience", 0)

    def series():
        found = cluster.coordinator.metrics().items()
        return {name.partition("{")[0]: value for name, value in found if job in name}

    wait_for(lambda: "hornbeam_job_validation_loss" in series(), "a first epoch")
    running = series()
    assert 0 < running["hornbeam_job_progress_ratio"] < 1
    assert 0 < running["hornbeam_job_training_loss"] < 1
    assert running["hornbeam_job_checkpoint_age_seconds"] >= 0
    assert cluster.coordinator.total("hornbeam_jobs", "running") == 1
    assert cluster.coordinator.total("hornbeam_training_rows_total") > 0
    assert worker.total("hornbeam_worker_tasks_total", "network") > 0
    assert worker.total("hornbeam_worker_busy_seconds_total") > 0
    assert worker.total("hornbeam_worker_cache_bytes") > 0

    cluster.run("jobs", "cancel", job)
    assert series() == {}
    assert cluster.coordinator.total("hornbeam_jobs_total", "cancelled") == 1


def test_counters_agree_and_pages_and_logs_hold_none_of_the_data(cluster, penguins, examples):
    workers = cluster.start(workers=2)
    job = cluster.submit(*penguins, "--trees", 30)
    cluster.fetch(job)
    counted = cluster.coordinator.metrics()
    assert counted["hornbeam_workers"] == 2
    assert counted['hornbeam_jobs_total{state="succeeded"}'] == 1
    assert counted['hornbeam_tasks_total{kind="tree",outcome="succeeded"}'] == 30
    assert sum(map(tasks_done, workers)) >= 30

    documented = (examples.parent / "docs/cluster.md").read_text()
    for process in (cluster.coordinator, *workers):
        page = process.page("/metrics")
        for name, kind in re.findall(r"# TYPE (\S+) (\S+)", page):
            assert name.endswith("_total") == (kind == "counter")
            assert f"`{name}" in documented
        assert not re.search("species|island|Adelie|Biscoe", page + process.output())
        for line in process.output().splitlines():
            assert re.fullmatch(r'time=\S+Z event=\w+( \w+=([^\s"]+|"([^"\\]|\\.)*"))*', line)
    assert f"event=job_ended job={job} state=succeeded" in cluster.coordinator.output()


def test_awkward_names_reach_no_metric_or_log(cluster):
    rows = "".join(f"{i},{('=1+1', 'a&<b>')[i % 2]}\n" for i in range(100))
    (cluster.folder / "t.csv").write_text(f'"size, ""x"" [m]","y\n}} 1"\n{rows}')
    (worker,) = cluster.start(workers=1)
    flags = ["--model", "mlp", "--epochs", 1_000_000, "--patience", 0]
    cluster.submit("t.csv", "--target", "y\n} 1", *flags)
    wait_for(lambda: cluster.coordinator.total("hornbeam_training_rows_total"), "some training")
    label = r'\w+="[\w.+-]+"'
    for process in (cluster.coordinator, worker):
        for line in process.page("/metrics").splitlines():
            assert re.fullmatch(rf"# .*|\w+(\{{{label}(,{label})*\}})? [\w.+-]+", line)
        assert not re.search(r"size, |=1\+1|a&|\} 1\"", process.page("/metrics") + process.output())


def test_service_discovery_follows_the_workers(cluster):
    workers = cluster.start(workers=2)

    def targets():
        groups = json.loads(cluster.coordinator.page("/workers"))
        return [target for group in groups for target in group["targets"]]

    addresses = [worker.expect(r" metrics=(\S+)")[1] for worker in workers]
    assert sorted(targets()) == sorted(addresses)
    workers[0].kill()
    wait_for(lambda: targets() == addresses[1:], "the dead worker to be dropped")
    assert f"/{workers[1].pid} " in cluster.run("status").stdout


def test_metrics_keep_their_decimal_point_in_any_locale(hornbeam, cluster, penguins, comma_locale):
    hornbeam.env |= comma_locale
    (worker,) = cluster.start(workers=1)
    cluster.model_of(cluster.train(*penguins))
    for process in (cluster.coordinator, worker):
        lines = process.page("/metrics").splitlines()
        values = [float(line.split()[-1]) for line in lines if not line.startswith("#")]
        assert any(value % 1 for value in values)
