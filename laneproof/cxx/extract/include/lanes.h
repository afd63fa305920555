// What a specification's harness is given: the arguments of `Spec.run`, and a way to hand lanes back.
extern "C" {
// A number is an argument of one lane. A state is 0 for a number, 1 for undef and 2 for poison, whose lanes are 0.
uint64_t laneproof_lanes(unsigned argument);
uint64_t laneproof_lane(unsigned argument, unsigned index = 0);
uint8_t laneproof_state(unsigned argument, unsigned index = 0);
// Lanes that are skipped are zero. The line that emitted a wrong lane is blamed for it.
void laneproof_emit(unsigned index, uint64_t value, uint8_t state = 0);
}
