"""Static analysis of a procedure's code: its entry function, and the features that it needs."""

import ast
import symtable
import warnings
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from wellkept.common import unicode
from wellkept.errors import InvalidInput

DEFAULT_ENTRY = "check_policy"
_FILE = "<procedure>"

# Keep warnings about saved code, such as for "\d" in a plain string, out of the host's log.
warnings.filterwarnings("ignore", module=_FILE)


class Assumption(NamedTuple):
    """A statement that has to work in the sandbox, or the code will fail on reaching `line`."""

    line: int
    statement: str


class Source:
    def __init__(self, code: str) -> None:
        # Python normalises each name, in time that is quadratic in a run of combining marks.
        if any(f"a{run}".isidentifier() for run in unicode.MANY_MARKS.findall(code)):
            raise InvalidInput("The code has too many combining marks in a row. Use escapes.")
        try:
            self._tree = ast.parse(code, _FILE)
            self._scope = symtable.symtable(code, _FILE, "exec")
        except SyntaxError as error:
            hint = " Send plain Python, without Markdown fences." if "```" in code else ""
            where = f" on line {error.lineno}" if error.lineno else ""
            raise InvalidInput(f"The code has a syntax error{where}: {error.msg}.{hint}") from None
        except ValueError:
            raise InvalidInput("The code must not contain NUL or a lone surrogate") from None
        except (RecursionError, MemoryError):
            raise InvalidInput("The code is nested too deeply. Write it more simply.") from None

    def entry(self, named: str | None) -> str:
        """Choose the entry: the named function, else the only one, else `check_policy`."""
        functions = {
            node.name: node
            for node in self._tree.body
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        }
        name = named or (next(iter(functions)) if len(functions) == 1 else DEFAULT_ENTRY)
        if name not in functions:
            raise InvalidInput(
                f"The code must define the function {name} at its top level"
                f"{'' if named else ', or only one function, or be saved with an entry'}. "
                f"It defines {', '.join(functions) or 'none'}."
            )
        if isinstance(functions[name], ast.AsyncFunctionDef):
            raise InvalidInput(f"{name} must be a plain function. Remove its `async`.")
        return name

    def assumptions(self) -> list[Assumption]:
        """List the imports, module members and built-ins that the code uses.

        Loading the code doesn't reveal a missing one, since a function's body hasn't run yet.
        """
        nodes = list(_unguarded(self._tree))
        modules = _modules(nodes)
        symbols = list(_symbols(self._scope))
        rebound = {s.get_name() for s in symbols if s.is_assigned() or s.is_parameter()}
        bound = rebound | {s.get_name() for s in symbols if s.is_imported()}
        lines: dict[str, int] = {}
        for node in nodes:
            match node:
                case ast.Import() | ast.ImportFrom():
                    lines.setdefault(ast.unparse(node), node.lineno)
                case ast.Attribute(ast.Name(name), member) if name in modules.keys() - rebound:
                    lines.setdefault(
                        f"import {modules[name]}; {modules[name]}.{member}", node.lineno
                    )
                case ast.Name(name, ast.Load()) if name not in bound:
                    lines.setdefault(name, node.lineno)
        return sorted(Assumption(line, statement) for statement, line in lines.items())


def _modules(nodes: list[ast.AST]) -> dict[str, str]:
    """Map names to the modules imported under them, leaving out ambiguous names."""
    meanings: defaultdict[str, set[str | None]] = defaultdict(set)
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                module = alias.name if isinstance(node, ast.Import) else None
                meanings[alias.asname or alias.name].add(module)
    return {name: module for name, (module, *others) in meanings.items() if module and not others}


def _unguarded(tree: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes that may run, except where the code handles a missing import or name."""
    pending = [tree]
    while pending:
        yield (node := pending.pop())
        match node:
            case ast.Try() if _only_tries_imports(node) or any(
                map(_catches_missing_name, node.handlers)
            ):
                pending += [*node.handlers, *node.finalbody]
            case ast.If(
                test=ast.Name("TYPE_CHECKING")
                | ast.Attribute(attr="TYPE_CHECKING")
                | ast.Compare(left=ast.Name("__name__"))
            ):
                pending += node.orelse
            case _:
                hints = [getattr(node, field, None) for field in ("annotation", "returns")]
                pending += [child for child in ast.iter_child_nodes(node) if child not in hints]


def _only_tries_imports(node: ast.Try) -> bool:
    return bool(node.handlers) and all(
        isinstance(statement, ast.Import | ast.ImportFrom) for statement in node.body
    )


def _catches_missing_name(handler: ast.ExceptHandler) -> bool:
    caught = ast.walk(handler.type) if handler.type else ()
    errors = ("ImportError", "ModuleNotFoundError", "NameError")
    return any(isinstance(node, ast.Name) and node.id in errors for node in caught)


def _symbols(scope: symtable.SymbolTable) -> Iterator[symtable.Symbol]:
    pending = [scope]
    while pending:
        scope = pending.pop()
        yield from scope.get_symbols()
        pending += scope.get_children()
