"""Runs the chart's pods with `podman kube play`, doing for them what a kubelet would and podman does not: volumes
with the owners and modes that fsGroup gives, variables from Secrets, and probes."""
import os

import yaml

from containers.podman import Container
from support.programs import run

# podman 4.3 otherwise tries to remove an init container before it has seen it exit.
ANNOTATIONS = {"io.podman.annotations.init.container.type": "always"}


class Kubelet:
    def __init__(self, directory, stack):
        self.secrets = {}  # by name; each has bytes by key
        self._directory = directory
        self._stack = stack
        self._pods = {}

    def _volume(self, pod, name, group):
        path = self._directory / pod / name
        path.mkdir(parents=True, exist_ok=True)
        os.chown(path, 0, group)
        path.chmod(0o2775)
        return path

    def _project(self, path, source, group):
        """Links lead through `..data`, which the kubelet swaps when the Secret changes."""
        if not (path / "..data").exists():
            (path / "..first").mkdir()
            (path / "..data").symlink_to("..first")
        for key, value in self.secrets[source["secretName"]].items():
            file = path / "..first" / key
            file.write_bytes(value)
            os.chown(file, 0, group)
            file.chmod(source["defaultMode"] | 0o440)
            if not (path / key).is_symlink():
                (path / key).symlink_to(f"..data/{key}")

    def _variables(self, container):
        variables = {key: value.decode() for source in container.get("envFrom", [])
                     for key, value in self.secrets[source["secretRef"]["name"]].items()}
        for entry in container.get("env", []):
            source = entry.get("valueFrom", {}).get("secretKeyRef")
            variables[entry["name"]] = entry.get("value") or self.secrets[source["name"]][source["key"]].decode()
        return [{"name": name, "value": value} for name, value in variables.items()]

    def _pod(self, name, workload):
        spec = workload["spec"]["template"]["spec"]
        group = spec["securityContext"]["fsGroup"]
        claims = [claim["metadata"] for claim in workload["spec"].get("volumeClaimTemplates", [])]
        volumes = []
        for volume in spec["volumes"] + claims:
            path = self._volume(name, volume["name"], group)
            if "secret" in volume:
                self._project(path, volume["secret"], group)
            volumes.append({"name": volume["name"], "hostPath": {"path": str(path), "type": "Directory"}})
        containers = [{key: value for key, value in container.items() if key != "envFrom" and "Probe" not in key} |
                      {"env": self._variables(container)} for container in spec["containers"]]
        return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "annotations": ANNOTATIONS},
                "spec": spec | {"volumes": volumes, "containers": containers}}

    def start(self, workload):
        """The pod has the workload's name, by which others also reach it. Its volumes outlast it."""
        name = workload["metadata"]["name"]
        self._pods[name] = workload
        run("podman", "kube", "play", "--replace", f"--network={self._stack.network}", "-",
            feed=yaml.safe_dump(self._pod(name, workload)))

    def __getitem__(self, name):
        return Container(f"{name}-trailhub")

    def passes(self, name, probe):
        (container,) = self._pods[name]["spec"]["template"]["spec"]["containers"]
        return self[name].attempt(*container[probe]["exec"]["command"]).returncode == 0

    def close(self):
        for name in self._pods:
            run("podman", "pod", "rm", "--force", "--ignore", name)
