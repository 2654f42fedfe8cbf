"""A cluster's TLS files, made by the script that the docs give."""

import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "deploy" / "make-certificates"


def make_certificate(folder):
    """The paths of a certificate and its key. Their authority is `ca.pem` beside them."""
    if not shutil.which("openssl"):
        pytest.skip("needs the openssl program")
    subprocess.run([SCRIPT, folder], check=True, capture_output=True)
    return folder / "cert.pem", folder / "key.pem"
