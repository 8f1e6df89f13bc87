"""Multiplies and factorises matrices with NumPy, which leaves the work to OpenBLAS's threads."""

import time

import numpy

matrix = numpy.random.default_rng(2026).random((1000, 1000))
start = time.perf_counter()
for _ in range(12):
    square = matrix @ matrix.T + numpy.identity(len(matrix))
    numpy.linalg.cholesky(square)
    numpy.linalg.solve(square, matrix)
print(f"seconds={time.perf_counter() - start:.6f}")
