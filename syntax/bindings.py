"""The names that a statement binds."""

import ast

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def names_bound(statement: ast.stmt) -> list[str]:
    """By a definition, an import or a plain assignment. Targets that unpack or subscript do not count."""
    match statement:
        case ast.Assign(targets=targets):
            return [target.id for target in targets if isinstance(target, ast.Name)]
        case ast.Import(names=names) | ast.ImportFrom(names=names):
            return [(alias.asname or alias.name).partition(".")[0] for alias in names]
    return [statement.name] if isinstance(statement, DEFINITIONS) else []


def sole_name_bound(statement: ast.stmt) -> str | None:
    """The name, if binding it is all that the statement stores."""
    names = names_bound(statement)
    return names[0] if len(names) == len(getattr(statement, "targets", names)) == 1 else None
