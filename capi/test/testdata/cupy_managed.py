"""CuPy on managed memory gives NumPy's answers, also with the host writing through its own view in between."""
import ctypes
import sys

import cupy as cp
import numpy as np


def served_by_unimem():
    process = ctypes.CDLL(None)
    if not hasattr(process, "unimem_last_error"):
        return False
    found = ctypes.c_void_p()
    ctypes.CDLL("libcuda.so.1").cuGetProcAddress_v2(b"cuMemAllocManaged", ctypes.byref(found), 12000, ctypes.c_uint64(0), None)
    return found.value == ctypes.cast(process.cuMemAllocManaged, ctypes.c_void_p).value


def host_view(array):
    cp.cuda.Device().synchronize()
    memory = (ctypes.c_char * array.nbytes).from_address(array.data.ptr)
    return np.frombuffer(memory, array.dtype).reshape(array.shape)


cp.cuda.runtime.getDeviceCount()
if not served_by_unimem():
    sys.exit("start this with unimem run")
cp.cuda.set_allocator(cp.cuda.MemoryPool(cp.cuda.malloc_managed).malloc)

random = np.random.default_rng(1)
a, b = random.standard_normal((2, 1024, 1024))
x, y = cp.asarray(a), cp.asarray(b)
for turn in range(3):
    np.testing.assert_allclose((x @ y + x).get(), a @ b + a, atol=1e-9)
    np.testing.assert_allclose(host_view(cp.fft.fft(x[turn])), np.fft.fft(a[turn]), atol=1e-9)
    np.testing.assert_array_equal(host_view(cp.sort(y.ravel())), np.sort(b.ravel()))
    np.testing.assert_allclose(cp.linalg.solve(x, y[0]).get(), np.linalg.solve(a, b[0]), rtol=1e-5, atol=1e-7)
    np.testing.assert_allclose(float(cp.cumsum(x)[-1]), a.sum(), atol=1e-6)
    host_view(x)[turn + 1] += 3
    a[turn + 1] += 3
    y *= 2
    b *= 2
print("passed")
