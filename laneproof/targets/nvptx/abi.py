"""Compares an IR function with its PTX. This is where the parameter ABI is stated."""

import re
from collections.abc import Collection, Mapping, Sequence

from laneproof.execute.memory.addresses import Address
from laneproof.execute.memory.environment import Environment, MemoryBlock
from laneproof.execute.memory.shared import Access, Fault, Memory
from laneproof.execute.refine.comparison import Comparison
from laneproof.execute.refine.ir_machine import run_source
from laneproof.execute.refine.pairing import Counterpart, Pairing
from laneproof.execute.refine.trace import Passed, Trace, cells
from laneproof.ir import semantics
from laneproof.ir.encoding import Byte, decode, either, encode, lines_of
from laneproof.ir.lanes import Lane, pieces
from laneproof.ir.layout import DataLayout
from laneproof.ir.module import Function
from laneproof.ir.types import VOID, IntType, PointerType
from laneproof.smt import terms as t
from laneproof.smt.terms import Term
from laneproof.support.errors import Unsupported
from laneproof.support.lit_script import read_options
from laneproof.support.results import Narrowing
from laneproof.targets.llc_flags import LlcFlags
from laneproof.targets.nvptx.directives import (
    alias_doubts,
    cluster_size,
    function_mismatches,
    header_mismatches,
    import_mismatches,
    is_read_only,
    layout_doubts,
    passing_doubts,
)
from laneproof.targets.nvptx.float_latitude import KEEPS_NAN
from laneproof.targets.nvptx.hardware import NvptxHardware
from laneproof.targets.nvptx.machine import PtxCall, PtxMachine
from laneproof.targets.nvptx.pointees import Pointees
from laneproof.targets.nvptx.reader import PtxFile, PtxFunction
from laneproof.targets.nvptx.spaces import SPACE_NAMES, SPECIAL_REGISTERS

_FIRST_WITH_CLUSTERS = 90


def _default_attributes(target: LlcFlags) -> dict[str, str]:
    level = target.last_options.get("nvptx-fma-level")
    return target.attributes | ({"fp-contract": "true"} if level and level.value != "0" else {})


def _reflected(target: LlcFlags) -> dict[str, int]:
    options = [*target.options, *read_options(target.flags)[0]]
    if any(option.name == "nvvm-reflect-enable" and not option.is_on for option in options):
        raise Unsupported("code that is compiled with -nvvm-reflect-enable=false is not modelled")
    added = ",".join(option.value or "" for option in options if option.name == "nvvm-reflect-add")
    return {name: int(value) for name, value in re.findall(r"([^,=]+)=(\d{1,9})", added)}


class AgainstPtx:
    def __init__(
        self,
        function: Function,
        assembly: PtxFile,
        names: Mapping[str, str],
        layout: DataLayout,
        target: LlcFlags,
        lifted: Collection[Narrowing] = (),
    ) -> None:
        """`names` tells what the PTX calls each global and function."""
        self.names, self.layout, self.assembly = names, layout, assembly
        self.env = Environment(NvptxHardware(assembly.architecture, _reflected(target)), both_ir=False, lifted=lifted)
        self.env.default_attributes = _default_attributes(target)
        self.source = run_source(function, self.layout, self.env)
        trace, ptx = (
            Trace(Memory(self.env, is_assembly=True)),
            assembly.function(names.get(function.name, function.name)),
        )
        self.comparison = comparison = Comparison(self.source, trace, "the PTX")
        self._pairing, self._pointees = Pairing(comparison), Pointees(self.source, is_kernel=ptx.is_kernel)
        self._exposed: list[tuple[Term, Address]] = []
        """Where a callee may write through an address in the PTX's own memory."""
        self.machine = PtxMachine(ptx, trace, self._pairing, self._symbols(), self._call, assembly, layout)
        comparison.widened = lambda wider: AgainstPtx(function, assembly, names, layout, target, wider).comparison
        if not any(semantics.name_of(each) in ("fneg", "llvm.fabs") for each in function.instructions()):
            comparison.needless |= {KEEPS_NAN}
        signature = function.signature
        if len(ptx.parameters) != len(signature.parameters) or (ptx.result is None) != (signature.result == VOID):
            raise Unsupported("the PTX does not have one parameter for each of the IR's, and one for its result")
        for kind, message in [*header_mismatches(assembly, target), *function_mismatches(function, ptx, target)]:
            self._fault(kind, message)
        comparison.doubts += [(t.TRUE, why) for why in alias_doubts(function, assembly, names)]
        comparison.doubts += [(t.TRUE, why) for why in layout_doubts(function, ptx, layout)]
        has_clusters = (assembly.architecture or 0) >= _FIRST_WITH_CLUSTERS
        if has_clusters and cluster_size(function) and "reqnctapercluster" not in ptx.directives:
            comparison.doubts.append((t.TRUE, "the PTX lacks .reqnctapercluster for the IR's cluster size"))

        for parameter, variable in zip(signature.parameters, ptx.parameters, strict=True):
            if variable.pointee_align > parameter.attributes.get("align", 1):
                message = f"declares {variable.name} a multiple of {variable.pointee_align}, which the IR does not say"
                self._fault("alignment", message)
            given = self.env.inputs[f"%{parameter.name}"]
            self._supply(Passed(given.lanes, given.type, parameter.attributes), self.machine.block(variable), t.TRUE)
        self.machine.run()
        self._pairing.finish()
        if ptx.result and self.source.returned:
            result = Passed(self.source.returned, signature.result, signature.attributes)
            comparison.observe("the result", *self._collect(result, self.machine.block(ptx.result)))
        self._check_imports(target)
        self._check_spaces()
        self._check_cached_loads()
        self._check_kernel_parameters()
        self._check_uniformity()
        comparison.limits += self.machine.limits
        comparison.finish(over_reads=True)
        comparison.computed = self.machine.computed

    def _symbols(self) -> dict[str, Term]:
        symbols = {self.names[name]: address for name, address in self.env.symbols.items() if name in self.names}
        for name, address in symbols.items():
            if address in self.env.sizes and name in self.assembly.spans:
                printed = self.assembly.variable(name)
                if printed.size < self.env.sizes[address] and name in self.assembly.demoted:
                    raise Unsupported(f"the PTX declares too few bytes for {name}")
                if printed.linkage not in ("weak", "common"):  # so that no other file's definition wins
                    self.env.assume_aligned(address, printed.align)  # which may have been raised
        special = [name for name in self.env.inputs if name in SPECIAL_REGISTERS]
        return symbols | {f"%{name}": self.env.inputs[name].lanes[0].value for name in special}

    def _widened(self, value: Passed, block: MemoryBlock) -> Passed:
        """A narrow integer fills its parameter if it is marked signext or zeroext. Otherwise the rest is arbitrary."""
        needed = max(
            (piece.offset + (piece.lanes * piece.bits + 7) // 8 for piece in pieces(value.type, self.layout)), default=0
        )
        if block.size < needed:
            self._fault("size", f"declares {block.size} bytes for {block.name}, but {value.type} needs {needed}")
        extended = value.attributes.keys() & {"signext", "zeroext"}
        if not extended or not isinstance(value.type, IntType) or not value.type.bits < 8 * block.size <= 64:
            return value
        wide = t.resize(value.lanes[0].value, 8 * block.size, signed="signext" in extended)
        return Passed([Lane(wide, value.lanes[0].poison)], IntType(wide.sort), {})

    def _supply(self, value: Passed, block: MemoryBlock, guard: Term) -> None:
        value = self._widened(value, block)
        stored = encode(value.lanes, value.type, self.layout, lambda bits: self.env.fresh("junk", bits))
        for offset, byte in enumerate(stored[: block.size]):
            new = Byte(byte.value)
            block.contents[offset] = either(guard, new, block.contents.get(offset, new))

    def _collect(self, value: Passed, block: MemoryBlock) -> tuple[Sequence[Byte], Sequence[Byte]]:
        """What a parameter should hold, and what it does."""
        value = self._widened(value, block)
        stored = [block[offset] for offset in range(self.layout.store_size(value.type))]
        lanes, _ = decode([Byte(byte.value) for byte in stored], value.type, self.layout, self.source.choices.undef)
        firsts = [
            piece.offset + n * piece.bits // 8 for piece in pieces(value.type, self.layout) for n in range(piece.lanes)
        ]
        got = [
            cell._replace(lines=lines_of(byte.lines for byte in stored[first : first + (cell.value.sort + 7) // 8]))
            for cell, first in zip(cells(lanes), firsts, strict=True)
        ]
        return cells(value.lanes), got

    def _call(self, call: PtxCall) -> None:
        name = ""
        if isinstance(call.callee, str):
            name = next((ours for ours, theirs in self.names.items() if theirs == call.callee), call.callee)
        callee = self.assembly.function(call.callee) if isinstance(call.callee, str) else call.prototype
        assert callee is not None
        self._check_declaration(call, callee)
        matches = self._pairing.call(call.site, name)
        for match in matches:
            self._compare_arguments(call, match)
        self._pairing.complete(call.site, matches)
        for event, when, is_certain in matches if call.result else ():
            assert call.result
            self._supply(event.result, call.result, call.site.guard if is_certain else when)

    def _check_declaration(self, call: PtxCall, callee: PtxFunction) -> None:
        name = "its prototype" if call.prototype else callee.name
        if (len(call.arguments), call.result is None) != (len(callee.parameters), callee.result is None):
            self._fault("syntax", f"does not pass the parameters that {name} declares", call.site.line)
        for block, variable in zip([call.result, *call.arguments], [callee.result, *callee.parameters], strict=False):
            if block and variable and block.size != variable.size:
                message = f"passes {block.size} bytes in {block.name}, but {name} declares {variable.size}"
                self._fault("size", message, call.site.line)
            elif block and variable and variable.count is not None and block.align != variable.align:
                message = f"aligns {block.name} to {block.align}, but {name} declares {variable.align}"
                self._fault("syntax", f"{message}, which ptxas rejects", call.site.line)

    def _compare_arguments(self, call: PtxCall, match: Counterpart) -> None:
        event, when, _ = match
        if len(call.arguments) != len(event.arguments) or (call.result is None) != (event.result.type == VOID):
            raise Unsupported(f"the call of {event.name} does not have the IR's arguments")
        if event.pointer and isinstance(call.callee, Term):
            self.comparison.observe("the callee", cells([event.pointer]), [Byte(call.callee)], event, when)
            self._check_indirect_layout(call, match)
        for n, (argument, block) in enumerate(zip(event.arguments, call.arguments, strict=True), 1):
            wanted, got = self._collect(argument, block)
            if isinstance(argument.type, PointerType):
                address = self.env.address(wanted[0].value, space := argument.type.address_space)
                if (own := self.env.block_at(address)) and not own.is_constant:
                    theirs = self.machine.address_of(got[0].value, space)
                    self._pairing.place(call.site, match, address, theirs)
                    if argument.attributes.keys().isdisjoint(("readonly", "readnone")):
                        self._exposed.append((t.and_(when, event.havoc), theirs))
                    continue
            self.comparison.observe(f"argument {n} of {event.name}", wanted, got, event, when)

    def _check_indirect_layout(self, call: PtxCall, match: Counterpart) -> None:
        """No declaration of the callee stands for the ABI here."""
        site = match.event.site
        if call.prototype and "noreturn" in call.prototype.directives and "noreturn" not in match.event.stated:
            self._fault("linkage", "declares a call .noreturn, which the IR does not say", call.site.line, match.when)
        passed = [*zip([each.type for each in site.operands], site.argument_attributes, call.arguments, strict=True)]
        passed += [(site.type, site.attributes, call.result)] if call.result else []
        for each in () if "callalign" in site.metadata else passed:
            self.comparison.doubts += [(match.when, why) for why in passing_doubts(*each, self.layout)]

    def _check_kernel_parameters(self) -> None:
        """They are read-only, even through a generic address."""
        ptx, memory = self.machine.function, self.machine.trace.memory
        stores = [(each.guard, each.address) for each in memory.private_accesses if each.stored]
        for number, variable in enumerate(ptx.parameters if ptx.is_kernel else ()):
            why = f"{variable.name} may be written in place, though a kernel's parameters are read-only"
            for guard, address in [] if is_read_only(self.source.function, number) else [*stores, *self._exposed]:
                if self.env.block_at(address) is self.machine.block(variable):
                    self.comparison.doubts.append((guard, why))

    def _check_imports(self, target: LlcFlags) -> None:
        module = self.source.function.module
        for name in dict.fromkeys([*self.env.symbols, *[call.callee for call in self.source.trace.events]]):
            item = module.functions.get(name) or module.globals.get(name)
            if item and self.names.get(name) in self.assembly.spans:
                for kind, message in import_mismatches(item, self.assembly, self.names[name], target):
                    self._fault(kind, message)
                if isinstance(item, Function):
                    doubts = layout_doubts(item, self.assembly.function(self.names[name]), self.layout)
                    self.comparison.doubts += [(t.TRUE, why) for why in doubts]

    def _check_spaces(self) -> None:
        """A generic pointer may be used in one address space only if the IR says that it points there."""
        for access in self.machine.trace.memory.accesses:
            if (is_right := self._pointees.lies_in_its_space(access)) is not t.TRUE:
                message = (
                    f"{access.verb} .{SPACE_NAMES[access.space]} memory through a pointer that may point elsewhere"
                )
                self._fault("space", message, access.line, t.and_(access.guard, t.not_(is_right)))

    def _check_cached_loads(self) -> None:
        """The read-only cache need not see a store, so what is loaded through it must never be written."""
        memory = self.machine.trace.memory
        by_others = [t.and_(event.guard, event.havoc) for event in self.source.trace.events]
        by_others.append(t.boolean(not self.machine.function.is_kernel))  # its caller
        for load in self.machine.cached:
            if any(term in self.env.blocks for term, _ in load.address.parts) or self._pointees.is_never_written(load):
                continue
            stale = by_others + [
                t.and_(store.guard, self.env.same(read, written))
                for store in memory.log
                if isinstance(store, Access)
                for read in load.places
                for written in store.places
            ]
            why = "memory that is loaded through the read-only cache may also be written"
            self.comparison.limits.append(
                (t.and_(load.guard, t.or_(*stale), t.not_(self._is_said(load, "invariant.load"))), why)
            )

    def _is_said(self, load: Access | None, promise: str) -> Term:
        """Where the IR has a load of the same bytes that is marked so, as NVVM's `ldg` and `ldu` are."""
        return t.or_(*[
            t.and_(ours.guard, load.address.minus(ours.address).is_within(0, ours.size - load.size))
            for ours in self.source.trace.memory.accesses
            if load and ours.instruction and promise in {*ours.instruction.flags, *ours.instruction.metadata}
        ])  # fmt: skip

    def _check_uniformity(self) -> None:
        """Only one thread is run, so agreement is shown by what a value is computed from."""
        if not self.machine.uniform:
            return
        shared = {*self.env.symbols.values(), *self.env.windows}
        for name, given in self.env.inputs.items():
            if name.startswith(("ctaid", "ntid", "nctaid")) or (name[0] == "%" and self.machine.function.is_kernel):
                shared.update(lane.value for lane in given.lanes)
        for each in self.machine.uniform:
            if any(term.op == "var" and term not in shared for term in t.walk([each.guard, *each.values])):
                why = f"{each.opcode} at line {each.line} of the PTX needs a warp's threads to agree, and they may not"
                self.comparison.limits.append((t.and_(each.guard, t.not_(self._is_said(each.access, "uniform"))), why))

    def _fault(self, kind: str, message: str, line: int = 0, condition: Term = t.TRUE) -> None:
        self.machine.trace.memory.faults.append(Fault(condition, kind, message, line))
