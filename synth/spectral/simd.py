"""Explicit vectors for Numba kernels.

LLVM will not keep a block of accumulators in registers across a loop, or look a table up with a
shuffle, unless the code is written on vectors. These are plain LLVM vectors, which compile everywhere
and split into whatever registers there are. Only a few name instructions, and each has a plain twin.

Float vectors take ``+ - * /``, integer vectors ``+ - * & | ^ << >>``; a scalar operand is broadcast.
Arrays must be C-contiguous and are indexed flat, whatever their shape.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
ROWS = 8
_FEATURES = (
    config.CPU_FEATURES if config.CPU_FEATURES is not None else binding.get_host_cpu_features().flatten()
)
_IS_X86 = binding.get_process_triple().startswith("x86_64")
_IS_ARM = binding.get_process_triple().startswith(("aarch64", "arm64"))
_HAS_AVX512 = "+avx512bw" in _FEATURES
_HAS_AVX2 = "+avx2" in _FEATURES
# Four wide accumulators fill half of the processor's registers.
WIDE = 64 if _HAS_AVX512 else 16
_INDEX = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, element: Any, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(f"Vector({element}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


FLOATS, INTS = Vector(types.float32, LANES), Vector(types.int32, LANES)


def aligned_zeros(shape: int | tuple[int, ...], dtype: Any = np.float32) -> np.ndarray:
    """Zeros that start on a cache line, where vector loads and stores are twice as fast."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def _broadcast(context: Any, builder: Any, value: Any, given: Any, vector: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, given, vector.element), _INDEX(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INDEX, vector.lanes), None))


def _call(builder: Any, name: str, *values: Any, result: Any = None) -> Any:
    vector = values[0].type
    suffix = f"v{vector.count}{vector.element.intrinsic_name}"
    kind = ir.FunctionType(result or vector, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}"), values)


def _pointer(context: Any, builder: Any, signature: Any, values: Any, lanes: int) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, values[0])
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    if config.BOUNDSCHECK:
        for end in (index, builder.add(index, index.type(lanes - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    vector = ir.VectorType(context.get_data_type(kind.dtype), lanes)
    return builder.bitcast(builder.gep(array.data, [index]), vector.as_pointer())


def _register_type(array: Any, lanes: int) -> Vector:
    if array.layout != "C" or array.dtype.bitwidth > 32:
        raise TypeError(f"vectors need a C-contiguous array of at most 32 bits, not {array}")
    return Vector(types.float32 if array.dtype == types.float32 else types.int32, lanes)


def _loader(lanes: int) -> Any:
    @intrinsic
    def load(typing: Any, array: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = builder.load(_pointer(context, builder, signature, values, lanes), align=1)
            if array.dtype.bitwidth == 32:
                return value
            widen = builder.sext if array.dtype.signed else builder.zext
            return widen(value, ir.VectorType(_INDEX, lanes))

        return _register_type(array, lanes)(array, index), emit

    return load


load = _loader(LANES)
"""``load(array, index)``: float32 gives a float vector; integers of 8 to 32 bits give an integer one."""
load_wide = _loader(WIDE)


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector at a flat index; integers are truncated to the array's width."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _pointer(context, builder, signature, values, vector.lanes)
        narrow = ir.VectorType(context.get_data_type(array.dtype), vector.lanes)
        builder.store(
            values[2] if array.dtype.bitwidth == 32 else builder.trunc(values[2], narrow), pointer, 1
        )
        return context.get_dummy_value()

    return (types.none(array, index, vector), emit) if _register_type(array, vector.lanes) == vector else None


def _splatter(lanes: int) -> Any:
    @intrinsic
    def splat(typing: Any, scalar: Any) -> Any:
        vector = Vector(types.float32 if isinstance(scalar, types.Float) else types.int32, lanes)
        return vector(scalar), lambda context, builder, _, values: _broadcast(
            context, builder, values[0], scalar, vector
        )

    return splat


splat = _splatter(LANES)
"""``splat(scalar)``: the same float or integer in every lane."""
splat_wide = _splatter(WIDE)


def _lanewise(build: Callable[..., Any], *operands: Any, result: Any = None) -> Any:
    """Signature and code of an operation whose scalar operands are broadcast."""
    vector = next(operand for operand in operands if isinstance(operand, Vector))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return build(builder, *(_broadcast(context, builder, *pair, vector) for pair in pairs))

    return (result or vector)(*operands), emit


def _is_float(value: Any) -> bool:
    return isinstance(value.type.element, ir.FloatType)


def _less(builder: Any, a: Any, b: Any) -> Any:
    return (builder.fcmp_ordered if _is_float(a) else builder.icmp_signed)("<", a, b)


def _define_operator(functions: tuple[Any, ...], on_floats: str, on_integers: str) -> None:
    def typer(a: Any, b: Any) -> Any:
        vectors = {operand for operand in (a, b) if isinstance(operand, Vector)}
        return vectors.pop() if len(vectors) == 1 else None

    def build(builder: Any, a: Any, b: Any) -> Any:
        return getattr(builder, on_floats if _is_float(a) else on_integers)(a, b)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _lanewise(build, *signature.args)[1](context, builder, signature, values)

    for function in functions:
        type_callable(function)(lambda context: typer)
        for operands in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
            lower_builtin(function, *operands)(emit)


_define_operator((operator.add, operator.iadd), "fadd", "add")
_define_operator((operator.sub, operator.isub), "fsub", "sub")
_define_operator((operator.mul, operator.imul), "fmul", "mul")
_define_operator((operator.truediv, operator.itruediv), "fdiv", "")
_define_operator((operator.and_, operator.iand), "", "and_")
_define_operator((operator.or_, operator.ior), "", "or_")
_define_operator((operator.xor, operator.ixor), "", "xor")
_define_operator((operator.lshift,), "", "shl")
_define_operator((operator.rshift,), "", "lshr")


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c``."""
    return _lanewise(lambda builder, *values: _call(builder, "fmuladd", *values), a, b, c)


@intrinsic
def minimum(typing: Any, a: Any, b: Any) -> Any:
    """The smaller in each lane; ``b`` where either is NaN."""
    return _lanewise(lambda builder, x, y: builder.select(_less(builder, x, y), x, y), a, b)


@intrinsic
def maximum(typing: Any, a: Any, b: Any) -> Any:
    """The larger in each lane; ``b`` where either is NaN."""
    return _lanewise(lambda builder, x, y: builder.select(_less(builder, y, x), x, y), a, b)


@intrinsic
def where_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """``then if a < b else otherwise``; all four are floats, or all are integers."""
    return _lanewise(
        lambda builder, x, y, *options: builder.select(_less(builder, x, y), *options), a, b, then, otherwise
    )


@intrinsic
def absolute(typing: Any, a: Any) -> Any:
    return _lanewise(lambda builder, x: _call(builder, "fabs", x), a)


@intrinsic
def sqrt(typing: Any, a: Any) -> Any:
    return _lanewise(lambda builder, x: _call(builder, "sqrt", x), a)


@intrinsic
def to_ints(typing: Any, a: Any) -> Any:
    """Truncate towards zero; clamp first, since values beyond 32 bits are undefined."""
    ints = ir.VectorType(_INDEX, a.lanes)
    return _lanewise(lambda builder, x: builder.fptosi(x, ints), a, result=Vector(types.int32, a.lanes))


@intrinsic
def to_floats(typing: Any, a: Any) -> Any:
    floats = ir.VectorType(ir.FloatType(), a.lanes)
    return _lanewise(lambda builder, x: builder.sitofp(x, floats), a, result=Vector(types.float32, a.lanes))


@intrinsic
def total(typing: Any, a: Any) -> Any:
    """The sum of the lanes, always in the same order."""

    def build(builder: Any, x: Any) -> Any:
        for shift in (8, 4, 2, 1):
            order = ir.Constant(ir.VectorType(_INDEX, LANES), [lane ^ shift for lane in range(LANES)])
            x = (builder.fadd if _is_float(x) else builder.add)(x, builder.shuffle_vector(x, x, order))
        return builder.extract_element(x, _INDEX(0))

    return _lanewise(build, a, result=a.element)


@intrinsic
def count_nonzero(typing: Any, a: Any) -> Any:
    """How many lanes of an integer vector are not zero."""

    def build(builder: Any, x: Any) -> Any:
        bits = builder.bitcast(builder.icmp_signed("!=", x, ir.Constant(x.type, None)), ir.IntType(LANES))
        return builder.ctpop(builder.zext(bits, _INDEX))

    return _lanewise(build, a, result=types.int32)


def _constant(value: int, like: Any) -> Any:
    return ir.Constant(like.type, [value] * like.type.count)


def _split(builder: Any, vector: Any, lanes: int) -> list[Any]:
    firsts = range(0, vector.type.count, lanes)
    return [_shuffle(builder, vector, vector, range(first, first + lanes)) for first in firsts]


def _shuffle(builder: Any, a: Any, b: Any, lanes: range) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INDEX, len(lanes)), list(lanes)))


def _join(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [_shuffle(builder, a, b, range(2 * a.type.count)) for a, b in pairs]
    return parts[0]


def _permute(builder: Any, table: Any, indices: Any) -> Any:
    """``table[indices % lanes]``, which LLVM makes one instruction if the table fills one x86 register."""
    indices = builder.and_(indices, _constant(table.type.count - 1, indices))
    found = ir.Constant(table.type, ir.Undefined)
    for lane in map(_INDEX, range(table.type.count)):
        entry = builder.extract_element(table, builder.extract_element(indices, lane))
        found = builder.insert_element(found, entry, lane)
    return found


def _look_up_avx2(builder: Any, table: Any, indices: Any) -> Any:
    """Look in both halves of the table, and let an index's fourth bit choose."""
    halves, found = _split(builder, table, 8), []
    for part in _split(builder, indices, 8):
        upper = builder.icmp_signed("<", builder.shl(part, _constant(28, part)), _constant(0, part))
        low, high = (_permute(builder, half, part) for half in halves)
        found.append(builder.select(upper, high, low))
    return _join(builder, found)


def _look_up_neon(builder: Any, table: Any, indices: Any) -> Any:
    """NEON looks up bytes in four registers, so ask for the four bytes of each entry."""
    octets = ir.VectorType(ir.IntType(8), 4 * LANES)
    firsts = builder.mul(builder.and_(indices, _constant(LANES - 1, indices)), _constant(0x04040404, indices))
    places = builder.bitcast(builder.add(firsts, _constant(0x03020100, indices)), octets)
    registers = _split(builder, builder.bitcast(table, octets), 16)
    found = [_call(builder, "aarch64.neon.tbl4", *registers, part) for part in _split(builder, places, 16)]
    return builder.bitcast(_join(builder, found), table.type)


def _pair_products_x86(builder: Any, a: Any, b: Any) -> Any:
    name, lanes = "sse2.pmadd.wd", 4
    if _HAS_AVX2:
        name, lanes = ("avx512.pmaddw.d.512", 16) if _HAS_AVX512 else ("avx2.pmadd.wd", 8)
    halves = ir.VectorType(ir.IntType(16), 2 * lanes)
    kind = ir.FunctionType(ir.VectorType(_INDEX, lanes), [halves, halves])
    instruction = cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.{name}")
    pairs = zip(_split(builder, a, lanes), _split(builder, b, lanes), strict=True)
    return _join(builder, [builder.call(instruction, [builder.bitcast(x, halves) for x in p]) for p in pairs])


@intrinsic
def add_pair_products(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """``c`` plus the products of the low and of the high signed 16-bit halves of ``a`` and ``b``.

    On x86 that is one or two instructions, and twice as many products as `fma` makes in the same time.
    """

    def build(builder: Any, x: Any, y: Any, sums: Any) -> Any:
        if _IS_X86:
            return builder.add(sums, _pair_products_x86(builder, x, y))
        for half in range(2):
            lanes = range(half, 2 * x.type.count, 2)
            shorts = (builder.bitcast(one, ir.VectorType(ir.IntType(16), lanes.stop)) for one in (x, y))
            factors = (builder.sext(_shuffle(builder, one, one, lanes), x.type) for one in shorts)
            sums = builder.add(sums, builder.mul(*factors))
        return sums

    return _lanewise(build, a, b, c)


@intrinsic
def lookup(typing: Any, table: Any, index: Any) -> Any:
    """``table[index % 16]`` in each lane, where the table is itself a vector."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if _IS_ARM:
            return _look_up_neon(builder, *values)
        return (_look_up_avx2 if _HAS_AVX2 and not _HAS_AVX512 else _permute)(builder, *values)

    return table(table, index), emit


def _short_loader(lanes: int) -> Any:
    @intrinsic
    def load(typing: Any, array: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.load(_pointer(context, builder, signature, values, lanes), align=1)

        return Vector(types.int16, lanes)(array, index), emit

    return load


load_shorts = _short_loader(LANES)
"""``load_shorts(array, index)``: values of an int16 array that keep their 16 bits, so sums wrap around."""
load_short_rows = _short_loader(ROWS * LANES)


@intrinsic
def store_shorts(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _pointer(context, builder, signature, values, vector.lanes), 1)
        return context.get_dummy_value()

    return types.none(array, index, vector), emit


@intrinsic
def in_rows(typing: Any, a: Any) -> Any:
    """`ROWS` copies of a vector, end to end."""
    rows = Vector(a.element, ROWS * a.lanes)
    return _lanewise(lambda builder, x: _join(builder, [x] * ROWS), a, result=rows)


@intrinsic
def multiply_fraction(typing: Any, a: Any, b: Any) -> Any:
    """``a * b / 32768`` for `LANES` 16-bit integers, rounded to the nearest."""

    def build(builder: Any, x: Any, y: Any) -> Any:
        if _HAS_AVX2:
            kind = ir.FunctionType(x.type, [x.type] * 2)
            instruction = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx2.pmul.hr.sw")
            return builder.call(instruction, [x, y])
        product = builder.mul(*(builder.sext(one, ir.VectorType(_INDEX, LANES)) for one in (x, y)))
        rounded = builder.add(product, _constant(2**14, product))
        return builder.trunc(builder.lshr(rounded, _constant(15, product)), x.type)

    return _lanewise(build, a, b)
