"""A counter and a count of bytes for each workspace, and an owner for each idempotency record."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade():
    postgres = op.get_context().dialect.name == "postgresql"
    op.add_column("workspaces", sa.Column("byte_limit", sa.BigInteger()))
    for table, column in (("workspaces", "used_bytes"), ("workspaces", "last_number"), ("stores", "used_bytes")):
        op.add_column(table, sa.Column(column, sa.BigInteger(), nullable=False, server_default="0"))

    highest = "SELECT last_value + 256 FROM numbers" if postgres else "SELECT reserved FROM counter"
    op.execute(f"UPDATE workspaces SET last_number = ({highest})")
    op.drop_table("counter")
    if postgres:
        op.execute("DROP SEQUENCE numbers")

    def total(expression, table, condition="workspace = workspaces.id"):
        return f"(SELECT coalesce(sum({expression}), 0) FROM {table} WHERE {condition})"

    of_store = "entries.workspace = stores.workspace AND entries.generation = stores.generation"
    op.execute(f"UPDATE stores SET used_bytes = {total('size', 'entries', of_store)}")
    name_bytes = "octet_length(key)" if postgres else "length(CAST(key AS BLOB))"
    totals = (total(f"size + {name_bytes}", "keys"), total("size", "items"), total("stores.used_bytes", "stores"))
    op.execute(f"UPDATE workspaces SET used_bytes = {' + '.join(totals)}")

    op.add_column("idempotency_records", sa.Column("owner", TEXT))
    rewrite_records(op.get_bind())
    op.create_index(
        "idempotency_records_by_owner",
        "idempotency_records",
        ["workspace", "owner"],
        postgresql_where=sa.text("owner IS NOT NULL"),
    )


def rewrite_records(connection):
    page = sa.text(
        "SELECT workspace, call, value FROM idempotency_records WHERE (workspace, call) > (:workspace, :call) "
        "ORDER BY workspace, call LIMIT 50"
    )
    update = sa.text(
        "UPDATE idempotency_records SET owner = :owner, size = :size, value = :value "
        "WHERE workspace = :workspace AND call = :call"
    )
    last = {"workspace": 0, "call": ""}
    while records := connection.execute(page, last).all():
        changes = []
        for workspace, call, text in records:
            owner, recorded = rewritten(json.loads(text))
            last, value = {"workspace": workspace, "call": call}, json.dumps(recorded, ensure_ascii=False)
            changes.append(last | {"owner": owner, "size": len(value.encode()), "value": value})
        connection.execute(update, changes)


def rewritten(first):
    """The owner of a first result, if that tells it, and the result as it is recorded now."""
    match first:
        case list(steps):
            scopes = {rewritten(step)[0] for step in steps}
            return scopes.pop() if len(scopes) == 1 else None, dict(enumerate(steps))
        case {"result": list(items)}:
            return items[0]["scope"], items
        case {"result": lock}:
            return None, lock
        case {"generation": generation, "created_at": created, "updated_at": updated}:
            # An entry's number, version, time, creation, last write, and whether it was retained.
            return f"\x1e{generation}\x1e", [(created, updated, created, created, updated, True)]
        case {"scope": scope} | {"key": {"scope": scope}}:
            return scope, first
    return None, first
