"""PyOpenCL's arrays against NumPy. PyOpenCL writes all of the kernels."""

import numpy
import pyopencl
import pyopencl.array as array
import pyopencl.clmath
import pyopencl.clrandom

queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
floats = numpy.random.default_rng(1).random(1000, dtype=numpy.float32)
integers = (floats * 1000).astype(numpy.int32)
x, n = array.to_device(queue, floats), array.to_device(queue, integers)
noise = pyopencl.clrandom.rand(queue, 4000, numpy.float32).get()
PAIRS = {
    "arithmetic": ((2 * x + x / (x + 1)).get(), 2 * floats + floats / (floats + 1)),
    "sin": (pyopencl.clmath.sin(x * 50).get(), numpy.sin(floats * 50)),
    "doubles": ((x.astype(numpy.float64) ** 2).get(), floats.astype(numpy.float64) ** 2),
    "sum": (array.sum(n).get(), integers.sum()),
    "dot": (array.dot(x, x).get(), floats @ floats),
    "cumsum": (array.cumsum(n).get(), integers.cumsum()),
    "rand": (round(float(noise.mean()), 1), 0.5),
}
for name, (ours, expected) in PAIRS.items():
    numpy.testing.assert_allclose(ours, expected, rtol=1e-5, atol=1e-6, err_msg=name)
print(f"{len(PAIRS)} operations agree with NumPy")
