"""Credentials, permissions, and servers that are not fit for a store."""

import json
import os
import sys
import traceback
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from rag_runtime import Index, RagError
from rag_runtime.errors import StoreUnavailableError
from tests.cluster.s3_checks import eventually, texts
from tests.cluster.s3_proxy import refusal
from tests.cluster.s3_server import free_ports
from tests.project import OWLS, TIDES, Project


def use_profile(lines):
    del os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]
    Path("aws-config").write_text(f"[profile rag]\n{lines}\n")
    os.environ.update(AWS_PROFILE="rag", AWS_CONFIG_FILE=str(Path("aws-config").resolve()))


def key_lines(key, secret):
    return f"aws_access_key_id = {key}\naws_secret_access_key = {secret}"


@pytest.mark.parametrize("header", ["If-None-Match", "If-Match"])
@pytest.mark.parametrize("fault", ["ignores", "rejects"])
def test_a_server_without_conditional_writes_is_not_written_to(s3_project, s3_server, s3_proxy, header, fault):
    def handle(request):
        if request.headers.pop(header.lower(), None) and fault == "rejects":
            return refusal(501, "NotImplemented")
        return s3_proxy.forward(request)

    s3_proxy.handle = handle
    s3_project.write(owls=OWLS)
    with pytest.raises(RagError, match=rf"does not honour conditional writes \({header}\)"):
        s3_project.index()
    assert not s3_server.objects(s3_project.path)


def test_the_server_is_probed_once_and_never_by_a_reader(s3_project, s3_proxy):
    s3_project.write(owls=OWLS)
    s3_project.index()
    s3_project.prune()
    assert len({request.path for request in s3_proxy.requests if "/.probe-" in request.path}) == 1
    s3_proxy.requests.clear()
    assert texts(s3_project.open()) == [OWLS]
    assert {request.method for request in s3_proxy.requests} <= {"GET", "HEAD"}


@pytest.mark.parametrize(
    "variables, message",
    [
        ({"AWS_SECRET_ACCESS_KEY": "hunter2"}, "does not accept the credentials"),
        ({"AWS_ACCESS_KEY_ID": "hunter2"}, "does not accept the credentials"),
        ({"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "none were found"),
        ({"AWS_SECRET_ACCESS_KEY": ""}, "PartialCredentialsError"),
        ({"AWS_PROFILE": "absent"}, "ProfileNotFound"),
        ({"AWS_ENDPOINT_URL": "http://me:hunter2@127.0.0.1:1"}, "without a user or password"),
        ({"AWS_ENDPOINT_URL": "hunter2 127.0.0.1"}, "address or region is not valid"),
    ],
)
def test_bad_aws_settings_are_named_without_their_values(s3_project, variables, message):
    s3_project.write(owls=OWLS)
    os.environ.update(variables)
    for action in (s3_project.open, s3_project.index):
        with pytest.raises(RagError, match=message) as caught:
            action()
        assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_a_missing_bucket_is_named_and_not_created(s3_project, s3_server):
    s3_project.write(owls=OWLS)
    project = Project(s3_project.root, "s3://absent/store")
    for action in (project.open, project.index):
        with pytest.raises(RagError, match="bucket does not exist"):
            action()
    assert "absent" not in [bucket["Name"] for bucket in s3_server.client.list_buckets()["Buckets"]]


def test_credentials_that_may_only_read(s3_project, s3_server):
    s3_project.write(owls=OWLS)
    s3_project.index()
    before = s3_server.objects(s3_project.path)
    os.environ.update(s3_server.environment("reader"))
    assert texts(s3_project.open()) == [OWLS]
    s3_project.write(tides=TIDES)
    for action in (s3_project.index, s3_project.prune):
        with pytest.raises(RagError, match=r"Cannot write to the store .* access is denied"):
            action()
    assert s3_server.objects(s3_project.path) == before


@pytest.mark.parametrize("status, code", [(403, "AccessDenied"), (400, "ExpiredToken"), (500, "InternalError")])
def test_a_refusal_that_only_the_tables_meet_is_not_taken_for_damage(s3_project, s3_proxy, status, code):
    s3_project.write(owls=OWLS)
    s3_project.index()
    index = s3_project.open()
    s3_proxy.handle = lambda request: (
        refusal(status, code, "token hunter2") if "/data/" in request.path else s3_proxy.forward(request)
    )
    s3_project.write(tides=TIDES)
    for action in (lambda: texts(index), s3_project.index):
        with pytest.raises(StoreUnavailableError) as caught:
            action()
        assert "hunter2" not in "".join(traceback.format_exception(caught.value))
    s3_proxy.handle = s3_proxy.forward
    assert texts(index) == [OWLS]


def test_a_profile_gives_both_libraries_its_keys_region_and_server(s3_project, s3_server, s3_proxy):
    del os.environ["AWS_DEFAULT_REGION"], os.environ["AWS_ENDPOINT_URL"]
    use_profile(f"{key_lines('PROFILE', 'secret')}\nregion = eu-west-2\nendpoint_url = {s3_proxy.url}")
    # Left to itself, LanceDB would use these, which boto3 ignores.
    os.environ.update(AWS_ENDPOINT=f"http://127.0.0.1:{free_ports(1)[0]}", AWS_SESSION_TOKEN="stray")
    s3_project.write(owls=OWLS)
    s3_project.index()
    assert any("/data/" in request.path for request in s3_proxy.requests)
    for request in s3_proxy.requests:
        assert request.access_key == "PROFILE" and "/eu-west-2/" in request.headers["authorization"]
        assert not request.headers.get("x-amz-security-token")


def test_dotenv_and_the_endpoint_for_s3_alone(s3_project, s3_server):
    variables = {name: os.environ.pop(name) for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")}
    Path(".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
    os.environ.update(AWS_ENDPOINT_URL_S3=s3_server.url, AWS_ENDPOINT_URL=f"http://127.0.0.1:{free_ports(1)[0]}")
    s3_project.write(owls=OWLS)
    s3_project.index()
    assert texts(s3_project.open()) == [OWLS]
    for name in s3_server.objects(s3_project.path):
        assert not any(value.encode() in s3_project.store.files.read(name) for value in variables.values())


def test_a_table_that_is_open_gets_renewed_credentials(s3_project, s3_proxy):
    def issue(key):
        expiry = datetime.now(UTC) + timedelta(minutes=5)  # so near that boto3 renews them at each use
        fields = {"AccessKeyId": key, "SecretAccessKey": "s", "SessionToken": key, "Expiration": expiry.isoformat()}
        Path("issued.json").write_text(json.dumps({"Version": 1} | fields))
        s3_proxy.handle = lambda request: (
            s3_proxy.forward(request)
            if request.access_key == request.headers.get("x-amz-security-token") == key
            else refusal(400, "ExpiredToken")
        )

    s3_project.write(owls=OWLS)
    s3_project.index()
    use_profile(f"credential_process = cat {Path('issued.json').resolve()}")
    issue("FIRST")
    table, index = s3_project.table("chunks_structured"), s3_project.open()
    issue("SECOND")
    assert table.to_arrow()["text"].to_pylist() == texts(index) == [OWLS]


def test_a_credential_program_that_fails_is_named_without_its_output(s3_store):
    use_profile(f"credential_process = {sys.executable} -c 'print(\"hunter2\")'")
    with pytest.raises(RagError, match="AWS settings do not work") as caught:
        Index.open(s3_store)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_a_reader_takes_up_new_keys_from_the_file_once_the_old_are_refused(s3_project, s3_proxy):
    s3_project.write(owls=OWLS)
    s3_project.index()
    use_profile(key_lines("OLD", "secret"))
    index = s3_project.open()
    Path("aws-config").write_text(f"[profile rag]\n{key_lines('NEW', 'secret')}\n")
    s3_proxy.handle = lambda request: (
        s3_proxy.forward(request) if request.access_key == "NEW" else refusal(403, "InvalidAccessKeyId")
    )
    assert eventually(lambda: texts(index)) == [OWLS]
