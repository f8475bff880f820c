"""Makes a long trace out of a short one of a real program, by repeating some of its steps."""

import sqlite3
from contextlib import closing
from pathlib import Path

# Those of a work's rows that a loop of launches, copies and library calls has.
WORK_TABLES = ["raw_launches", "raw_pointers", "raw_operands", "raw_copies", "raw_memsets", "raw_arguments"]
BY_CALL_TABLES = ["raw_activities", "raw_overheads", "raw_contents"]
REPEATED_STEPS = 8


def repeat_rows(db: sqlite3.Connection, table: str, where: str, shifts: dict[str, int]) -> None:
    """Adds a copy of the rows for each turn, with these columns moved on by so much a turn."""
    names = [row[1] for row in db.execute(f"PRAGMA table_info({table})")]
    columns = ", ".join(f"[{name}] + turn * {shifts[name]}" if name in shifts else f"[{name}]" for name in names)
    db.executescript(
        f"""CREATE TEMP TABLE pattern AS SELECT * FROM {table} WHERE {where};
        INSERT INTO {table} SELECT {columns} FROM turns CROSS JOIN pattern;
        DROP TABLE pattern"""
    )


def cut_at(db: sqlite3.Connection, call_id: int, time_ns: int) -> None:
    for table in BY_CALL_TABLES:
        db.execute(f"DELETE FROM {table} WHERE call_id >= {call_id}")
    db.executescript(
        f"""DELETE FROM raw_calls WHERE id >= {call_id};
        DELETE FROM raw_tensors WHERE start_ns >= {time_ns};
        DELETE FROM raw_host_samples WHERE time_ns >= {time_ns};
        DELETE FROM raw_objects WHERE created_call_id >= {call_id};
        UPDATE raw_objects SET destroyed_call_id = NULL WHERE destroyed_call_id >= {call_id}"""
    )


def lengthen(path: Path, steps: int, calls: int, new_works: bool = False) -> None:
    """Adds about `calls` calls to a trace of one process with that many `steps`.

    With `new_works`, each turn's launches and copies count as new ones, as when shapes keep changing.
    """
    with closing(sqlite3.connect(path)) as db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        marks = db.execute(
            f"""SELECT id, start_ns FROM raw_calls WHERE stack_id = (
                SELECT stack_id FROM raw_calls JOIN raw_activities ON call_id = id
                GROUP BY stack_id HAVING count(*) = {steps} ORDER BY min(id)) ORDER BY id"""
        ).fetchall()
        (first_id, first_ns), (end_id, end_ns) = marks[-2 - REPEATED_STEPS], marks[-2]
        ids, ns = end_id - first_id, end_ns - first_ns
        turns = calls // ids
        cut_at(db, end_id, end_ns)
        db.executescript(
            f"""CREATE TEMP TABLE turns AS
                WITH RECURSIVE n(turn) AS (SELECT 1 UNION ALL SELECT turn + 1 FROM n WHERE turn < {turns})
                SELECT turn FROM n;
            UPDATE raw_tensors SET duration_ns = NULL WHERE start_ns < {first_ns} AND start_ns + duration_ns > {end_ns};
            UPDATE raw_processes SET end_ns = end_ns + {turns * ns}, exiting_ns = exiting_ns + {turns * ns}"""
        )
        [(works, tensors)] = db.execute("SELECT (SELECT max(id) FROM raw_works), (SELECT max(id) FROM raw_tensors)")
        shifts = {"id": ids, "parent_id": ids, "start_ns": ns}
        if new_works:
            repeated = f"(SELECT work_id FROM raw_calls WHERE id >= {first_id})"
            repeat_rows(db, "raw_works", f"id IN {repeated}", {"id": works})
            for table in WORK_TABLES:
                repeat_rows(db, table, f"work_id IN {repeated}", {"work_id": works})
            shifts["work_id"] = works
        repeat_rows(db, "raw_calls", f"id >= {first_id}", shifts)
        for table in BY_CALL_TABLES:
            repeat_rows(db, table, f"call_id >= {first_id}", {"call_id": ids, "start_ns": ns})
        repeat_rows(db, "raw_tensors", f"start_ns >= {first_ns}", {"id": tensors, "start_ns": ns})
        repeat_rows(db, "raw_host_samples", f"time_ns >= {first_ns}", {"time_ns": ns})
