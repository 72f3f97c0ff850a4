"""What is derived from the code still matches it."""

import asyncio
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import inspect
from sqlalchemy.ext.asyncio import create_async_engine
from sqlmodel import SQLModel

from app.api.schema.root import printed
from app.db import tables
from app.db.backends.sqlite import FILE_NAME


def test_the_schema_file_is_current():
    committed = (Path(__file__).parents[2] / "schema.graphql").read_text(encoding="utf-8")
    assert committed == printed(), "Run: stepstore schema > schema.graphql"


def test_copies_and_deletions_know_every_table():
    assert {table.name for table in tables.ALL} == SQLModel.metadata.tables.keys()


def with_connection(url, work):
    async def run():
        engine = create_async_engine(url.replace("postgresql:", "postgresql+asyncpg:"))
        try:
            async with engine.begin() as connection:
                return await connection.run_sync(work)
        finally:
            await engine.dispose()

    return asyncio.run(run())


@pytest.fixture
def migrated(server):
    return server.database_url or f"sqlite+aiosqlite:///{server.data_dir / FILE_NAME}"


def test_the_migrations_leave_alembic_nothing_to_add(migrated):
    def differences(connection):
        return compare_metadata(MigrationContext.configure(connection), SQLModel.metadata)

    assert with_connection(migrated, differences) == []


def test_the_migrations_build_what_the_models_would(migrated, new_database, tmp_path):
    """Alembic does not compare primary keys, or the conditions of indexes."""

    def layout(connection):
        found = inspect(connection)
        return {
            table: (
                {column["name"]: (repr(column["type"]), column["nullable"]) for column in found.get_columns(table)},
                found.get_pk_constraint(table),
                [
                    (
                        index["name"],
                        index["column_names"],
                        index["unique"],
                        *map(str, index["dialect_options"].values()),
                    )
                    for index in found.get_indexes(table)
                ],
            )
            for table in SQLModel.metadata.tables
        }

    modelled = new_database() or f"sqlite+aiosqlite:///{tmp_path / FILE_NAME}"
    with_connection(modelled, SQLModel.metadata.create_all)
    assert with_connection(migrated, layout) == with_connection(modelled, layout)
