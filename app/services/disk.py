"""The sweep's tasks on the database's own files. They remove no rows."""

from app.runtime.node import Node


async def bound_log(node: Node) -> int:
    await node.database.bound_log()
    return 0


async def return_space(node: Node) -> int:
    try:
        await node.database.return_space()
    finally:
        node.metrics.disk_low.set(node.database.low_on_space)
    return 0
