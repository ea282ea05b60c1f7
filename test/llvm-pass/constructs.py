"""C whose accesses and calls are easy to miss, and seeded random programs that are made of it."""

import random

PRELUDE = r"""
typedef unsigned long size_t;
struct big { long words[25]; };
long legacy(long), by_value(struct big);
void keep(void *), *memcpy(void *, const void *, size_t), *memmove(void *, const void *, size_t);
int memcmp(const void *, const void *, size_t), strcmp(const char *, const char *);
int snprintf(char *, size_t, const char *, ...), hex_to_bin(unsigned char);
extern long shared[8], (*hook)(long *, long), missing __attribute__((weak));
static const long primes[] = {2, 3, 5, 7, 11, 13, 17, 19};
static int (*const comparisons[])(const char *, const char *) = {strcmp, 0};
static __attribute__((noinline)) long leaf(long *p) { return p[0] + p[1]; }
#define CLOBBERS "memory", "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11"
asm(".macro fetch from, to\n movq (\\from), \\to\n.endm");
"""
# Statements over `long *p` and `long x`.
STATEMENTS = {
    "load": "x += p[x & 3];",
    "store": "*p = x;",
    "legacy call": "x = legacy(x);",
    "indirect call": "x = hook(p, x);",
    "constant table": "x += primes[x & 7];",
    "weak variable": "x += missing;",
    "by value": "x += by_value(*(struct big *)p);",
    "helper that calls on": 'x += snprintf((char *)p, 8, "%ld", x);',
    "helper by pointer": "(x & 1 ? memmove : memcpy)(shared, p, x);",
    "helper in a table": "x += comparisons[x & 1]((char *)p, (char *)shared);",
    "address operand": 'asm volatile("movq %a1, %0" : "=r"(x) : "r"(x));',
    "spaced operand": 'asm volatile("movq 8( %1 ), %0" : "=r"(x) : "r"(x));',
    "fixed address": 'asm volatile("movq 4096, %0" : "=r"(x));',
    "Intel's syntax": 'asm volatile(".intel_syntax noprefix; mov rax, [rax]; .att_syntax"'
    ' : "+a"(x));',
    "raw word": 'asm volatile(".long 0x90008b48" : "+a"(x));',
    "assembler macro": 'asm volatile("fetch %1, %0" : "=r"(x) : "r"(x));',
    "string instruction": 'asm volatile("REP; LODSB" : "+S"(x) : : "rax", "rcx");',
    "popf from memory": 'asm volatile("pushq %0; popfq" : : "m"(*p) : "memory", "cc");',
    "prefixed call": 'asm volatile("cs; call legacy" ::: CLOBBERS);',
    "upper-case call": 'asm volatile("CALL legacy" ::: CLOBBERS);',
    "call after a comment": 'asm volatile("/* ; */ 1: 2: callq legacy" ::: CLOBBERS);',
    "call through a register": 'asm volatile("call*%0" : : "r"(hook) : CLOBBERS);',
    "callee of a region": 'asm volatile("stac":::"memory"); x += leaf(p);'
    'asm volatile("clac":::"memory");',
    "the same callee outside": "x += leaf(p);",
    "caller's return address": "x += (long)__builtin_return_address(2);",
    "caller's frame": "x += (long)__builtin_frame_address(1);",
    "setjmp": "{ void *state[5]; if (__builtin_setjmp(state)) x += *p; else keep(state); }",
    "short copy of exempt memory": "{ long a[4]; __builtin_memcpy(a, shared, 32); keep(a); }",
    "short move": "__builtin_memmove(shared, shared + 1, 24);",
    "short fill": "__builtin_memset(shared, 0, 31);",
    "long copy": "*(struct big *)p = *(struct big *)x;",
    "comparison": "x += !__builtin_memcmp(p, shared, 16);",
    "wide division": "x = ((__int128)x << 64) / *p;",
    "atomic": "x += __atomic_fetch_or(p, x, __ATOMIC_SEQ_CST);",
    "variable-length array": "{ long a[(x & 7) + 1]; a[0] = x; keep(a); x += a[x & 1]; }",
    "aligned local": "{ _Alignas(64) long a[8]; a[1] = x; keep(a); x += a[2]; }",
    "address in parentheses": 'asm volatile("movq (4096), %0" : "=r"(x));',
    "far from the stack pointer": 'asm volatile("movq 0x100000(%%rsp), %0" : "=r"(x));',
    "raw bytes and a constant": 'asm volatile(".byte 72, 139, 7" : "=a"(x) : "D"(4096L));',
    "raw call": 'asm volatile(".byte 0xe8; .long legacy - . - 4" ::: CLOBBERS);',
    "raw clac": 'asm volatile(".byte 15, 1, 202");',
    "helper by its PLT entry": 'asm volatile("call memcpy@PLT" ::: CLOBBERS);',
    "helper through assembly": '{ void (*f)(); asm("" : "=r"(f) : "0"(memcpy)); f(shared, p, x); }',
    "element of a vector": "{ typedef int v __attribute__((vector_size(32))); v a = *(v *)p;"
    "a[x & 7] = 1; x = legacy(x); x += a[x & 7]; }",
    "trap": "if (*p == 9) __builtin_trap();",
    "listed function": "x += hex_to_bin(x);",
}
# The compiler assumes that nothing jumps to such a label, and may put it before the prologue or
# keep values in registers across it. The verifier cannot, so it proves only simple functions.
ALONE = {"label given away": "{ __label__ here; here: keep(&&here); x += *p; }"}
LISTED = """
__attribute__((noinline)) long parse(const char *text) { return text[0] + text[1]; }
int hex_to_bin(unsigned char digit) { char text[2] = {digit}; return parse(text); }
"""


def each_between_calls():
    """A function a statement, in which AC must be set before it and after it."""
    return PRELUDE + "".join(
        f"long f{number}(long *p, long x) {{ x = legacy(x); {text} return legacy(x) + 1; }}\n"
        for number, text in enumerate((STATEMENTS | ALONE).values())
    )


def random_files(seed, files=2, functions=12):
    chance = random.Random(seed)

    def block(callees, depth):
        return " ".join(statement(callees, depth) for _ in range(chance.randint(1, 3)))

    def statement(callees, depth):
        kind = chance.choices("scifwr", [8, 3, *(depth * n for n in (2, 1, 0.3)), 0.3])[0]
        if kind == "s":
            return chance.choice(list(STATEMENTS.values()))
        if kind == "c":
            callee = chance.choice(callees)
            return chance.choice([f"x += {callee}(p, x);", f"keep({callee});"])
        if kind == "r":
            return f"if (x & 16) return {chance.choice(callees)}(p, x);"
        arms = [f"{{ {block(callees, depth - 1)} }}" for _ in range({"i": 2, "f": 1, "w": 5}[kind])]
        if kind == "w":
            cases = " ".join(f"case {number}: {arm} break;" for number, arm in enumerate(arms))
            return f"switch (x & 7) {{ {cases} }}"
        return ("if (x & 2) {} else {}" if kind == "i" else "while (x & 4) {}").format(*arms)

    kinds = ["", "", "static", "static", "__attribute__((weak))", "variadic"]
    plan = [(f"f{n}", n % files, chance.choice(kinds)) for n in range(files * functions)]

    def head(name, kind):
        if kind == "variadic":
            return f"long {name}(long *p, long x, ...)"
        return f"{kind} long {name}(long *p, long x)"

    texts = []
    for file in range(files):
        visible = [
            (name, home, kind) for name, home, kind in plan if home == file or kind != "static"
        ]
        callees = [name for name, _, _ in visible]
        lines = [PRELUDE, LISTED * (file == 0)]
        lines += [head(name, "" if "weak" in kind else kind) + ";" for name, _, kind in visible]
        lines += [
            f"__attribute__((noinline)) {head(name, kind)} {{ {block(callees, 2)} return x; }}"
            for name, home, kind in visible
            if home == file
        ]
        texts.append("\n".join(lines))
    return texts
