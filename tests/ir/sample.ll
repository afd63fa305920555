target datalayout = "e-p:64:64-i64:64-v16:16-n16:32:64"
%pair = type <{ i8, [2 x ptr] }>
@lanes = addrspace(1) global <4 x i4> <i4 0, i4 -1, i4 undef, i4 poison>, align 2
@mixed = constant { %pair, [2 x i8], half, double } { %pair zeroinitializer, [2 x i8] c"a\00", half 0xH3C00, double 1.5 }
@place = global i64 ptrtoint (ptr getelementptr inbounds (%pair, ptr @mixed, i32 0, i32 1) to i64)
@same = alias i64, ptr @place
declare range(i8 0, 9) i8 @other(ptr byval(%pair) align 4, ...)
define <2 x i8> @f(i32 %n, ptr %0) #0 !dbg !1 {
  %slot = alloca %pair, align 8
  %v = load volatile <2 x i8>, ptr %0, align 2, !dbg !2
  switch i32 %n, label %done [ i32 1, label %more ]
more:
  %c = tail call i8 (ptr, ...) @other(ptr %slot, float 0x3FF0000000000000)
  %s = insertvalue { i8, i1 } undef, i8 %c, 0
  %w = shufflevector <2 x i8> %v, <2 x i8> splat (i8 1), <2 x i32> <i32 1, i32 2>
  %b = icmp samesign ult i8 %c, 3
  br i1 %b, label %more, label %done
done:
  %r = phi <2 x i8> [ %v, %1 ], [ %w, %more ]
  ret <2 x i8> %r
}
attributes #0 = { nounwind "key"="value" memory(none) }
!1 = distinct !DISubprogram(name: "f", line: 3)
!2 = !DILocation(line: 4, scope: !1)
