"""`stepstore export` and `stepstore import`."""

import json
import secrets
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Annotated

import httpx
import typer
from rich.console import Console
from rich.progress import Progress

from app.cli.client import DEFAULT_URL, Token, Url, call, connect, data_of
from app.domain.errors import SetupError
from app.spreadsheets.layout import Layout

commands = typer.Typer()

StoreName = Annotated[str, typer.Argument(help="The store's name or id.")]

# Stepstore could not tell whether it committed, or a proxy stopped waiting for it.
_UNCERTAIN_STATUSES = (500, 502, 503, 504)
_EXPORT_URL = "query($store: String!, $layout: Layout!) { store(store: $store) { exportUrl(layout: $layout) } }"
_IMPORT = """mutation(
    $store: String!, $file: Upload!, $dryRun: Boolean!, $idempotencyKey: String,
    $keyColumn: String, $timeColumn: String, $timeZone: String!, $overwrite: Boolean!
) {
    importEntries(
        store: $store, file: $file, dryRun: $dryRun, idempotencyKey: $idempotencyKey,
        keyColumn: $keyColumn, timeColumn: $timeColumn, timeZone: $timeZone, overwrite: $overwrite
    ) { created replaced unchanged skipped removed ignoredColumns }
}"""


@commands.command("export")
def export_store(
    store: StoreName,
    file: Annotated[Path, typer.Argument(dir_okay=False, help="The .xlsx file to write, or to replace.")],
    layout: Annotated[
        Layout, typer.Option(case_sensitive=False, help="Values as JSON in one column, or a column for each property.")
    ] = Layout.JSON_VALUE,
    url: Url = DEFAULT_URL,
    token: Token = None,
) -> None:
    """Download a store's entries as an Excel workbook."""
    if file.suffix.lower() != ".xlsx":
        raise SetupError(f"An export is an Excel workbook. Give {file} a name that ends in .xlsx.")
    with connect(url, token) as client, _replacing(file) as saved, _progress() as progress:
        found = call(client, _EXPORT_URL, store=store, layout=layout.name)
        if found is None:
            raise SetupError(f"Store not found: {store!r}. Check its name, and the token's workspace.")
        task = progress.add_task("Making the workbook", total=None)
        with client.stream("GET", found["exportUrl"]) as response:
            if not response.is_success:
                response.read()
                data_of(response)
            # A proxy may leave the length out.
            size = int(response.headers.get("content-length", 0)) or None
            progress.update(task, description="Downloading", total=size)
            for chunk in response.iter_bytes():
                saved.write(chunk)
                progress.update(task, completed=response.num_bytes_downloaded)
    print(f"Exported to {file}.")


@commands.command("import")
def import_store(
    store: StoreName,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="The .xlsx or CSV file to read.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report the counts, and write nothing.")] = False,
    key_column: Annotated[str | None, typer.Option(help="The header of the keys' column, if it is not Key.")] = None,
    time_column: Annotated[str | None, typer.Option(help="The header of the times' column, if not At (UTC).")] = None,
    time_zone: Annotated[str, typer.Option(help="The IANA zone of the times that have no offset.")] = "UTC",
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let an export win over entries that have since changed or gone.")
    ] = False,
    idempotency_key: Annotated[
        str | None, typer.Option(help="A name for this import. Repeating it within 24 hours adds nothing.")
    ] = None,
    url: Url = DEFAULT_URL,
    token: Token = None,
) -> None:
    """Add the rows of an Excel workbook or a CSV file to a store, all or nothing."""
    key = idempotency_key or secrets.token_hex(8)
    variables = {
        "idempotencyKey": key,
        "store": store,
        "file": None,
        "dryRun": dry_run,
        "keyColumn": key_column,
        "timeColumn": time_column,
        "timeZone": time_zone,
        "overwrite": overwrite,
    }
    form = {
        "operations": json.dumps({"query": _IMPORT, "variables": variables}),
        "map": json.dumps({"0": ["variables.file"]}),
    }
    with connect(url, token) as client, _progress() as progress:
        with progress.open(file, "rb", description="Uploading") as upload:
            progress.add_task("Checking" if dry_run else "Importing", total=None)
            try:
                response = client.post("/graphql", data=form, files={"0": ("entries", upload)})
            except (httpx.ReadError, httpx.RemoteProtocolError):
                raise _unconfirmed(f"The connection to {url} broke", key) from None
        if response.status_code in _UNCERTAIN_STATUSES:
            raise _unconfirmed(f"{url} answered {response.status_code}", key)
        counts = data_of(response)
    removed, ignored = counts.pop("removed"), counts.pop("ignoredColumns")
    summary = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items())
    print(f"Dry run, nothing written: {summary}." if dry_run else f"{summary}.")
    if removed:
        print(f"Entries removed by maxEntriesPerKey: {removed:,}.")
    if ignored:
        print(f"Ignored columns: {', '.join(map(repr, ignored))}.")


def _unconfirmed(cause: str, key: str) -> SetupError:
    return SetupError(
        f"{cause}, so the import happened wholly or not at all. "
        f"To repeat it without adding any row twice, add --idempotency-key={shlex.quote(key)}"
    )


def _progress() -> Progress:
    console = Console(stderr=True)
    return Progress(console=console, transient=True, disable=not console.is_terminal)


@contextmanager
def _replacing(file: Path) -> Iterator[IO[bytes]]:
    """A new file that takes the place of `file` only once it is whole."""
    target = file.resolve()
    try:
        folder = TemporaryDirectory(prefix=".stepstore-", dir=target.parent)
    except OSError as error:
        raise SetupError(f"Cannot write into {target.parent}: {error.strerror}. Choose another folder.") from None
    with folder:
        partial = Path(folder.name, target.name)
        with partial.open("wb") as saved:
            yield saved
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
