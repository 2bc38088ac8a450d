"""Random changes by key, as Debezium writes them, and a plain model of what they leave."""

import json
import random

from lake import options

COLUMNS = "id BIGINT, region STRING, note STRING, PRIMARY KEY (id) NOT ENFORCED"


def changes_table(path, more=None):
    given = {"connector": "filesystem", "format": "debezium-json", "path": path} | (more or {})
    return f"CREATE TEMPORARY TABLE changes ({COLUMNS}) WITH ({options(given)});"


class Changes:
    def __init__(self, seed, keys=200, regions=("eu", "us", "a b/é")):
        self.chance = random.Random(seed)
        self.keys = keys
        self.regions = regions
        self.model = {}
        self.count = 0
        self.inserts = True

    @property
    def rows(self):
        return list(self.model.values())

    def any_key(self):
        return (
            self.chance.randrange(self.keys) if self.inserts else self.chance.choice([*self.model])
        )

    def change(self, key, deletes=False):
        self.count += 1
        before = self.model.pop(key, None)
        if before and deletes:
            return {"op": "d", "before": before, "after": None}
        moves = not before or self.chance.random() < 0.3
        region = self.chance.choice(self.regions) if moves else before["region"]
        self.model[key] = {"id": key, "region": region, "note": f"change {self.count}"}
        return {"op": "u" if before else "c", "before": before, "after": self.model[key]}

    def write(self, path, count):
        """The file appears whole."""
        events = [self.change(self.any_key(), self.chance.random() < 0.2) for _ in range(count)]
        path.parent.mkdir(exist_ok=True)
        hidden = path.with_name("." + path.name)
        hidden.write_text("".join(json.dumps(event) + "\n" for event in events))
        hidden.rename(path)

    def apply(self, lake, count, hint=""):
        """In one commit, of many batches."""
        self.write(lake.folder / "changes.json", count)
        return lake.run(
            changes_table("changes.json") + f"INSERT INTO t {hint} SELECT * FROM changes;",
            "-Dexecution.batch-rows=16",
            "-Dparallelism.default=2",
        )
