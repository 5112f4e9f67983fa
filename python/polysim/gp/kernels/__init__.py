"""GPyTorch kernels for any mix of numeric, nominal and ordinal inputs.

R(θ) = exp(-Σᵢ θᵢ (xᵢ - x'ᵢ)²) is over the numeric inputs, and zⱼ is the level of factor j.
"""

from polysim.gp.kernels.base import CategoricalKernel, Factor
from polysim.gp.kernels.blend import ScaledKernel, SumProductKernel
from polysim.gp.kernels.correlated import AdditiveKernel, MultiplicativeKernel
from polysim.gp.kernels.ezgp import EzGPKernel
from polysim.gp.kernels.latent import LMGPKernel, LVGPKernel
from polysim.gp.settings import PUBLISHED

KERNELS: dict[str, type[CategoricalKernel]] = {
    "multiplicative": MultiplicativeKernel,
    "additive": AdditiveKernel,
    "ezgp": EzGPKernel,
    "lvgp": LVGPKernel,
    "lmgp": LMGPKernel,
    "sum-product": SumProductKernel,
    "scaled": ScaledKernel,
}

__all__ = [
    "KERNELS",
    "PUBLISHED",
    "AdditiveKernel",
    "CategoricalKernel",
    "EzGPKernel",
    "Factor",
    "LMGPKernel",
    "LVGPKernel",
    "MultiplicativeKernel",
    "ScaledKernel",
    "SumProductKernel",
]
