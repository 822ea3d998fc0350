"""What all kernels share: the CPU's features, vectors, compilation and threads."""
