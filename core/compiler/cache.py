"""The disk cache of compiled kernels.

numba's own cache misses edits to helpers in other files, and its shared index is not safe when two
processes compile at once. Here each compilation is one file, named by a hash of all that went into it.
"""

import itertools
import pickle
import secrets
import sys
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import config, serialize, sigutils
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from .cache_files import read_cached, write_cached
from .fingerprint import fingerprint

# numba tells symbols apart by a counter that starts at 1 in every process, so code cached by two
# processes can clash when a third loads both. A random start keeps the symbols distinct.
assert hasattr(FunctionIdentity, "_unique_ids"), f"numba {numba.__version__} has no symbol counter"
FunctionIdentity._unique_ids = itertools.count(secrets.randbits(56))


class KernelCache(NullCache):
    """Replaces a dispatcher's cache. Without a usable directory, kernels compile in each process."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        if (payload := read_cached(self._get_name(sig))) is None:
            return None
        try:
            result = CompileResult._rebuild(target_context, *pickle.loads(payload))
        except ImportError:  # The kernel came from `exec`, so numba has no module to rebuild it in.
            return None
        # A NamedTuple class that cannot be imported unpickles as a copy, which would not match the caller's.
        result.fndesc.argtypes = arguments = tuple(sigutils.normalize_signature(sig)[0])
        return result._replace(signature=result.signature.replace(args=arguments))

    def save_overload(self, sig: Any, cres: Any) -> None:
        if not cres.library.has_dynamic_globals:  # Such code holds addresses of this process.
            write_cached(self._get_name(sig), serialize.dumps(cres._reduce()))

    def _get_name(self, sig: Any) -> str:
        arguments, _ = sigutils.normalize_signature(sig)
        processor = self._dispatcher.targetctx.codegen().magic_tuple()
        return make_cache_name(self._dispatcher.__name__, self._dispatcher, tuple(arguments), processor)


def make_cache_name(stem: str, *inputs: object, typed: tuple[Any, ...] = ()) -> str:
    """A file name that changes with the `inputs`, with all that they reach, and with the toolchain.

    Of the values in `typed`, only the types count.
    """
    toolchain = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
    flags = [
        vars(config)[name]
        for name in ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "FULL_TRACEBACKS")
    ]
    return f"{stem}-{fingerprint(*inputs, tuple(map(numba.typeof, typed)), toolchain, flags)[:32]}.bin"
