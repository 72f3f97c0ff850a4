"""Waiting for a key."""

import json
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from airflow.sdk import BaseSensorOperator, Context, PokeReturnValue

from stepstore import Json, ScopeKind, StepstoreError
from stepstore_airflow.hooks import DEFAULT_CONN_ID, StepstoreHook
from stepstore_airflow.triggers import StepstoreKeyTrigger


class StepstoreKeySensor(BaseSensorOperator):
    """Waits until a key exists, or until it meets the one condition that is given. Its result is the key's value.

    The scope is that of this DAG run, as wide as `scope` says. `workflow` and `run` name another's.
    """

    template_fields: Sequence[str] = ("key", "workflow", "run", "equals", "at_least", "length_at_least")

    def __init__(
        self,
        *,
        key: str,
        scope: ScopeKind = "RUN",
        workflow: str | None = None,
        run: str | None = None,
        equals: Json = None,
        at_least: float | str | None = None,
        length_at_least: int | str | None = None,
        stepstore_conn_id: str = DEFAULT_CONN_ID,
        deferrable: bool = True,
        **operator_arguments: Any,
    ) -> None:
        super().__init__(**operator_arguments)
        self.key = key
        self.scope = scope
        self.workflow = workflow
        self.run = run
        self.equals = equals
        self.at_least = at_least
        self.length_at_least = length_at_least
        self.stepstore_conn_id = stepstore_conn_id
        self.deferrable = deferrable

    def poke(self, context: Context) -> PokeReturnValue:
        with StepstoreHook(self.stepstore_conn_id).get_conn() as client:
            scope = client.scope(self.scope, **self._ids(context))
            try:
                return PokeReturnValue(True, scope.wait(self.key, **self._condition(), timeout_seconds=0))
            except StepstoreError as error:
                if error.code != "WAIT_TIMEOUT":
                    raise
                return PokeReturnValue(False)

    def execute(self, context: Context) -> Json:
        if not self.deferrable:
            return super().execute(context)
        if ready := self.poke(context):
            return ready.xcom_value
        trigger = StepstoreKeyTrigger(
            key=self.key,
            scope=self.scope,
            **self._ids(context),
            condition=json.dumps(self._condition()),
            stepstore_conn_id=self.stepstore_conn_id,
        )
        self.defer(trigger=trigger, method_name="execute_complete", timeout=timedelta(seconds=self.timeout))

    def execute_complete(self, context: Context, event: str) -> Json:
        return json.loads(event)

    def _ids(self, context: Context) -> dict[str, str]:
        task = context["ti"]
        return {
            "workflow": task.dag_id if self.workflow is None else self.workflow,
            "run": task.run_id if self.run is None else self.run,
        }

    def _condition(self) -> dict[str, Json]:
        given = {"equals": self.equals, "at_least": self.at_least, "length_at_least": self.length_at_least}
        return {name: operand for name, operand in given.items() if operand is not None}
