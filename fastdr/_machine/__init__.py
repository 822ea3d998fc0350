"""What all kernels share: the CPU's features, vectors, compilation, threads and memory.

A kernel is a serial loop, written once with the values of `vectors` and compiled by `jit` for the
CPU that `cpu` describes. It allocates nothing and releases the GIL. `cache` keeps its machine code
on disk, under a name that changes with every source file that the kernel imports.

Python code cuts a job into blocks and hands them to the one pool in `threads`, with a guess at the
job's time. That guess decides how many threads are woken. The most that may be is the least of the
CPU affinity, a container's quota (`cgroup`), OMP_NUM_THREADS, threadpoolctl's limits (`blas`) and
`thread_limit`. `memory` refuses a result that cannot fit before any work is done.
"""
