"""How types are written. A type checker sees plain numbers; a running program sees our types."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, overload

from hlsgen.language.types import F32, F64, array_type, integer_type

if TYPE_CHECKING:
    from typing_extensions import TypeAliasType, TypeVar

    class _Absent:
        """A dimension that the array does not have."""

    _T = TypeVar("_T")
    _Width = TypeVar("_Width")
    _D1 = TypeVar("_D1", default=Any)
    _D2 = TypeVar("_D2", default=_Absent, covariant=True)
    _D3 = TypeVar("_D3", default=_Absent, covariant=True)
    _D4 = TypeVar("_D4", default=_Absent, covariant=True)

    class Array(Generic[_T, _D1, _D2, _D3, _D4]):
        @property
        def shape(self) -> tuple[int, ...]: ...
        def __len__(self) -> int: ...
        @overload
        def __getitem__(self: "Array[_T]", index: int) -> _T: ...
        @overload
        def __getitem__(
            self: "Array[_T, Any, int, _D3, _D4]", index: int
        ) -> "Array[_T, Any, _D3, _D4]": ...
        @overload
        def __getitem__(self, index: tuple[int, ...]) -> _T: ...
        def __getitem__(self, index: Any) -> Any: ...
        def __setitem__(self, index: int | tuple[int, ...], value: float) -> None: ...
        @overload
        def __iter__(self: "Array[_T]") -> Iterator[_T]: ...
        @overload
        def __iter__(
            self: "Array[_T, Any, int, _D3, _D4]",
        ) -> "Iterator[Array[_T, Any, _D3, _D4]]": ...
        def __iter__(self) -> Any: ...

    Int = TypeAliasType("Int", int, type_params=(_Width,))
    UInt = TypeAliasType("UInt", int, type_params=(_Width,))
    i8: TypeAlias = int
    i16: TypeAlias = int
    i32: TypeAlias = int
    i64: TypeAlias = int
    u8: TypeAlias = int
    u16: TypeAlias = int
    u32: TypeAlias = int
    u64: TypeAlias = int
    f32: TypeAlias = float
    f64: TypeAlias = float
else:

    class Array:
        """`Array[T]` has any length. `Array[T, 32, 32]` and `Array[T, None, 3]` give sizes."""

        def __class_getitem__(cls, items):
            return array_type(*items) if isinstance(items, tuple) else array_type(items)

    class Int:
        """`Int[n]` is a two's complement integer of `n` bits."""

        def __class_getitem__(cls, width):
            return integer_type(True, width)

    class UInt:
        """`UInt[n]` is an unsigned integer of `n` bits."""

        def __class_getitem__(cls, width):
            return integer_type(False, width)

    i8, i16, i32, i64 = Int[8], Int[16], Int[32], Int[64]
    u8, u16, u32, u64 = UInt[8], UInt[16], UInt[32], UInt[64]
    f32, f64 = F32, F64
