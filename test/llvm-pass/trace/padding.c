// An initialiser leaves padding unwritten, whichever clang compiles it. A memset() does not.
// RUN: %kcc -O0 -g -fno-strict-overflow -mllvm -smap-mode=audit -mllvm -smap-trace -S -emit-llvm %s -o - | FileCheck %s --implicit-check-not="call void @llvm.memset"

struct inner {
	int number;
	char flag;
};

struct outer {
	char kind;
	long total;
	struct inner inner;
	short count;
};

union either {
	char letter;
	char letters[3];
	long word;
};

void send(void *);

// CHECK-LABEL: define {{.*}}@holes_and_tails(
void holes_and_tails(int n)
{
	struct outer reply = { n, n ? 1 : 2, { n, n }, n };

	send(&reply);
}

// CHECK-LABEL: define {{.*}}@elements(
void elements(int n)
{
	struct inner replies[2] = { { n, n }, { n, n } };

	send(replies);
}

// CHECK-LABEL: define {{.*}}@short_members_of_a_union(
void short_members_of_a_union(int n)
{
	union either scalar = { .letter = n };
	union either array = { .letters = { n, n, n } };

	send(&scalar);
	send(&array);
}

// CHECK-LABEL: define {{.*}}@returned_literal(
struct outer returned_literal(int n)
{
	return (struct outer){ n, n, { n, n }, n };
}

#define REPLY(n) { .number = n, .flag = n }

// CHECK-LABEL: define {{.*}}@initialiser_in_a_macro(
void initialiser_in_a_macro(int n)
{
	struct inner reply = REPLY(n);

	send(&reply);
}

// CHECK-LABEL: define {{.*}}@cleared_by_a_call(
// CHECK: call void @llvm.memset{{.*}}, i8 0, i64 3,
void cleared_by_a_call(int n)
{
	struct inner reply = { n, n };

	__builtin_memset((char *)&reply + 5, 0, 3);
	send(&reply);
}

#define CLEAR_TAIL(reply) __builtin_memset((char *)&reply + 5, 0, 3)

// CHECK-LABEL: define {{.*}}@cleared_by_a_macro(
// CHECK: call void @llvm.memset{{.*}}, i8 0, i64 3,
void cleared_by_a_macro(int n)
{
	struct inner reply;

	reply.number = n;
	CLEAR_TAIL(reply);
	reply.flag = n;
	send(&reply);
}
