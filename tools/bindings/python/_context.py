"""Finds the GL context that is current on this thread."""

import ctypes


def find() -> tuple[int, int]:
    """The addresses of its loader, and of the function that tells the current context."""
    for name, loader, current in (
        ("libEGL.so.1", "eglGetProcAddress", "eglGetCurrentContext"),
        ("libGLX.so.0", "glXGetProcAddressARB", "glXGetCurrentContext"),
    ):
        try:
            library = ctypes.CDLL(name)
        except OSError:
            continue
        library_current = library[current]
        library_current.restype = ctypes.c_void_p
        if library_current():
            return address_of(library[loader]), address_of(library_current)
    raise RuntimeError("no EGL or GLX context is current on this thread")


def address_of(function: "ctypes._NamedFuncPointer") -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0
