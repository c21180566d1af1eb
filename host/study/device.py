"""Where torch computes, and how precisely."""

import torch

from passerby.agent.errors import UsageError


def choose_device(name: str) -> str:
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and not torch.cuda.is_available():
        raise UsageError("--device cuda: torch sees no GPU")
    return name


def half_precision(device: str) -> torch.autocast:
    """bfloat16 where the hardware has it, which is several times as fast; otherwise float."""
    is_native = (
        torch.cuda.is_bf16_supported(including_emulation=False)
        if device == "cuda"
        else bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    )
    return torch.autocast(device, torch.bfloat16, enabled=is_native)
