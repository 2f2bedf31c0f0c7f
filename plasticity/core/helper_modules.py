"""Find the modules beside a user's file that it imports, directly or through each other."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def helpers_of(path: Path) -> dict[str, Path]:
    """Return each helper's file by the name of its module. Nothing is run to find them."""
    found: dict[str, Path] = {}
    pending = [("", path)]
    while pending:
        module, file = pending.pop()
        for name in imported_by(file, module):
            stem = path.parent.joinpath(*name.split("."))
            for helper in (stem / "__init__.py", stem.with_name(f"{stem.name}.py")):
                if name not in found and helper != path and helper.is_file():
                    found[name] = helper
                    pending.append((name, helper))
    return dict(sorted(found.items()))


def imported_by(file: Path, module: str) -> Iterator[str]:
    """Yield every name that could be a module that the file imports, with the packages above it."""
    package = module.split(".") if file.name == "__init__.py" else module.split(".")[:-1]
    # An error in the file is reported when it is run.
    with suppress(SyntaxError, ValueError, OSError):
        for node in ast.walk(ast.parse(file.read_bytes())):
            above: list[str] = []
            if isinstance(node, ast.ImportFrom):
                above = package[: len(package) + 1 - node.level] if node.level else []
                above += node.module.split(".") if node.module else []
            if isinstance(node, ast.Import | ast.ImportFrom):
                for parts in (above + alias.name.split(".") for alias in node.names):
                    yield from (".".join(parts[: n + 1]) for n in range(len(parts)))


def imported_late(file: Path) -> Iterator[str]:
    """Yield the top-level modules that the file imports inside a function."""
    with suppress(SyntaxError, ValueError):
        for outer in ast.walk(ast.parse(file.read_bytes())):
            is_a_function = isinstance(outer, ast.FunctionDef | ast.AsyncFunctionDef)
            for node in ast.walk(outer) if is_a_function else ():
                if isinstance(node, ast.Import):
                    yield from (alias.name.partition(".")[0] for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                    yield node.module.partition(".")[0]


def code_of(path: Path) -> list[tuple[str, bytes]]:
    """Return the text of the file and of its helpers, whatever their line ends."""
    paths = {"": path} | helpers_of(path)
    return [(name, b"\n".join(file.read_bytes().splitlines())) for name, file in paths.items()]
