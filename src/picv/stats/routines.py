"""Functions that only kernels call.

With plain `njit`, numba optimises and emits every function together with all that it calls, so code
five calls deep is compiled five times. A routine is lowered once, and optimised only inside the
kernels that use it, which halves the first run's wait. This is the one place that reaches past
numba's public interface.
"""

import inspect
from collections.abc import Callable
from typing import Any

from numba.core import compiler, types
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.extending import intrinsic


class _ForLinking(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def routine[F: Callable[..., Any]](function: F, inline: bool = False) -> F:
    lowered: dict[tuple[Any, ...], Any] = {}

    def resolve(typing: Any, *given: Any) -> Any:
        arguments = tuple(map(types.unliteral, given))  # one copy serves every constant passed
        if arguments not in lowered:
            flags, target = compiler.Flags(), cpu_target.target_context
            flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
            flags.error_model, flags.forceinline, flags.nrt = "numpy", inline, False
            library = _ForLinking(target.codegen(), function.__name__)
            lowered[arguments] = compiler.compile_extra(typing, target, function, arguments, None, flags, {}, library)
        result = lowered[arguments]

        def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            context.add_linking_libs([result.library])
            return context.call_internal(builder, result.fndesc, signature, values)

        return result.signature.return_type(*arguments), call

    own = inspect.signature(function)
    first = inspect.Parameter("typing", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    resolve.__signature__ = own.replace(parameters=[first, *own.parameters.values()])  # type: ignore[attr-defined]
    resolve.__name__ = function.__name__
    return intrinsic(resolve)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """A routine that is small or hot enough to be copied into its callers."""
    return routine(function, inline=True)
