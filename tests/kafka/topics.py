"""A topic as the Java client sees it, and as a table; and jobs that run until they are stopped."""

import json
import signal
import uuid

from services import wait_until

FROM_START = {"scan.startup.mode": "earliest-offset"}
TO_END = {"scan.bounded.mode": "latest-offset"}
WHOLE = FROM_START | TO_END
JSON = {"format": "json"}
UPSERT = {"connector": "upsert-kafka", "key.format": "json", "value.format": "json"}
OFTEN = "-Dexecution.checkpointing.interval=50ms"


def exactly_once():
    return {
        "sink.delivery-guarantee": "exactly-once",
        "sink.transactional-id-prefix": uuid.uuid4().hex,
    }


class Topic:
    def __init__(self, client, servers, partitions=1, name=None):
        self.name = name or f"topic-{uuid.uuid4().hex[:12]}"
        self.servers = servers
        self._client = client
        self.ask("create", partitions=partitions)

    def ask(self, action, **details):
        return self._client.ask(action, topic=self.name, **details)

    def send(self, messages, **details):
        """A key or a value that is neither text nor None is sent as JSON."""

        def as_text(name, part):
            is_json = name in ("key", "value") and not isinstance(part, str | None)
            return json.dumps(part) if is_json else part

        texts = [{name: as_text(name, part) for name, part in each.items()} for each in messages]
        self.ask("produce", messages=texts, **details)

    def send_ids(self, ids, partitions=1, **details):
        self.send(({"value": {"id": n}, "partition": n % partitions} for n in ids), **details)

    def messages(self, isolation="read_committed"):
        read = self.ask("consume", isolation=isolation)
        return sorted(read, key=lambda message: (message["partition"], message["offset"]))

    def ids(self):
        return sorted(json.loads(message["value"])["id"] for message in self.messages())

    def offsets(self, group):
        return {int(number): offset for number, offset in self.ask("offsets", group=group).items()}

    def table(self, name, columns="id BIGINT", options=None):
        """Options whose value is None are left out."""
        given = {
            "connector": "kafka",
            "topic": self.name,
            "properties.bootstrap.servers": self.servers,
        } | (JSON | WHOLE if options is None else options)
        pairs = [f"'{key}' = '{value}'" for key, value in given.items() if value is not None]
        return f"CREATE TEMPORARY TABLE {name} ({columns}) WITH ({', '.join(pairs)});\n"


def await_true(process, condition, what):
    def holds():
        assert process.poll() is None, process.stderr.read()
        return condition()

    wait_until(holds, what)


def stop(process):
    """Gives what it wrote to standard error."""
    process.send_signal(signal.SIGTERM)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 0, errors
    return errors


def kill(process):
    assert process.poll() is None, process.stderr.read()
    process.kill()
    process.wait()
