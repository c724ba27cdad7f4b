"""Tokens and TLS; docs/security.md says what must hold."""

import json
import stat
import subprocess

import pytest

from cluster.harness import train_here, wait_for

REFLECTION = [
    f"grpc.reflection.{v}.ServerReflection/ServerReflectionInfo" for v in ("v1", "v1alpha")
]
HEALTH = "grpc.health.v1.Health/Check"
# Enough of gRPC's own services to call them without reflection.
STANDARD_PROTOS = {
    "health.proto": "package grpc.health.v1; message In {} message Out { int32 status = 1; }"
    "service Health { rpc Check(In) returns (Out); }",
    **{
        f"{version}.proto": f"package grpc.reflection.{version};"
        "message In { optional string list_services = 7; } message Out {}"
        "service ServerReflection { rpc ServerReflectionInfo(stream In) returns (stream Out); }"
        for version in ("v1", "v1alpha")
    },
}


@pytest.fixture(scope="session")
def standard(tmp_path_factory):
    folder = tmp_path_factory.mktemp("standard")
    for name, text in STANDARD_PROTOS.items():
        (folder / name).write_text(f'syntax = "proto3"; {text}')
    return folder


@pytest.fixture(scope="session")
def methods(descriptors):
    return [
        f"{file['package']}.{service['name']}/{method['name']}"
        for file in json.loads(descriptors.read_text())["file"]
        for service in file.get("service", [])
        for method in service["method"]
    ]


@pytest.fixture(scope="session")
def certs(tmp_path_factory):
    """Two authorities, `ours` and `theirs`, and for each a certificate for 127.0.0.1."""
    folder = tmp_path_factory.mktemp("certs")

    def make(name, *flags):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN={name}"]
        command = ["openssl", "req", "-x509", *key, *files, *flags]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    for name in ("ours", "theirs"):
        make(f"{name}-ca")
        signer = ["-CA", f"{name}-ca.pem", "-CAkey", f"{name}-ca.key"]
        uses = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:false"]
        make(name, *signer, *uses)
    return folder


def tls(certs, own=None, trusting="ours", names=("--tls-ca", "--tls-cert", "--tls-key")):
    flags = [names[0], certs / f"{trusting}-ca.pem"]
    if own:
        flags += [names[1], certs / f"{own}.pem", names[2], certs / f"{own}.key"]
    return flags


def buf_tls(certs, own=None):
    return tls(certs, own, names=("--cacert", "--cert", "--key"))


def code_of(api, method, standard, **options):
    request = {"listServices": ""} if method in REFLECTION else {}
    schema = standard if method.startswith("grpc.") else None
    try:
        api.call(method, request, schema=schema, **options)
    except api.Refused as refusal:
        return refusal.code
    return "ok"


def test_every_method_refuses_no_token_a_wrong_token_and_a_wrong_certificate(
    cluster, api, certs, methods, standard
):
    cluster.start(*tls(certs, "ours"))
    token, ours = api.token(), buf_tls(certs, "ours")
    listing = api.curl("", "--list-methods", "--reflect-header", "*", token=token, tls=ours)
    assert listing.returncode == 0, listing.stderr
    served = listing.stdout.split()
    assert set(served) - {HEALTH, HEALTH.replace("Check", "Watch")} == set(methods + REFLECTION)

    for method in methods + REFLECTION:
        admitted = code_of(api, method, standard, token=token, tls=ours)
        assert admitted in ("ok", "invalid_argument", "not_found", "canceled"), method
        for wrong in (None, token[:-1]):
            assert code_of(api, method, standard, token=wrong, tls=ours) == "unauthenticated", (
                method
            )
        stranger = code_of(api, method, standard, token=token, tls=buf_tls(certs, "theirs"))
        assert stranger in ("unavailable", "failed"), method
    assert token[:-1] not in cluster.coordinator.output()


def test_health_needs_no_token_with_tls_on(cluster, api, certs, standard):
    cluster.start("--tls-cert", certs / "ours.pem", "--tls-key", certs / "ours.key")
    assert api.call(HEALTH, {}, schema=standard, token=None, tls=buf_tls(certs)) == [{"status": 1}]
    assert cluster.coordinator.page("/healthz") == "ok\n"


def test_mutual_tls_trains_and_keeps_strangers_out(hornbeam, cluster, certs, penguins):
    ours = tls(certs, "ours")
    cluster.start(*ours)
    cluster.workers(1, *ours)
    assert cluster.model_of(cluster.train(*penguins, *ours)) == train_here(hornbeam, *penguins)
    for flags in ([], tls(certs), tls(certs, "theirs"), tls(certs, "ours", trusting="theirs")):
        (line,) = cluster.run("status", *flags, status=1).stderr.splitlines()
        assert "TLS" in line


def test_bad_tls_files_are_named(hornbeam, certs):
    def refusal(*flags):
        return hornbeam(
            "coordinator", "--listen", "127.0.0.1:0", *flags, status=2, timeout=30
        ).stderr

    assert "go together" in refusal("--tls-cert", certs / "ours.pem")
    assert "--tls-key" in refusal(
        "--tls-cert", certs / "ours.pem", "--tls-key", certs / "theirs.key"
    )
    assert "--tls-ca" in refusal("--tls-ca", certs / "ours.key")


def test_listening_beyond_loopback_needs_tls_or_insecure(hornbeam):
    refusal = hornbeam("coordinator", "--listen", "0.0.0.0:0", status=2, timeout=30).stderr
    assert "--tls-cert" in refusal and "--insecure" in refusal


def test_the_default_token_does_not_leave_the_machine_in_plain_text(cluster, namespaces):
    near, far, _ = namespaces
    cluster.address = "192.0.2.1:7420"
    cluster.start("--insecure", prefix=near)

    # Both sides read one configuration folder, so a token that was sent would be accepted.
    def call(command, side, *flags):
        return cluster.spawn(command, "--coordinator", cluster.address, *flags, prefix=side)

    for command in ("status", "worker"):
        assert "needs a token" in call(command, far).finish(1)
    call("status", far, "--insecure").finish()
    call("status", near).finish()


def test_a_client_cannot_pose_as_a_worker_nor_a_worker_as_a_client(cluster):
    (cluster.folder / "workers").write_text("for-workers\n")
    cluster.start("--worker-token-file", "workers")
    assert "refused the token" in cluster.worker().finish(1)
    cluster.workers(1, "--token-file", "workers")
    assert "refused the token" in cluster.run("status", "--token-file", "workers", status=1).stderr
    assert len(cluster.json("status")["workers"]) == 1


def test_tokens_rotate_without_a_restart(cluster, penguins):
    tokens = cluster.folder / "tokens"
    tokens.write_text("old\n")
    for name in ("old", "new"):
        (cluster.folder / name).write_text(name)
    cluster.start("--token-file", tokens)
    cluster.workers(1, "--token-file", tokens)

    def admits(name):
        status = cluster.spawn("status", "--coordinator", cluster.address, "--token-file", name)
        return status.popen.wait() == 0

    assert not admits("new")
    tokens.write_text("# both, for now\nnew\nold\n")
    wait_for(lambda: admits("new"), "the new token to work")
    assert admits("old")
    tokens.write_text("new\n")
    wait_for(lambda: not admits("old"), "the old token to stop working")
    cluster.train(*penguins, "--token-file", "new").finish()


def test_workers_whose_token_was_removed_are_expelled_and_fail_no_job(hornbeam, cluster, penguins):
    tokens = cluster.folder / "tokens"
    for name in ("tokens", "old"):
        (cluster.folder / name).write_text("old\n")
    cluster.start("--token-file", tokens)
    forgotten = cluster.workers(4, "--token-file", "old")
    cluster.workers(1, "--token-file", tokens)
    tokens.write_text("new\n")
    status = ["status", "--coordinator", cluster.address, "--token-file", tokens]
    wait_for(lambda: cluster.spawn(*status).popen.wait() == 0, "the new token to work")

    job = [*penguins, "--model", "tree"]
    model = cluster.model_of(cluster.train(*job, "--token-file", tokens))
    assert model == train_here(hornbeam, *job)
    for worker in forgotten:
        assert "refused the token" in worker.finish(1)


def test_the_token_and_the_state_are_private(cluster, penguins):
    cluster.start(workers=1, umask=0)
    cluster.fetch(cluster.submit(*penguins))
    paths = [cluster.folder / "config/hornbeam/token", cluster.state, *cluster.state.rglob("*")]
    assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_an_id_cannot_name_a_file(cluster, api, penguins):
    cluster.start(workers=1)
    job = cluster.submit(*penguins)
    cluster.fetch(job)
    path = f"../models/{job}"
    for method, request in [
        ("GetTable", {"tableId": "../FORMAT"}),
        ("CreateJob", {"tableId": "../FORMAT"}),
        ("DownloadModel", {"jobId": path}),
        ("DeleteJob", {"jobId": path}),
        ("Predict", {"modelId": path, "rows": [{}]}),
    ]:
        with pytest.raises(api.Refused, match="not_found"):
            api(method, request)
