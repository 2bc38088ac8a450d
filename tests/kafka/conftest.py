"""A real broker, Kafka's Java client, and Flink with its Kafka and Iceberg connectors."""

from functools import partial

import pytest

from flink_oracle import Flink
from kafka_broker import KafkaBroker, KafkaClient
from topics import Topic


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    server = KafkaBroker(tmp_path_factory.mktemp("kafka"), secure=True)
    yield server
    server.stop()


@pytest.fixture(scope="session")
def new_topic(broker):
    client = KafkaClient(broker)
    yield partial(Topic, client, broker.servers)
    client.stop()


@pytest.fixture
def topic(new_topic):
    return new_topic()


@pytest.fixture(scope="session")
def flink():
    peer = Flink("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx2g", with_connectors=True)
    yield peer
    peer.close()
