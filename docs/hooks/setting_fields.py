"""A Griffe extension that shows a pydantic field as its default and its description."""

import ast
from typing import Any

import griffe


class SettingFields(griffe.Extension):
    def on_attribute_instance(self, *, node: Any, attr: griffe.Attribute, **_: Any) -> None:
        match node:
            case ast.AnnAssign(value=ast.Call(func=ast.Name("Field"), args=defaults, keywords=keywords)):
                attr.value = ast.unparse(defaults[0]) if defaults else None
                for keyword in keywords:
                    if keyword.arg == "description" and isinstance(keyword.value, ast.Constant):
                        attr.docstring = griffe.Docstring(str(keyword.value.value), parent=attr)
