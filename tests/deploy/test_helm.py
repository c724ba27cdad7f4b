"""The Helm chart, installed in a real kube-apiserver, with its pods run as local processes."""

import json
import re

import pytest

from cluster.harness import Process, wait_for
from deploy.kubernetes import CHART, ApiServer, Release, port_of, selects, start_pod
from deploy.tools import DEPLOY, attempt, get, need, query, run

COORDINATOR = "statefulset/hornbeam-coordinator"
WORKER = "deployment/hornbeam-worker"


@pytest.fixture(scope="module")
def server(private_network, tmp_path_factory):
    need("etcd", "helm", "kube-apiserver", "kubectl")
    started = ApiServer(tmp_path_factory.mktemp("kubernetes"))
    try:
        started.start()
        yield started
    finally:
        started.close()


@pytest.fixture
def release(server, tmp_path):
    return Release(server, tmp_path.name.replace("_", "-"))


def start_pods(release, containers):
    """Starts the coordinator and a worker, and requires every probe of both to pass."""
    containers.add_host(f"hornbeam.{release.namespace}.svc")
    pods = [release.pod(COORDINATOR), release.pod(WORKER)]
    coordinator, worker = (start_pod(release, containers, pod) for pod in pods)
    coordinator.expect("event=listening")
    worker.expect("event=connected")
    for pod in pods:
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            request = pod["spec"]["containers"][0][probe]["httpGet"]
            assert get(f"http://127.0.0.1:{port_of(pod, request['port'])}{request['path']}")
    service = release.get("service/hornbeam")["spec"]
    assert [selects(service["selector"], pod) for pod in pods] == [True, False]
    assert [(p["port"], port_of(pods[0], p["targetPort"])) for p in service["ports"]] == [
        (7420,) * 2
    ]
    return coordinator, worker


def follow_notes(release, hornbeam, notes):
    """Runs the commands that helm printed, up to the port-forward, and keeps their variables."""
    commands = re.search(r"from this machine:\n(.*?)\n[^\n]*port-forward", notes, re.DOTALL)[1]
    env = run("bash", "-ec", f"{commands}\nenv", cwd=hornbeam.folder, env=release.server.env)
    hornbeam.env |= dict(re.findall(r"^(HORNBEAM_\w+)=(.*)", env, re.MULTILINE))


def train(hornbeam, *args):
    hornbeam("train", *args, "-o", "deployed.hbm")
    return (hornbeam.folder / "deployed.hbm").read_bytes()


def test_defaults_train_over_tls(release, containers, hornbeam, penguins, penguins_model):
    notes = release.install(
        "workers.resources.limits.cpu=2500m,workers.resources.limits.memory=1Gi"
    )
    coordinator, worker = start_pods(release, containers)
    assert f"threads=3 memory_bytes={2**30} " in worker.output()
    follow_notes(release, hornbeam, notes)
    assert train(hornbeam, *penguins) == penguins_model

    # A worker's pod holds nothing that lets it act as a client or as the coordinator.
    held = hornbeam.folder / "volumes/hornbeam-worker-credentials"
    assert sorted(file.name for file in held.iterdir()) == ["ca.crt", "worker-token"]
    refused = hornbeam("status", "--token-file", held / "worker-token", status=1)
    assert "refused the token" in refused.stderr

    # The job is on the volume, and the worker finds the new pod by itself.
    coordinator.kill()
    start_pod(release, containers, release.pod(COORDINATOR)).expect("event=worker_joined")
    assert [job["state"] for job in hornbeam.json("jobs", "list")["jobs"]] == ["succeeded"]


def test_without_tls(release, containers, hornbeam, penguins, penguins_model):
    notes = release.install("tls.enabled=false")
    start_pods(release, containers)
    follow_notes(release, hornbeam, notes)
    assert train(hornbeam, *penguins) == penguins_model


def test_own_secrets_and_mutual_tls(release, containers, hornbeam, penguins, penguins_model):
    key, cert = hornbeam.folder / "own.key", hornbeam.folder / "own.crt"
    names = f"subjectAltName=DNS:localhost,DNS:hornbeam.{release.namespace}.svc"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=own -addext"
    run(*request.split(), names, "-keyout", key, "-out", cert)
    files = {"tls.key": key, "tls.crt": cert, "ca.crt": cert}
    create = ["create", "secret", "generic"]
    release.kubectl(*create, "own-tls", *(f"--from-file={k}={v}" for k, v in files.items()))
    release.kubectl(*create, "own", "--from-literal=token=one", "--from-literal=worker-token=two")
    notes = release.install(
        "tokens.existingSecret=own,tls.existingSecret=own-tls,tls.workerSecret=own-tls"
    )
    assert release.get("secrets", "-lapp.kubernetes.io/name=hornbeam")["items"] == []
    start_pods(release, containers)
    follow_notes(release, hornbeam, notes)
    hornbeam("status", status=1)
    assert train(hornbeam, *penguins, "--tls-cert", cert, "--tls-key", key) == penguins_model


def test_an_upgrade_keeps_credentials_until_the_names_change(release):
    def state():
        template = release.get(COORDINATOR)["spec"]["template"]
        return release.secret("hornbeam-tokens"), release.secret("hornbeam-tls"), template

    release.install()
    before = state()
    release.install("workers.replicas=5")
    assert state() == before
    assert release.get(WORKER)["spec"]["replicas"] == 5

    release.install("tls.extraNames={train.example.org}")
    tokens, tls, template = state()
    assert tokens == before[0]
    assert template != before[2], "the coordinator must restart to read its new certificate"
    text = run("openssl", "x509", "-noout", "-text", input=tls["tls.crt"].decode())
    assert "DNS:train.example.org" in text


def test_an_upgrade_does_not_undo_the_autoscaler(release):
    release.install("workers.autoscaling.enabled=true")
    target = release.get("hpa/hornbeam-worker")["spec"]["scaleTargetRef"]
    release.kubectl("scale", f"{target['kind']}/{target['name']}", "--replicas=7")
    release.install("workers.autoscaling.enabled=true,workers.autoscaling.maxReplicas=9")
    assert release.get(WORKER)["spec"]["replicas"] == 7
    # Utilization is a share of the request.
    assert release.pod(WORKER)["spec"]["containers"][0]["resources"]["requests"]["cpu"]


def test_network_policy_with_empty_lists_admits_only_workers(release):
    release.install(flags=["--set-json=networkPolicy.clients=[],networkPolicy.scrapers=[]"])
    coordinator, worker = release.pod(COORDINATOR), release.pod(WORKER)
    first = release.get("networkpolicy/hornbeam-coordinator")["spec"]
    second = release.get("networkpolicy/hornbeam-worker")["spec"]
    assert selects(first["podSelector"]["matchLabels"], coordinator)
    assert selects(second["podSelector"]["matchLabels"], worker)
    assert "egress" not in first and "ingress" not in second
    grpc = [{"port": port_of(coordinator, "grpc"), "protocol": "TCP"}]
    assert first["ingress"] == [{"from": [{"podSelector": second["podSelector"]}], "ports": grpc}]
    assert {"to": [{"podSelector": first["podSelector"]}], "ports": grpc} in second["egress"]


def define_operator_kind(release, kind):
    """Stands in for the Prometheus Operator's definition, and accepts any fields."""
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    name = f"{plural}.monitoring.coreos.com"
    release.create(
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": name},
            "spec": {
                "group": "monitoring.coreos.com",
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
            },
        }
    )
    release.kubectl("wait", "--for=condition=Established", f"crd/{name}")


def scrape_config(endpoint, pods):
    """What the operator makes of a ServiceMonitor's endpoint, with the pods as fixed targets."""
    spelling = {"sourceLabels": "source_labels", "targetLabel": "target_label"}
    rules = [{spelling.get(k, k): v for k, v in rule.items()} for rule in endpoint["relabelings"]]
    targets = []
    for pod in pods:
        meta = {f"label_{k}": v for k, v in pod["metadata"]["labels"].items()}
        meta["name"] = pod["metadata"]["name"]
        labels = {re.sub(r"\W", "_", f"__meta_kubernetes_pod_{k}"): v for k, v in meta.items()}
        address = f"127.0.0.1:{port_of(pod, endpoint['port'])}"
        targets.append({"targets": [address], "labels": labels})
    return {"job_name": "operator", "static_configs": targets, "relabel_configs": rules}


def test_service_monitor_gives_the_labels_that_the_rules_use(release, containers, tmp_path):
    need("prometheus", "promtool")
    define_operator_kind(release, "ServiceMonitor")
    define_operator_kind(release, "PrometheusRule")
    rules = f"--set-file=monitoring.rules={DEPLOY}/prometheus/alerts.yml"
    release.install("monitoring.serviceMonitor=true", flags=[rules])
    (tmp_path / "rules.json").write_text(json.dumps(release.get("prometheusrule/hornbeam")["spec"]))
    counts = [
        re.search(r"\d+ rules found", run("promtool", "check", "rules", file))[0]
        for file in (tmp_path / "rules.json", DEPLOY / "prometheus/alerts.yml")
    ]
    assert counts[0] == counts[1]

    monitor = release.get("servicemonitor/hornbeam")["spec"]
    services = release.get("services")["items"]
    (service,) = (each for each in services if selects(monitor["selector"]["matchLabels"], each))
    pods = [release.pod(COORDINATOR), release.pod(WORKER)]
    assert all(selects(service["spec"]["selector"], pod) for pod in pods)
    start_pods(release, containers)
    scrapes = [scrape_config(endpoint, pods) for endpoint in monitor["endpoints"]]
    config = tmp_path / "prometheus.json"
    config.write_text(json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": scrapes}))
    command = ["prometheus", f"--config.file={config}", f"--storage.tsdb.path={tmp_path}/tsdb"]
    containers.processes.append(Process(command, tmp_path / "prometheus.log"))
    wait_for(lambda: len(query("127.0.0.1:9090", "up == 1")) == 2, "both pods to be scraped")
    found = [labels for labels, _ in query("127.0.0.1:9090", "up")]
    assert {each["hornbeam_cluster"] for each in found} == {f"{release.namespace}/hornbeam"}
    assert {each["job"]: each.get("worker") for each in found} == {
        "hornbeam-coordinator": None,
        "hornbeam-worker": "hornbeam-worker",
    }


def test_releases_with_long_names_share_a_namespace(release):
    for last in "ab":
        release.install(name="1.x" + "y" * 49 + last)
    assert len(release.get("statefulsets")["items"]) == 2


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("image.repository=", "image.repository"),
        ("workers.replica=3", "replica"),
        ("workers.autoscaling.minReplicas=0", "minReplicas"),
        ("tls.workerSecret=own", "tls.existingSecret"),
    ],
)
def test_bad_values_are_refused_by_name(setting, named):
    need("helm")
    done = attempt("helm", "template", CHART, "--set=image.repository=x", f"--set={setting}")
    assert done.returncode != 0 and named in done.stderr
