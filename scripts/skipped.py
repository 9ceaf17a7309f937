"""Prints the tests that a run of ctest skipped, by reason. Takes the run's JUnit file."""

import re
import sys
from collections import defaultdict
from xml.etree import ElementTree

# How our own scripts, GoogleTest and Python's unittest each give a reason.
REASON = re.compile(r"(?:^Skipped: |: Skipped\n|\.\.\. skipped ['\"])(.*?)['\"]?$", re.MULTILINE)


def skipped_by_reason(path: str) -> dict[str, list[str]]:
    tests = defaultdict(list)
    for case in ElementTree.parse(path).iter("testcase"):
        if case.find("skipped") is not None:
            reasons = REASON.findall(case.findtext("system-out", ""))
            for reason in dict.fromkeys(reasons or ["no reason was given"]):
                tests[reason].append(case.attrib["name"])
    return tests


def main() -> None:
    skipped = skipped_by_reason(sys.argv[1])
    print("\nSkipped, in whole or in part:" if skipped else "\nNothing was skipped.")
    for reason, names in skipped.items():
        print(f"  {reason}: {', '.join(names)}")


if __name__ == "__main__":
    main()
