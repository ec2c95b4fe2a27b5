"""Compile annotated functions: `kernel` for those that Python calls, `helper` for the rest.

Annotations fix each function's one signature. The first use compiles all that fitting and
predicting need; a `rare_kernel` waits until it is called, so nobody waits for what they never use.
"""

import functools
import gc
import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar

import numba
import platformdirs
from llvmlite import binding, ir
from numba.core import caching, codegen, compiler, compiler_lock, event
from numba.core.compiler_machinery import PassManager
from numba.core.typed_passes import NativeLowering, NoPythonBackend, NopythonTypeInference
from numba.core.typing.templates import infer_global, make_concrete_template
from numba.core.untyped_passes import FixupArgs, IRProcessing, TranslateByteCode
from numba.extending import lower_builtin

from .memory import numba_type

P = ParamSpec("P")
R = TypeVar("R")

KERNEL_FOLDER = Path(__file__).parent.parent
NOTICE = "quickwood: compiling for this machine, which takes a few seconds and happens once."


def _signature(function: Callable[..., Any]) -> Any:
    declared = inspect.signature(function)
    arguments = [numba_type(parameter.annotation) for parameter in declared.parameters.values()]
    return numba_type(declared.return_annotation)(*arguments)


class _HelperLibrary(codegen.JITCodeLibrary):
    """Leaves optimising and code generation to the kernel, which would otherwise repeat both."""

    def add_ir_module(self, module: ir.Module) -> None:
        for function in module.functions:
            if not function.is_declaration:
                # Loops here are short and vectorised by hand; LLVM's unrolling only slows them.
                function.attributes.add("optsize")
        super().add_ir_module(module)

    def _optimize_functions(self, module: binding.ModuleRef) -> None:
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:  # Numba would set up the passes for those too
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Typing:
    """Numba's typing context, which here works out the type of each kind of call only once."""

    def __init__(self, context: Any) -> None:
        self.context = context
        self.resolve = functools.cache(lambda *call: context.resolve_function_type(*call, {}))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        assert not keywords, "kernels pass arguments by position"
        return self.resolve(function, tuple(arguments))


_typing_for = functools.cache(_Typing)


class _LeanPipeline(compiler.CompilerBase):
    """Only the passes that kernels need; the others take much of the time to no purpose.

    Without them, a variable keeps one type throughout its function.
    """

    def define_pipelines(self) -> list[Any]:
        self.state.typingctx = _typing_for(self.state.typingctx)
        passes = PassManager("quickwood")
        reading = TranslateByteCode, FixupArgs, IRProcessing, NopythonTypeInference
        for step in *reading, NativeLowering, NoPythonBackend:
            passes.add_pass(step)
        passes.finalize()
        return [passes]


def _declare(function: Callable[P, R], *, forceinline: bool) -> Callable[P, R]:
    signature = _signature(function)
    template = make_concrete_template(function.__name__, function, [signature])
    infer_global(function, numba.types.Function(template))
    compiled: list[Any] = []

    @lower_builtin(function, *signature.args)
    def call(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> Any:
        if not compiled:
            flags = compiler.Flags()
            flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
            flags.nrt, flags.error_model = False, "numpy"
            flags.forceinline = forceinline
            library = _HelperLibrary(context.codegen(), function.__qualname__)
            shape = signature.args, signature.return_type
            pipeline = _LeanPipeline(context.typing_context, context, library, *shape, flags, {})
            compiled.append(pipeline.compile_extra(function))
        context.add_linking_libs([compiled[0].library])
        _, result = context.call_internal_no_propagate(
            builder, compiled[0].fndesc, signature, arguments
        )
        return result

    return function


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """Make a function callable from compiled code."""
    return _declare(function, forceinline=False)


def inline(function: Callable[P, R]) -> Callable[P, R]:
    """Make a function callable from compiled code, and paste it into every caller."""
    return _declare(function, forceinline=True)


@functools.cache
def cache_folder() -> Path:
    """A private folder named after all kernel sources and the CPU.

    Numba alone would miss a change in a helper's file, and lets two CPUs race for one file name.
    """
    cpu = numba.config.CPU_NAME, numba.config.CPU_FEATURES, numba.__version__
    host = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    digest = hashlib.sha256(repr((cpu, host)).encode())
    for source in sorted(KERNEL_FOLDER.rglob("*.py")):
        digest.update(source.read_bytes())
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir()
    return Path(root, "quickwood", digest.hexdigest()[:16])


def _open_cache(function: Callable[..., Any]) -> Any:
    """None if there is nowhere to write, in which case every process compiles for itself."""
    folder, shared = cache_folder(), numba.config.CACHE_DIR
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        numba.config.CACHE_DIR = str(folder)
        return caching.FunctionCache(function)
    except (OSError, RuntimeError):
        return None
    finally:
        numba.config.CACHE_DIR = shared


class _Notice(event.Listener):
    shown = False

    def on_start(self, _: Any) -> None:
        if not self.shown and sys.stderr and sys.stderr.isatty():
            print(NOTICE, file=sys.stderr)
        self.shown = True

    def on_end(self, _: Any) -> None:
        pass


_NOTICE = _Notice()


class rare_kernel(Generic[P, R]):
    """Make a function callable from Python. It runs without the GIL."""

    def __init__(self, function: Callable[P, R]) -> None:
        self.function = function
        self.compiled: Any = None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if self.compiled is None:
            self.load()
        return self.compiled(*args, **kwargs)

    @functools.cached_property
    def unchecked(self) -> Callable[P, R]:
        """The same, a microsecond sooner, for a caller that is sure of its arguments' types."""
        self.load()
        return self.compiled.overloads[self.compiled.signatures[0]].entry_point

    def load(self) -> None:
        _load([self])

    def _compile(self) -> None:
        options = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
        dispatcher = numba.njit(pipeline_class=_LeanPipeline, **options)(self.function)
        signature = _signature(self.function)
        cache = _open_cache(self.function)
        # Numba's own way to its cache first sets up the whole compiler, which is most of the wait.
        if cache and (saved := cache._load_overload(signature, dispatcher.targetctx)):
            dispatcher.add_overload(saved)
        else:
            dispatcher.compile(signature)
            with suppress(OSError):
                (cache or caching.NullCache()).save_overload(
                    signature, dispatcher.overloads[signature.args]
                )
        dispatcher.disable_compile()
        self.compiled = dispatcher


class kernel(rare_kernel[P, R]):
    """A kernel that is loaded together with all the others of its kind."""

    waiting: list[rare_kernel[Any, Any]] = []  # noqa: RUF012

    def __init__(self, function: Callable[P, R]) -> None:
        super().__init__(function)
        self.waiting.append(self)

    def load(self) -> None:
        load_kernels()


def load_kernels() -> None:
    """Load every `kernel` from the disk cache, or compile it. Call this before starting threads."""
    if kernel.waiting:
        _load(kernel.waiting)


def _load(waiting: list[rare_kernel[Any, Any]]) -> None:
    with compiler_lock.global_compiler_lock, event.install_listener("numba:compile", _NOTICE):
        was_collecting = gc.isenabled()
        gc.disable()  # the compiler's objects live on, so searching them for garbage is time lost
        try:
            while waiting:
                if waiting[-1].compiled is None:
                    waiting[-1]._compile()
                waiting.pop()
        finally:
            if was_collecting:
                gc.enable()
