#include <cassert>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstring>

static uint32_t bits(float x) { return __builtin_bit_cast(uint32_t, x); }
struct Point { float x, y; };
struct Mixed { double scale; int count; _Float16 half; };
typedef float Floats __attribute__((vector_size(8)));
static float next(float &x) { return x += 1; }

void check_proved_sum_commutes(float a, float b) { assert(a + b == b + a || std::isnan(a + b)); }
void check_refuted_nan(double x) { assert(x == x); } // !assertion
void check_refuted_negative_zero(float x) { if (x == 0) assert(!std::signbit(x)); } // !assertion
void check_refuted_members(Point p, Mixed m) { assert(!(p.y == 2 && m.scale == -1 && m.half > 1)); } // !assertion
void check_proved_widening(__bf16 x) { assert(!(bits(x) & 0xffff) || x != x); }
void check_refuted_cast(float x) { if (x >= 0 && x <= INT_MAX) assert(int(x) >= 0); } // !outside the range
void check_proved_cast(float x) { if (x > -1 && x < 256) assert(uint8_t(x) <= 255); }
void check_refuted_cast_of_nan(float x) { if (!(x < 0 || x > 9)) assert(int(x) < 10); } // !outside the range
void check_refuted_unset(bool b) { float x; if (b) x = 1; assert(x + 1 == 2); } // !initialised
void check_refuted_lane(float x) { Floats v = {1, x}; assert((v + v)[1] != 6); } // !assertion
void check_proved_not_fused() { float a = 0.1f, b = 10, c = -1; assert(a * b + c == 0 && fmaf(a, b, c) != 0); }
void check_bounded_order() { float x = 0; assert(next(x) - next(x) < 0); }
void check_unknown_long_double(int n) { long double x = n; assert(x == n); } // !long double

void check_bounded_payload(float x) { if (x != x) assert((bits(x + 1) & 1) == (bits(x) & 1)); }
void check_bounded_sign_of_zero() { float a = 0, b = -a; assert(std::signbit(fminf(a, b))); }
void check_proved_minimum(float x) { if (x == x) assert(fminf(x, 1) <= 1); }
void check_proved_quiet(float a, float b) { if (a == a && b == b) assert(fmaxf(a * b, 0) >= 0); }
void check_proved_same_call(float x) { assert(expf(x) == std::exp(x) || std::isnan(expf(x))); }

void check_proved_rounding() {
  double x = -2.5;
  assert(floor(x) == -3 && ceil(x) == -2 && trunc(x) == -2 && round(x) == -3 && rint(x) == -2 && nearbyint(x) == -2);
  assert(lround(x) == -3 && llrint(x) == -2 && fmod(x, 2) == -0.5 && sqrt(x * x) == fabs(x) && fdim(1, x) == 3.5);
}
void check_proved_parts() {
  float x = -0x1.8p-148f, whole;
  int power;
  assert(frexpf(x, &power) == -0.75f && power == -147 && ilogbf(x) == -148 && logbf(x) == -148);
  assert(ldexpf(x, 148) == -1.5f && scalbnf(x, -1) == -0x1p-148f && std::isinf(ldexpf(x, INT_MAX)));
  assert(modff(x - 2.25f, &whole) == -0.25f && whole == -2 && nextafterf(x, 0) == -0x1p-148f);
  assert(std::fpclassify(x) == FP_SUBNORMAL && !std::isnormal(x) && std::isless(x, 0.0f));
}
void check_refuted_null_exponent(float x, bool b) { int n; frexpf(x, b ? &n : nullptr); assert(true); } // !null
void check_unknown_rounding_mode(float x) {
#pragma STDC FENV_ACCESS ON
  assert(x + 1 != 0.5f || x < 0); // ?rounding mode
}
void check_unknown_reassociated(float x) {
#pragma clang fp reassociate(on)
  assert(x + 1 != 0.5f || x < 0); // ?fast-math
}
