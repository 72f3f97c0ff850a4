"""An XCom backend. Airflow's database keeps a reference, and the value is in the scope of its run."""

from airflow.sdk.bases.xcom import BaseXCom, XComCoordinate
from airflow.sdk.execution_time.comms import XComResult

from stepstore import Json, StepstoreError
from stepstore_airflow.hooks import StepstoreHook

_REFERENCE = "stepstore:xcom"
_KEY_BYTES = 900  # Leaves room in a key's name for what the parts of a large value add.
_BRANCH_KEY = "skipmixin_key"  # The scheduler reads a branch's decision straight from its database.
_MISSING = object()


class StepstoreXComBackend(BaseXCom):
    @classmethod
    def store_value(cls, coordinate: XComCoordinate, key: str, value: Json) -> Json:
        serialized = super().store_value(coordinate, key, value)
        if key == _BRANCH_KEY:
            return serialized
        path = coordinate.build_path("xcom", key, max_length=_KEY_BYTES)
        with StepstoreHook.for_backends(coordinate.dag_id, coordinate.run_id).get_conn() as client:
            client.run().set_large(path, serialized)
        return {_REFERENCE: {"dag_id": coordinate.dag_id, "run_id": coordinate.run_id, "key": path}}

    @classmethod
    def load_value(cls, stored: Json) -> Json:
        if reference := _reference(stored):
            with StepstoreHook.for_backends(reference["dag_id"], reference["run_id"]).get_conn() as client:
                stored = client.run().get_large(reference["key"], _MISSING)
            if stored is _MISSING:
                message = f"The XCom {reference['key']} has been deleted or has expired. Run its task again."
                raise StepstoreError("KEY_NOT_FOUND", message)
        return super().load_value(stored)

    @classmethod
    def purge(cls, xcom: XComResult, *_: object) -> None:
        if reference := _reference(xcom.value):
            with StepstoreHook.for_backends(reference["dag_id"], reference["run_id"]).get_conn() as client:
                client.run().delete_large(reference["key"])


def _reference(stored: Json) -> dict[str, str] | None:
    """None for a row that was written some other way, as through Airflow's API or before this backend."""
    return stored.get(_REFERENCE) if isinstance(stored, dict) else None
