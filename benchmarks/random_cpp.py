"""Random C++ functions of two small inputs, and loops over buffers. A native run shows all that goes wrong in them."""

import random
from collections.abc import Callable

TYPES = ("uint8_t", "int8_t", "uint16_t", "int16_t", "uint32_t", "int32_t", "uint64_t", "int64_t", "bool")
FLOATS = ("float", "float", "double", "_Float16")
_FLOAT_EDGES = (
    "0.0",
    "-0.0",
    "0.1",
    "0.5",
    "-2.5",
    "3",
    "1e-7",
    "1e-42",
    "1e-310",
    "65504",
    "16777217",
    "3e38",
    "INFINITY",
    "NAN",
)
_ROUNDINGS = ("floor", "ceil", "trunc", "round", "rint", "nearbyint")
_EDGES = (0, 1, 2, 3, 7, 8, 31, 127, 128, 255, 32767, 65535, 2**31 - 1, 2**31, 2**32 - 1, 2**63 - 1, 0x9E3779B9)

PRELUDE = """\
#include <algorithm>
#include <array>
#include <bitset>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>
#include <vector>
#ifdef LANEPROOF_NATIVE
#define MUST(condition) ((condition) ? void() : __builtin_trap())  // where no sanitizer in this build would see it
#else
#define MUST(condition) void()
#endif
struct Fields { unsigned low : 3; int middle : 7; uint64_t high : 33; };
struct Record { uint8_t tag; int32_t cells[3]; uint16_t last; };
union Word { uint32_t all; uint16_t halves[2]; uint8_t bytes[4]; };
struct Op {
  uint32_t k;
  explicit Op(uint32_t k) : k(k) {}
  virtual ~Op() {}
  virtual uint32_t run(uint32_t x) { return x + k; }
};
struct Xor : Op { using Op::Op; uint32_t run(uint32_t x) override { return x ^ k++; } };
struct Scope { uint64_t &sum; ~Scope() { sum = sum * 3 + 1; } };
static Record bumped(Record r, uint16_t by) { r.last += by; return r; }
static std::optional<uint32_t> odd(uint32_t x) { if (x & 1) return x / 2; return std::nullopt; }
static uint32_t steps(uint32_t n, uint32_t x) { return n ? steps(n - 1, x * 2 + n) : x; }
static uint64_t bits(double x) { return x != x ? 1 : __builtin_bit_cast(uint64_t, x); }
static int whole(double x) { MUST(x > -2147483649.0 && x < 2147483648.0); return x; }
static uint32_t global;
static Record shared;
static int32_t cell(const int32_t *cells, uint32_t i) { MUST(i < 3); return cells[i]; }
static const uint32_t &front(std::vector<uint32_t> copy) { return copy[0]; }
"""


class Writer:
    def __init__(self, seed: int) -> None:
        self._draw = draw = random.Random(seed)
        self._risk = draw.choice((0, 0, 0.05, 0.15, 0.4))
        self._variables, self._names, self._loops = ["a", "b"], 0, 0

    def function(self, name: str) -> str:
        body = self._block(*self._draw.choice(((0, 1), (0, 1), (0, 2), (1, 1), (1, 1), (1, 1), (1, 2), (2, 2))))
        return (
            f"uint64_t {name}(uint32_t a, int32_t b) {{\nuint64_t sum = global = 0;\n{body}\nreturn sum + global;\n}}\n"
        )

    def _risky(self) -> bool:
        return self._draw.random() < self._risk

    def _fresh(self) -> str:
        self._names += 1
        return f"v{self._names}"

    def _value(self, depth: int = 2) -> str:
        """Never a constant, which clang would fold."""
        draw = self._draw
        if depth == 0 or draw.random() < 0.2:
            return draw.choice(self._variables)
        x = self._value(depth - 1)
        y = self._value(depth - 1) if draw.random() < 0.6 else str(draw.choice(_EDGES))
        match draw.randrange(9):
            case 0 | 1:
                wrapping = "" if self._risky() else draw.choice(("uint32_t", "uint64_t"))
                return f"({wrapping}({x}) {draw.choice('+-*')} {wrapping}({y}))"
            case 2:
                return f"({x} {draw.choice('&|^')} {y})"
            case 3:
                return f"({x} {draw.choice('/%')} {y if self._risky() else f'(({y} & 7) + 1)'})"
            case 4:
                if self._risky():
                    return f"({x} {draw.choice(('<<', '>>'))} ({y} & 63))"
                return draw.choice((f"(uint32_t({x}) << ({y} & 31))", f"({x} >> ({y} & 15))"))
            case 5:
                return f"({x} {draw.choice(('<', '<=', '==', '!=', '>', '&&', '||'))} {y})"
            case 6:
                return f"{draw.choice(TYPES)}({draw.choice(('', '~', '!', '-' if self._risky() else '+'))}{x})"
            case 7:
                return f"({self._condition()} ? {x} : {y})"
        guard = "" if self._risky() else " | 64"
        calls = (f"__builtin_{name}({x}{guard})" for name in ("clz", "ctzll", "popcount", "bswap32"))
        return draw.choice((*calls, f"std::min<int64_t>({x}, {y})", f"steps({x} & 3, {y})"))

    def _float(self, kind: str, depth: int) -> str:
        """No result depends on a NaN's bits, or on which zero is the smaller."""
        draw = self._draw
        if depth == 0:
            return f"{kind}({draw.choice((self._value(0), self._value(1), draw.choice(_FLOAT_EDGES)))})"
        x, y = self._float(kind, depth - 1), self._float(kind, draw.randrange(depth))
        wide = "double" if kind == "double" else "float"
        u, v = f"{wide}({x})", f"{wide}({y})"
        forms = (
            *[f"{x} {operator} {y}" for operator in "+-*/"],
            f"{x} * {y} - {self._float(kind, 0)}",
            f"{x} {draw.choice(('<', '<=', '==', '!='))} {y} ? {x} : -{y}",
            self._float(draw.choice(FLOATS), depth - 1),
            f"std::{draw.choice((*_ROUNDINGS, 'sqrt', 'fabs', 'logb'))}({u})",
            f"std::{draw.choice(('fmod', 'nextafter', 'fdim', 'fmin', 'fmax'))}({u}, {v}) + 0",
            f"std::fma({u}, {v}, {u})",
            f"std::ldexp({u}, int8_t({self._value(1)}))",
        )
        return f"{kind}({draw.choice(forms)})"

    def _floats(self, _: int) -> str:
        draw, kind = self._draw, self._draw.choice(FLOATS)
        text = f"{kind} first = {self._float(kind, 2)}; if {self._condition()} first *= {self._float(kind, 1)};"
        text += " double x = first, part; int power;"
        uses = (
            "bits(x)",
            "bits(x)",
            "whole(x)" if self._risky() else "std::fabs(x) < 1e9 ? whole(x) + std::lround(x) : std::fpclassify(x)",
            "std::isfinite(x) ? (x = std::frexp(x, &power), bits(x) + power) : 0",
            "(x = std::modf(x, &part), bits(x) ^ bits(part))",
        )
        return f"{{ {text} {self._mix(draw.choice(uses))} }}"

    def _condition(self) -> str:
        return self._draw.choice((f"({self._value(1)} & 1)", f"({self._value(1)} < {self._value(0)})"))

    def _index(self, size: int) -> str:
        return f"(uint32_t({self._value(1)}) % {size + self._risky()})"

    def _mix(self, value: str) -> str:
        return f"sum = (sum << 5 | sum >> 59) ^ uint64_t({value});"

    def _block(self, depth: int, length: int) -> str:
        outer = len(self._variables)
        simple = [self._declare, self._assign, self._assign, self._array, self._record, self._bits, self._pointer]
        simple += [self._unset, self._library, self._heap, self._leave, self._global, self._skipped, self._floats]
        nested = [self._if, self._if, self._loop, self._loop, self._switch, self._scope] * (depth > 0)
        kinds: list[Callable[[int], str]] = [*simple, *nested, *nested]
        lines = [self._draw.choice(kinds)(depth - 1) for _ in range(length)]
        lines += map(self._mix, self._variables[outer:])
        del self._variables[outer:]
        return "\n".join(lines)

    def _inner(self, depth: int) -> str:
        return f"{{\n{self._block(depth, self._draw.randint(1, 2))}\n}}"

    def _declare(self, _: int) -> str:
        value, name = self._value(), self._fresh()
        self._variables.append(name)
        return f"{self._draw.choice(TYPES)} {name} = {value};"

    def _assign(self, _: int) -> str:
        operator = self._draw.choice(("+=", "-=", "*=") if self._risky() else ("=", "^=", "|="))
        target = self._draw.choice((*self._variables, "global"))
        return f"{target} {operator} {self._value()}; {self._mix(target)}"

    def _if(self, depth: int) -> str:
        return f"if {self._condition()} {self._inner(depth)}" + f" else {self._inner(depth)}" * self._draw.randrange(2)

    def _loop(self, depth: int) -> str:
        i, n, bound = self._fresh(), self._fresh(), self._draw.choice(("2", "3", self._index(4)))
        self._loops += 1
        body = f"{{ {self._mix(i)} {self._inner(depth)} }}"
        self._loops -= 1
        loops = (f"for (; {i} < {n}; ++{i}) {body}", f"do {body} while (++{i} < {n});", f"while ({n}--) {body}")
        return f"{{ int {i} = 0, {n} = {bound}; {self._draw.choice(loops)} }}"

    def _leave(self, _: int) -> str:
        ways = ("return sum;", "break;", "continue;") if self._loops else ("return sum;",)
        return f"if {self._condition()} {self._draw.choice(ways)}"

    def _switch(self, depth: int) -> str:
        labels = self._draw.sample(("case 0:", "case 1: case 3:", "case 2:", "default:"), 3)
        arms = (f"{label} {self._inner(depth)} {self._draw.choice(('', 'break;'))}" for label in labels)
        return f"switch ({self._index(5)}) {{ {' '.join(arms)} }}"

    def _scope(self, depth: int) -> str:
        if self._draw.randrange(2):
            return f"{{ Scope {self._fresh()}{{sum}}; {self._inner(depth)} }}"
        loops, self._loops = self._loops, 0
        body = f"{self._inner(depth)} return sum;"
        self._loops = loops
        return (
            f"{{ uint64_t got = [{self._draw.choice('&=')}]() mutable -> uint64_t {{ {body} }}(); {self._mix('got')} }}"
        )

    def _array(self, _: int) -> str:
        kind, size = self._draw.choice(TYPES[:-1]), self._draw.randint(2, 5)
        declared = self._draw.choice((f"{kind} t[{size}]", f"std::array<{kind}, {size}> t"))
        text = f"{declared} = {{{kind}({self._value(1)}), 5}}; {kind} *p = &t[0];"
        text += f" t[{self._index(size)}] = {self._value(1)};"
        count = f"(uint32_t({self._value(0)}) % {size})"
        actions = (
            f"p[{self._index(size)}] ^= 9;",
            f"std::memmove(p + 1, p, {count} * sizeof *p);",
            f"std::memset(p, {self._value(0)}, {self._index(size)} * sizeof *p);",
            f"std::reverse(p, p + {count});",
            f"std::rotate(p, p + {count}, p + {size});",
            f"*std::max_element(p, p + {size}) = 1;",
        )
        return f"{{ {text} {self._draw.choice(actions)} {self._mix(f'p[{self._index(size)}]')} {self._mix('t[1]')} }}"

    def _record(self, _: int) -> str:
        text = f"Record r{{1, {{2, 3, 4}}, 5}}, s = r; r.cells[{self._index(3)}] = {self._value(1)};"
        text += f" if {self._condition()} s = bumped(r, {self._value(0)});"
        return f"{{ {text} {self._mix(f's.cells[{self._index(3)}] ^ s.last')} }}"

    def _bits(self, _: int) -> str:
        if self._draw.randrange(2):
            text = f"Word w; w.all = {self._value(1)}; w.bytes[{self._index(4)}] = {self._value(1)};"
            return f"{{ {text} {self._mix(f'w.halves[{self._index(2)}]')} }}"
        one, two = self._draw.sample(("low", "middle", "high"), 2)
        text = f"Fields f; f.{one} = {self._value(1)}; f.{two} = 1; if {self._condition()} f.{two} ^= {self._value(1)};"
        return f"{{ {text} Fields g = f; {self._mix(f'g.{one}')} {self._mix(f'g.{two}')} }}"

    def _pointer(self, _: int) -> str:
        other = self._draw.choice(("nullptr", "&z")) if self._risky() else "&y"
        text = f"uint32_t x = {self._value(1)}, y = 7, *p = {self._condition()} ? &x : &global;"
        text += f" if {self._condition()} {{ uint32_t z = 3; p = {other}; }} *p += 5;"
        return f"{{ {text} {self._mix('x ^ y ^ (p == &x)')} }}"

    def _unset(self, _: int) -> str:
        read = self._condition() if self._risky() else "(set)"
        text = f"int u; bool set = {self._condition()}; if (set) u = {self._value(1)};"
        return f"{{ {text} if {read} {{ MUST(set); {self._mix('u')} }} }}"

    def _global(self, _: int) -> str:
        text = f"shared = {{1, {{2, 3, 4}}, 5}}; shared.cells[{self._index(3)}] = {self._value(1)};"
        text += f" int32_t *p = shared.cells + {self._index(3)} / 2; *p ^= 1;"
        return f"{{ {text} {self._mix(f'cell(shared.cells, {self._index(3)})')} }}"

    def _skipped(self, _: int) -> str:
        """A jump passes the declaration, on one pass of a loop or both."""
        read = "" if self._risky() else "if (set) "
        text = f"case 0: int u; u = {self._value(1)}; set = true; default: {read}{{ MUST(set); {self._mix('u')} }}"
        return f"for (int k = 0; k < 2; ++k) {{ bool set = false; switch (k & {self._index(2)}) {{ {text} }} }}"

    def _library(self, _: int) -> str:
        if not self._draw.randrange(4):
            text = f"std::bitset<5> s(uint32_t({self._value(1)}) & 31u); uint32_t i = {self._index(5)};"
            text += " MUST(i < 5); s[i] = !s[0];"
            copied = f"{'auto &' if self._risky() else 'auto '}x = front({{a, 2}});"
            return f"{{ {text} {copied} {self._mix('s.to_ulong() + x')} }}"
        if self._draw.randrange(3):
            got = "*o" if self._risky() else "o.value_or(9)"
            return f"{{ auto o = odd({self._value(1)}); if {self._condition()} o = 4; {self._mix(got)} }}"
        text = f"std::vector<uint32_t> v({self._index(2)} + 1, 6); uint32_t *kept = &v.back();"
        text += (
            f" if {self._condition()} v.{self._draw.choice(('push_back(a)', 'insert(v.begin(), 2)', 'pop_back()'))};"
        )
        return f"{{ {text} for (auto x : v) {self._mix('x')} {self._mix('*kept') * self._risky()} }}"

    def _heap(self, _: int) -> str:
        text = f"Op *p = {self._condition()} ? new Op({self._value(0)}) : new Xor(3), *q = new Xor(a);"
        text += f" if {self._condition()} {'q = p' if self._risky() else 'std::swap(p, q)'};"
        return f"{{ {text} {self._mix('p->run(b)')} delete p; {self._mix('q->run(1)')} delete q; }}"


LONGEST = 600
LOOP_PRELUDE = """\
#include <algorithm>
#include <cassert>
#include <cstdint>
#include <memory>
#include <vector>
struct Tally { uint32_t step, total; void add() { total += step; } };
template <class T> struct Range { T *first, *last; T *begin() { return first; } T *end() { return last; } };
static void bump(uint32_t *cell) { ++*cell; }
static uint32_t hidden;
"""


class LoopWriter:
    """A loop over a buffer of `n` elements, and a claim about element `i`. Half have a trap, mostly in a late pass."""

    def __init__(self, seed: int) -> None:
        self._draw = random.Random(seed)

    def program(self) -> tuple[str, str]:
        """The statements, and the claim."""
        draw = self._draw
        kind, is_trapped = draw.choice(TYPES[:-1]), draw.random() < 0.5
        source = draw.choice(("{0}", "{0} * 7 + 3", "{0} >> 2", "{0} ^ 85"))
        given = f"{kind}({source.format('size_t(i)')})"
        start, body, claim, is_ordered = self._work(kind, given, is_trapped and draw.random() < 0.25)
        setup, trap = self._trap() if is_trapped else ("", "")
        lines = [
            f"using T = {kind}; std::unique_ptr<T[]> a(new T[n]), b(new T[n]()); T *in = a.get(), *out = b.get();",
            f"for (size_t k = 0; k < n; ++k) in[k] = T({source.format('k')});",
            "size_t end = n; uint32_t bias = 0, *alias = &bias; hidden = 0;",
            start + setup,
            self._traversal(f"{{ {trap} {body} }}", is_ordered, is_trapped and draw.random() < 0.2),
            "done:;",
        ]
        return "\n".join(lines), claim

    def _work(self, kind: str, given: str, wraps: bool) -> tuple[str, str, str, bool]:
        """What comes first, what a pass does with `k`, the claim, and whether the passes must come in order."""
        draw, counter = self._draw, "uint8_t" if wraps else self._draw.choice(("uint16_t", "int", "size_t"))
        change = draw.choice(("{}", "~{}", "{} & 15", "uint64_t({}) + 9", "{} < 100 ? {} : 100")).replace("{}", "{0}")
        new, wanted = f"T(({change.format('in[k]')}) ^ bias ^ hidden)", f"T({change.format(given)})"
        target = f"{kind}({draw.randrange(400)})"
        return draw.choice(
            (
                ("", f"out[{counter}(k)] = {new};", f"out[i] == {wanted}", False),
                ("", f"out[n - 1 - {counter}(k)] = {new};", f"out[n - 1 - i] == {wanted}", False),
                ("", f"in[k] = {new};", f"in[i] == {wanted}", False),
                ("", f"out[k] |= {new};", f"out[i] == {wanted}", False),
                (f"{counter} cursor = 0;", f"out[cursor++] = {new};", f"out[i] == {wanted}", True),
                ("T *to = out;", f"*to++ = {new};", f"to == out + n && out[i] == {wanted}", True),
                ("std::vector<T> v;", f"v.push_back({new});", f"v.size() == n && v[i] == {wanted}", True),
                (f"{counter} count = 0;", "count += 1 + bias + hidden;", "count == n", False),
                ("Tally tally{3, 0};", "tally.step += bias + hidden; tally.add();", "tally.total == 3 * n", False),
                (
                    "size_t found = n;",
                    f"if (T(in[k] ^ bias ^ hidden) == {target}) {{ found = k; goto done; }}",
                    f"found <= i || in[i] != {target}",
                    True,
                ),
                ("T top = in[0];", "if (!bias && !hidden) top = std::max(top, in[k]);", "in[i] <= top", False),
            )
        )

    def _trap(self) -> tuple[str, str]:
        """What comes before the loop, and what each pass starts with. Some lie beyond the longest buffer."""
        draw = self._draw
        late = draw.choice((0, 1, 2, 65, 66, 67, 255, 256, 300, 511, LONGEST - 1, LONGEST, LONGEST + 1))
        setup, when = draw.choice(
            (
                ("", f"k == {late}"),
                ("", f"k % {late + 1} == {late}"),
                (f"int timer = {late + 1};", "--timer == 0"),
                (f"struct {{ uint32_t left; }} fuse{{{late}}};", "fuse.left-- == 0"),
            )
        )
        effects = ("bias = 1;", "bump(alias);", "++hidden;", "--end;", "goto done;", "out[k / 2] ^= 1;", "in[0] ^= 1;")
        effects += ("out[k + 1] = 0;", "std::swap(in, out);", "in[n - 1] ^= 1;", "a.reset();")
        return setup, f"if ({when}) {draw.choice(effects)}"

    def _traversal(self, body: str, is_ordered: bool, is_off: bool) -> str:
        """Runs the body for each `k` below `end`. With `is_off` it may miss some, or never finish."""
        draw, size = self._draw, self._draw.choice((3, 64, 100, 256))
        counter = "uint8_t" if is_off else draw.choice(("uint16_t", "uint32_t", "size_t"))
        tail = "" if is_off else f"if (j < end) {{ size_t k = j; {body} }}"
        chunk = f"std::min<{counter}>(end - base, {size})"
        forms = [
            f"for ({counter} j = 0; j < end; ++j) {{ size_t k = j; {body} }}",
            f"for (int j = 0; j {'<=' if is_off else '<'} int(end); ++j) {{ size_t k = j; {body} }}",
            f"{{ size_t k = 0; do {body} while (++k < end); }}",
            f"{{ size_t k = 0; again: {body} if (++k < end) goto again; }}",
            f"for (T *first = in, *p = in; p < first + end; ++p) {{ size_t k = p - first; {body} }}",
            f"{{ size_t k = 0; for (T &each : Range<T>{{in, in + n}}) {{ {body} ++k; }} }}",
            f"{{ size_t j = 0; for (; j + 2 <= end; j += 2) for (size_t k = j; k < j + 2; ++k) {body} {tail} }}",
            f"for (size_t base = 0; base < end; base += {size})"
            f" for (size_t j = 0; j < {chunk}; ++j) {{ size_t k = base + j; {body} }}",
            f"for (size_t row = 0, x = 0, left = n; left; --left) {{ size_t k = row * {size} + x; {body}"
            f" if (++x == {size + is_off}) x = 0, ++row; }}",
        ]
        if not is_ordered:
            forms += [f"for (size_t k = n; k-- > {int(is_off)};) {body}"] * 2
        return draw.choice(forms)
