"""Build .venv with a Python that the kit supports: `python3 install.py [--cpu]`.

Any Python from 3.6 on can run this file, so it keeps to old syntax and the standard library.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
VENV_PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
VERSIONS = ("3.13", "3.12", "3.11")  # those of requires-python, the preferred one first
HELP = "See docs/install.md."

# What another Python says of itself. Importing ensurepip fails where it cannot make a venv.
QUESTION = (
    "import ensurepip, platform, sys; "
    "print('%d.%d' % sys.version_info[:2], sys.platform, platform.machine(), sys.maxsize > 2**32)"
)


def answer(command: "list[str]") -> str:
    """What the command prints, or nothing if it fails."""
    try:
        printed = subprocess.check_output(command, stderr=subprocess.DEVNULL, timeout=60)
    except (OSError, subprocess.SubprocessError):
        return ""
    return os.fsdecode(printed).strip()


def is_supported(python: "list[str]") -> bool:
    facts = answer([*python, "-c", QUESTION]).split()
    if len(facts) != 4:
        return False
    version, system, processor, has_64_bits = facts
    # On Apple silicon, a Python that was built for Intel finds no PyTorch either.
    for_intel_macs = (system, processor) == ("darwin", "x86_64")
    return version in VERSIONS and has_64_bits == "True" and not for_intel_macs


def machine_without_pytorch() -> str:
    """The name of this kind of machine, if PyTorch is not built for it."""
    if sys.platform == "darwin" and answer(["/usr/sbin/sysctl", "-n", "hw.optional.arm64"]) != "1":
        return "Intel Macs"
    if sys.platform == "win32" and "ARM" in os.environ.get("PROCESSOR_IDENTIFIER", ""):
        return "Windows on Arm"
    return ""


def installed_pythons() -> "list[list[str]]":
    """Commands that may start a supported Python, beginning with the one that runs this file."""
    commands = [[sys.executable]]
    for version in VERSIONS:
        commands += [[f"python{version}"], ["py", f"-{version}"]]
    return commands


def uv_command(scratch: str) -> "list[str]":
    """The user's uv, or one that pip puts in a scratch folder. Empty if neither can be had."""
    if shutil.which("uv"):
        return ["uv"]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--only-binary=:all:"]
    subprocess.call([*pip, "--retries=1", "--target", scratch, "uv"])
    found = shutil.which("uv", path=str(Path(scratch, "bin")))
    return [found] if found else []


def supported_python(scratch: str) -> "list[str]":
    for python in installed_pythons():
        if is_supported(python):
            return python
    print(f"Found no Python {VERSIONS[-1]} to {VERSIONS[0]}; fetching one with uv.", flush=True)
    uv = uv_command(scratch)
    if uv:
        run = [*uv, "run", "--no-project", "--managed-python", "--python", VERSIONS[0], "python"]
        subprocess.call([*run, "--version"])  # this fetches it, and shows the progress
        python = [answer([*run, "-c", "import sys; print(sys.executable)"])]
        if is_supported(python):
            return python
    sys.exit(
        f"Could not get a Python that the kit supports, and changed nothing. Install Python "
        f"{VERSIONS[0]} (64-bit) from python.org, or python3-venv on Debian and Ubuntu, and try "
        f"again. {HELP}"
    )


def run(command: "list[str]") -> None:
    if subprocess.call(command, cwd=str(ROOT)):
        sys.exit(f"The installation failed, for the reason above. {HELP}")


def install(cpu: bool, scratch: str) -> None:
    machine = machine_without_pytorch()
    if machine:
        sys.exit(f"PyTorch is not built for {machine}; use a hosted notebook. {HELP}")
    python = str(VENV_PYTHON)
    if not (is_supported([python]) and answer([python, "-m", "pip", "--version"])):
        run([*supported_python(scratch), "-m", "venv", "--clear", str(VENV)])

    pinned = ["--constraint", "constraints.txt"]
    if cpu:
        uv = uv_command(scratch) or sys.exit(f"--cpu needs uv, which could not be had. {HELP}")
        run([*uv, "pip", "install", "--python", python, "--torch-backend=cpu", *pinned, "torch"])
    elif sys.platform == "linux" and not shutil.which("nvidia-smi"):
        print(
            "This machine seems to have no NVIDIA GPU. To skip about 3 GB of CUDA libraries, "
            "press Ctrl-C and run: python3 install.py --cpu",
            flush=True,
        )
    print("Installing the kit into .venv; this takes a few minutes.", flush=True)
    # An older release with a wheel is better than a newer one that needs a compiler.
    run([python, "-m", "pip", "install", "--quiet", "--prefer-binary", *pinned, "-e", ".[dev]"])
    (VENV / "installed").touch()


def main() -> None:
    parser = argparse.ArgumentParser(description="Build .venv, and install the kit into it.")
    parser.add_argument("--cpu", action="store_true", help="take PyTorch without CUDA")
    cpu = parser.parse_args().cpu
    with tempfile.TemporaryDirectory() as scratch:
        install(cpu, scratch)


if __name__ == "__main__":
    main()
