"""All compiled code. Kernels check no bounds: their callers validate input and size the buffers."""
