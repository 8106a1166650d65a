"""Installs the wheels in /in/wheels that /in/requirements.txt asks for, beneath /out."""

import sys

from pip_common import install
from pip_finish import finish

OPTIONS = "--find-links /in/wheels --only-binary :all: --require-hashes -r /in/requirements.txt"

if not install(*OPTIONS.split()):
    sys.exit(1)
finish()
