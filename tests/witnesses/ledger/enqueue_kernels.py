"""Builds OpenCL C files and enqueues each kernel once, with arguments that mean nothing.

It is for `gensim --null`, which sees the kernels and does not run them.
"""

import ctypes
import os
import sys
from ctypes import byref, c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path

DEVICE_TYPE_GPU, READ_WRITE, KERNEL_NUM_ARGS, KERNEL_ARG_ADDRESS = 4, 1, 0x1191, 0x1196
ADDRESS_LOCAL, ADDRESS_PRIVATE, KERNEL_ARG_TYPE_NAME, REQUIRED_SIZE = 0x119C, 0x119E, 0x1198, 0x11B1
RGBA, FLOAT, CLAMP_TO_EDGE, NEAREST = 0x10B5, 0x10DE, 0x1131, 0x1140
LARGEST_ARGUMENT = 256
BUILD_OPTIONS = b"-cl-kernel-arg-info -I."

cl = ctypes.CDLL("libOpenCL.so.1")


def create(name, *arguments):
    function = getattr(cl, name)
    function.restype = c_void_p
    return c_void_p(function(*arguments, None))


def set_argument(kernel, index, objects):
    space, name = c_uint(), ctypes.create_string_buffer(256)
    cl.clGetKernelArgInfo(kernel, index, KERNEL_ARG_ADDRESS, c_size_t(4), byref(space), None)
    cl.clGetKernelArgInfo(kernel, index, KERNEL_ARG_TYPE_NAME, c_size_t(len(name)), name, None)
    kind = next((kind for kind in objects if kind in name.value), b"")
    if space.value == ADDRESS_LOCAL:
        cl.clSetKernelArg(kernel, index, c_size_t(1024), None)
    elif space.value == ADDRESS_PRIVATE and not kind:
        zeros = ctypes.create_string_buffer(LARGEST_ARGUMENT)
        any(cl.clSetKernelArg(kernel, index, c_size_t(size), zeros) == 0
            for size in range(1, LARGEST_ARGUMENT + 1))
    else:
        cl.clSetKernelArg(kernel, index, c_size_t(8), byref(objects[kind]))


def enqueue(queue, device, kernel, objects):
    arguments, required = c_uint(), (c_size_t * 3)()
    cl.clGetKernelInfo(kernel, KERNEL_NUM_ARGS, c_size_t(4), byref(arguments), None)
    for index in range(arguments.value):
        set_argument(kernel, index, objects)
    cl.clGetKernelWorkGroupInfo(kernel, device, REQUIRED_SIZE, c_size_t(24), required, None)
    size = required if required[0] else (c_size_t * 3)(64, 1, 1)
    cl.clEnqueueNDRangeKernel(queue, kernel, 3, None, size, size, 0, None, None)
    cl.clFinish(queue)


def main():
    platform, device = c_void_p(), c_void_p()
    cl.clGetPlatformIDs(1, byref(platform), None)
    if cl.clGetDeviceIDs(platform, c_uint64(DEVICE_TYPE_GPU), 1, byref(device), None) != 0:
        sys.exit("there is no OpenCL device")
    context = create("clCreateContext", None, 1, byref(device), None, None)
    queue = create("clCreateCommandQueue", context, device, c_uint64(0))
    # By a part of the argument's type. Every type contains the last.
    objects = {
        b"image2d_t": create("clCreateImage2D", context, c_uint64(READ_WRITE),
                             (c_uint * 2)(RGBA, FLOAT), *map(c_size_t, (16, 16, 0)), None),
        b"sampler_t": create("clCreateSampler", context, 0, CLAMP_TO_EDGE, NEAREST),
        b"": create("clCreateBuffer", context, c_uint64(READ_WRITE), c_size_t(4096), None)}
    for path in map(Path, sys.argv[1:]):
        text = path.read_bytes()
        if b"printf" in text:
            continue  # The driver would read its results.
        pointer = ctypes.c_char_p(text)
        program = create("clCreateProgramWithSource", context, 1, byref(pointer), None)
        os.chdir(path.parent)
        if cl.clBuildProgram(program, 1, byref(device), BUILD_OPTIONS, None, None) != 0:
            continue  # The driver lacks an extension.
        kernels, count = (c_void_p * 256)(), c_uint()
        cl.clCreateKernelsInProgram(program, len(kernels), kernels, byref(count))
        for kernel in map(c_void_p, kernels[:count.value]):
            enqueue(queue, device, kernel, objects)


if __name__ == "__main__":
    main()
