"""The Compose file as docker-compose reads it, with its services run as local processes."""

import json
import shutil
from pathlib import Path

import pytest

from cluster.harness import wait_for
from deploy.containers import Container, from_image
from deploy.tools import DEPLOY, need, query, run


@pytest.fixture(scope="module")
def services():
    need("docker-compose")
    config = run("docker-compose", "-f", DEPLOY / "compose.yaml", "config", "--format=json")
    return json.loads(config)["services"]


def with_volumes(container, service, containers):
    for volume in service["volumes"]:
        if volume["type"] == "bind":
            source = containers.folder / Path(volume["source"]).name
            shutil.copytree(volume["source"], source, dirs_exist_ok=True)
        else:
            source = containers.volume(volume["source"], container.user)
        container.mounts[volume["target"]] = (source, volume.get("read_only", False))
    for path in service.get("tmpfs", []):
        container.mounts[path] = (containers.volume("tmpfs", container.user), False)
    return container


def test_ports_are_published_on_loopback_only(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    # A published port or a fixed name would stop --scale.
    assert not services["worker"].keys() & {"ports", "container_name"}


def test_the_worker_knows_its_memory_limit(services):
    worker = services["worker"]
    limit = int(worker["deploy"]["resources"]["limits"]["memory"])
    assert f"--memory={limit // 2**20}MiB" in worker["command"]


def test_grafana_finds_its_files(services):
    grafana = services["grafana"]
    mounts = {volume["target"]: Path(volume["source"]) for volume in grafana["volumes"]}
    home = Path(grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert (mounts[str(home.parent)] / home.name).is_file()
    provisioning = mounts["/etc/grafana/provisioning"]
    assert f"path: {home.parent}\n" in (provisioning / "dashboards/hornbeam.yml").read_text()


def test_the_services_train_and_are_scraped(
    services, containers, hornbeam, penguins, penguins_model
):
    need("prometheus")

    def start(name, container):
        containers.add_host(name)
        return containers.start(with_volumes(container, services[name], containers))

    start("coordinator", from_image(services["coordinator"]["command"])).expect("event=listening")
    health = from_image([])
    health.command = services["coordinator"]["healthcheck"]["test"][1:]
    start("coordinator", health).finish()
    start("worker", from_image(services["worker"]["command"])).expect("event=connected")
    command = [shutil.which("prometheus"), *services["prometheus"]["command"]]
    prometheus = start("prometheus", Container(command, user="65534:65534"))
    prometheus.expect("Server is ready")

    token = hornbeam.folder / "volumes/token/token"
    where = ["--coordinator", "127.0.0.1:7420", "--token-file", token]
    hornbeam("train", *penguins, "-o", "deployed.hbm", *where)
    assert (hornbeam.folder / "deployed.hbm").read_bytes() == penguins_model
    tasks = 'sum(hornbeam_worker_tasks_total{job="hornbeam-worker"}) >= 100'
    wait_for(lambda: query("127.0.0.1:9090", tasks), "the worker to be found and scraped")
