"""A real JupyterLab on loopback, in a real browser."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager

import nbformat
from nbformat.v4 import new_code_cell, new_notebook
from playwright.sync_api import sync_playwright

NAMES = (os.environ.get("TILM_BROWSER", ""), "chromium", "chromium-browser", "google-chrome")
BROWSER = next(filter(None, map(shutil.which, NAMES)), None)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def jupyter_lab(folder):
    """Start `tilm lab`, and give a function from a path to its address."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port, token = probe.getsockname()[1], secrets.token_hex()
    options = [
        "--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}",
        "--expose-app-in-browser", f"--IdentityProvider.token={token}",
        "--LabApp.news_url=None", "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]  # fmt: skip
    own = {name: str(folder / ".jupyter") for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR")}
    command = [sys.executable, "-m", "tilm", "lab", str(folder), *options]
    server = subprocess.Popen(
        command, env=os.environ | own, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    )

    def address(path):
        return f"http://127.0.0.1:{port}/{path}?token={token}"

    try:
        for _ in range(600):
            try:
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                    address("api/status")
                )
                break
            except OSError:
                assert server.poll() is None, "JupyterLab stopped"
                time.sleep(0.1)
        yield address
    finally:
        server.terminate()
        server.wait(30)


@contextmanager
def running(code, folder, ready=".tilm-sample"):
    """A page on which a notebook with this one cell has run."""
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    folder.mkdir(exist_ok=True)
    nbformat.write(
        new_notebook(cells=[new_code_cell(code)], metadata=metadata), folder / "try.ipynb"
    )
    with jupyter_lab(folder) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER, args=QUIET)
        page = browser.new_page(viewport={"width": 1400, "height": 1300})
        page.set_default_timeout(120_000)
        page.goto(address("lab/tree/try.ipynb"))
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
        )
        page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
        page.wait_for_selector(ready)
        yield page
        browser.close()


def drag(page, slider, to):
    """Drag a slider quickly, with a swing back on the way, to a share of its length."""
    track, handle = (slider.locator(part).bounding_box() for part in (".noUi-base", ".noUi-handle"))
    y = handle["y"] + handle["height"] / 2
    page.mouse.move(handle["x"] + handle["width"] / 2, y)
    page.mouse.down()
    for share in (0.9, 0.1, to):
        page.mouse.move(track["x"] + share * track["width"], y, steps=12)
    page.mouse.up()
