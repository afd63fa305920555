; LLVM 22 turns these two steps into a multiplication by -32768, where +32768 is meant.
define i32 @high_lane(<2 x i16> %x) {
  %lane = extractelement <2 x i16> %x, i32 1
  %shifted = shl nsw i16 %lane, 15
  %wide = sext i16 %shifted to i32
  ret i32 %wide
}
