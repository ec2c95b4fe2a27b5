"""The dialect that kernels are written in: annotated functions, pointers, structs and vectors.

This is the only corner that knows about Numba and LLVM.
"""
