"""Writes the name_of() functions of instruction.h from Khronos's SPIR-V grammar."""

import argparse
import json
from pathlib import Path

ENUMS = ("Capability", "BuiltIn", "StorageClass", "ExecutionMode")


def name_function(enum: str, names: list[tuple[int, str]]) -> str:
    """Where a value has aliases, the grammar's first name is taken."""
    first_names = dict(reversed(names))
    cases = "".join(f'    case {value}: return "{name}";\n'
                    for value, name in sorted(first_names.items()))
    return (f"std::string name_of(spv::{enum} value) {{\n"
            f"  switch (static_cast<uint32_t>(value)) {{\n{cases}"
            f'    default: return "{enum} " + std::to_string(static_cast<uint32_t>(value));\n'
            "  }\n}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("grammar", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    grammar = json.loads(arguments.grammar.read_text(encoding="utf-8"))

    functions = [name_function("Op", [(i["opcode"], i["opname"]) for i in grammar["instructions"]])]
    for kind in grammar["operand_kinds"]:
        if kind["kind"] in ENUMS:
            names = [(e["value"], e["enumerant"]) for e in kind["enumerants"]]
            functions.append(name_function(kind["kind"], names))
    arguments.output.write_text(
        '#include "spirv_frontend/instruction.h"\n\nnamespace genvk::spirv {\n\n'
        + "\n".join(functions) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
