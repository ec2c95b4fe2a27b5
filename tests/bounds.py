"""A pytest plugin that checks every pointer and vector access of every kernel: `pytest -p bounds`.

An address that Python hands to a kernel carries, in its unused high bits, the number of its array
in a table of extents. Room on the stack carries its size there. Arithmetic keeps those bits, so
each access is checked against the very array that it started from. A stray one is noted and sent
to a harmless place, and fails the call once the kernel returns.
"""

import threading
import weakref
from functools import partial
from types import SimpleNamespace

import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils
from numpy.lib.array_utils import byte_bounds

from quickwood.kernels import matrix
from quickwood.kernels.language import compiler, memory
from quickwood.kernels.language.memory import BYTE, I64

ADDRESS_BITS, N_SLOTS, STACK_ALIGNMENT = 47, 2**16, 4096
EXTENTS = np.zeros((N_SLOTS, 2), np.uint64)
EXTENTS[0] = 0, 2**ADDRESS_BITS  # for what has no number: a struct's own fields
STRAY = np.zeros(64, np.uint64)  # the name of the last function that strayed, and room to do so
binding.add_symbol("extents", EXTENTS.ctypes.data)
binding.add_symbol("stray", STRAY.ctypes.data)
free_slots, slots, lock = list(range(1, N_SLOTS)), {}, threading.RLock()


def numbered(array, within=None):
    within = array if within is None else within
    key = id(within), byte_bounds(within)
    with lock:
        if key not in slots:
            slots[key] = free_slots.pop()
            EXTENTS[slots[key]] = key[1]
            weakref.finalize(within, lambda: free_slots.append(slots.pop(key)))
        return array.ctypes.data | slots[key] << ADDRESS_BITS


def global_address(builder, name):
    found = builder.module.globals.get(name) or ir.GlobalVariable(builder.module, I64, name)
    return builder.bitcast(found, I64.as_pointer())


def define_check(module):
    """check(address, size, name) gives the address to use."""
    pointer = BYTE.as_pointer()
    function = ir.Function(module, ir.FunctionType(pointer, [pointer, I64, pointer]), "check")
    function.linkage, (given, size, name) = "linkonce_odr", function.args
    b = ir.IRBuilder(function.append_basic_block())
    tag = b.lshr(b.ptrtoint(given, I64), I64(ADDRESS_BITS))
    plain = b.and_(b.ptrtoint(given, I64), I64(2**ADDRESS_BITS - 1))
    slot, on_stack = b.and_(tag, I64(N_SLOTS - 1)), b.icmp_unsigned(">=", tag, I64(N_SLOTS))
    extent = b.gep(global_address(b, "extents"), [b.mul(slot, I64(2))])
    start = b.select(on_stack, b.and_(plain, I64(-STACK_ALIGNMENT)), b.load(extent))
    end = b.select(on_stack, b.add(start, slot), b.load(b.gep(extent, [I64(1)])))
    inside = b.and_(
        b.icmp_unsigned(">=", plain, start), b.icmp_unsigned("<=", b.add(plain, size), end)
    )
    with b.if_then(inside, likely=True):
        b.ret(b.inttoptr(plain, pointer))
    b.store(b.ptrtoint(name, I64), global_address(b, "stray"))
    b.ret(b.bitcast(b.gep(global_address(b, "stray"), [I64(8)]), pointer))
    function.attributes.add("noinline")
    return function


def size_of(kind):
    if isinstance(kind, ir.VectorType):
        return kind.count * size_of(kind.element)
    return 4 if isinstance(kind, ir.FloatType) else getattr(kind, "width", 64) // 8


def checked(builder, address, kind):
    module, pointer = builder.module, BYTE.as_pointer()
    check = module.globals.get("check") or define_check(module)
    label = f"name.{builder.function.name}"
    text = cgutils.make_bytearray(builder.function.name.encode() + b"\0")
    name = module.globals.get(label) or cgutils.global_constant(module, label, text)
    given = builder.bitcast(address, pointer), I64(size_of(kind)), builder.bitcast(name, pointer)
    return builder.bitcast(builder.call(check, given), kind.as_pointer())


def stack_room(builder, n_bytes):
    room = cgutils.alloca_once(builder, BYTE, n_bytes)
    room.align = STACK_ALIGNMENT
    tagged = builder.or_(builder.ptrtoint(room, I64), I64(N_SLOTS + n_bytes << ADDRESS_BITS))
    return builder.inttoptr(tagged, BYTE.as_pointer())


def call_checked(call, *arguments):
    def disguised(array):
        interface = array.__array_interface__ | {"data": (numbered(array), False)}
        return np.asarray(SimpleNamespace(__array_interface__=interface)).view(array.dtype)

    given = [disguised(a) if isinstance(a, np.ndarray) else a for a in arguments]
    result = call(*given)
    if name := int(STRAY[0]):
        STRAY[:] = 0
        raise IndexError(f"out of bounds in {memory.ctypes.string_at(name).decode()}")
    return result


def matrix_of(self, X):
    """Its pointer is that of one cell, and reaches all."""
    make_matrix(self, X)
    self.__dict__["whole"], self.memory.data = X, numbered(self.data, X)


kernels, address, make_matrix = compiler.rare_kernel, memory._address, matrix.Matrix.__init__
typed, untyped = kernels.__call__, kernels.unchecked.func
folder = compiler.cache_folder() / "checked"
compiler.cache_folder = lambda: folder
kernels.__call__ = lambda kernel, *arguments: call_checked(typed, kernel, *arguments)
kernels.unchecked = property(lambda kernel: partial(call_checked, untyped(kernel)))
matrix.Matrix.__init__ = matrix_of
memory.reach, memory.stack_room = checked, stack_room
memory._address = lambda value: (
    address(value) and (value.address if isinstance(value, memory.Struct) else numbered(value))
)
