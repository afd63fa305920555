"""Wraps one PTX instruction in a kernel body, so that ptxas has to compile it."""

from collections.abc import Sequence


def vector(name: str, length: int) -> list[str]:
    """Register names. An illegal form may ask for none, which would be refused for its syntax alone."""
    return [f"{name}{n}" for n in range(max(length, 1))]


def kernel(inputs: Sequence[str], instruction: str, outputs: Sequence[str]) -> str:
    """Loads each 32-bit input and stores each output, through the pointer `base`."""
    return "\n".join(
        [
            f".reg .b64 base; .reg .b32 {', '.join(dict.fromkeys([*inputs, *outputs]))};",
            "ld.param.u64 base, [buffer];",
            *[f"ld.global.b32 {name}, [base+{4 * n}];" for n, name in enumerate(inputs)],
            instruction,
            *[f"st.global.b32 [base+{4 * n}], {name};" for n, name in enumerate(outputs)],
        ]
    )
