"""Calling a kernel from Python with arguments that were unpacked once.

numba takes a tenth of a microsecond to unpack each array, and a controller has dozens. Here they wait in
memory as compiled code lays them out, and a call passes only their address.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NoReturn

import numba
import numpy as np
from numba import types
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from .jit import Kernel, get_entry_point, kernel


def _put(typing_context: Any, address: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[1], builder.inttoptr(values[0], values[1].type.as_pointer()), align=1)
        return context.get_dummy_value()

    return types.none(address, value), generate


put: Kernel = intrinsic(_put)


@kernel
def _pack(address: int, arguments: tuple[Any, ...]) -> None:
    put(address, arguments)


@cache
def _make_caller(function: Kernel, layout: Any) -> Kernel:
    def take(typing_context: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pointer = builder.inttoptr(values[0], context.get_value_type(layout).as_pointer())
            return builder.load(pointer, align=1)

        return layout(address), generate

    unpack: Kernel = intrinsic(take)

    def call_packed(address: int, number: float) -> Any:
        return function(unpack(address), number)

    return kernel(call_packed)


class PackedArguments:
    """Arguments for helpers of the form `function(arguments, number)`."""

    def __init__(self, arguments: tuple[Any, ...]) -> None:
        self._layout = numba.typeof(arguments)
        context: Any = cpu_target.target_context
        self._bytes = np.zeros(context.get_abi_sizeof(context.get_value_type(self._layout)), np.uint8)
        self._address = self._bytes.ctypes.data
        self._pack = get_entry_point(_pack, self._address, arguments)
        self.replace(arguments)

    def replace(self, arguments: tuple[Any, ...]) -> None:
        """Nothing checks that they have the types of the first ones."""
        self._pack(self._address, arguments)
        self._kept_alive = arguments

    def bind(self, function: Kernel) -> Callable[[float], Any]:
        entry_point = get_entry_point(_make_caller(function, self._layout), self._address, 0.0)
        call = partial(entry_point, self._address)
        vars(call)["owner"] = self  # The address stays valid for as long as the call exists.
        return call

    def __reduce__(self) -> NoReturn:
        raise TypeError("PackedArguments holds addresses, and cannot be copied or pickled")
