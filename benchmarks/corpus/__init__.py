"""Kernels that the compiler was not written for, in two halves."""
