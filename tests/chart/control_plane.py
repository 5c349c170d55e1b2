"""etcd, kube-apiserver and the controllers that make pods, on loopback. There is no node, so no pod ever runs."""
import json
import secrets

from support.host import LOOPBACK, Failure, Port, wait_until
from support.programs import attempt, run, running

CONTROLLERS = "deployment,replicaset,statefulset,job,serviceaccount"


class ControlPlane:
    def __init__(self, stack, directory):
        self.directory = directory
        self.kubeconfig = directory / "kubeconfig"
        self._stack = stack
        self._servers = {}
        clients, peers, api = (self._port() for _ in range(3))
        key, certificate, tokens = self._make_credentials(api)
        self._start("etcd", f"--data-dir={directory}/etcd-data", "--unsafe-no-fsync",
                    f"--listen-client-urls=http://{clients}", f"--advertise-client-urls=http://{clients}",
                    f"--listen-peer-urls=http://{peers}", f"--initial-advertise-peer-urls=http://{peers}",
                    f"--initial-cluster=default=http://{peers}")
        self._start("kube-apiserver", f"--etcd-servers=http://{clients}", f"--bind-address={LOOPBACK}",
                    f"--secure-port={api.number}", f"--advertise-address={LOOPBACK}", "--endpoint-reconciler-type=none",
                    f"--tls-cert-file={certificate}", f"--tls-private-key-file={key}", f"--token-auth-file={tokens}",
                    f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}",
                    f"--service-account-issuer=https://{api}", "--service-cluster-ip-range=10.96.0.0/24",
                    "--authorization-mode=RBAC")
        self.wait_until(lambda: self.attempt("kubectl", "get", "--raw=/readyz").returncode == 0, "the API is ready")
        self._start("kube-controller-manager", f"--kubeconfig={self.kubeconfig}", f"--controllers={CONTROLLERS}",
                    "--secure-port=0", "--leader-elect=false")

    def _port(self):
        port = Port()
        self._stack.callback(port.close)
        return port

    def _make_credentials(self, api):
        key, certificate, tokens = (self.directory / name for name in ("key", "certificate", "tokens"))
        token = secrets.token_hex(16)
        run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-noenc", "-subj", "/CN=test", "-addext",
            f"subjectAltName=IP:{LOOPBACK}", "-keyout", key, "-out", certificate)
        tokens.write_text(f"{token},test,test,system:masters\n")
        self.kubeconfig.touch(0o600)
        self.kubeconfig.write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test",
                          "cluster": {"server": f"https://{api}", "certificate-authority": str(certificate)}}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]}))
        return key, certificate, tokens

    def _start(self, program, *words):
        self._servers[program] = self._stack.enter_context(running(self.directory / f"{program}.log", program, *words))

    def wait_until(self, condition, what):
        def holds():
            for program, server in self._servers.items():
                if server.poll() is not None:
                    raise Failure(f"{program} exited:\n{(self.directory / f'{program}.log').read_text()[-2000:]}")
            return condition()
        wait_until(holds, what)

    def _aimed(self, program):
        """For helm or kubectl, which must never reach the developer's own cluster."""
        return [program, f"--kubeconfig={self.kubeconfig}"]

    def attempt(self, program, *words, feed=""):
        return attempt(*self._aimed(program), *words, feed=feed)

    def run(self, program, *words, feed=""):
        return run(*self._aimed(program), *words, feed=feed)
