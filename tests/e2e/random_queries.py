"""Seeded tables, changelogs and queries on which Flink SQL and DuckDB mean the same.

Every relation has the columns a, b (integers) and s (text), so any one fits inside any other.
Values come from small sets, which makes ties, duplicates and nulls common.
"""

import json
import random
import re

COLUMNS = ("a", "b", "s")
PLAIN_TABLES = ("plain1", "plain2", "changes1", "changes2", "keyed")
TIMED_TABLES = ("timed1", "timed2")
JOINS = ("JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")
COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")
TIME_SPAN_S = 40

_WINDOWS = re.compile(r"WINDOWS\((\w+), (\w+), (\d+), (\d+)\)")


def for_moulin(query):
    return _WINDOWS.sub(
        r"\1(TABLE \2, DESCRIPTOR(ts), INTERVAL '\3' SECOND, INTERVAL '\4' SECOND)", query
    )


def for_duckdb(query):
    """DuckDB has no windows of time, so rows are joined to a list of them."""

    def windows(match):
        function, table, step, size = match[1], match[2], int(match[3]), int(match[4])
        if function == "HOP":
            bounds = [(start, start + size) for start in range(-60, 60, step)]
        else:
            bounds = [(end - 1 - (end - 1) % size, end) for end in range(step, 60 + step, step)]
        listed = ", ".join(f"({start}, {end})" for start, end in bounds)
        return f"""(SELECT * FROM {table} JOIN (
            SELECT TIMESTAMP '2024-01-01' + to_seconds(x) AS window_start,
                   TIMESTAMP '2024-01-01' + to_seconds(y) AS window_end
            FROM (VALUES {listed}) AS bounds(x, y)) ON ts >= window_start AND ts < window_end)"""

    return _WINDOWS.sub(windows, query)


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.aliases = 0

    def pick(self, *choices):
        return self.random.choice(choices)

    def row(self):
        return {
            "a": self.pick(None, 0, 1, 1, 2, 3),
            "b": self.pick(None, -2, 0, 1, 2, 3, 5),
            "s": self.pick(None, "", "x", "y", "a text of more than sixteen bytes"),
        }

    def rows(self):
        return [self.row() for _ in range(self.pick(0, 1, 4, 8, 8, 12, 12))]

    def timed_rows(self):
        times = (self.random.randrange(TIME_SPAN_S) for _ in range(self.pick(1, 10, 20)))
        return [self.row() | {"ts": f"2024-01-01 00:00:{time:02}"} for time in times]

    def changelog(self, keyed):
        """Debezium events, and the rows that they leave. If `keyed`, b is a key."""
        events, rows = [], []
        for _ in range(self.pick(3, 15, 30)):
            operation = self.pick("c", "c", "c", "u", "u", "d") if rows else "c"
            before = None if operation == "c" else rows.pop(self.random.randrange(len(rows)))
            after = None if operation == "d" else self.row()
            if after and keyed:
                after["b"] = self.pick(*(set(range(len(rows) + 2)) - {row["b"] for row in rows}))
            rows += [after] if after else []
            events.append({"before": before, "after": after, "op": operation})
        return events, rows

    def write_tables(self, folder):
        """Returns the tables' definitions, and the rows that each holds in the end."""
        definitions, contents = [], {}
        for name in PLAIN_TABLES + TIMED_TABLES:
            extra, file_format = "", "json"
            if name in TIMED_TABLES:
                lines = contents[name] = self.timed_rows()
                extra = ", ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '1' MINUTE"
                if self.pick(True, False):  # the watermark then moves between rows
                    lines.sort(key=lambda row: row["ts"])
                    extra = extra.replace("MINUTE", "SECOND")
            elif name.startswith("plain"):
                lines = contents[name] = self.rows()
            else:
                lines, contents[name] = self.changelog(keyed=name == "keyed")
                extra = ", PRIMARY KEY (b) NOT ENFORCED" if name == "keyed" else ""
                file_format = "debezium-json"
            (folder / name).write_text("".join(json.dumps(line) + "\n" for line in lines))
            definitions.append(
                f"CREATE TABLE {name} (a INT, b INT, s STRING{extra}) WITH ("
                f"'connector' = 'filesystem', 'path' = '{name}', 'format' = '{file_format}');"
            )
        return "\n".join(definitions), contents

    def alias(self):
        self.aliases += 1
        return f"t{self.aliases}"

    def column(self, *tables):
        return f"{self.pick(*tables)}.{self.pick('a', 'b')}"

    def number(self, *tables):
        x, y = self.column(*tables), self.column(*tables)
        return self.pick(
            *[x] * 6, f"({x} + {y})", f"COALESCE({x}, 1)", f"CASE WHEN {x} > 1 THEN {y} END"
        )

    def test(self, *tables):
        x, table = self.number(*tables), self.pick(*tables)
        simple = self.pick(
            f"{x} {self.pick(*COMPARISONS)} {self.number(*tables)}",
            f"{x} {self.pick(*COMPARISONS)} {self.pick(0, 1, 2)}",
            f"{x} IS {self.pick('', 'NOT')} NULL",
            f"{x} {self.pick('', 'NOT')} IN (1, 3)",
            f"{table}.s {self.pick('<>', '>=')} 'x'",
        )
        if self.random.random() < 0.25:
            return f"({simple} {self.pick('AND', 'OR', 'OR NOT')} ({self.test(*tables)}))"
        return simple

    def link(self, left, right):
        x, y = self.number(left), self.number(right)
        key = self.pick(
            *[f"{x} = {y}"] * 4,
            f"{left}.s = {right}.s",
            f"{x} = {y} AND {left}.s = {right}.s",
            f"({x} IS NOT DISTINCT FROM {y})",
            f"{x} < {y}",
        )
        return self.pick(key, key, f"{key} AND {self.test(left, right)}")

    def order(self, table, columns=COLUMNS):
        """With every column, only equal rows tie, so it can't matter which of them is first."""
        return ", ".join(
            f"{table}.{column} {self.pick('ASC', 'DESC')} NULLS {self.pick('FIRST', 'LAST')}"
            for column in self.random.sample(columns, len(columns))
        )

    def aggregate(self, table, filters=True):
        x = self.number(table)
        call = self.pick(
            "COUNT(*)",
            *(f"{name}({x})" for name in ("COUNT", "SUM", "MIN", "MAX")),
            *(f"{name}(DISTINCT {x})" for name in ("COUNT", "SUM")),
        )
        if filters and self.random.random() < 0.2:
            return f"{call} FILTER (WHERE {self.test(table)})"
        return call

    def select(self, tables, rest, a=None, b=None, s=None):
        a, b = a or self.number(*tables), b or self.number(*tables)
        s = s or f"{self.pick(*tables)}.s"
        return f"SELECT CAST({a} AS INT) AS a, CAST({b} AS INT) AS b, {s} AS s FROM {rest}"

    def source(self, depth):
        alias = self.alias()
        if depth <= 0 or self.random.random() < 0.2:
            return alias, f"{self.pick(*PLAIN_TABLES)} AS {alias}"
        return alias, f"({self.query(depth - 1)}) AS {alias}"

    def query(self, depth):
        return self.pick(
            *(self.filtered, self.joined, self.joined, self.chained, self.grouped, self.distinct),
            *(self.with_subquery, self.with_subquery, self.lateral, self.combined, self.over),
            *(self.top, self.limited, self.windowed, self.timed),
        )(depth)

    def filtered(self, depth):
        t, source = self.source(depth)
        return self.select([t], f"{source} WHERE {self.test(t)}")

    def distinct(self, depth):
        t, source = self.source(depth)
        return self.select([t], source).replace("SELECT", "SELECT DISTINCT", 1)

    def joined(self, depth):
        (t, left), (u, right) = self.source(depth), self.source(depth - 1)
        where = self.pick("", f"WHERE {self.test(t, u)}")
        return self.select(
            [t, u], f"{left} {self.pick(*JOINS)} {right} ON {self.link(t, u)} {where}"
        )

    def chained(self, _depth):
        first, text = self.source(0)
        tables = [first]
        for _ in range(self.pick(2, 3)):
            t, source = self.source(0)
            text += f" {self.pick('JOIN', *JOINS)} {source} ON {self.link(self.pick(*tables), t)}"
            tables.append(t)
        return self.select(tables, f"{text} WHERE {self.test(*tables)}")

    def grouped(self, depth):
        t, source = self.source(depth)
        keys = self.pick(
            *["{}, {}"] * 3, "ROLLUP ({}, {})", "CUBE ({}, {})", "GROUPING SETS (({}), ({}))", ""
        ).format(f"{t}.a", f"{t}.s")
        # Flink has no row for no input in streaming mode, nor for a grouping set.
        having = "HAVING COUNT(*) > 0" + self.pick("", f" AND {self.aggregate(t)} < 3")
        if not keys:
            rest = f"{source} {having}"
            return self.select([t], rest, self.aggregate(t), self.aggregate(t), f"MAX({t}.s)")
        a = self.pick(f"{t}.a", f"{t}.a", f"GROUPING({t}.a, {t}.s)", self.aggregate(t))
        return self.select([t], f"{source} GROUP BY {keys} {having}", a, self.aggregate(t))

    def subquery_test(self, outer, depth):
        t, source = self.source(depth)
        where = self.pick(self.test(t), self.link(outer, t), self.link(outer, t))
        if depth >= 0 and self.random.random() < 0.2:
            where += f" AND {self.subquery_test(self.pick(outer, t), depth - 1)}"
        rows, x = f"FROM {source} WHERE {where}", self.number(outer)
        values = f"(SELECT {self.number(t)} {rows})"
        return self.pick(
            f"{self.pick('', 'NOT')} EXISTS {values}",
            f"{x} {self.pick('', 'NOT')} IN {values}",
            f"{x} {self.pick(*COMPARISONS)} {self.pick('SOME', 'ALL')} {values}",
            f"{x} {self.pick(*COMPARISONS)} COALESCE((SELECT {self.aggregate(t)} {rows}), 0)",
        )

    def with_subquery(self, depth):
        t, source = self.source(depth)
        test = self.subquery_test(t, depth - 1)
        return self.pick(
            self.select([t], f"{source} WHERE {test}"),
            self.select([t], f"{source} WHERE {test} OR {self.test(t)}"),
            self.select([t], source, f"CASE ({test}) WHEN TRUE THEN 1 WHEN FALSE THEN 0 END"),
        )

    def lateral(self, depth):
        (t, left), (u, right), v = self.source(depth), self.source(depth - 1), self.alias()
        rows = f"{right} WHERE {self.link(t, u)}"
        inner = self.pick(
            self.select([t, u], rows),
            f"SELECT * FROM {rows} ORDER BY {self.order(u)} LIMIT 2",
            self.select([u], f"{rows} GROUP BY {u}.a, {u}.s", f"{u}.a", self.aggregate(u)),
            f"SELECT * FROM {rows} UNION SELECT {t}.b, {t}.a, {t}.s",
        )
        return self.select([t, v], f"{left} {self.pick(*JOINS[:2])} LATERAL ({inner}) {v} ON TRUE")

    def combined(self, depth):
        operation = f"{self.pick('UNION', 'INTERSECT', 'EXCEPT')} {self.pick('', 'ALL')}"
        (t, left), (u, right) = self.source(depth), self.source(depth - 1)
        b = self.pick(None, "1")
        return f"{self.select([t], left, b=b)} {operation} {self.select([u], right, b=b)}"

    def partition(self, table):
        return self.pick("", f"PARTITION BY {table}.s", f"PARTITION BY {table}.a")

    def frame(self):
        edges = ("UNBOUNDED PRECEDING", "2 PRECEDING", "1 PRECEDING", "CURRENT ROW")
        edges += ("1 FOLLOWING", "UNBOUNDED FOLLOWING")
        start = self.random.randrange(len(edges) - 1)
        return f"BETWEEN {edges[start]} AND {self.pick(*edges[max(start, 1) :])}"

    def over(self, depth):
        t, source = self.source(depth)
        by_all = f"{self.partition(t)} ORDER BY {self.order(t)}"
        by_one = f"{self.partition(t)} ORDER BY {self.order(t, ['b'])}"
        call, x = self.aggregate(t, filters=False), self.number(t)
        value = self.pick(
            f"{call} OVER ({by_all} ROWS {self.frame()})",
            f"{call} OVER ({by_one} RANGE {self.frame()})",
            f"{call} OVER ({self.pick(by_one, self.partition(t))})",
            f"{self.pick('RANK', 'DENSE_RANK')}() OVER ({by_one})",
            f"{self.pick('ROW_NUMBER()', 'NTILE(3)')} OVER ({by_all})",
            f"{self.pick('LAG', 'LEAD')}({x}, {self.pick(1, 2)}) OVER ({by_all})",
        )
        if "RANGE" in value:  # DuckDB lets an offset frame reach the nulls at its end
            source += f" WHERE {t}.b IS NOT NULL"
        return self.select([t], source, value)

    def ranked(self, table, source, partition, order=None):
        function = self.pick("ROW_NUMBER", "ROW_NUMBER", "RANK", "DENSE_RANK")
        order = order or self.order(table, COLUMNS if function == "ROW_NUMBER" else ["b"])
        rank, u = f"{function}() OVER ({partition} ORDER BY {order})", self.alias()
        wanted = self.pick("= 1", "<= 2", "< 4", "= 2", "BETWEEN 2 AND 3")
        rest = f"(SELECT *, {rank} AS place FROM {source}) AS {u} WHERE place {wanted}"
        return self.select([u], rest, self.pick(None, "place"))

    def top(self, depth):
        t, source = self.source(depth)
        return self.ranked(t, source, self.partition(t))

    def limited(self, depth):
        t, source = self.source(depth)
        limit = f"LIMIT {self.pick(1, 3, 6)} {self.pick('', 'OFFSET 2')}"
        return f"SELECT * FROM {source} ORDER BY {self.order(t)} {limit}"

    def windowed(self, _depth):
        t, u = self.alias(), self.alias()
        shape = self.pick(
            "HOP, {}, 5, 5", "HOP, {}, 4, 10", "HOP, {}, 5, 15", "CUMULATE, {}, 5, 20"
        )
        left = f"(SELECT * FROM WINDOWS({shape.format('timed1')}) AS w) AS {t}"
        right = f"(SELECT * FROM WINDOWS({shape.format('timed2')}) AS w) AS {u}"
        bounds = f"{t}.window_start, {t}.window_end"
        same = f"{t}.window_start = {u}.window_start AND {t}.window_end = {u}.window_end"
        same += f" AND {self.link(t, u)}"
        end = f"EXTRACT(SECOND FROM {t}.window_end)"
        exists = f"{self.pick('', 'NOT')} EXISTS (SELECT 1 FROM {right} WHERE {same})"
        return self.pick(
            self.select([t], f"{left} GROUP BY {bounds}, {t}.s", end, self.aggregate(t)),
            self.ranked(t, left, f"PARTITION BY {bounds}"),
            self.select([t, u], f"{left} {self.pick(*JOINS)} {right} ON {same}", end),
            self.select([t], f"{left} WHERE {exists}", end),
        )

    def timed(self, _depth):
        t, u = self.alias(), self.alias()
        left, right = f"timed1 AS {t}", f"{self.pick(*TIMED_TABLES)} AS {u}"
        earliest, latest = (f"{u}.ts + INTERVAL '{n}' SECOND" for n in self.pick((-3, 4), (2, 9)))
        near = f"{t}.ts {self.pick('>', '>=')} {earliest} AND {t}.ts <= {latest}"
        near += f" AND {self.link(t, u)}"
        exists = f"{self.pick('', 'NOT')} EXISTS (SELECT 1 FROM {right} WHERE {near})"
        call, by_time = self.aggregate(t, filters=False), f"{self.partition(t)} ORDER BY {t}.ts"
        frame = self.pick("", "RANGE BETWEEN INTERVAL '6' SECOND PRECEDING AND CURRENT ROW")
        rows = f"{by_time}, {self.order(t)} ROWS BETWEEN 2 PRECEDING AND CURRENT ROW"
        order = f"{t}.ts {self.pick('ASC', 'DESC')}, {self.order(t)}"
        return self.pick(
            self.select([t, u], f"{left} {self.pick(*JOINS)} {right} ON {near}"),
            self.select([t], f"{left} WHERE {exists}"),
            self.select([t], left, f"{call} OVER ({by_time} {frame})"),
            self.select([t], left, f"{call} OVER ({rows})"),
            self.ranked(t, left, self.partition(t), order),
        )
