"""The compiler: the only package that imports numba or llvmlite.

`jit` compiles each kernel separately, for any shapes. `linker` joins kernels into one module that is
specialised for fixed shapes, and `codegen` emits that module for a CPU or as PTX.
"""
