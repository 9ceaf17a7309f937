"""Builds OpenCL C files and enqueues each kernel once, with arguments that mean nothing.

It is for `gensim --null`, which sees the kernels and does not run them.
"""

import ctypes
import sys
from ctypes import byref, c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path

DEVICE_TYPE_GPU, READ_WRITE, KERNEL_NUM_ARGS, KERNEL_ARG_ADDRESS = 4, 1, 0x1191, 0x1196
ADDRESS_LOCAL, ADDRESS_PRIVATE = 0x119C, 0x119E
LARGEST_ARGUMENT = 256

cl = ctypes.CDLL("libOpenCL.so.1")


def create(name, *arguments):
    function = getattr(cl, name)
    function.restype = c_void_p
    return c_void_p(function(*arguments, None))


def set_argument(kernel, index, buffer):
    space = c_uint()
    cl.clGetKernelArgInfo(kernel, index, KERNEL_ARG_ADDRESS, c_size_t(4), byref(space), None)
    if space.value == ADDRESS_LOCAL:
        cl.clSetKernelArg(kernel, index, c_size_t(1024), None)
    elif space.value == ADDRESS_PRIVATE:
        zeros = ctypes.create_string_buffer(LARGEST_ARGUMENT)
        any(cl.clSetKernelArg(kernel, index, c_size_t(size), zeros) == 0
            for size in range(1, LARGEST_ARGUMENT + 1))
    else:
        cl.clSetKernelArg(kernel, index, c_size_t(8), byref(buffer))


def main():
    platform, device = c_void_p(), c_void_p()
    cl.clGetPlatformIDs(1, byref(platform), None)
    if cl.clGetDeviceIDs(platform, c_uint64(DEVICE_TYPE_GPU), 1, byref(device), None) != 0:
        sys.exit("there is no OpenCL device")
    context = create("clCreateContext", None, 1, byref(device), None, None)
    queue = create("clCreateCommandQueue", context, device, c_uint64(0))
    buffer = create("clCreateBuffer", context, c_uint64(READ_WRITE), c_size_t(4096), None)
    for path in sys.argv[1:]:
        text = Path(path).read_bytes()
        if b"image2d_t" in text or b"printf" in text:
            continue  # Their arguments and results must be real.
        pointer = ctypes.c_char_p(text)
        program = create("clCreateProgramWithSource", context, 1, byref(pointer), None)
        if cl.clBuildProgram(program, 1, byref(device), b"-cl-kernel-arg-info", None, None) != 0:
            continue  # The driver lacks an extension.
        kernels, count = (c_void_p * 64)(), c_uint()
        cl.clCreateKernelsInProgram(program, len(kernels), kernels, byref(count))
        for kernel in map(c_void_p, kernels[:count.value]):
            arguments = c_uint()
            cl.clGetKernelInfo(kernel, KERNEL_NUM_ARGS, c_size_t(4), byref(arguments), None)
            for index in range(arguments.value):
                set_argument(kernel, index, buffer)
            cl.clEnqueueNDRangeKernel(queue, kernel, 1, None, byref(c_size_t(256)), None,
                                      0, None, None)
            cl.clFinish(queue)


if __name__ == "__main__":
    main()
