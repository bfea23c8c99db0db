"""Runs schemathesis against services that this starts on loopback: one in memory, and
one with a data directory. Further arguments go to `schemathesis run`.

python3 tests/schemathesis/run.py target/debug/offerwheel --seed 7
"""

import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent


def run(binary: str, arguments: list[str], *, durable: bool) -> int:
    with tempfile.TemporaryDirectory() as folder:
        token = secrets.token_hex()
        Path(folder, "token").write_text(token)
        serve = [binary, "serve", "--listen", "127.0.0.1:0", "--token-file", "token"]
        if durable:
            serve += ["--data-dir", "state"]
        else:
            # A group's routes are missing here, so every method on them gets 404.
            arguments = ["--exclude-checks", "unsupported_method", *arguments]
        with subprocess.Popen(
            serve, cwd=folder, stdout=subprocess.PIPE, text=True
        ) as service:
            try:
                assert service.stdout
                url = service.stdout.readline().split()[-1]
                status = schemathesis(url, token, arguments, folder)
            finally:
                service.terminate()
        return status or service.returncode


def schemathesis(url: str, token: str, arguments: list[str], folder: str) -> int:
    command = [sys.executable, "-m", "schemathesis.cli"]
    command += ["--config-file", str(HERE / "schemathesis.toml")]
    command += ["run", f"{url}/v1/openapi.json", *arguments]
    environment = os.environ | {
        "OFFERWHEEL_URL": url,
        "OFFERWHEEL_TOKEN": token,
        "SCHEMATHESIS_HOOKS": "hooks",
        "PYTHONPATH": str(HERE),
        "no_proxy": "127.0.0.1",
    }
    return subprocess.run(command, cwd=folder, env=environment, check=False).returncode


if __name__ == "__main__":
    binary, arguments = str(Path(sys.argv[1]).resolve()), sys.argv[2:]
    statuses = [run(binary, arguments, durable=durable) for durable in (False, True)]
    sys.exit(any(statuses))
