"""A real kube-apiserver and etcd, and a stand-in for the kubelet that runs their pods."""

import base64
import json
import math
import os
import re
import shutil

from cluster.harness import Process, wait_for
from deploy.containers import from_image
from deploy.tools import DEPLOY, attempt, run

CHART = DEPLOY / "helm/hornbeam"


class ApiServer:
    """It takes the default ports, so it belongs in a private network."""

    def __init__(self, folder):
        self.folder = folder
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder)}
        self.processes = []

    def start(self):
        key, token = self.folder / "accounts.key", os.urandom(16).hex()
        run("openssl", "genrsa", "-out", key, 2048)
        (self.folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
        self.spawn("etcd", "--data-dir=etcd")
        server = self.spawn(
            "kube-apiserver",
            "--etcd-servers=http://127.0.0.1:2379",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--cert-dir=certificates",
            "--token-auth-file=tokens.csv",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--service-account-issuer=https://localhost",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            # No controller runs, so there is no default account.
            "--disable-admission-plugins=ServiceAccount",
        )
        server.expect("Serving securely")
        authority = f"--certificate-authority={self.folder}/certificates/apiserver.crt"
        self.kubectl("config", "set-cluster", "test", "--server=https://127.0.0.1:6443", authority)
        self.kubectl("config", "set-credentials", "admin", f"--token={token}")
        self.kubectl("config", "set-context", "test", "--cluster=test", "--user=admin")
        self.kubectl("config", "use-context", "test")
        ready = ["kubectl", "get", "--raw=/readyz"]
        wait_for(lambda: attempt(*ready, env=self.env).returncode == 0, "kube-apiserver", 180)

    def spawn(self, *command):
        log = self.folder / f"{command[0]}.log"
        self.processes.append(Process(command, log, cwd=self.folder, env=self.env))
        return self.processes[-1]

    def close(self):
        for process in self.processes:
            process.kill()

    def kubectl(self, *args, **options):
        return run("kubectl", *args, env=self.env, **options)


class Release:
    """The chart in a namespace of its own, which admits only `restricted` pods."""

    def __init__(self, server, namespace):
        self.server = server
        self.namespace = namespace
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        metadata = {"name": namespace, "labels": labels}
        self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})

    def kubectl(self, *args, **options):
        return self.server.kubectl("-n", self.namespace, *args, **options)

    def create(self, thing, *flags):
        return json.loads(self.kubectl("create", "-ojson", "-f-", *flags, input=json.dumps(thing)))

    def get(self, *what):
        return json.loads(self.kubectl("get", "-ojson", *what))

    def install(self, *settings, flags=(), name="hornbeam"):
        """Installs or upgrades, and returns what helm printed."""
        flags = [*flags, *(f"--set={each}" for each in ("image.repository=hornbeam", *settings))]
        helm = ["helm", "upgrade", "--install", name, CHART, "-n", self.namespace]
        return run(*helm, *flags, env=self.server.env)

    def secret(self, name):
        return {k: base64.b64decode(v) for k, v in self.get("secret", name)["data"].items()}

    def pod(self, workload):
        """A workload's pod, as the server admits it and fills in its defaults."""
        spec = self.get(workload)["spec"]
        pod = {"apiVersion": "v1", "kind": "Pod", **spec["template"]}
        pod["metadata"]["name"] = workload.partition("/")[2]
        for claim in spec.get("volumeClaimTemplates", []):
            name = claim["metadata"]["name"]
            volume = {"name": name, "persistentVolumeClaim": {"claimName": name}}
            pod["spec"]["volumes"].append(volume)
        return self.create(pod, "--dry-run=server")


def quantity(text):
    number, unit = re.fullmatch(r"(\d+)(\D*)", text).groups()
    return int(number) * {"": 1, "m": 0.001, "Mi": 2**20, "Gi": 2**30}[unit]


def limit_of(container, reference):
    limit = container["resources"]["limits"][reference["resource"].removeprefix("limits.")]
    return str(math.ceil(quantity(limit) / quantity(reference["divisor"])))


def project_secrets(release, projected, folder, group):
    for source in projected["sources"]:
        data = release.secret(source["secret"]["name"])
        for item in source["secret"]["items"]:
            file = folder / item["path"]
            file.write_bytes(data[item["key"]])
            file.chmod(projected["defaultMode"])
            shutil.chown(file, 0, group)


def start_pod(release, containers, pod):
    """Does the kubelet's part: limits, variables in arguments, user and volumes."""
    (spec,) = pod["spec"]["containers"]
    security = pod["spec"]["securityContext"]
    env = {v["name"]: limit_of(spec, v["valueFrom"]["resourceFieldRef"]) for v in spec["env"]}
    container = from_image([re.sub(r"\$\((\w+)\)", lambda m: env[m[1]], a) for a in spec["args"]])
    container.env |= env
    container.user = f"{security['runAsUser']}:{security['runAsGroup']}"
    volumes = {volume["name"]: volume for volume in pod["spec"]["volumes"]}
    for mount in spec["volumeMounts"]:
        name = f"{pod['metadata']['name']}-{mount['name']}"
        folder = containers.volume(name, f"0:{security['fsGroup']}", 0o2775)
        if projected := volumes[mount["name"]].get("projected"):
            project_secrets(release, projected, folder, security["fsGroup"])
        container.mounts[mount["mountPath"]] = (folder, mount.get("readOnly", False))
    return containers.start(container)


def port_of(pod, name):
    (spec,) = pod["spec"]["containers"]
    return next(port["containerPort"] for port in spec["ports"] if port["name"] == name)


def selects(labels, thing):
    return labels.items() <= thing["metadata"]["labels"].items()
