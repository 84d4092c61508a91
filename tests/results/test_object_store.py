"""Run folders at an S3 address, on moto's server on loopback."""

import json
import secrets
import threading
import time
from urllib.parse import quote

import pandas as pd
import pytest
from moto.server import create_backend_app
from pyarrow import fs
from werkzeug.serving import make_server
from werkzeug.wrappers import Response

import rfc
from tests.samples import blobs

pytestmark = pytest.mark.slow
KEY, SECRET = "MADEUPKEY", "made/up+secret"
JOB = """
[data.people]
source = "people.npz"

[[attack]]
data = "people"
clusterer = "kfc"
k = 3
search = "random"
fraction = 0.2
budget = 3
replays = 0
seeds = {seeds}
"""
DENIED = "<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>"


class Bucket:
    """A new bucket on a server of its own, which serves only requests that carry KEY."""

    def __init__(self):
        self.name, self.refused_methods = secrets.token_hex(6), ()
        self._s3 = create_backend_app("s3")
        self.server = make_server("127.0.0.1", 0, self._answer, threaded=True)
        self.endpoint = f"127.0.0.1:{self.server.port}"
        self.address = self.address_with(f"{KEY}:{quote(SECRET, safe='')}@")
        self._s3.test_client().put(f"/{self.name}")

    def _answer(self, request, respond):
        known = f"Credential={KEY}/" in request.get("HTTP_AUTHORIZATION", "")
        allowed = known and request["REQUEST_METHOD"] not in self.refused_methods
        return (self._s3 if allowed else Response(DENIED, 403))(request, respond)

    def address_with(self, credentials):
        return f"s3://{credentials}{self.name}/run?endpoint_override={self.endpoint}&scheme=http&region=us-east-1"

    def files(self):
        store, root = fs.FileSystem.from_uri(self.address)
        found = store.get_file_info(fs.FileSelector(root, allow_not_found=True, recursive=True))
        paths = [each.path for each in found if each.is_file]
        return {path.removeprefix(f"{root}/"): store.open_input_file(path).read() for path in paths}

    def put(self, name, content):
        store, root = fs.FileSystem.from_uri(self.address)
        with store.open_output_stream(f"{root}/{name}") as file:
            file.write(content)


@pytest.fixture
def bucket(monkeypatch, tmp_path):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, str(tmp_path / "none"))
    bucket = Bucket()
    thread = threading.Thread(target=bucket.server.serve_forever, args=[0.01])
    thread.start()
    yield bucket
    bucket.server.shutdown()
    thread.join()


@pytest.fixture
def job(npz):
    X, groups, _ = blobs(n=60)
    path = npz(X=X, s=groups).with_name("job.toml")

    def write(seeds):
        path.write_text(JOB.format(seeds=seeds))
        return path

    return write


def assert_no_credentials(*texts):
    for text in texts:
        content = text if isinstance(text, bytes) else str(text).encode()
        assert [word for word in (KEY, "up+secret", "up%2Bsecret") if word.encode() in content] == []


def refits(run):
    return [sitting.nodes["driver"].refits for sitting in run.about.usage]


def test_the_command_writes_a_run_that_opens_and_holds_no_credentials(bucket, job, run):
    status, output, errors = run("run", job(1), "--out", bucket.address, "--workers", 0)
    assert status == 0, errors
    files, opened = bucket.files(), rfc.load_run(bucket.address)
    tables = {f"{name}.parquet" for name in ("labels", "perturbations", "queries", "results", "rows", "trials")}
    assert tables | {"run.json", "report.html"} <= set(files)
    assert [name for name in files if name.startswith((".", "parts"))] == []
    assert len(opened.queries) == 3
    assert bucket.address_with("") in output
    assert bucket.address_with("") in opened.about.command
    assert_no_credentials(output, errors, opened.path, repr(opened), *files.values())


def test_an_interrupted_run_resumes_and_more_seeds_extend_it(bucket, job):
    def interrupt(done, total):
        if done > 0.7 * total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rfc.run_job(job(4), bucket.address, workers=0, progress=interrupt)
    finished = len(rfc.load_run(bucket.address).trials)
    assert 0 < finished < 4
    assert len(rfc.run_job(job(4), bucket.address, workers=0).trials) == 4
    rfc.run_job(job(5), bucket.address, workers=0)

    stored, undisturbed = rfc.load_run(bucket.address), rfc.run_job(job(5), workers=0)
    for table in ("trials", "results", "queries", "perturbations", "labels", "summary"):
        ours, expected = (
            getattr(each, table).drop(columns="seconds", errors="ignore") for each in (stored, undisturbed)
        )
        pd.testing.assert_frame_equal(ours, expected, check_exact=True)
    per_trial = sum(refits(undisturbed)) / 5
    assert refits(stored)[1] <= (4 - finished) * per_trial
    assert refits(stored)[2] == per_trial


def test_a_second_writer_is_refused_while_the_first_goes_on(bucket, job):
    refusals = []

    def intrude(done, total):
        if done and not refusals:
            with pytest.raises(rfc.InputError, match=r"another process.*is writing") as refusal:
                rfc.run_job(job(1), bucket.address, workers=0)
            refusals.append(refusal.value)
            assert_no_credentials(refusal.value, *bucket.files().values())

    assert rfc.run_job(job(1), bucket.address, workers=0, progress=intrude).trials.status.tolist() == ["done"]
    assert len(refusals) == 1


def test_a_lost_writers_lease_goes_stale(bucket, job):
    def lease(age):
        holder = {"host": "elsewhere", "process": 1, "token": "0", "renewed": time.time() - age}
        bucket.put(".lock", json.dumps(holder).encode())

    lease(0)
    with pytest.raises(rfc.InputError, match="on elsewhere, is writing"):
        rfc.run_job(job(1), bucket.address, workers=0)
    lease(61)
    assert len(rfc.run_job(job(1), bucket.address, workers=0).trials) == 1


def test_credentials_may_come_from_the_environment(bucket, job, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    rfc.run_job(job(1), bucket.address_with(""), workers=0)
    assert len(rfc.load_run(bucket.address).trials) == 1
    assert_no_credentials(*bucket.files().values())


@pytest.mark.parametrize("fault", ["no access", "read only", "no bucket", "unquoted secret", "unknown option"])
def test_a_store_that_cannot_be_used_gets_one_line_without_credentials(fault, bucket, job, run):
    bucket.refused_methods = {"no access": ("GET", "HEAD", "PUT", "POST"), "read only": ("PUT", "POST")}.get(fault, ())
    address = {
        "no bucket": bucket.address.replace(bucket.name, "absent"),
        "unquoted secret": bucket.address_with(f"{KEY}:{SECRET}@"),
        "unknown option": f"{bucket.address}&regoin=x",
    }.get(fault, bucket.address)
    for command in [("run", job(1), "--out", address, "--workers", 0), ("report", address)]:
        status, output, errors = run(*command)
        assert status == 2
        assert "s3://" in errors.splitlines()[-1]
        assert_no_credentials(output, errors)
