"""Writes the tables that tables.h declares, from the Vulkan and SPIR-V registries.

Usage: generate_tables.py VK_XML SPIRV_GRAMMAR OUTPUT
"""

import json
import sys
from pathlib import Path
from xml.etree.ElementTree import Element, parse


def version_macro(name: str) -> str:
    """Turns VK_VERSION_1_2 into VK_API_VERSION_1_2, and any other name into kNeverCore."""
    return name.replace("VK_", "VK_API_") if name.startswith("VK_VERSION_") else "kNeverCore"


def device_extensions(registry: Element) -> list[Element]:
    return [
        extension
        for extension in registry.findall("extensions/extension[@type='device']")
        if extension.get("supported") != "disabled" and not extension.get("platform")
    ]


def extension_rows(registry: Element) -> list[str]:
    extensions = device_extensions(registry)
    names = {extension.attrib["name"] for extension in extensions}
    rows = []
    for extension in extensions:
        needs = ", ".join(
            f'"{name}"' for name in extension.get("requires", "").split(",") if name in names
        )
        core = version_macro(extension.get("promotedto", ""))
        rows.append(f'{{"{extension.attrib["name"]}", {core}, {{{needs}}}}}')
    return rows


def providers(registry: Element, parents: list[Element]) -> dict[str, str]:
    """Maps each type to the first of the versions or extensions that provides it."""
    aliases = {t.attrib["name"]: t.attrib["alias"] for t in registry.findall("types/type[@alias]")}
    found: dict[str, str] = {}
    for parent in parents:
        for required in parent.findall("require/type"):
            name = required.attrib["name"]
            found.setdefault(aliases.get(name, name), parent.attrib["name"])
    return found


def boolean_rows(struct: Element, prefix: str = "") -> str:
    owner = "VkPhysicalDeviceFeatures2" if prefix else struct.attrib["name"]
    names = [m.findtext("name") for m in struct.findall("member[type='VkBool32']")]
    return ", ".join(f'{{"{name}", offsetof({owner}, {prefix}{name})}}' for name in names)


def struct_rows(registry: Element, head: str) -> list[str]:
    """Lists the structures with Booleans that extend `head`."""
    versions = providers(registry, registry.findall("feature"))
    newest_first = sorted(device_extensions(registry), key=lambda e: "promotedto" in e.attrib)
    extensions = providers(registry, newest_first)
    rows = []
    for struct in registry.findall("types/type[@structextends]"):
        name = struct.attrib["name"]
        members = boolean_rows(struct)
        if head not in struct.attrib["structextends"].split(",") or not members:
            continue
        if name in versions or name in extensions:
            tag = struct.findall("member")[0].attrib["values"]
            core = version_macro(versions.get(name, ""))
            is_summary = str(name.startswith("VkPhysicalDeviceVulkan1")).lower()
            rows.append(
                f'{{{tag}, sizeof({name}), {core}, "{extensions.get(name, "")}", '
                f"{is_summary}, {{{members}}}}}"
            )
    return rows


def core_feature_row(registry: Element) -> str:
    struct = registry.findall("types/type[@name='VkPhysicalDeviceFeatures']")[0]
    return (
        "{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, sizeof(VkPhysicalDeviceFeatures2), "
        f'VK_API_VERSION_1_0, "", true, {{{boolean_rows(struct, "features.")}}}}}'
    )


def enabling_name(enable: Element) -> str:
    """Spells one way to allow a SPIR-V capability or extension as a script would."""
    if enable.get("member") == "subgroupSupportedOperations":
        bit = enable.attrib["value"].removeprefix("VK_SUBGROUP_FEATURE_").split("_BIT")[0]
        first, *rest = bit.lower().split("_")
        return "SubgroupSupportedOperations." + first + "".join(word.title() for word in rest)
    name = next(enable.attrib[key] for key in ("version", "extension", "feature", "member")
                if key in enable.attrib)
    return name.replace("VK_API_VERSION", "VK_VERSION")


def spirv_rows(entries: list[Element], numbers: dict[str, int]) -> list[str]:
    rows = []
    for entry in entries:
        name = entry.attrib["name"]
        ways = ", ".join(dict.fromkeys(f'"{enabling_name(enable)}"' for enable in entry))
        rows.append(f'{{"{name}", {numbers.get(name, "UINT32_MAX")}, {{{ways}}}}}')
    return rows


def format_rows(registry: Element) -> list[str]:
    """Lists the uncompressed colour and depth formats whose components have one numeric kind."""
    rows = []
    for entry in registry.findall("formats/format"):
        components = entry.findall("component")
        kinds = {component.attrib["numericFormat"] for component in components}
        if entry.get("compressed") or entry.get("chroma") or len(kinds) != 1:
            continue
        name = entry.attrib["name"]
        channels = "".join(component.attrib["name"] for component in components)
        is_packed = str("packed" in entry.attrib).lower()
        rows.append(
            f'{{"{name.removeprefix("VK_FORMAT_")}", {name}, {entry.attrib["blockSize"]}, '
            f'"{channels}", "{kinds.pop()}", {is_packed}}}'
        )
    return rows


def result_rows(registry: Element) -> list[str]:
    results = registry.findall("enums[@name='VkResult']/enum")
    results += registry.findall("feature/require/enum[@extends='VkResult']")
    return [f'{{{result.attrib["name"]}, "{result.attrib["name"]}"}}' for result in results]


def table(row_type: str, function: str, rows: list[str]) -> str:
    body = "".join(f"      {row},\n" for row in rows)
    return (
        f"std::span<const {row_type}> {function}() {{\n"
        f"  static const {row_type} rows[] = {{\n{body}  }};\n  return rows;\n}}\n"
    )


def main() -> None:
    vk_xml, grammar, output = map(Path, sys.argv[1:])
    registry = parse(vk_xml).getroot()
    kinds = json.loads(grammar.read_text(encoding="utf-8"))["operand_kinds"]
    capability = next(kind for kind in kinds if kind["kind"] == "Capability")
    numbers = {entry["enumerant"]: entry["value"] for entry in capability["enumerants"]}
    features = [core_feature_row(registry)] + struct_rows(registry, "VkPhysicalDeviceFeatures2")
    tables = [
        table("Extension", "device_extensions", extension_rows(registry)),
        table("BooleanStruct", "feature_structs", features),
        table("BooleanStruct", "property_structs",
              struct_rows(registry, "VkPhysicalDeviceProperties2")),
        table("SpirvRequirement", "spirv_capabilities",
              spirv_rows(registry.findall("spirvcapabilities/*"), numbers)),
        table("SpirvRequirement", "spirv_extensions",
              spirv_rows(registry.findall("spirvextensions/*"), {})),
        table("Format", "formats", format_rows(registry)),
        table("ResultName", "result_names", result_rows(registry)),
    ]
    output.write_text(
        '#include "tools/registry/tables.h"\n\nnamespace genvk::tools::registry {\n\n'
        + "\n".join(tables) + "\n}  // namespace genvk::tools::registry\n",
        encoding="utf-8",
    )


if __name__ == "__main__":
    main()
