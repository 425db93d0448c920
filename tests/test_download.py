import threading
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

import tilm
from tilm.cli import main
from tilm.datasets.venues import VENUES
from tilm.reading.reader import read_texts
from tilm.support.files import cache_folder, downloaded


@contextmanager
def mirror(handler, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("TILM_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        try:
            yield
        finally:
            server.shutdown()


def test_the_job_adverts(test_data, monkeypatch):
    with pytest.raises(tilm.TilmError, match="run: tilm download jobs"):
        downloaded("jobs")
    with mirror(partial(SimpleHTTPRequestHandler, directory=test_data / "mirror"), monkeypatch):
        assert main(["download", "jobs"]) == 0
    assert len(read_texts(downloaded("jobs"))) == 263
    assert main(["download", "jobs"]) == 0  # with the server gone: nothing is fetched twice


@pytest.mark.parametrize(
    ("status", "promised", "message"),
    [(200, 15, "not the expected file"), (200, 9999, "Could not get"), (404, 15, "Could not get")],
)
def test_a_bad_reply_leaves_nothing(status, promised, message, monkeypatch, capsys):
    class Bad(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("Content-Length", promised)
            self.end_headers()
            self.wfile.write(b"<html>hi</html>")

    with mirror(Bad, monkeypatch):
        assert main(["download", "jobs"]) == 1
    assert message in capsys.readouterr().err
    assert not [path for path in cache_folder().rglob("*") if path.is_file()]


@pytest.mark.slow
def test_the_papers_years_match_an_independent_list(test_data, monkeypatch):
    with pytest.raises(tilm.TilmError, match="run: tilm download paper"):
        tilm.load_stream("kdd", "paper")
    with mirror(partial(SimpleHTTPRequestHandler, directory=test_data / "mirror"), monkeypatch):
        assert main(["download", "paper"]) == 0
    for venue in VENUES:
        stream = tilm.load_stream(venue, "paper")
        other = pd.read_csv(test_data / "titles" / f"{venue}.csv").query("1996 <= year <= 2015")
        assert stream.first < 1996 and stream.last == 2015
        assert len(stream.between(1996, 2015)) == pytest.approx(len(other), rel=0.01)
        assert tilm.copy_share(other["title"], stream.texts) > 0.99
