"""Several neighbouring numbers as one value in compiled code, which then stays in the processor's vector registers.

numba vectorises only innermost loops, which are too short here. Nothing checks bounds.
"""

from typing import Any

from smallcohort.optional import loading

with loading("numba"):
    import numba
    from llvmlite import ir
    from numba.core import cgutils
    from numba.extending import intrinsic, models, register_model


class Lanes(numba.types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _AsVector(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.count))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Of `array[index]`, the first two arguments."""
    kind, array = signature.args[0], context.make_array(signature.args[0])(context, builder, values[0])
    index = zip(cgutils.unpack_tuple(builder, values[1]), signature.args[1], strict=True)
    return cgutils.get_item_pointer(
        context, builder, kind, array, [context.cast(builder, *i, numba.types.intp) for i in index]
    )


@intrinsic(prefer_literal=True)
def zeros(_: Any, array: Any, count: Any) -> Any:
    """`count` zeros of the array's type. The count must be a constant, and a power of two."""
    kind = Lanes(array.dtype, count.literal_value)
    return kind(array, count), lambda context, *_: context.get_constant_null(kind)


@intrinsic
def load(_: Any, array: Any, index: Any, like: Any) -> Any:
    """`array[index]` and the numbers that follow it in memory."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, values), values[2].type.as_pointer())
        return builder.load(address, align=1)

    return like(array, index, like), emit


@intrinsic
def repeat(_: Any, array: Any, index: Any, like: Any) -> Any:
    """`array[index]` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number, lane = builder.load(_address(context, builder, signature, values)), ir.IntType(32)
        first = builder.insert_element(values[2], number, lane(0))
        return builder.shuffle_vector(first, first, ir.VectorType(lane, like.count)(None))

    return like(array, index, like), emit


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, values), values[2].type.as_pointer())
        builder.store(values[2], address, align=1)

    return numba.types.void(array, index, lanes), emit


@intrinsic
def add_product(_: Any, start: Any, a: Any, b: Any) -> Any:
    """start + a * b, in one step where the processor can."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fadd(values[0], builder.fmul(*values[1:], flags=["contract"]), flags=["contract"])

    return start(start, a, b), emit


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *values[:2]), *values[2:])

    return then(a, b, then, otherwise), emit


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes, by adding halves."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums, lane = values[0], ir.IntType(32)
        while half := sums.type.count // 2:
            parts = [ir.VectorType(lane, half)(list(range(first, first + half))) for first in (0, half)]
            sums = builder.fadd(*(builder.shuffle_vector(sums, sums, part) for part in parts))
        return builder.extract_element(sums, lane(0))

    return lanes.dtype(lanes), emit


def _arithmetic(instruction: str) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*values)

    return intrinsic(lambda _, a, b: (a(a, b), emit))


plus, minus, times = map(_arithmetic, ["fadd", "fsub", "fmul"])
