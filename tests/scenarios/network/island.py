"""A network of the test's own: a namespace with no route out, its resolver, and its CA.

192.0.2.0/24 lies on the namespace's loopback device. Tests let the policy open its lower half.
"""

import ctypes
import datetime
import fcntl
import functools
import os
import socket
import ssl
import struct
import threading
import time
import unittest
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

OPEN_RANGE = "192.0.2.0/25"
SERVER = "192.0.2.10"
HASTY = "192.0.2.23"
CLOSED_ADDRESS = "192.0.2.200"
PUBLIC_ADDRESS = "1.2.3.4"  # only ever looked up
SRV, TXT = 33, 16
CERTIFIED = ["web.test", "api.test", "second.test", "other.test", "api.example.org"]
CERTIFIED += ["api.anthropic.com", "api.openai.com"]  # the island's resolver leads these to SERVER
PATIENCE = 120

CLONE_NEWNS, CLONE_NEWUSER, CLONE_NEWNET = 0x20000, 0x10000000, 0x40000000
MS_BIND, MS_REC, MS_PRIVATE = 0x1000, 0x4000, 0x40000
SIOCSIFFLAGS, SIOCSIFADDR, IFF_UP = 0x8914, 0x8916, 1

libc = ctypes.CDLL(None, use_errno=True)
queries = []  # every name that the resolver was asked for
unpublished = set()  # names that don't exist for now


def need(result, what):
    if result != 0:
        raise unittest.SkipTest(f"can't {what}: {os.strerror(ctypes.get_errno())}")


def replace_file(path, text):
    own = Path(Path(path).name).resolve()
    own.write_text(text)
    need(libc.mount(bytes(own), path.encode(), None, MS_BIND, None), f"cover {path}")


def enter_namespaces():
    uid, gid = os.getuid(), os.getgid()
    flags = CLONE_NEWNS | CLONE_NEWNET | (CLONE_NEWUSER if uid else 0)
    need(libc.unshare(flags), "make a network namespace")
    if uid:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
        Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")
    need(libc.mount(None, b"/", None, MS_REC | MS_PRIVATE, None), "make mounts private")
    replace_file("/etc/resolv.conf", "nameserver 127.0.0.53\n")
    replace_file("/etc/hosts", "127.0.0.1 localhost\n")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        address = socket.inet_aton("192.0.2.1")
        fcntl.ioctl(handle, SIOCSIFADDR, struct.pack("16sH2x4s16x", b"lo:1", 2, address))


def records_for(name, kind):
    """Every name exists, so that only the gate can be why one is not reached."""
    if name.startswith("six."):
        return [socket.inet_pton(socket.AF_INET6, "::1")] if kind == 28 else []
    if kind == SRV:
        count = 40 if ".large." in name else 2
        targets = [b"\7shard%02d\4wild\4test\0" % number for number in range(count)]
        return [struct.pack(">3H", 0, 1, 27017) + target for target in targets]
    if kind == TXT:
        return [b"\x0breplicaSet=\3rs0"]
    addresses = {"inside": [CLOSED_ADDRESS], "mixed": [CLOSED_ADDRESS, SERVER], "absent": []}
    addresses |= {"public": [PUBLIC_ADDRESS], "hasty": [HASTY]}
    found = addresses.get(name.split(".")[0], [SERVER])
    return [socket.inet_aton(address) for address in found] if kind == 1 else []


def reply_to(packet, is_tcp):
    """A name that starts with "silent" gets none, and one with "long" a whole one only over TCP."""
    labels, at = [], 12
    while packet[at]:
        labels.append(packet[at + 1 : at + 1 + packet[at]].decode())
        at += 1 + packet[at]
    name, (kind,) = ".".join(labels), struct.unpack_from(">H", packet, at + 1)
    queries.append(name)
    is_cut = (labels[0] == "long" or "large" in labels) and not is_tcp
    flags, records = (0x8380, []) if is_cut else (0x8180, records_for(name, kind))
    if name in unpublished:
        flags, records = 0x8183, []
    reply = packet[:2] + struct.pack(">5H", flags, 1, len(records), 0, 0) + packet[12 : at + 5]
    for data in records:
        reply += struct.pack(">HHHIH", 0xC00C, kind, 1, 0, len(data)) + data
    return None if labels[0] == "silent" else reply


def answer_queries(server):
    while True:
        packet, client = server.recvfrom(512)
        if reply := reply_to(packet, False):
            server.sendto(reply, client)


def answer_queries_over_tcp(listener):
    while True:
        with listener.accept()[0] as connection, connection.makefile("rb") as reader:
            while packet := reader.read(int.from_bytes(reader.read(2))):
                reply = reply_to(packet, True)
                connection.sendall(len(reply).to_bytes(2) + reply)


def certify(name, key, issuer, issuer_key, extension):
    def named(text):
        return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])

    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    is_ca = name == issuer
    usage = x509.KeyUsage(True, False, False, False, False, is_ca, False, False, False)
    builder = x509.CertificateBuilder(
        named(issuer), named(name), key.public_key(), 1 + is_ca, now - day, now + day
    )
    for item in (
        extension,
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()),
    ):
        builder = builder.add_extension(item, critical=is_ca and item is extension)
    certificate = builder.add_extension(usage, critical=True).sign(issuer_key, hashes.SHA256())
    return certificate.public_bytes(serialization.Encoding.PEM)


def make_authority(label):
    """Writes LABEL-ca.pem, and returns a server's TLS context with a certificate from that CA."""
    ca_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    names = x509.SubjectAlternativeName([x509.DNSName(name) for name in CERTIFIED])
    ca = certify(label, ca_key, label, ca_key, x509.BasicConstraints(True, None))
    secret = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    Path(f"{label}-ca.pem").write_bytes(ca)
    Path(f"{label}-server.pem").write_bytes(certify("server", key, label, ca_key, names) + secret)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(f"{label}-server.pem")
    return context


def in_background(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("the awaited event did not come")
        time.sleep(0.01)
    return result


@functools.cache
def enter():
    """Call before any thread is started. Returns the TLS context of the island's servers."""
    enter_namespaces()
    resolver = socket.socket(type=socket.SOCK_DGRAM)
    resolver.bind(("127.0.0.53", 53))
    in_background(answer_queries, resolver)
    in_background(answer_queries_over_tcp, socket.create_server(("127.0.0.53", 53)))
    context = make_authority("island")
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    os.environ["SSL_CERT_FILE"] = str(Path("island-ca.pem").resolve())
    return context
