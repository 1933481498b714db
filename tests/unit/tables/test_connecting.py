import ssl

import pytest

from rflow_journal.connecting import Connector
from rflow_values.errors import RflowError

URL = "postgres://ann:p%40ss@db.example.com:5432/rflow?"


@pytest.mark.parametrize(
    ("given", "passed_on"),
    [
        ("sslmode=require&supa=base-pooler.x&pgbouncer=true&schema=public", "sslmode=require&"),
        ("channel_binding=prefer&keepalives=1&keepalives_idle=30&connect_timeout=10", ""),
        ("ssl=true", "sslmode=require&"),
        ("ssl=require&sslmode=disable", "sslmode=require&"),
        ("options=endpoint%3Dep-1", "options=endpoint%3Dep-1&"),
    ],
)
def test_what_only_another_client_knows_is_not_sent_to_the_server(given, passed_on):
    expected = f"postgresql://ann:p%40ss@db.example.com:5432/rflow?{passed_on}target_session_attrs=read-write"
    assert Connector(URL + given).dsns == [expected]


@pytest.mark.parametrize(
    "given", ["channel_binding=require", "gssencmode=require", "require_auth=gss", "sslmode=sure"]
)
def test_a_safeguard_that_cannot_be_honoured_is_refused_by_name(given):
    with pytest.raises(RflowError, match=given.partition("=")[0]):
        Connector(URL + given)


@pytest.mark.parametrize("query", ["sslmode=verify-ca", "sslmode=verify-full&sslrootcert=no-such.pem"])
def test_a_missing_file_of_roots_is_named(query):
    with pytest.raises(RflowError, match="sslrootcert"):
        Connector(f"postgresql://u:p@db/x?{query}")


def test_a_least_tls_version_is_honoured_with_the_systems_roots():
    connector = Connector("postgresql://u:p@db/x?sslmode=verify-full&ssl_min_protocol_version=TLSv1.3")
    assert connector._tls.minimum_version == ssl.TLSVersion.TLSv1_3
