"""What is checked of each OpenCL program. They are Debian's, and unmodified."""

import hashlib
import math
import re
import shutil
import struct
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench import ROOT, Skip, expect, run

HERE = Path(__file__).resolve().parent
# Debian's Python modules are for this interpreter, whichever runs the checks.
SYSTEM_PYTHON = "/usr/bin/python3"
# OpenCL's kernels are often shorter than a Vulkan check demands. A copy has under 20 instructions.
KERNEL_LENGTH = 20


def install(group, program):
    run(ROOT / "scripts/setup", "opencl", group)
    if not shutil.which(program):
        raise Skip(f"{program} is not installed")


@contextmanager
def new_user(bench):
    """Gives a runner with an empty home, so that no cache or setting of an earlier run counts."""
    home = bench.folder / "home"
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()
    folders = {f"XDG_{name}_HOME": str(home / name) for name in ("CACHE", "CONFIG", "DATA")}
    private = replace(bench, environment={"HOME": str(home), **folders})
    yield partial(private.on_device, kernel_length=KERNEL_LENGTH)
    shutil.rmtree(home)


def largest_difference(first, second):
    expect(len(first) == len(second) != 0, f"{len(first)} values against {len(second)}")
    return max(abs(a - b) for a, b in zip(first, second))


def clinfo(bench):
    install("clinfo", "clinfo")
    output = run(bench.genvk, "exec", "--sim", bench.gpu, "--", "clinfo")[0]
    expect("(genvk)" in output, f"no device in:\n{output}")
    failed = re.findall(r".*<.*error.*", output)
    expect(not failed, "\n".join(failed))
    return f"no query fails in {len(output.splitlines())} lines"


def pyopencl(bench):
    install("pyopencl", SYSTEM_PYTHON)
    with new_user(bench) as on_device:
        # The second run loads the binaries that the first has cached.
        for _ in range(2):
            output = on_device(SYSTEM_PYTHON, HERE / "pyopencl_arrays.py")[0]
    return output.strip()


def clfft(bench):
    install("clfft", "clFFT-client")
    with new_user(bench) as on_device:
        for size in ("-x 256", "-x 60 -y 16"):
            output = on_device("clFFT-client", *size.split(), "-p", "1")[0]
            expect("PASS" in output and "FAIL" not in output, output)
    return "its own check passes in one and two dimensions"


def clblast(bench):
    """Each program compares with a BLAS library on the CPU."""
    install("clblast", "clblast_test_xaxpy")
    passed = 0
    with new_user(bench) as on_device:
        for routine in ("xaxpy", "xdot", "xgemv"):
            output = on_device(f"clblast_test_{routine}", "-q")[0]
            expect(set(re.findall(r"(\d+) test\(s\) failed", output)) == {"0"}, output[-3000:])
            passed += sum(map(int, re.findall(r"(\d+) test\(s\) passed", output)))
    expect(passed > 0, "no test has run")
    return f"{passed} tests agree with the CPU"


def hashcat(bench):
    install("hashcat", "hashcat")
    digest = hashlib.md5(b"gen").hexdigest()
    with new_user(bench) as on_device:
        output = on_device("hashcat", "-m", "0", "-a", "3", digest, "?l?l?l")[0]
    expect(f"{digest}:gen" in output, output)
    return "finds the text of an MD5 hash"


def frame(bench, runner, source, filters):
    path = bench.folder / "frames.raw"
    device = ["-init_hw_device", "opencl=o:0.0", "-filter_hw_device", "o"]
    runner("ffmpeg", "-y", "-v", "error", *(device if "opencl" in filters else []), "-f", "lavfi",
           "-i", "testsrc2=size=96x64", "-frames:v", "1", "-vf", f"{source},{filters}",
           "-f", "rawvideo", path)
    return path.read_bytes()


def transpose(bench):
    install("ffmpeg", "ffmpeg")
    with new_user(bench) as on_device:
        ours = frame(bench, on_device, "format=yuv420p",
                     "hwupload,transpose_opencl,hwdownload,format=yuv420p")
    expect(ours == frame(bench, run, "format=yuv420p", "transpose"), "the CPU gives another frame")
    return "bit-exact"


def tonemap(bench):
    """The two filters sample chroma differently, so the picture is a smooth one. They agree only on
    the first frame, since tonemap_opencl then adapts to the scene."""
    install("ffmpeg", "ffmpeg")
    source = ("format=yuv420p10,geq=lum=200+5*X:cb=496+Y:cr=520-Y/2,setparams=range=tv:"
              "color_primaries=bt2020:color_trc=smpte2084:colorspace=bt2020nc")
    curve = "tonemap=hable:desat=0:peak=10"
    with new_user(bench) as on_device:
        ours = frame(bench, on_device, source,
                     f"format=p010,hwupload,tonemap_opencl={curve}:t=bt709:m=bt709:p=bt709:"
                     "format=nv12,hwdownload,format=nv12")
    error = largest_difference(ours, frame(
        bench, run, source, f"zscale=t=linear:npl=100,format=gbrpf32le,zscale=p=bt709,"
        f"tonemap={curve},zscale=t=bt709:m=bt709:r=tv,format=yuv420p,format=nv12"))
    expect(error <= 5 and len(set(ours)) > 50, f"{error} of 255 from the CPU")
    return f"within {error} of 255 of the CPU"


def opencv(bench):
    install("opencv", "c++")
    program = bench.compile("opencv_filters")
    with new_user(bench) as on_device:
        return on_device(program)[0].strip().splitlines()[-1]


def read_pfm(path):
    pixels = path.read_bytes().split(b"\n", 3)[3]
    return struct.unpack(f"<{len(pixels) // 4}f", pixels)


def darktable_history():
    """A sidecar file with some edits. Each has its module's version and parameters."""
    edits = [("exposure", 6, struct.pack("<i4fi", 0, 0, -0.5, 50, -4, 0)),
             ("bilat", 3, struct.pack("<i4f", 1, 0.5, 0.5, 0.25, 0.5)),
             ("velvia", 2, struct.pack("<2f", 25, 1))]
    items = "".join(f'<rdf:li darktable:num="{number}" darktable:operation="{name}" '
                    f'darktable:enabled="1" darktable:modversion="{version}" '
                    f'darktable:params="{parameters.hex()}" darktable:multi_priority="0"/>'
                    for number, (name, version, parameters) in enumerate(edits))
    return ('<x:xmpmeta xmlns:x="adobe:ns:meta/">'
            '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
            '<rdf:Description xmlns:darktable="http://darktable.sf.net/" darktable:xmp_version="4" '
            f'darktable:history_end="{len(edits)}" darktable:iop_order_version="2">'
            f'<darktable:history><rdf:Seq>{items}</rdf:Seq></darktable:history>'
            '</rdf:Description></rdf:RDF></x:xmpmeta>')


def darktable(bench):
    """At its first start darktable times the GPU, and turns a simulated one off. So the second
    start turns it on again, as a user would."""
    install("darktable", "darktable-cli")
    width, height = 96, 64
    pixels = [0.5 + 0.4 * math.sin(0.1 * (1 + channel) * x + 0.2 * y)
              for y in range(height) for x in range(width) for channel in range(3)]
    with new_user(bench) as on_device:
        home = bench.folder / "home"
        (home / "in.pfm").write_bytes(f"PF\n{width} {height}\n-1.0\n".encode()
                                      + struct.pack(f"<{len(pixels)}f", *pixels))
        (home / "edits.xmp").write_text(darktable_history())

        def export(runner, name, *options):
            output = runner("darktable-cli", home / "in.pfm", home / "edits.xmp", home / name,
                            "--width", "48", "--core", "--configdir", home, "--cachedir", home,
                            "-d", "opencl", "-d", "perf", *options)
            return read_pfm(home / name), "".join(output)

        export(on_device, "first.pfm")
        ours, log = export(on_device, "gpu.pfm", "--conf", "opencl=TRUE")
        error = largest_difference(ours, export(run, "cpu.pfm", "--disable-opencl")[0])
    places = re.findall(r"processed `.*?' on (\w+)", log)
    expect(len(places) > 4 and set(places) == {"GPU"}, f"not all ran on the GPU:\n{log[-3000:]}")
    expect(error < 0.001, f"{error} from the CPU")
    return f"{len(places)} modules on the GPU, within {error:.1g} of the CPU"


CHECKS = {"clinfo": clinfo, "pyopencl": pyopencl, "clfft": clfft, "clblast": clblast,
          "hashcat": hashcat, "transpose_opencl": transpose, "tonemap_opencl": tonemap,
          "opencv": opencv, "darktable": darktable}
