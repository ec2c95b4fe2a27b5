"""Pointers and structs, which let kernels share state without copies or reference counts.

Inside a kernel an array is a bare pointer. `a[i]` and `a[i:]` mean what they mean in NumPy,
but there is no length and no negative indexing, and elements are read as `int` or
`float` whatever their width. A kernel therefore compiles once for every shape and read-only flag.
"""

import ctypes
import operator
from typing import Annotated, Any, ClassVar, Protocol, TypeVar, get_args, get_origin

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)
from numba.np.numpy_support import as_dtype
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Bytes = Annotated[Array, np.uint8]
Ints = Annotated[Array, np.int32]
Longs = Annotated[Array, np.int64]
Floats = Annotated[Array, np.float64]
Int32 = Annotated[int, types.int32]

BYTE, I64 = ir.IntType(8), ir.IntType(64)
CACHE_LINE = 64


S = TypeVar("S", covariant=True)


class Records(Protocol[S]):
    """An array whose dtype is the struct S. Kernels index it by position, and Python by field."""

    def __getitem__(self, index: Any, /) -> Any: ...
    def __setitem__(self, index: Any, value: Any, /) -> None: ...
    def __len__(self) -> int: ...


class PointerType(types.Type):
    def __init__(self, item: types.Type) -> None:
        self.item = item
        self.dtype = item.dtype if isinstance(item, StructType) else np.dtype(item.name)
        super().__init__(f"Pointer({item})")

    def can_convert_from(self, _: Any, other: types.Type) -> Conversion | None:
        is_array = isinstance(other, types.Array) and other.layout == "C"
        return Conversion.safe if is_array and as_dtype(other.dtype) == self.dtype else None


class StructType(types.Type):
    def __init__(self, name: str, kinds: dict[str, types.Type]) -> None:
        self.dtype = np.dtype(
            [(field, _storage(kind)) for field, kind in kinds.items()], align=True
        )
        self.fields = {field: (kind, self.dtype.fields[field][1]) for field, kind in kinds.items()}  # type: ignore[index]
        super().__init__(name)


class Struct:
    """Annotated fields in one block of memory, which kernels receive by reference.

    Fields start at zero. Arrays and other structs are stored as addresses, and kept alive.
    """

    __slots__ = "__dict__", "address"
    address: int
    dtype: ClassVar[np.dtype[np.void]]
    _numba_type_: ClassVar[StructType]
    _addressed: ClassVar[dict[str, Any]]
    _memory_type: ClassVar[Any]

    def __init_subclass__(cls) -> None:
        kinds = {name: numba_type(note) for name, note in cls.__annotations__.items()}
        cls._numba_type_ = StructType(f"{cls.__module__}.{cls.__name__}", kinds)
        cls.dtype = cls._numba_type_.dtype
        cls._addressed = {name: kind for name, kind in kinds.items() if _storage(kind) == "uintp"}
        layout = [
            (name, np.ctypeslib.as_ctypes_type(_storage(kind))) for name, kind in kinds.items()
        ]
        cls._memory_type = type(cls.__name__, (ctypes.Structure,), {"_fields_": layout})

    def __init__(self, **fields: Any) -> None:
        memory = self.__dict__["memory"] = self._memory_type()
        object.__setattr__(self, "address", ctypes.addressof(memory))
        for name, value in fields.items():
            self.__setattr__(name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        kind = self._addressed.get(name)
        if kind is not None:
            if value.dtype != kind.dtype:
                raise TypeError(f"{name} must be a {kind}")
            self.__dict__[name], value = value, _address(value)
        getattr(self._memory_type, name).__set__(self.memory, value)

    def __getattr__(self, name: str) -> Any:
        if name not in self._numba_type_.fields:
            raise AttributeError(name)
        return getattr(self.memory, name)


def numba_type(annotation: Any) -> types.Type:
    """The compiled type that an annotation stands for."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        detail = arguments[-1]
        return detail if isinstance(detail, types.Type) else PointerType(from_dtype(detail))
    if origin is Records:
        return PointerType(arguments[0]._numba_type_)
    if origin is tuple:
        return types.Tuple([numba_type(argument) for argument in arguments])
    scalars = {int: types.int64, float: types.float64, bool: types.boolean, None: types.none}
    return scalars.get(annotation) or annotation._numba_type_


def scratch(size: int, dtype: DTypeLike = np.float64) -> Array:
    """Zeros that start on a cache line, so that no whole vector straddles two."""
    n_bytes = size * np.dtype(dtype).itemsize
    raw = np.zeros(n_bytes + CACHE_LINE, np.uint8)
    start = -_address(raw) % CACHE_LINE
    return raw[start : start + n_bytes].view(dtype)


def _storage(kind: types.Type) -> str:
    return "uintp" if isinstance(kind, PointerType | StructType) else kind.name


def _address(value: Any) -> int:
    if isinstance(value, Struct):
        return int(value.address)
    if value.flags.carray and value.size:  # writable, which allows a way that is twice as quick
        return ctypes.addressof(
            ctypes.c_char.from_buffer(value.view(np.uint8) if value.dtype.names else value)
        )
    if not value.flags.c_contiguous:
        raise TypeError("kernels take contiguous arrays")
    return int(value.ctypes.data)


@register_model(PointerType)
@register_model(StructType)
class _AddressModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: types.Type) -> None:
        super().__init__(manager, kind, BYTE.as_pointer())


def _first_slot(builder: ir.IRBuilder, instance: ir.Value) -> ir.Value:
    """The pointer that follows a Python object's header, read without a call."""
    start = builder.bitcast(instance, BYTE.as_pointer())
    return read(builder, builder.gep(start, [I64(object.__basicsize__)]), BYTE.as_pointer())


@unbox(PointerType)
def _unbox_array(_: PointerType, array: ir.Value, c: Any) -> NativeValue:
    return NativeValue(_first_slot(c.builder, array))  # NumPy's ABI keeps an array's data there


@unbox(StructType)
def _unbox_struct(_: StructType, struct: ir.Value, c: Any) -> NativeValue:
    return NativeValue(c.pyapi.long_as_voidptr(_first_slot(c.builder, struct)))


def _tagged(builder: ir.IRBuilder, access: ir.Instruction, region: str) -> ir.Instruction:
    """Tell LLVM that regions never overlap, so that it keeps fields in registers across stores."""
    add = builder.module.add_metadata
    node = add([region, add(["quickwood"]), I64(0)])
    access.set_metadata("tbaa", add([node, node, I64(0)]))
    return access


def reach(builder: ir.IRBuilder, address: ir.Value, kind: ir.Type) -> ir.Value:
    """Every access passes through here, where the tests can check its bounds."""
    return builder.bitcast(address, kind.as_pointer())


def read(builder: ir.IRBuilder, address: ir.Value, kind: ir.Type, region: str = "data") -> ir.Value:
    return _tagged(builder, builder.load(reach(builder, address, kind), align=1), region)


def write(builder: ir.IRBuilder, address: ir.Value, value: ir.Value, region: str = "data") -> None:
    _tagged(builder, builder.store(value, reach(builder, address, value.type), align=1), region)


def address_of(builder: ir.IRBuilder, kind: PointerType, base: ir.Value, i: ir.Value) -> ir.Value:
    return builder.gep(base, [builder.mul(i, I64(kind.dtype.itemsize))], inbounds=True)


def _widened(kind: types.Type) -> types.Type:
    if isinstance(kind, types.Integer):
        return types.int64
    return types.float64 if isinstance(kind, types.Float) else kind


def _read_item(context: Any, builder: Any, address: Any, kind: types.Type, region: str) -> Any:
    stored = read(builder, address, context.get_data_type(kind), region)
    value = context.data_model_manager[kind].from_data(builder, stored)
    return context.cast(builder, value, kind, _widened(kind))


@infer_global(operator.getitem)
class _GetItem(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        base, index = args
        if not isinstance(base, PointerType):
            return None
        if isinstance(index, types.SliceType):
            return base(base, index)
        return _widened(base.item)(base, types.int64) if isinstance(index, types.Integer) else None


@lower_builtin(operator.getitem, PointerType, types.Integer)
def _get_item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    base = signature.args[0]
    address = address_of(builder, base, *args)
    if isinstance(base.item, StructType):
        return address
    return _read_item(context, builder, address, base.item, "data")


@lower_builtin(operator.getitem, PointerType, types.SliceType)
def _get_tail(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    start = context.make_helper(builder, signature.args[1], args[1]).start
    return address_of(builder, signature.args[0], args[0], start)


@infer_global(operator.setitem)
class _SetItem(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        base, index, _ = args
        fits = isinstance(base, PointerType) and isinstance(index, types.Integer)
        return types.none(base, types.int64, base.item) if fits else None


@lower_builtin(operator.setitem, PointerType, types.Integer, types.Any)
def _set_item(_: Any, builder: Any, signature: Any, args: Any) -> None:
    base, value = signature.args[0], args[2]
    address = address_of(builder, base, *args[:2])
    if isinstance(base.item, StructType):
        block = ir.VectorType(BYTE, base.dtype.itemsize)
        whole = builder.load(reach(builder, value, block), align=1)
        builder.store(whole, reach(builder, address, block), align=1)
    else:
        write(builder, address, value)


@infer_getattr
class _Fields(AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> types.Type | None:
        return _widened(struct.fields[name][0]) if name in struct.fields else None


@lower_getattr_generic(StructType)
def _get_field(context: Any, builder: Any, struct: StructType, base: Any, name: str) -> Any:
    kind, offset = struct.fields[name]
    address = builder.gep(base, [I64(offset)], inbounds=True)
    return _read_item(context, builder, address, kind, f"{struct}.{name}")


@lower_setattr_generic(StructType)
def _set_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    struct, given = signature.args
    kind, offset = struct.fields[name]
    value = context.cast(builder, args[1], given, kind)
    stored = context.data_model_manager[kind].as_data(builder, value)
    write(builder, builder.gep(args[0], [I64(offset)], inbounds=True), stored, f"{struct}.{name}")


@intrinsic
def view(_: Any, base: PointerType, dtype: Any) -> Any:
    """The same memory, read as another dtype."""
    return PointerType(dtype.instance_type)(base, dtype), lambda c, b, s, args: args[0]


def stack_room(builder: ir.IRBuilder, n_bytes: int) -> ir.Value:
    room = cgutils.alloca_once(builder, I64, n_bytes // 8)
    room.align = CACHE_LINE
    return builder.bitcast(room, BYTE.as_pointer())


@intrinsic(prefer_literal=True)
def on_stack(_: Any, size: types.IntegerLiteral) -> Any:
    """Room for a constant number of 64-bit integers, until the calling function returns."""
    return PointerType(types.int64)(size), lambda c, b, s, a: stack_room(b, 8 * size.literal_value)
