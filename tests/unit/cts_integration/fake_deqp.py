#!/usr/bin/env python3
"""Prints what deqp-vk prints. The cases are in cases.txt beside it; a name says how it ends."""

import fnmatch
import os
import signal
import sys
import time
from pathlib import Path

home = Path(sys.argv[0]).parent
options = dict(argument.split("=", 1) for argument in sys.argv[1:])
cases = ["dEQP-VK." + name for name in (home / "cases.txt").read_text().split()]
sys.stdout.reconfigure(line_buffering=True)
print("dEQP Core fake (0xcafebabe) starting..")

if options.get("--deqp-runmode") == "stdout-caselist":
    for case in fnmatch.filter(cases, options["--deqp-case"]):
        print(f"GROUP: {case.rpartition('.')[0]}\nTEST: {case}")
    sys.exit()
if (home / "no_device").exists():
    sys.exit("FATAL ERROR: No Vulkan devices available")

assert options["--deqp-compute-only"] == "enable"
wanted = Path(options["--deqp-caselist-file"]).read_text().split()
for case in cases:
    kind = "pass" if (home / "fixed").exists() else case.split(".")[-1].rstrip("0123456789")
    if case not in wanted or kind == "absent":
        continue
    with (home / "ran.txt").open("a") as log:
        print(case, os.getpid(), os.environ["VK_DRIVER_FILES"], os.getenv("GPU"), file=log)
    print(f"\nTest case '{case}'..")
    with open(options["--deqp-log-filename"], "a") as log:
        print(f"#beginTestCaseResult {case}\n<Text>{kind} &lt; 2</Text>\n#endTestCaseResult",
              file=log)
    if kind == "crash":
        print("the driver's last words", file=sys.stderr)
        os.kill(os.getpid(), signal.SIGKILL)
    if kind == "hang":
        time.sleep(60)
    if kind == "fault":
        print("gensim: GPU fault: a read outside every object", file=sys.stderr)
    if kind == "lost":
        sys.exit("  DeviceLost (VK_ERROR_DEVICE_LOST)")
    print({
        "unsupported": "  NotSupported (needs tessellation)",
        "fail": "  Fail (wrong value\nat index 3)",
        "warn": "  QualityWarning (slow)",
    }.get(kind, "  Pass (Pass)"))
print("\nDONE!")
