import os
import ssl
import tempfile

# Each generator is in use before the snapshot.
ssl.RAND_bytes(1)
tempfile.mktemp()

drawn = os.urandom(8).hex()
variables = [os.environ.get(name) for name in ("OWN", "LEVEL")]
inputs = os.listdir("/in")
can_write = os.access("/app", os.W_OK)
os.environ["OWN"] += ", and changed"
print("chatter" * 100_000)
