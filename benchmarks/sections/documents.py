"""Documents with conditions or nested fields, beside plain ones that do the same work."""

import json
from dataclasses import replace

from benchmarks import report
from benchmarks.client import Client, stepstore
from benchmarks.load import Result
from benchmarks.measure import Options, Run, compare, ratio
from benchmarks.operations import SMALL_OPERATIONS

SCOPE = '{kind: WORKFLOW, project: "benchmark", workflow: $space}'
GET = f"getValue(scope: {SCOPE}, key: $key)"
SERIES = "store: $space, key: $key"
ENTRIES = f"entries({SERIES}, first: 10)"

# Each is the operation whose data it reads, its right answer, a document, and a plain one for the same work.
PAIRS = {
    "@include": (
        "getValue",
        SMALL_OPERATIONS["getValue"].answer,
        f"query($space: ID, $key: String!, $yes: Boolean!) {{ {GET} {{ key value @include(if: $yes) }} }}",
        f"query($space: ID, $key: String!) {{ {GET} {{ key value }} }}",
    ),
    "@skip": (
        "getValue",
        SMALL_OPERATIONS["getValue"].answer,
        f"query($space: ID, $key: String!, $yes: Boolean!) {{ {GET} {{ key value ... @skip(if: $yes) {{ size }} }} }}",
        f"query($space: ID, $key: String!) {{ {GET} {{ key value }} }}",
    ),
    "totalCount": (
        "entries",
        '"count":100}',
        f"query($space: String!, $key: String!) {{ {ENTRIES} {{ nodes {{ key value }} count: totalCount }} }}",
        f"query($space: String!, $key: String!) {{ {ENTRIES} {{ nodes {{ key value }} }} "
        f"aggregateEntries({SERIES}) {{ count }} }}",
    ),
}


def documents(options: Options) -> None:
    """Documents with `@include`, `@skip` or `totalCount`, against the same work in plain documents."""
    with stepstore() as client:
        runs = {}
        for name, (field, answer, document, plain) in PAIRS.items():
            runs[name] = _run(client, options, field, answer, document)
            runs[f"{name}, plain"] = _run(client, options, field, answer, plain)
        results = compare(options, runs)
    for name in PAIRS:
        report.target(f"{name} against a plain document", ratio(results, name, f"{name}, plain"), "at least", 0.7)


def _run(client: Client, options: Options, field: str, answer: str, document: str) -> Run:
    def run(seconds: float) -> Result:
        space, load = SMALL_OPERATIONS[field].prepare(client, seconds, scale=options.scale)
        variables = {"space": space.name, "key": "@K@"} | ({"yes": True} if "$yes" in document else {})
        request = json.dumps({"query": document, "variables": variables})
        return replace(load, request=request, answer=answer, times=1).run()

    return run
