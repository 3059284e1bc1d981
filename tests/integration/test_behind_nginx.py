"""The manual's own nginx settings, with TLS, on loopback."""

import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from ntma import Workspace
from tests.app.driving import Visitor
from tests.app.serving import serving, wait_until
from tests.app.survey import survey

pytestmark = pytest.mark.integration

MANUAL = (Path(__file__).parents[2] / "docs" / "deployment.md").read_text(encoding="utf-8")
SETTINGS = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log access.log;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path unused; uwsgi_temp_path unused; scgi_temp_path unused;
    server {{
        listen 127.0.0.1:{port} ssl; ssl_certificate certificate.pem; ssl_certificate_key key.pem;
        {location}
    }}
}}"""


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]


@contextmanager
def nginx(folder, port, ntma_port):
    program = (
        shutil.which("nginx") or shutil.which("/usr/sbin/nginx") or pytest.skip("nginx is not installed.")
    )
    certify = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out certificate.pem"
    )
    subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)
    location = re.search(r"```nginx\n(.*?)```", MANUAL, re.S)[1].replace(":8501", f":{ntma_port}")
    (folder / "nginx.conf").write_text(SETTINGS.format(port=port, location=location))
    with subprocess.Popen([program, "-p", f"{folder}/", "-c", "nginx.conf", "-e", "error.log"]) as process:
        try:
            wait_until(lambda: (folder / "nginx.pid").exists() or process.poll() is not None)
            assert process.poll() is None, (folder / "error.log").read_text()
            yield
        finally:
            process.terminate()


def test_sign_in_upload_train_and_download(browser, tmp_path):
    port, ntma_port = free_ports()
    command = ("ntma", "app", "--no-browser", "--port", str(ntma_port))
    # nginx refuses a body over 1 MB unless it is told otherwise.
    large = survey().assign(padding="0" * 10_000).to_csv(index=False).encode()
    with (
        serving(tmp_path, command, NTMA_URL=f"https://localhost:{port}/ntma") as server,
        nginx(tmp_path, port, ntma_port),
        browser.new_context(ignore_https_errors=True) as context,
    ):
        visitor = Visitor(context.new_page(), server)
        wait_until(lambda: context.request.get(f"{server.root}/_stcore/health").ok)
        assert context.request.get(f"{server.root}/").status == 403
        visitor.open()
        assert [cookie["secure"] for cookie in context.cookies() if cookie["name"].startswith("ntma")] == [
            True
        ]
        visitor.upload(("Spring.csv", large))
        visitor.arrive("setup")
        visitor.choose("Text", "comment")
        visitor.toggle("By words only")
        visitor.press("Train")
        visitor.arrive("overview")
        visitor.page.reload()
        visitor.arrive("overview")
        visitor.menu("Export")
        assert list(visitor.download_table("Download the table")["comment"]) == list(survey()["comment"])
        assert [url for url in visitor.requests if not url.startswith((server.root, "data:", "blob:"))] == []
        assert server.token not in (tmp_path / "access.log").read_text()
        for job in Workspace(server.workspace).jobs():
            job.dismiss()
