"""Types as LLVM writes them."""

from models.params.types import Array, Run, Type, Vector


def ir_type(type_: Type) -> str:
    if isinstance(type_, Vector):
        return f"<{type_.lanes} x {type_.element.name}>"
    if isinstance(type_, Array):
        return f"[{type_.length} x {ir_type(type_.item)}]"
    fields = ", ".join(map(ir_type, type_.fields))
    return f"<{{{fields}}}>" if type_.packed else f"{{{fields}}}"


def run_text(run: Run) -> str:
    """Such as `3 x v2f16`."""

    def value_type(lanes: int) -> str:
        return f"{f'v{lanes}' if lanes > 1 else ''}{run.kind}{run.bits}"

    whole = run.number - bool(run.missing)
    parts = [(whole, run.lanes), (run.number - whole, run.lanes - run.missing)]
    return " + ".join(f"{number} x {value_type(lanes)}" for number, lanes in parts if number)
