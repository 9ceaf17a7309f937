"""The rules of the source tree. Each takes the sources as {path: text}, and lists its faults."""

import graphlib
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import PurePosixPath

MAX_FILES_IN_A_FOLDER = 20
TOP = "."


@dataclass
class Layer:
    # Prefixes of the paths in other top-level folders that it may include.
    may_include: list
    # Its own folders. Each may include only those before it.
    order: list


def read_layers(page):
    """Reads the table under "Who may include whom", whose cells are lists of `names`."""
    section = page.split("## Who may include whom")[1].split("\n## ")[0]
    rows = [[re.findall(r"`(.*?)`", cell) for cell in line.split("|")[1:4]]
            for line in section.splitlines() if line.startswith("| `")]
    return {name.rstrip("/"): Layer(others, order or [TOP])
            for names, others, order in rows for name in names}


def split(path):
    """Gives "codegen" and "emit" for codegen/emit/link.h."""
    top, *rest = PurePosixPath(path).parent.parts
    return top, "/".join(rest) or TOP


def includes(sources):
    """Pairs of a file and a project header that it includes. Generated headers are left out."""
    for path, text in sources.items():
        for header in re.findall(r'(?m)^\s*#\s*include ["<](.*?)[">]', text):
            if header in sources or header.startswith(".."):
                yield path, header


def may_include(layers, path, header):
    (top, folder), (header_top, header_folder) = split(path), split(header)
    if header_top != top:
        return any(header == allowed or header.startswith(allowed + "/")
                   for allowed in layers[top].may_include)
    order = layers[top].order
    return header_folder in order[:order.index(folder) + 1]


def wrong_includes(sources, layers):
    """Tests may include anything, and only need to be free of cycles."""
    product = {path for path in sources if path.endswith((".h", ".cpp"))
               and not path.startswith("tests/")}
    unlisted = {path for path in product for top, folder in [split(path)]
                if top not in layers or folder not in layers[top].order}
    return ([f"the table lacks the folder of {path}" for path in sorted(unlisted)] +
            [f"{path} may not include {header}" for path, header in includes(sources)
             if path in product - unlisted and not may_include(layers, path, header)])


def include_cycles(sources):
    graph = defaultdict(set)
    for path, header in includes(sources):
        folder, header_folder = PurePosixPath(path).parent, PurePosixPath(header).parent
        if folder != header_folder:
            graph[str(folder)].add(str(header_folder))
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return [" <- ".join(error.args[1])]
    return []


def crowded_folders(sources):
    counts = Counter(str(PurePosixPath(path).parent) for path in sources)
    return [f"{folder} holds {count} source files" for folder, count in counts.items()
            if count > MAX_FILES_IN_A_FOLDER]


# Naming a generation or a family, comparing one, indexing by one, or turning one into a number.
GENERATION_TEST = re.compile(r"""
    \b(Gen|Family)::\w+ | \busing\ enum\ [\w:]*\b(Gen|Family)\b | \bByGen\b
    | \bhw::k(IvyBridge|BayTrail|Haswell|Broadwell|Cherryview|Skylake|Broxton)\b
    | \bgen_?(\(\))?\ (==|!=|<=|>=|<|>)\ | \ (==|!=|<=|>=|<|>)\ [\w.>()-]*\bgen_?\b
    | (\[|\bswitch\ \(|_cast<\w+>\()[\w.>()-]*\bgen_?(\(\))?[])]""", re.VERBOSE)


def generation_tests(sources):
    return [f"{path}: {found[0].strip()}" for path, text in sources.items()
            if path.endswith((".h", ".cpp")) and not path.startswith(("hardware/", "tests/"))
            for found in GENERATION_TEST.finditer(re.sub(r"//.*", "", text))]
