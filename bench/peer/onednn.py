# mypy: allow-subclassing-any
"""Sends linear layers through the oneDNN inside PyTorch.

PyTorch gives float32 products to MKL, which on AMD processors can run at under half of oneDNN's
speed. Convolutions do go to oneDNN, and a product is a convolution with a 1 x 1 kernel.
"""

import time

import torch
from torch import Tensor, nn
from torch.autograd.function import FunctionCtx
from torch_geometric.nn import Linear as PygLinear

# Without AVX-512, that kernel of PyTorch 2.7's oneDNN corrupts memory at some sizes.
HAS_SOUND_WEIGHT_GRADIENTS = torch.backends.cpu.get_cpu_capability() == "AVX512"


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x @ weight.T + bias. Rows become the pixels of a channels-last image, so none is copied."""
    image = x.contiguous()[None, :, None, :].permute(0, 3, 1, 2)
    out = torch.conv2d(image, weight.contiguous()[:, :, None, None], bias)
    # Not a view in autograd's eyes, or a ReLU in place would be refused.
    return out.permute(0, 2, 3, 1).reshape(len(x), -1).detach()


def parameter_gradients(grad: Tensor, x: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    """Those of the weight and the bias."""
    # Narrow weights are too little work to pay for converting the tensors.
    if min(weight.shape) < 16 or not HAS_SOUND_WEIGHT_GRADIENTS:
        return grad.t() @ x, grad.sum(dim=0)
    of_weight, of_bias = torch.mkldnn_linear_backward_weights(
        grad.to_mkldnn(), x.to_mkldnn(), weight, True
    )
    return of_weight, of_bias


class OneDnnLinear(torch.autograd.Function):
    @staticmethod
    def forward(context: FunctionCtx, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(x, weight)
        return product(x, weight, bias)

    @staticmethod
    def backward(context: FunctionCtx, grad: Tensor) -> tuple[Tensor | None, Tensor, Tensor | None]:
        x, weight = context.saved_tensors
        wants_x, _, wants_bias = context.needs_input_grad
        of_x = product(grad, weight.t()) if wants_x else None
        of_weight, of_bias = parameter_gradients(grad, x, weight)
        return of_x, of_weight, of_bias if wants_bias else None


def is_faster(width: int) -> bool:
    """Whether oneDNN beats the default product on this machine."""
    if not torch.backends.mkldnn.is_available():
        return False
    x, weight = torch.ones(8192, width), torch.ones(width, width)
    best = {product: float("inf"), nn.functional.linear: float("inf")}
    for _ in range(5):
        for function, seconds in best.items():
            start = time.perf_counter()
            function(x, weight)
            best[function] = min(seconds, time.perf_counter() - start)
    return best[product] < best[nn.functional.linear]


def adopt(model: nn.Module) -> None:
    """Reroutes every linear layer in `model`, those inside PyG's convolutions too."""
    for layer in model.modules():
        if isinstance(layer, nn.Linear | PygLinear):
            layer.forward = lambda x, layer=layer: OneDnnLinear.apply(x, layer.weight, layer.bias)
