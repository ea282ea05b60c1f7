; RUN: %opt -passes=smap -smap-mode=enforce -smap-placement=lean -S %s | %check %s
; Two switches share an impossible default, with AC set at one and clear at the other.

declare i32 @legacy()

; CHECK-LABEL: define {{.*}} @f
; CHECK: switch i32 %first, label %never
; CHECK-COUNT-2: clac;
; CHECK: switch i32 %second, label %never
; CHECK-COUNT-2: stac;
define void @f(ptr %p) {
  %first = call i32 @legacy()
  switch i32 %first, label %never [ i32 0, label %again
                                    i32 1, label %read ]
again:
  call i32 @legacy()
  br label %read
read:
  %second = load i32, ptr %p
  switch i32 %second, label %never [ i32 0, label %write
                                     i32 1, label %done ]
write:
  store i32 0, ptr %p
  br label %done
done:
  ret void
never:
  unreachable
}
