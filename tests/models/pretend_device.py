"""A device for a torch that has none: the CPU's numbers, under a GPU's rules.

Its tensors do not mix with the host's, and it counts each time that the host would wait for it.
Registering a device is for good, so `run_in_child` gives each use a process of its own.
"""

import multiprocessing
import sys
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from unittest.mock import patch

import thinc.util
import torch
from torch.overrides import TorchFunctionMode
from torch.utils import backend_registration
from torch.utils._python_dispatch import TorchDispatchMode

NAME = "pretend"
WAITS = Counter()  # by the line of ours that caused them
_SIZED_BY_VALUES = {"nonzero", "_unique2", "unique_consecutive", "bincount", "repeat_interleave"}


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset()}
        tensor = torch.Tensor._make_wrapper_subclass(
            cls, values.shape, dtype=values.dtype, device=f"{NAME}:0", **layout
        )
        tensor.inner = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        return _run(operator, args, kwargs or {})

    def __deepcopy__(self, memo):
        copy = OnDevice(self.inner.clone()).requires_grad_(self.requires_grad)
        copy._is_param = isinstance(self, torch.nn.Parameter)
        return memo.setdefault(id(self), copy)


def _each(function, value):
    """Apply it to the tensors in a value. torch's own `tree_map` is slow."""
    if isinstance(value, torch.Tensor):
        return function(value)
    if isinstance(value, dict):
        return {key: _each(function, part) for key, part in value.items()}
    return (
        type(value)([_each(function, x) for x in value]) if type(value) in (list, tuple) else value
    )


def _run(operator, args, kwargs):
    name = operator.overloadpacket.__name__
    if name == "to":  # in inference mode, it arrives whole
        named = dict(zip((a.name for a in operator._schema.arguments), args, strict=False)) | kwargs
        wanted = {key: named[key] for key in ("device", "dtype") if named.get(key) is not None}
        return _run(torch.ops.aten._to_copy.default, args[:1], wanted)
    tensors = []
    inner_args, inner_kwargs = _each(
        lambda x: tensors.append(x) or vars(x).get("inner", x), (args, kwargs)
    )
    ours = {id(x.inner): x for x in tensors if isinstance(x, OnDevice)}
    stays = kwargs["device"].type == NAME if kwargs.get("device") else bool(ours)
    if ours and name != "copy_" and any(x.ndim and not isinstance(x, OnDevice) for x in tensors):
        raise RuntimeError(f"{operator} got tensors of the device and of the host")
    has_mask = name.startswith("index") and any(x.dtype == torch.bool for x in tensors[1:])
    if ours and (not stays or has_mask or name in {*_SIZED_BY_VALUES, "_local_scalar_dense"}):
        _count_wait()
    if stays and "device" in kwargs:
        inner_kwargs["device"] = torch.device("cpu")
    result = operator(*inner_args, **inner_kwargs)
    if name == "copy_":
        return args[0]

    def wrap(values):
        if operator._schema.is_mutable and id(values) in ours:
            return ours[id(values)]
        with torch.inference_mode(args[0].is_inference()) if operator.is_view else nullcontext():
            return OnDevice(values)

    return _each(wrap, result) if stays else result


def _count_wait():
    frames = (frame for frame, _ in traceback.walk_stack(None))
    ours = (f for f in frames if f.f_globals["__name__"].startswith("spacy_shact.models"))
    if frame := next(ours, None):
        WAITS[f"{frame.f_code.co_name}:{frame.f_lineno}"] += 1


class _Operators(TorchDispatchMode):
    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        return _run(operator, args, kwargs or {})


class _Functions(TorchFunctionMode):
    """What torch does above its operators."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in (torch.tensor, torch.as_tensor) and NAME in str(kwargs.get("device")):
            _count_wait()
            return OnDevice(function(*args, **kwargs | {"device": "cpu"}).clone())
        if args and isinstance(args[0], OnDevice):
            if function is torch.lstm:  # which has a kernel for each real device
                before = WAITS.copy()
                results = function(*_each(torch.Tensor.cpu, args))
                WAITS.subtract(WAITS - before)
                return tuple(result.to(args[0].device) for result in results)
            if function in (torch.Tensor.untyped_storage, torch.Tensor.data_ptr):  # to be saved
                return function(args[0].inner)
            if function == torch.Tensor.data.__set__:
                args[0].inner = args[1].inner
                return None
            if function is torch.nn.functional.scaled_dot_product_attention:
                has_gradient = any(x.requires_grad for x in args[:3])
                assert has_gradient or not any(args[4:5]), "Apple's GPU has no such dropout"
        return function(*args, **kwargs)


class _Backend(backend_registration._DummyBackendModule):
    get_rng_state = staticmethod(lambda device=None: torch.get_rng_state())
    set_rng_state = staticmethod(lambda state, device=None: torch.set_rng_state(state))
    get_amp_supported_dtype = staticmethod(lambda: [torch.float16, torch.bfloat16])
    device = staticmethod(lambda index: nullcontext())


@contextmanager
def pretending(shares_arrays):
    """Make it Thinc's device. Its arrays share memory with tensors on CUDA, and not on a Mac."""
    device = torch.device(NAME, 0)

    def to_array(tensor, ops=None):
        return vars(tensor).get("inner", tensor).detach().numpy()

    def to_tensor(array, requires_grad=False, device=device):
        tensor = torch.from_numpy(array)
        is_ours = device is None or device.type == NAME
        return (OnDevice(tensor) if is_ours else tensor).requires_grad_(requires_grad)

    stand_ins = {"get_torch_default_device": lambda: device}
    stand_ins |= {"torch2xp": to_array, "xp2torch": to_tensor} if shares_arrays else {}
    with ExitStack() as stack:
        for name, stand_in in stand_ins.items():
            original = getattr(thinc.util, name)
            for module in list(sys.modules.values()):
                if getattr(module, "__dict__", {}).get(name) is original:
                    stack.enter_context(patch.object(module, name, stand_in))
        with torch.autograd.set_multithreading_enabled(False), _Functions(), _Operators():
            yield device


def _register():
    backend_registration._setup_privateuseone_for_python_backend(NAME, _Backend())
    torch.__future__.set_overwrite_module_params_on_conversion(True)


def run_in_child(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), _register) as pool:
        return pool.submit(_as_its_own_process, function, *arguments).result()


def _as_its_own_process(function, *arguments):
    """Ours would hand a forked child's work to another thread, which has no pretend device."""
    process = multiprocessing.current_process().pid
    with patch("spacy_shact.models.runtime.threads._IMPORTING_PROCESS", process):
        return function(*arguments)
