"""numba's compiler for functions that allocate nothing, less the passes and the code that such functions don't need.

Like `compiler`, it uses numba's private names.
"""

import operator
from functools import cached_property
from types import CodeType
from typing import Any

from numba import types
from numba.core import cgutils, compiler, ir, lowering, typed_passes, untyped_passes
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.cpython.builtins import cast_int, do_minmax

from ftcc_core.native.strings import intrinsic

# They fuse array expressions, free references and print diagnostics.
_IDLE = typed_passes.NopythonRewrites, typed_passes.IRLegalization, typed_passes.AnnotateTypes
_FOR_CLOSURES = untyped_passes.InlineClosureLikes, untyped_passes.MakeFunctionToJitFunction


def _of_two(comparison: Any) -> Any:
    @intrinsic
    def extreme(typing: Any, first: Any, second: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return do_minmax(context, builder, signature.args, arguments, comparison)

        return typing.unify_types(first, second)(first, second), generate

    return extreme


# By built-in function and number of arguments.
_INTRINSICS = {(min, 2): _of_two(operator.lt), (max, 2): _of_two(operator.gt), (int, 1): cast_int}


@register_pass(mutates_CFG=False, analysis_only=False)
class _InlineBuiltins(FunctionPass):
    """numba would compile a function for each of these, for each type."""

    _name = "ftcc_inline_builtins"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            assignments = {item.target.name: item for item in block.find_insts(ir.Assign) if item.target.is_temp}
            values = {name: item.value for name, item in assignments.items()}
            for name, call in values.items():
                if getattr(call, "op", None) != "call" or call.kws or call.vararg:
                    continue
                callee = values.get(call.func.name)
                if not (isinstance(callee, ir.Global) and callee.name in ("min", "max", "int", "ord")):
                    continue
                if callee.value is ord and isinstance(letter := values.get(call.args[0].name), ir.Const):
                    assignments[name].value, letter.value = ir.Const(ord(letter.value), call.loc), None
                elif (callee.value, len(call.args)) in _INTRINSICS:
                    callee.name, callee.value = "intrinsic", _INTRINSICS[callee.value, len(call.args)]
        return True


class _Lower(lowering.Lower):
    def alloca_lltype(self, name: str, kind: Any, datamodel: Any = None) -> Any:
        """numba would have LLVM measure the variable, for a debugger."""
        return cgutils.alloca_once(self.builder, kind)

    def lower_binop(self, result: Any, expression: Any, operation: Any) -> Any:
        """numba first searches three times for code that is special to a constant. Only a power has such."""
        if operation in (operator.pow, operator.ipow):
            return super().lower_binop(result, expression, operation)
        typing, given = self.context.typing_context, self.fndesc.calltypes[expression]
        function = typing.resolve_value_type(operation)
        code = self.context.get_function(function, typing.resolve_function_type(function, given.args, {}))
        value = code(self.builder, [*map(self._cast_var, (expression.lhs, expression.rhs), given.args, strict=True)])
        return self.context.cast(self.builder, value, given.return_type, result)

    @cached_property
    def _loops_over_range_iterator(self) -> bool:
        """Such an iterator is made by numba, and must keep its count."""
        loops = (loop for block in self.blocks.values() for loop in block.find_exprs("getiter"))
        return any(isinstance(self.typeof(loop.value.name), types.RangeIteratorType) for loop in loops)

    def lower_expr(self, result: Any, expression: Any) -> Any:
        """A loop over a range compares its counter with the end. numba would first count its turns, by a division."""
        kind = self.typeof(expression.value.name) if expression.op in ("getiter", "iternext") else None
        if not isinstance(kind, (types.RangeType, types.RangeIteratorType)) or self._loops_over_range_iterator:
            return super().lower_expr(result, expression)
        builder, given = self.builder, self.loadvar(expression.value.name)
        counter, stop, step = (builder.extract_value(given, field) for field in range(3))
        if expression.op == "getiter":
            cell = cgutils.alloca_once(builder, counter.type)
            builder.store(counter, cell)
            return cgutils.make_anonymous_struct(builder, [cell, stop, step, cell])
        value, is_signed = builder.load(counter), self.typeof(expression.value.name).yield_type.signed
        compare = builder.icmp_signed if is_signed else builder.icmp_unsigned
        builder.store(builder.add(value, step, flags=["nsw" if is_signed else "nuw"]), counter)
        goes_on = builder.select(compare(">", step, step.type(0)), compare("<", value, stop), compare(">", value, stop))
        return cgutils.make_anonymous_struct(builder, [value, goes_on])

    def _item_at(self, items: Any, index: Any) -> Any:
        """The address of a number in a contiguous row, or None. numba would take the whole array apart to find it."""
        kind, index_kind = self.typeof(items.name), self.typeof(index.name)
        is_row = isinstance(kind, types.Array) and (kind.ndim, kind.layout, kind.aligned) == (1, "C", True)
        is_plain = is_row and isinstance(kind.dtype, types.Number) and isinstance(index_kind, types.Integer)
        if not is_plain or self.context.enable_boundscheck:
            return None
        builder, fields, array = self.builder, self.context.data_model_manager[kind], self.loadvar(items.name)
        place = self._cast_var(index, types.intp)
        if index_kind.signed:
            from_end = builder.add(place, builder.extract_value(array, [fields.get_field_position("shape"), 0]))
            place = builder.select(builder.icmp_signed("<", place, place.type(0)), from_end, place)
        return builder.gep(fields.get(builder, array, "data"), [place])

    def lower_getitem(self, result: Any, expression: Any, items: Any, index: Any, signature: Any) -> Any:
        if (address := self._item_at(items, index)) is None:
            return super().lower_getitem(result, expression, items, index, signature)
        return self.context.cast(self.builder, self.builder.load(address), signature.return_type, result)

    def lower_setitem(self, items: Any, index: Any, value: Any, signature: Any) -> Any:
        if (address := self._item_at(items, index)) is None:
            return super().lower_setitem(items, index, value, signature)
        return self.builder.store(self._cast_var(value, signature.args[0].dtype), address)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.BaseNativeLowering):
    _name: Any = "ftcc_lowering"
    lowering_class = _Lower


class _Passes(PassManager):
    def _runPass(self, index: int, each: Any, state: Any) -> None:
        """Without the timers and events around each pass."""
        each.analysis = self._analysis
        each.run_pass(state)


class PlainLoopCompiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        has_closures = any(isinstance(item, CodeType) for item in self.state.func_id.code.co_consts)
        passes = _Passes("ftcc")
        for usual, _ in compiler.DefaultPassBuilder.define_nopython_pipeline(self.state).passes:
            if usual not in _IDLE and (has_closures or usual not in _FOR_CLOSURES):
                passes.add_pass(_Lowering if usual is typed_passes.NativeLowering else usual)
        passes.add_pass_after(_InlineBuiltins, untyped_passes.FixupArgs)
        passes.finalize()
        return [passes]
