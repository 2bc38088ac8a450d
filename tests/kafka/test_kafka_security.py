"""Java-style properties for SASL and TLS, against a broker that checks them."""

import base64
import hashlib
import hmac
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import pytest

from kafka_broker import MODULES, PASSWORD, USER
from topics import JSON, WHOLE, exactly_once
from warehouse import query


def round_trip(topic, address, properties):
    options = {f"properties.{key}": value for key, value in properties.items()}
    options |= JSON | WHOLE | exactly_once() | {"properties.bootstrap.servers": address}
    return topic.table("k", options=options) + "INSERT INTO k VALUES (1); SELECT * FROM k;"


def with_sasl(topic, broker, mechanism, jaas):
    properties = {
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanism": mechanism,
        "sasl.jaas.config": jaas,
    }
    return round_trip(topic, broker.addresses["SASL_PLAINTEXT"], properties)


@pytest.mark.parametrize(
    ("mechanism", "jaas"),
    [
        ("PLAIN", MODULES + '.plain.PlainLoginModule required username="{}" password="{}";'),
        (
            "SCRAM-SHA-512",
            f"org.apache.flink.kafka.shaded.{MODULES}.scram.ScramLoginModule required\n"
            + r"username = \"{}\" password=\"{}\" ;",
        ),
    ],
    ids=["plain", "scram"],
)
def test_sasl(project, broker, topic, mechanism, jaas):
    wrong = with_sasl(topic, broker, mechanism, jaas.format(USER, "hunter2"))
    errors = project.run(wrong, status=1).stderr
    assert "signing in to Kafka" in errors
    assert "hunter2" not in errors
    assert query(project, with_sasl(topic, broker, mechanism, jaas.format(USER, PASSWORD))) == [
        ["1"]
    ]


def test_a_password_is_in_no_plan_or_listing(project, broker, topic):
    jaas = f'PlainLoginModule required username="{USER}" password="{PASSWORD}";'
    table = with_sasl(topic, broker, "PLAIN", jaas).split("INSERT")[0]
    shown = project.run(
        table + "COMPILE PLAN 'plan.json' FOR INSERT INTO k VALUES (1); SHOW CREATE TABLE k;"
    )
    for text in (shown.stdout, (project.folder / "plan.json").read_text()):
        assert "sasl.jaas.config" in text
        assert PASSWORD not in text


def test_tls_with_a_client_certificate(project, broker, topic):
    def with_tls(trust, trust_password=PASSWORD, keys=broker.folder / "keys.p12"):
        properties = {
            "security.protocol": "SSL",
            "ssl.truststore.location": trust and broker.folder / trust,
            "ssl.truststore.password": trust_password,
            "ssl.keystore.location": keys,
            "ssl.keystore.password": PASSWORD,
            "ssl.keystore.type": "PKCS12",
            "ssl.key.password": PASSWORD,
        }
        return round_trip(topic, broker.addresses["SSL"], properties)

    assert "certificate verify failed" in project.run(with_tls(None), status=1).stderr
    assert "signing in to Kafka" in project.run(with_tls("trust.p12", keys=None), status=1).stderr
    assert "password is wrong" in project.run(with_tls("trust.p12", "x"), status=1).stderr
    broker.keytool(
        "-importcert",
        "-noprompt",
        "-file",
        "trust.pem",
        "-keystore",
        "trust.jks",
        "-storetype",
        "JKS",
    )
    for count, store in enumerate(["trust.p12", "trust.jks", "trust.pem"], start=1):
        assert query(project, with_tls(store)) == [["1"]] * count


def test_msk_iam_sends_a_signed_url_as_its_token(project, broker, topic, monkeypatch):
    keys = {"ACCESS_KEY_ID": "id", "SECRET_ACCESS_KEY": "secret", "SESSION_TOKEN": "a+b/c=="}
    for name, value in (keys | {"REGION": "eu-west-1"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    jaas = "software.amazon.msk.auth.iam.IAMLoginModule required;"
    assert query(project, with_sasl(topic, broker, "AWS_MSK_IAM", jaas)) == [["1"]]

    url = urlsplit(base64.urlsafe_b64decode((broker.folder / "token").read_text() + "==").decode())
    assert url[:3] == ("https", "kafka.eu-west-1.amazonaws.com", "/")
    fields = dict(parse_qsl(url.query))
    signature = fields.pop("X-Amz-Signature")
    del fields["User-Agent"]
    scope = [fields["X-Amz-Date"][:8], "eu-west-1", "kafka-cluster", "aws4_request"]
    assert fields["Action"] == "kafka-cluster:Connect"
    assert fields["X-Amz-Credential"] == "/".join(["id", *scope])
    assert fields["X-Amz-Security-Token"] == keys["SESSION_TOKEN"]

    # Signature Version 4, worked out without the SDK that made it.
    def digest(text):
        return hashlib.sha256(text.encode()).hexdigest()

    signed_query = urlencode(sorted(fields.items()), quote_via=quote)
    request = ["GET", "/", signed_query, f"host:{url.netloc}", "", "host", digest("")]
    text = ["AWS4-HMAC-SHA256", fields["X-Amz-Date"], "/".join(scope), digest("\n".join(request))]
    key = b"AWS4secret"
    for part in [*scope, "\n".join(text)]:
        key = hmac.digest(key, part.encode(), "sha256")
    assert signature == key.hex()
