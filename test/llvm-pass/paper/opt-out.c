// RUN: %kcc -O2 -mllvm -smap-mode=enforce -S -emit-llvm %s -o - | %check %s
// RUN: %kcc -O0 -mllvm -smap-mode=enforce -S -emit-llvm %s -o - | %check %s

// CHECK-LABEL: define {{.*}} @legacy
__attribute__((annotate("smap_opt_out"))) int legacy(int *p)
{
	return *p;
}

// CHECK-LABEL: define {{.*}} @entry_code
__attribute__((section(".noinstr.text"))) void entry_code(void)
{
}

// CHECK-LABEL: define {{.*}} @marked_entry_code
// CHECK: clac;
// CHECK: stac;
__attribute__((section(".noinstr.text"), annotate("smap_opt_in"))) int marked_entry_code(int *p)
{
	return *p;
}

// CHECK-LABEL: define {{.*}} @opted_in
// CHECK: clac;
// CHECK: stac;
// CHECK-NEXT: call {{.*}} @legacy
// CHECK-NEXT: clac;
// CHECK: stac;
int opted_in(int *p)
{
	return legacy(p);
}
