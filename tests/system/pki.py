"""Certificates made by openssl instead of trailhub."""
import datetime
import ssl
import subprocess
import tempfile
from pathlib import Path

CONFIG = """
[ca]
default_ca = ca
database = index
serial = serial
new_certs_dir = .
default_md = default
policy = policy
[policy]
organizationalUnitName = optional
commonName = supplied
[authority]
basicConstraints = critical,CA:TRUE
keyUsage = keyCertSign
subjectKeyIdentifier = hash
[hub]
extendedKeyUsage = serverAuth
[client]
extendedKeyUsage = clientAuth
"""
CURVE = ("EC", "-pkeyopt", "ec_paramgen_curve:P-256")


def openssl(*words, **options):
    return subprocess.run(["openssl", *map(str, words)], check=True, capture_output=True, text=True, **options).stdout


def in_days(days):
    return (datetime.datetime.utcnow() + datetime.timedelta(days)).strftime("%y%m%d%H%M%SZ")


def certify(key, subject, kind, authority, days):
    """`authority` is a directory with ca.crt and ca.key, or None for the key itself; `days` are from and until."""
    signer = ["-cert", authority / "ca.crt", "-keyfile", authority / "ca.key"] if authority else \
        ["-selfsign", "-keyfile", key]
    with tempfile.TemporaryDirectory() as scratch:
        for name, text in (("config", CONFIG), ("index", ""), ("request", openssl("req", "-new", "-key", key,
                                                                                  "-subj", subject))):
            Path(scratch, name).write_text(text)
        return openssl("ca", "-batch", "-notext", "-rand_serial", "-config", "config", "-in", "request", *signer,
                       "-extensions", kind, "-startdate", in_days(days[0]), "-enddate", in_days(days[1]), cwd=scratch)


def make_key(path, algorithm=CURVE):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        openssl("genpkey", "-algorithm", *algorithm, "-out", path)
    return path


def make_authority(directory, parent=None, algorithm=CURVE, days=(-400, 3000)):
    key = make_key(directory / "ca.key", algorithm)
    (directory / "ca.crt").write_text(certify(key, f"/CN={directory.name}", "authority", parent, days))
    return directory


def make_node(directory, authority, days=(-1, 365), root=None):
    """Keeps a key that is there. With `root`, that is what the node trusts, and `authority` goes into its chain."""
    role, _, name = directory.name.partition("-")
    certificate = certify(make_key(directory / "tls.key"), f"/OU={role}/CN={name or role}",
                          "hub" if role == "hub" else "client", authority, days)
    (directory / "ca.crt").write_text(((root or authority) / "ca.crt").read_text())
    (directory / "tls.crt").write_text(certificate + ((authority / "ca.crt").read_text() if root else ""))


def days_left(directory):
    end = openssl("x509", "-noout", "-enddate", "-in", directory / "tls.crt").strip().partition("=")[2]
    return round((ssl.cert_time_to_seconds(end) - datetime.datetime.now().timestamp()) / 86400)
