"""`transact`: the steps of the single operations, in one command, so that all happen or none."""

from collections.abc import Callable, Sequence

from app.db.batch import Batch
from app.db.writer import Command
from app.domain.access import WRITE_KEYS
from app.domain.budget import too_large
from app.domain.errors import Code, Refusal
from app.domain.keys import Answer, KeyView
from app.domain.names import check_count
from app.runtime.idempotency import once
from app.runtime.node import Call
from app.services.collections import AddStep, LeaseStep
from app.services.keys import KeyStep

Step = KeyStep | AddStep | LeaseStep
Answers = list[Answer | None]


async def transact(
    call: Call, builders: Sequence[Callable[[Call], Step]], idempotency_key: str | None
) -> list[KeyView | None]:
    """Each step is built here, so that a refusal of its arguments carries its number too."""
    call.access.require(*WRITE_KEYS)
    check_count("The number of steps", len(builders), least=0)
    steps: list[Step] = []
    try:
        for build in builders:
            steps.append(build(call))
    except Refusal as refusal:
        raise _at_step(refusal, len(steps)) from None
    room = call.budget.room

    async def apply(batch: Batch) -> Answers:
        answers: Answers = []
        size = 0
        try:
            for step in steps:
                answer = await _apply(batch, step)
                if (size := size + _size(answer)) > room:
                    raise too_large()
                answers.append(answer)
        except Refusal as refusal:
            raise _at_step(refusal, len(answers)) from None
        return answers

    def keep(answers: Answers) -> Answers:
        return [step.keep(answer) if answer and isinstance(step, KeyStep) else None for step, answer in paired(answers)]

    async def recall(batch: Batch, answers: Answers) -> Answers:
        recalled = [
            await step.recall(batch, answer) if answer and isinstance(step, KeyStep) else None
            for step, answer in paired(answers)
        ]
        # Its lists may have grown since.
        if sum(map(_size, recalled)) > room:
            raise too_large()
        return recalled

    def paired(answers: Answers) -> "zip[tuple[Step, Answer | None]]":
        return zip(steps, answers, strict=True)

    command = Command([need for step in steps for need in step.needs], apply, sum(step.size for step in steps))
    if idempotency_key is not None:
        command = once(
            command, call.access, idempotency_key, target=("transact", sorted({step.scope.path for step in steps})),
            arguments=[step.arguments for step in steps], result_type=Answers, keep=keep, recall=recall,
        )  # fmt: skip
    answers = await call.write(command)
    call.budget.count_written(sum(map(_size, answers)), len(answers))
    return [step.view(answer) if answer and isinstance(step, KeyStep) else None for step, answer in paired(answers)]


async def _apply(batch: Batch, step: Step) -> Answer | None:
    if isinstance(step, KeyStep):
        return await step.apply(batch)
    if await step.apply(batch) == [False]:
        raise Refusal(Code.LEASE_LOST, "The receipt no longer holds its item: the lease ended, or it was settled.")
    return None


def _size(answer: Answer | None) -> int:
    return answer.key.size if answer and answer.key else 0


def _at_step(refusal: Refusal, number: int) -> Refusal:
    refusal.details["step"] = number
    return refusal
