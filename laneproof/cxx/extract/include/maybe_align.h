// LLVM's MaybeAlign. It is apart from Align, since <optional> is slow to read.
#include "math.h"
#include <optional>

namespace standins {
struct MaybeAlign : std::optional<Align> {
  constexpr MaybeAlign() = default;
  constexpr MaybeAlign(std::nullopt_t) {}
  constexpr MaybeAlign(Align known) : optional(known) {}
  explicit MaybeAlign(uint64_t bytes) {
    if (bytes) emplace(bytes);
  }
  Align valueOrOne() const { return value_or(Align()); }
};
} // namespace standins
