"""Lets documents that differ only in their inline strings, numbers and comments share one plan.

Workflow tools often paste values into the document. Parsing and validating each of those costs some
forty times what the call itself does, so the literals are replaced by variables.
"""

import re
from dataclasses import dataclass, replace
from itertools import accumulate
from types import NoneType
from typing import Any

import msgspec
from graphql import GraphQLError, GraphQLSyntaxError, TypeInfo, TypeInfoVisitor, Visitor, parse_type, visit
from graphql import language as ast

from app.api.engine.parsing import DocumentSource, parse
from app.api.schema.root import SCHEMA

# Whatever this matches and JSON can read means the same in GraphQL. The exception, -0, is left in place.
# A comment counts as a literal that nothing uses.
_LITERAL = re.compile(
    r'(?=["#\d-])("(?:[^"\\]++|\\.)*+"?|#[^\r\n]*+'
    r"|(?<![\w.-])(?!-0(?![.eE]))-?\d++(?:\.\d++)?(?:[eE][+-]?\d++)?(?![\w.]))",
    re.ASCII | re.DOTALL,
)
_MOST_LITERALS = 1_000
_PLACEHOLDERS = {str: '"_"', int: "0", float: "0.0", NoneType: "#"}

# The text between the literals, and their types.
Shape = tuple[tuple[str, ...], tuple[type, ...]]


class Split(msgspec.Struct, frozen=True):
    text: str
    # Text and literals, alternating.
    parts: list[str]
    literals: list[Any]

    @property
    def shape(self) -> Shape:
        return tuple(self.parts[::2]), tuple(map(type, self.literals))

    def variables(self) -> dict[str, Any]:
        return dict(zip(_NAMES, self.literals, strict=False))


# No variable in a document can start with a digit.
_NAMES = [str(number) for number in range(_MOST_LITERALS)]


def split(text: str) -> Split | None:
    parts = _LITERAL.split(text, _MOST_LITERALS)
    literals = parts[1::2]
    if "#" in text:
        literals = ["null" if literal[0] == "#" else literal for literal in literals]
    try:
        return Split(text, parts, msgspec.json.decode(f"[{','.join(literals)}]")) if literals else None
    except ValueError:
        return None


@dataclass(frozen=True)
class Parameterized:
    """A valid document with a variable in the place of each literal."""

    document: ast.DocumentNode
    lengths: list[int]

    def relocated(self, error: GraphQLError, given: Split) -> GraphQLError:
        """The error, pointing into the text that was sent rather than the one that was planned."""
        positions = [self._moved(position, given) for position in error.positions or ()]
        return GraphQLError(
            error.message, None, DocumentSource(given.text), positions, error.path, error.original_error
        )

    def _moved(self, position: int, given: Split) -> int:
        planned = sent = 0
        for length, part in zip(self.lengths, given.parts, strict=True):
            if position < planned + length:
                break
            planned += length
            sent += len(part)
        return sent + position - planned


def parameterize(valid: Split) -> Parameterized | None:
    """None if the document could be invalid with other literals in a way that coercing them would not show."""
    # Nodes keep their source alive, so parse a text without the caller's literals, which may be large.
    parts = valid.parts.copy()
    parts[1::2] = [_PLACEHOLDERS[type(literal)] for literal in valid.literals]
    try:
        document = parse("".join(parts))
    except (GraphQLSyntaxError, RecursionError):
        return None
    lengths = [len(part) for part in parts]
    ends = list(accumulate(lengths))
    places = zip(ends[::2], ends[1::2], _NAMES, valid.literals, strict=False)
    names = {(start, end): name for start, end, name, literal in places if literal is not None}
    replacer = _LiteralReplacer(TypeInfo(SCHEMA), names)
    rewritten = visit(document, TypeInfoVisitor(replacer.types, replacer))
    # Give up on a literal outside an argument, and on a block string, which splits into adjacent literals.
    if replacer.spans != list(names) or not all(lengths[1:-1]):
        return None
    operations = [node for node in rewritten.definitions if isinstance(node, ast.OperationDefinitionNode)]
    # Fields that share a key must have equal arguments, which other literals could undo.
    if len(operations) > 1 or len(set(replacer.keys)) < len(replacer.keys):
        return None
    [operation] = operations
    declared = replace(operation, variable_definitions=(*(operation.variable_definitions or ()), *replacer.variables))
    definitions = tuple(declared if node is operation else node for node in rewritten.definitions)
    return Parameterized(replace(rewritten, definitions=definitions), lengths)


class _LiteralReplacer(Visitor):
    def __init__(self, types: TypeInfo, names: dict[tuple[int, int], str]) -> None:
        super().__init__()
        self._names = names
        self.types = types
        self.spans: list[tuple[int, int]] = []
        self.keys: list[str] = []
        self.variables: list[ast.VariableDefinitionNode] = []

    def enter_field(self, node: ast.FieldNode, *_: Any) -> None:
        if node.arguments:
            self.keys.append((node.alias or node.name).value)

    def leave_string_value(self, node: ast.ValueNode, *_: Any) -> ast.VariableNode | None:
        if self.types.get_argument() is None or node.loc is None:
            return None
        self.spans.append(span := (node.loc.start, node.loc.end))
        variable = ast.VariableNode(name=ast.NameNode(value=self._names.get(span, "")))
        # Only within a JSON literal is the type unknown.
        type = parse_type(str(self.types.get_input_type() or "JSON"))
        self.variables.append(ast.VariableDefinitionNode(variable=variable, type=type))
        return variable

    leave_int_value = leave_float_value = leave_string_value
