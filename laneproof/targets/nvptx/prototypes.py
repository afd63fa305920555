"""Declares functions as the ABI has them, so that a body which a test spells out becomes a whole file."""

import contextlib
import re
from collections.abc import Mapping
from itertools import accumulate

from laneproof.ir.layout import DataLayout
from laneproof.ir.module import Function
from laneproof.ir.tokens import names_in
from laneproof.ir.types import VOID, FloatType, IntType, PointerType, Type
from laneproof.ir.values import Attributes
from laneproof.support.errors import Unsupported
from laneproof.targets.llc_flags import LlcFlags
from laneproof.targets.nvptx.declarations import PtxDeclarations, ptx_linkages
from laneproof.targets.nvptx.directives import MAX_PARAMETER_ALIGN, cluster_size, is_kernel, may_raise_alignment
from laneproof.targets.nvptx.hardware import pointer_bits
from laneproof.targets.nvptx.syntax import NAME

_LOCAL_ALIGN = 16
_LAST_STATEMENT = re.compile(r"(?:^|[;:{}])\s*(?:ret|exit|trap|bra)\b[^;]*;[\s}]*(?:[\w$]+:\s*)*\Z")


def around_body(function: Function, lines: Mapping[int, str], layout: DataLayout, flags: LlcFlags) -> str:
    module, syntax = function.module, PtxDeclarations()
    names = syntax.names(module)
    code = "\n".join(line.partition("//")[0] for line in lines.values())
    if not _LAST_STATEMENT.search(code):
        raise Unsupported(f"the code that ends at line {max(lines)} stops short of the function's end")
    depths = list(accumulate(1 if brace == "{" else -1 for brace in re.findall("[{}]", code)))
    if 0 in depths[:-1] or depths[-1] > 1 or (depths[-1] == 0 and not code.rstrip().endswith("}")):
        raise Unsupported(f"the braces of the code that ends at line {max(lines)} do not pair up")
    text = [lines.get(number, "") for number in range(1, max(lines) + 1)]
    text[min(lines) - 1] = f"{_prototype(function, names[function.name], layout)} {{"
    text += ["}" if depths[-1] else "", ".version 9.0", f".address_size {pointer_bits(flags.architecture)}"]
    text += [f".target {flags.cpu}"] if flags.cpu else []
    mentioned = set(re.findall(NAME, code))
    for name, symbol in names.items():
        if symbol in mentioned and name != function.name:
            if name in module.functions:
                text.append(f"{_prototype(module.functions[name], symbol, layout)};")
            elif not re.search(rf"\.shared\s[^;]*\s{re.escape(symbol)}\b", code):
                with contextlib.suppress(Unsupported):  # so that only code which needs it is unknown
                    printed = syntax.printed(module.globals[name], names, layout)
                    text.append(next(printed.heads()) + printed.declaration())
            elif any(name in names_in(each.text) for each in module.functions.values() if each.name != function.name):
                raise Unsupported(f"the code declares a {symbol} of its own, though another function uses it too")
    return "\n".join([*text, ""])


def _prototype(function: Function, symbol: str, layout: DataLayout) -> str:
    signature, kernel = function.signature, is_kernel(function)
    least = _LOCAL_ALIGN if may_raise_alignment(function) else 1

    def declared(name: str, type_: Type, attributes: Attributes) -> str:
        is_scalar = isinstance(type_, IntType | PointerType) or (isinstance(type_, FloatType) and type_.bits >= 32)
        if is_scalar and "byval" not in attributes and layout.bits(type_) <= 64:
            return f".param .b{max(8 * layout.alloc_size(type_), 8 if kernel else 32)} {name}"
        type_ = attributes.get("byval", type_)
        stated = [attributes.get("alignstack", 1), attributes.get("align", 1) if "byval" in attributes else 1]
        align = max(min(layout.alignment(type_), MAX_PARAMETER_ALIGN), least, *stated)
        return f".param .align {align} .b8 {name}[{layout.alloc_size(type_)}]"

    parameters = [declared(f"{symbol}_param_{n}", p.type, p.attributes) for n, p in enumerate(signature.parameters)]
    result = "" if signature.result == VOID else f"({declared('func_retval0', signature.result, signature.attributes)})"
    linkage = ptx_linkages(signature.attributes)[0] if function.is_defined else "extern"
    head = [f".{linkage}" if linkage else "", ".entry" if kernel else ".func", result]
    tail = f" .reqnctapercluster {', '.join(map(str, sizes))}" if (sizes := cluster_size(function)) else ""
    return f"{' '.join(filter(None, head))} {symbol}({', '.join(parameters)}){tail}"
