import io
import socket
import threading
import zipfile
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from smallcohort.data import sources
from smallcohort.data.sources import public_file, public_files
from smallcohort.errors import InputError

CONTENT = b"a;b\n1;2\n"


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def origin(tmp_path, monkeypatch):
    """Serves the given bytes on loopback as the only origin, of `marks.csv`."""
    served = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(served["status"])
            self.send_header("Content-Length", str(served["length"]))
            self.end_headers()
            self.wfile.write(served["body"])

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("SMALLCOHORT_DATA", raising=False)
    monkeypatch.setattr(sources, "raw_folder", lambda: tmp_path / "raw")

    def serve(body, length=None, status=200):
        served.update(body=body, length=length or len(body), status=status)
        url = f"http://127.0.0.1:{server.server_port}/marks.csv"
        monkeypatch.setattr(sources, "FILES", {"marks.csv": {"url": url, "sha256": sha256(CONTENT).hexdigest()}})
        return url

    yield serve
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    "body",
    [
        CONTENT,
        zipped({"other.csv": b"x", "folder/marks.csv": CONTENT}),
        zipped({"DATA (1).csv": CONTENT}),
        zipped({".new.zip_old": zipped({"marks.csv": b"old"}), "new.zip": zipped({"marks.csv": CONTENT})}),
    ],
    ids=["plain", "zip", "renamed", "nested"],
)
def test_downloads_and_unpacks_once(origin, body):
    origin(body)
    assert public_file("marks.csv").read_bytes() == CONTENT
    origin(b"", status=500)
    assert public_file("marks.csv").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("serving", "cause"),
    [
        ({"body": zipped({"marks.csv": b"other"})}, "wrong checksum for marks.csv"),
        ({"body": zipped({"marks.csv": CONTENT})[:40], "length": 500}, "cut short"),
        ({"body": zipped({"marks.csv": CONTENT})[:40]}, "cut short"),
        ({"body": b"gone", "status": 404}, "status 404"),
    ],
    ids=["changed", "dropped connection", "half an archive", "not found"],
)
def test_a_bad_download_is_refused_by_name_and_leaves_nothing(origin, tmp_path, serving, cause):
    url = origin(**serving)
    with pytest.raises(InputError) as refusal:
        public_files(["marks.csv"])
    for part in (cause, "marks.csv", url, str(tmp_path / "raw"), "make demo", "make figures"):
        assert part in str(refusal.value)
    assert not (tmp_path / "raw").exists()


def test_a_file_that_is_itself_an_archive_is_kept_whole(origin):
    origin(archive := zipped({"marks.csv": CONTENT}))
    sources.FILES["marks.csv"]["sha256"] = sha256(archive).hexdigest()
    assert public_file("marks.csv").read_bytes() == archive


def test_the_mirror_is_used_and_checked(origin, tmp_path, monkeypatch):
    origin(b"", status=500)
    monkeypatch.setenv("SMALLCOHORT_DATA", str(tmp_path))
    (tmp_path / "marks.csv").write_bytes(CONTENT)
    assert public_file("marks.csv") == tmp_path / "marks.csv"
    (tmp_path / "marks.csv").write_bytes(CONTENT[:-2])
    with pytest.raises(InputError, match=r"marks\.csv has the wrong checksum"):
        public_file("marks.csv")


def test_a_download_is_tried_twice_and_a_dead_proxy_is_named(origin, monkeypatch):
    origin(CONTENT)
    tries, real = [], sources._try_download
    monkeypatch.setattr(sources, "_try_download", lambda *each: real(*each) if tries else tries.append(1) or "dropped")
    assert public_file("marks.csv").read_bytes() == CONTENT
    public_file("marks.csv").unlink()
    with socket.socket() as closed:  # bound and not listening, so that it refuses
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{closed.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        with pytest.raises(InputError, match="the proxy refused"):
            public_file("marks.csv")
