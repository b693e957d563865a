"""What can be told about a store on S3 without a server. tests/cluster has the rest."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from rag_runtime import RagError
from rag_runtime.aws_variables import adopt_aws_variables
from rag_runtime.store.reader import Store


@pytest.mark.parametrize(
    "given, location",
    [
        ("s3://bucket", "s3://bucket"),
        ("s3://bucket/", "s3://bucket"),
        ("S3://my.bucket/team=a/.v1.2_x/", "s3://my.bucket/team=a/.v1.2_x"),
    ],
)
def test_a_url_has_one_spelling(given, location):
    store = Store(given)
    assert (str(store), store.files.address("a/b"), store.folder) == (location, f"{location}/a/b", None)


@pytest.mark.parametrize(
    "location",
    [
        "s3://",
        "s3:///prefix",
        "s3://key:hunter2@bucket/prefix",
        "s3://bucket/prefix?secret=hunter2",
        "s3://127.0.0.1:9000/bucket",
        "s3://bucket/a//b",
        "s3://bucket/a/../b",
        "s3://bucket/a/..",
        "s3://bucket/a%2Fb",
        "s3://bucket/café",
        Path("s3://bucket/prefix"),
        "gs://bucket/prefix",
        "https://me:hunter2@127.0.0.1/store",
    ],
)
def test_other_urls_are_refused_without_being_quoted(location):
    with pytest.raises(RagError, match="s3://") as caught:
        Store(location)
    assert "hunter2" not in str(caught.value)


def test_a_local_store_does_not_load_boto3(sample_store):
    program = (
        "import sys; import rag_assets.writing.writer; from rag_runtime import Index\n"
        "Index.open(sys.argv[1]).search('battery'); print({'boto3', 'botocore'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, sample_store], text=True).strip() == "set()"


def test_the_environment_beats_dotenv_by_whole_groups_of_aws_variables():
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(AWS_PROFILE="mine", AWS_DEFAULT_REGION="eu-west-2")
    Path(".env").write_text("AWS_ACCESS_KEY_ID=a\nAWS_SESSION_TOKEN=b\nAWS_REGION=c\nAWS_CA_BUNDLE=d\nOTHER_NAME=e\n")
    before = dict(os.environ)
    adopt_aws_variables()
    assert os.environ.items() - before.items() == {("AWS_CA_BUNDLE", "d")}
