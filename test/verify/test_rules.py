"""Each case verifies. Its twin lacks what is `needed`, or takes the other `either`, and fails."""

import pytest
from verify.assembly import FORMS, build, function

from smaplab.verify import image, verifier
from smaplab.verify.model import Rule

ACCESS, HELPER, CALL, RETURN = Rule.ACCESS, Rule.HELPER, Rule.CALL, Rule.RETURN
BODY, UNDECIDED = Rule.BODY, Rule.UNDECIDED

TOUCHES = "internal g; touch; ret; end g"
DISPATCHER = """
internal dispatch
    {test}
    jne 1f
    lea {offset}(%r10), %rax
    jmp *%rax
1:  stac; call *%r10; clac; ret
end dispatch
"""
STUB = "internal enter; mov (%rsp), %rax; inc %rax; clac; call *%rax; stac; ret; end enter"
UNALIGNED = ".type f.body, @function; f.body: record 6"
FRAMED = "push %rbp; mov %rsp, %rbp; {}; leave; ret"
MARK_TEST = "cmpl $0x10401f0f, (%r10)"
DISPATCHES = "clac; call dispatch; touch; stac; ret"


def exempt(good, bad, before=""):
    return ACCESS, function(
        f'sub $64, %rsp; {before}; either "{good}", "{bad}"; add $64, %rsp; ret'
    )


CASES = {
    # The three rules
    "load": (ACCESS, function("needed clac; touch; stac; ret")),
    "store": (ACCESS, function("needed clac; movb $0, 8(%rsi); stac; ret")),
    "atomic": (ACCESS, function("needed clac; lock incl (%rsi); stac; ret")),
    "helper": (HELPER, function("needed clac; call memcpy; stac; ret")),
    "helper by tail call": (
        HELPER,
        function("needed clac; call g; stac; ret", "internal g; jmp memcpy; end g"),
    ),
    "legacy call": (CALL, function("clac; touch; needed stac; call kfree; ret")),
    "legacy tail call": (CALL, function("clac; touch; needed stac; jmp kfree")),
    "conditional tail call": (CALL, function("clac; needed stac; jne kfree; stac; ret")),
    "legacy function of the same file": (
        CALL,
        function("clac; needed stac; call g; ret", "legacy g; touch; ret; end g"),
    ),
    "indirect call": (CALL, function("clac; needed stac; call *%rax; ret")),
    "indirect tail call": (CALL, function("clac; needed stac; jmp *%rax")),
    "pointer read by the call": (ACCESS, function('either "call *%rax", "call *8(%rax)"; ret')),
    "return": (RETURN, function("clac; touch; needed stac; ret")),
    "set after a call": (ACCESS, function("call kfree; needed clac; touch; stac; ret")),
    "set after an indirect call": (ACCESS, function("call *%rax; needed clac; touch; stac; ret")),
    "helper that keeps": (
        ACCESS,
        function('clac; either "call memcpy", "call sprintf"; touch; stac; ret'),
    ),
    "helper that may not set": (RETURN, function("clac; call sprintf; needed stac; ret")),
    "indifferent callee": (
        ACCESS,
        function("call __sw_hweight64; needed clac; call __sw_hweight64; touch; stac; ret"),
    ),
    "one arm of a branch": (
        ACCESS,
        function("je 1f; clac; jmp 2f; 1: needed clac; 2: touch; stac; ret"),
    ),
    "second time round a loop": (
        ACCESS,
        function("clac; 1: touch; stac; call kfree; needed clac; jne 1b; stac; ret"),
    ),
    # Functions that only opted-in code calls
    "internal function": (ACCESS, function("needed clac; call g; stac; ret", TOUCHES)),
    "callee that sets": (
        ACCESS,
        function("call g; needed clac; touch; stac; ret", "internal g; jmp kfree; end g"),
    ),
    "callee that keeps either state": (
        RETURN,
        function("call g; clac; call g; touch; needed stac; jmp g", "internal g; ret; end g"),
    ),
    "recursion": (
        ACCESS,
        function(
            "clac; call g; stac; ret",
            "internal g; je 1f; call g; touch; ret; 1: stac; call kfree; needed clac; ret; end g",
        ),
    ),
    # Entry points are derived, whatever the record says
    "address in data": (ACCESS, function("ret", f'{TOUCHES}; .data; either ".quad f", ".quad g"')),
    "address in packed data": (
        ACCESS,
        function("ret", f'{TOUCHES}; .data; .byte 0; either ".quad f", ".quad g"'),
    ),
    "exported": (
        ACCESS,
        function(
            "ret", f'{TOUCHES}; .section __ksymtab, "a"; .balign 4; either ".long f-.", ".long g-."'
        ),
    ),
    "address in code": (ACCESS, function('either "mov $f, %rdi", "mov $g, %rdi"; ret', TOUCHES)),
    "address only compared": (
        ACCESS,
        function('either "cmp $g, %rdi", "mov $g, %rdi"; ret', TOUCHES),
    ),
    "address by lea": (
        ACCESS,
        function('either "lea f(%rip), %rdi", "lea g(%rip), %rdi"; ret', TOUCHES),
    ),
    "called by legacy code": (
        ACCESS,
        function("ret", f'{TOUCHES}; legacy h; either "call f", "call g"; ret; end h'),
    ),
    "called by a legacy alternative": (
        ACCESS,
        function(
            "ret",
            f'{TOUCHES}; legacy h\n.ifdef TWIN\nalternative "", "call g"\n.endif\nret; end h',
        ),
    ),
    # What is exempt
    "frame": exempt("mov 8(%rsp), %rax", "mov 8(%rsp,%rdi), %rax"),
    "far above the frame": exempt("mov 72(%rsp), %rax", "mov 0x100000(%rsp), %rax"),
    "far below the frame": exempt("mov (%rsp), %rax", "mov -4096(%rsp), %rax"),
    "frame in a register": exempt("mov 8(%rbx), %rax", "mov 8(%rcx), %rax", "lea 8(%rsp), %rbx"),
    "register overwritten": exempt(
        "mov (%rbx), %rax", "mov $1, %bl; mov (%rbx), %rax", "mov %rsp, %rbx"
    ),
    "register written implicitly": exempt(
        "mov (%rbx), %rax", "cpuid; mov (%rbx), %rax", "mov %rsp, %rbx"
    ),
    "register written by a hypercall": exempt(
        "mov (%rax), %rax", "vmcall; mov (%rax), %rax", "mov %rsp, %rax"
    ),
    "register across a call": exempt(
        "mov (%rbx), %rax", "mov (%rcx), %rax", "mov %rsp, %rbx; mov %rsp, %rcx; call kfree"
    ),
    "register on one path": exempt(
        "je 1f; nop; 1: mov (%rbx), %rax",
        "je 1f; mov %rdi, %rbx; 1: mov (%rbx), %rax",
        "mov %rsp, %rbx",
    ),
    "pointer that walks": exempt(
        "1: mov (%rbx), %rax; jne 1b", "1: mov (%rbx), %rax; add $8, %rbx; jne 1b", "mov %rsp, %rbx"
    ),
    "conditional move": exempt(
        "mov (%rbx), %rax", "cmove %rdi, %rbx; mov (%rbx), %rax", "mov %rsp, %rbx"
    ),
    "truncated address": exempt("mov (%rbx), %rax", "mov (%ebx), %rax", "mov %rsp, %rbx"),
    "global": exempt("mov variable+8(%rip), %rax", "mov variable(,%rdi,8), %rax"),
    "import": exempt("mov jiffies(%rip), %rax", "mov jiffies(%rdi), %rax"),
    "beyond a global": exempt("mov variable+56, %rax", "mov variable+0x100000, %rax"),
    "global in a register": exempt(
        "mov 8(%rbx), %rax", "mov (%rbx,%rdi), %rax", "mov $variable, %rbx"
    ),
    "constant address": exempt("mov variable, %rax", "mov 0x1000, %rax"),
    "per-CPU": exempt("incl %gs:per_cpu", "incl %gs:(%rdi)"),
    "per-CPU without %gs": exempt("incl %gs:per_cpu(%rip)", "incl per_cpu(%rip)"),
    "global through %gs": exempt("incl variable", "incl %gs:variable"),
    "stack canary": exempt("mov %gs:40, %rax", "mov %fs:40, %rax"),
    "bit number": exempt("btsq $3, variable", "btsq %rdi, variable"),
    "constant bit number": exempt("bt %rax, variable", "bt %rdx, variable", "mov $70, %eax"),
    "rep with a constant count": exempt("mov $8, %ecx; rep stosq", "rep stosq", "mov %rsp, %rdi"),
    "source of a copy": exempt("mov $variable, %rsi; movsq", "movsq", "mov %rsp, %rdi"),
    "prefetch": exempt("prefetcht0 (%rdi); lea (%rdi), %rax; nopl (%rax)", "clflush (%rdi)"),
    "monitor": exempt("nop", "monitor"),
    "push from memory": exempt("push variable; pop %rax", "push (%rdi); pop %rax"),
    "array of data": exempt("nop", "mov variable(,%rax,8), %rax"),
    "realigned frame": (
        ACCESS,
        function(
            "push %rbp; mov %rsp, %rbp; and $-32, %rsp; sub $64, %rsp; mov %rax, 8(%rsp);"
            'either "mov -8(%rbp), %rax", "mov (%rbp,%rax), %rax"; leave; ret'
        ),
    ),
    # Manual regions
    "inside a region": (
        ACCESS,
        function('open_region; touch; either "touch; close_region", "close_region; touch"; ret'),
    ),
    "stac without a region": (
        ACCESS,
        function("clac; needed record 3; stac; touch; close_region; nop; ret"),
    ),
    "fault out of a region": (
        ACCESS,
        function(
            "open_region; may_fault 1f, touch; close_region; ret;"
            "1: close_region; needed clac; touch; stac; ret"
        ),
    ),
    "region ends at a clac": (
        ACCESS,
        function('open_region; either nop, "clac; stac"; touch; close_region; ret'),
    ),
    "region does not cover a callee": (
        ACCESS,
        function('open_region; either "call memcpy", "call g"; close_region; ret', TOUCHES),
    ),
    "accessor in one asm statement": (
        ACCESS,
        function(
            'alternative "", stac, SMAP; may_fault 1f, touch; 1: alternative "", clac, SMAP;'
            "stac; either nop, touch; ret"
        ),
    ),
    "accessor of one instruction only": (
        ACCESS,
        function(
            'alternative "", stac, SMAP; touch; either "", touch; alternative "", clac, SMAP;'
            "stac; ret"
        ),
    ),
    "region left open": (UNDECIDED, function("open_region; touch; needed close_region; ret")),
    # Jump tables
    "jump table": (
        ACCESS,
        function(
            "clac; jmp *t(,%rdi,8); 2: either nop, stac; touch; 1: stac; ret; table t, 1b, 1b, 2b"
        ),
    ),
    "read of a jump table": (
        ACCESS,
        function("needed clac; jmp *t(,%rdi,8); 1: stac; ret; table t, 1b"),
    ),
    "jump table through a register": (
        RETURN,
        function(
            "clac; mov t(,%rdi,8), %rcx; jmp *%rcx;"
            "1: stac; ret; 2: needed stac; ret; table t, 1b, 2b"
        ),
    ),
    "jump table with a hole": (
        RETURN,
        function(
            "clac; jmp *t(,%rdi,8); 1: stac; ret; 2: needed stac; ret; 3: table t, 1b, 3b, 2b"
        ),
    ),
    "two jump tables": (
        CALL,
        function(
            "clac; jmp *t(,%rdi,8); 1: mov u(,%rsi,8), %rax; needed stac; jmp *%rax;"
            "2: call kfree; ret; table t, 1b; table u, 2b"
        ),
    ),
    "table of functions": (
        ACCESS,
        function('either "jmp *t", "jmp *t(,%rdi,8)"; table t, kfree, kfree'),
    ),
    # Alternatives
    "access in a replacement": (ACCESS, function('needed clac; alternative "", touch; stac; ret')),
    "access in an original": (ACCESS, function('needed clac; alternative touch, ""; stac; ret')),
    "call in a replacement": (
        CALL,
        function('clac; needed stac; alternative "", "call kfree"; stac; ret'),
    ),
    "flip that only some CPUs get": (
        ACCESS,
        function('either "alternative nop, clac, SMAP", "alternative nop, clac"; touch; stac; ret'),
    ),
    "flip for CPUs without SMAP": (
        ACCESS,
        function(
            'either "alternative nop, clac, SMAP", "alternative nop, clac, SMAP, 1";'
            "touch; stac; ret"
        ),
    ),
    "the legacy world's clac()": (
        ACCESS,
        function(
            '1: .skip 3, 0x90; replacement 1b, 3, clac, SMAP; replacement 1b, 3, "", LEGACY_WORLD;'
            "needed clac; touch; stac; ret"
        ),
    ),
    "jump in a replacement": (
        RETURN,
        function('clac; alternative "", "jmp 1f"; stac; ret; 1: needed stac; ret'),
    ),
    "static_cpu_has": (
        RETURN,
        function(
            'clac; alternative "jmp 2f", ""; 3: stac; ret; 1: needed stac; ret\n'
            '.pushsection .altinstr_aux, "ax"; 2: testb $1, variable; jnz 3b; jmp 1b; .popsection'
        ),
    ),
    # Other ways of Linux
    "exception fix-up": (
        RETURN,
        function("clac; may_fault 1f, touch; stac; ret; 1: needed stac; ret"),
    ),
    "jump label": (RETURN, function("clac; jump_label 1f; stac; ret; 1: needed stac; ret")),
    "jump label that is on": (
        RETURN,
        function('clac; jump_label 1f, "jmp 1f"; needed stac; ret; 1: stac; ret'),
    ),
    "static call": (CALL, function("clac; needed stac; call __SCT__tick; ret")),
    "static call defined here": (
        CALL,
        function(
            "clac; needed stac; call __SCT__mine; stac; ret",
            "legacy __SCT__mine; jmp g; end __SCT__mine; entry g; ret; end g",
        ),
    ),
    "static call that looks endless": (
        ACCESS,
        function(
            "call __SCT__mine; needed clac; touch; stac; ret",
            "legacy __SCT__mine; ud2; end __SCT__mine",
        ),
    ),
    "return thunk": (RETURN, function("clac; touch; needed stac; jmp __x86_return_thunk; int3")),
    "return thunk of an internal function": (
        ACCESS,
        function(
            "needed clac; call g; touch; stac; ret", "internal g; jmp __x86_return_thunk; end g"
        ),
    ),
    "retpoline call": (CALL, function("clac; needed stac; cs call __x86_indirect_thunk_rax; ret")),
    "retpoline tail call": (CALL, function("clac; needed stac; jmp __x86_indirect_thunk_rax")),
    "retpoline jump table": (
        RETURN,
        function(
            "clac; mov t(,%rdi,8), %rax; jmp __x86_indirect_thunk_rax;"
            "1: needed stac; ret; table t, 1b"
        ),
    ),
    "WARN goes on, BUG does not": (ACCESS, function('bug 1; either bug, "bug 1"; touch; ret')),
    "call that never returns": (ACCESS, function('either "call panic", "call kfree"; touch; ret')),
    "sync_core": (
        RETURN,
        function(
            "clac; mov %ss, %eax; push %rax; push %rsp; addq $8, (%rsp); pushfq; mov %cs, %eax;"
            "push %rax; push $1f; iretq; 1: touch; needed stac; ret"
        ),
    ),
    # Listed functions that the file defines
    "helper that is said to keep": (
        ACCESS,
        function(
            "clac; call strlen; touch; stac; ret",
            "legacy strlen; touch; call g; ret; end strlen; legacy g; either nop, stac; ret; end g",
        ),
    ),
    "indifferent function that calls out": (
        ACCESS,
        function(
            "clac; call __multi3; touch; stac; ret",
            'legacy __multi3; either nop, "call *%rax"; ret; end __multi3',
        ),
    ),
    # Thunks, and tests of indirect targets
    "marked thunk": (
        BODY,
        "marked_thunk f; internal f.body; stac; call kfree; needed clac; ret; end f.body",
    ),
    "mark without a body": (
        BODY,
        'marked_thunk f; either "internal f.body", "legacy f.body"; ret; end f.body',
    ),
    "dispatcher": (
        CALL,
        function(
            DISPATCHES,
            DISPATCHER.format(test=f'either "{MARK_TEST}", "cmpl $0x1f0f, (%r10)"', offset=16),
        ),
    ),
    "dispatcher that tests another pointer": (
        CALL,
        function(
            DISPATCHES,
            DISPATCHER.format(test=f'either "{MARK_TEST}", "cmpl $0x10401f0f, (%r11)"', offset=16),
        ),
    ),
    "dispatcher that misses the body": (
        CALL,
        function(
            DISPATCHES,
            DISPATCHER.format(test=MARK_TEST, offset="distance")
            + 'either ".set distance, 16", ".set distance, 4"',
        ),
    ),
    "short thunk": (
        BODY,
        f"{STUB}; entry f; call enter; ret; end f\n{UNALIGNED}; stac; needed clac; ret; end f.body",
    ),
    "short thunk that misses its body": (
        BODY,
        f'{STUB}; entry f; call enter; ret; end f; either "", int3\n{UNALIGNED}; ret; end f.body',
    ),
    "stub that does not clear": (
        BODY,
        STUB.replace("clac", "needed clac")
        + f"; entry f; call enter; ret; end f\n{UNALIGNED}; touch; ret; end f.body",
    ),
    "stub with an unknown caller": (UNDECIDED, function('either ret, "jmp enter"', STUB)),
    "marked thunk under IBT": (
        BODY,
        "entry f; endbr64; nopl 32(%rax); clac; call f.body; stac; ret; end f;"
        "internal f.body; needed endbr64; touch; ret; end f.body",
    ),
    "kCFI's check": (
        ACCESS,
        function(
            "mov $7, %r10d; add -4(%r11), %r10d; je 1f; ud2;"
            '1: either "call *%r11", "call *%rax"; ret'
        ),
    ),
    # Code that was split off its function
    "cold part": (
        ACCESS,
        function(
            "je f.cold; 1: ret", "legacy f.cold; needed clac; touch; stac; jmp 1b; end f.cold"
        ),
    ),
    "part that is only a label": (
        RETURN,
        function("clac; je part; stac; ret", ".balign 16; part: touch; needed stac; ret"),
    ),
    "jump table into a part": (
        RETURN,
        function(
            "clac; jmp *t(,%rdi,8); 1: stac; ret; table t, 1b, f.__part.1",
            "legacy f.__part.1; needed stac; ret; end f.__part.1",
        ),
    ),
    "part of another name": (
        UNDECIDED,
        function("jmp g", 'legacy g; either nop, "record 1"; touch; ret; end g'),
    ),
    # Code that is reached by its address
    "landing of a longjmp": (
        UNDECIDED,
        function("lea 1f(%rip), %rdi; call kfree; ret; 1: needed clac; touch; stac; ret"),
    ),
    "label in data": (
        UNDECIDED,
        function("ret; 1: touch; ret", '.data; .balign 8; either ".quad f", ".quad 1b"'),
    ),
    "label in legacy code": (
        UNDECIDED,
        function(
            "ret; 1: touch; ret", 'legacy g; either "mov $f, %rax", "mov $1b, %rax"; ret; end g'
        ),
    ),
    "address that is computed": (
        UNDECIDED,
        function(
            'mov $g, %rax; either nop, "add $1, %rax"; call *%rax; ret',
            "entry g; ret; touch; ret; end g",
        ),
    ),
    "helper by pointer": (
        UNDECIDED,
        function('either "mov $kfree, %rax", "mov $memcpy, %rax"; call *%rax; ret'),
    ),
    "helper in a table": (
        UNDECIDED,
        function("call *%rax; ret", '.data; .balign 8; either ".quad kfree", ".quad sprintf"'),
    ),
    # The stack pointer, and the return address
    "address through the stack pointer": (
        ACCESS,
        function(FRAMED.format('either "mov %rbp, %rsp", "mov %rdi, %rsp"; mov (%rsp), %rax')),
    ),
    "address that has been the stack pointer": (
        ACCESS,
        function(
            FRAMED.format(
                'either nop, "xchg %rdi, %rsp"; mov %rsp, %rax; mov %rbp, %rsp; mov (%rax), %rax'
            )
        ),
    ),
    "push onto a foreign stack": (
        ACCESS,
        function(FRAMED.format('either "sub %rdi, %rsp", "mov %rdi, %rsp"; push %rax')),
    ),
    "call on a foreign stack": (
        ACCESS,
        function(FRAMED.format('either nop, "mov %rdi, %rsp"; call kfree')),
    ),
    "stack pointer moved across the address space": (
        ACCESS,
        function(
            FRAMED.format(
                'either "mov $-64, %rax", "movabs $-1 << 62, %rax";lea (%rsp,%rax), %rsp; push %rax'
            )
        ),
    ),
    "write above an aligned frame": (
        UNDECIDED,
        function(
            FRAMED.format('and $-16, %rsp; clac; either "push %rax", "mov %rax, 8(%rsp)"; stac')
        ),
    ),
    "count by push and pop": exempt(
        "push $8; pop %rcx; rep stosq", "push %rsi; pop %rcx; rep stosq", "mov %rsp, %rdi"
    ),
    "foreign stack on one path": (
        ACCESS,
        function(FRAMED.format('je 1f; either "push %rax", "mov %rdi, %rsp"; 1: push %rax')),
    ),
    "read at a variable depth": (
        ACCESS,
        function(FRAMED.format('either "and $-64, %rsp", "sub %rdi, %rsp"; mov (%rsp), %rax')),
    ),
    "stack pointer masked away": (
        ACCESS,
        function(FRAMED.format('either "and $-16, %rsp", "and $4095, %rsp"; push %rax')),
    ),
    "stack pointer kept in the frame": (
        ACCESS,
        function(
            FRAMED.format(
                'push %rax; mov %rsp, -8(%rbp); either nop, "mov %edi, -4(%rbp)";'
                "mov -8(%rbp), %rsp; push %rax"
            )
        ),
    ),
    "pointer that a callee may change": exempt(
        "mov (%rsp), %rax", "mov 8(%rsp), %rax; mov (%rax), %rax", "mov %rsp, 8(%rsp); call kfree"
    ),
    "pointer that was only just stored": (
        ACCESS,
        function(
            'push %rax; mov %rsp, (%rsp); either nop, "mov %edi, 4(%rsp)";'
            "mov (%rsp), %rax; mov (%rax), %rax; pop %rax; ret"
        ),
    ),
    "return address added to": (
        UNDECIDED,
        function('either "lock addl $0, (%rsp)", "addl $3, (%rsp)"; ret'),
    ),
    "byte of the return address": (
        UNDECIDED,
        function('either "movb $1, 8(%rsp)", "movb $1, 7(%rsp)"; ret'),
    ),
    "store that reaches the return address": (
        UNDECIDED,
        function('either "mov %rax, -8(%rsp)", "mov %rax, -4(%rsp)"; ret'),
    ),
    "rep that reaches the return address": (
        UNDECIDED,
        function('lea -16(%rsp), %rdi; either "mov $2, %ecx", "mov $3, %ecx"; rep stosq; ret'),
    ),
    "return address pushed anew": (UNDECIDED, function('either nop, "pop %rax; push %rdi"; ret')),
    "return address of the caller": (
        UNDECIDED,
        function(
            "push %rax; call g; pop %rax; ret",
            'internal g; either "mov %rdi, 8(%rsp)", "mov %rdi, 16(%rsp)"; ret; end g',
        ),
    ),
    # What cannot be decided
    "popf": (UNDECIDED, function("clac; push %rax; popf; needed clac; touch; stac; ret")),
    "popf of what pushf saved": (
        UNDECIDED,
        function("clac; pushf; cli; either touch, stac; popf; touch; stac; ret"),
    ),
    "popf after an or": (
        UNDECIDED,
        function('pushf; either "orl $0x40, (%rsp)", "orl $0x40000, (%rsp)"; popf; ret'),
    ),
    "popf after an and": (
        UNDECIDED,
        function('pushf; either "andl $~0x40, (%rsp)", "andl $0x40, (%rsp)"; popf; ret'),
    ),
    "popf after a call": (UNDECIDED, function('pushf; either nop, "call kfree"; popf; ret')),
    "popf of another word": (
        UNDECIDED,
        function('pushf; either nop, "pop %rax; push %rdi"; popf; ret'),
    ),
    "jump with a frame": (UNDECIDED, function("push %rbx; needed pop %rbx; jmp *%rax")),
    "return to a pushed address": (UNDECIDED, function("push %rax; needed pop %rax; ret")),
    "return address replaced": (UNDECIDED, function('either nop, "mov %rax, (%rsp)"; ret')),
    "stack switched": (UNDECIDED, function('either nop, "mov %rdi, %rsp"; ret')),
    "computed goto": (
        UNDECIDED,
        function('either "mov $f, %rax", "mov $1f, %rax"; je 1f; jmp *%rax; 1: ret'),
    ),
    "code that only a jump could reach": (UNDECIDED, function("jmp *%rax; either int3, touch")),
    "call into a function": (UNDECIDED, function('either "call kfree", "call 1f"; nop; 1: ret')),
    "jump into a function": (
        UNDECIDED,
        function('either "jmp g", "jmp 1f"', "legacy g; nop; 1: ret; end g"),
    ),
    "call to a label in a function": (
        UNDECIDED,
        function(
            'either "call g", "call label"; ret', "entry g; clac; label: touch; stac; ret; end g"
        ),
    ),
    "legacy jump into a function": (
        UNDECIDED,
        function("clac; 1: touch; stac; ret", 'legacy g; either "jmp f", "jmp 1b"; end g'),
    ),
    "falling off the end": (UNDECIDED, function("nop; needed ret")),
    "no instruction": (UNDECIDED, function('either nop, ".byte 0x06"; ret')),
    "far return": (UNDECIDED, function("either ret, lretq")),
    "far jump": (
        UNDECIDED,
        "entry machine_real_restart; clac; ljmpl *(%rax); end machine_real_restart;"
        + function('clac; stac; either ret, "ljmpl *variable"'),
    ),
    "iret": (UNDECIDED, function("either ret, iretq")),
}


def rules(file):
    return {finding.rule for finding in verifier.check(file).findings}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", CASES)
def test_case_verifies_and_its_twin_does_not(tmp_path, name, form):
    rule, source = CASES[name]
    assert verifier.check(build(tmp_path, source, form)).findings == ()
    found = rules(build(tmp_path, source, form, ["TWIN"]))
    # Another object may opt an import in, so a lone object's call to one cannot be decided.
    assert rule in found or (form, rule, found) == ("object", CALL, {UNDECIDED})


@pytest.mark.parametrize(
    "name", [name for name, case in CASES.items() if "alternative" in case[1] or "bug" in case[1]]
)
def test_tables_in_their_older_and_shorter_layouts(tmp_path, name):
    rule, source = CASES[name]
    assert rules(build(tmp_path, source, symbols=["LINUX_6_1"])) == set()
    assert rules(build(tmp_path, source, symbols=["LINUX_6_1", "TWIN"])) == {rule}


def test_global_internal_function_is_decided_only_once_linked(tmp_path):
    source = function("clac; call g; stac; ret", f".globl g; {TOUCHES}")
    assert rules(build(tmp_path, source, "object")) == {UNDECIDED}
    assert rules(build(tmp_path, source, "module")) == set()


@pytest.mark.parametrize("form", FORMS)
def test_weak_import_may_be_at_address_zero(tmp_path, form):
    source = function("needed clac; mov absent+8, %rax; stac; ret", ".weak absent")
    assert rules(build(tmp_path, source, form)) == set()
    assert rules(build(tmp_path, source, form, ["TWIN"])) == {ACCESS}


def test_weak_function_may_be_replaced_until_linked(tmp_path):
    source = function("clac; call g; stac; ret", ".weak g; entry g; ret; end g")
    assert rules(build(tmp_path, source, "object")) == {UNDECIDED}
    assert rules(build(tmp_path, source, "module")) == set()


def test_weak_function_that_the_linker_replaced_is_dead(tmp_path):
    replaced = ".weak kfree; entry kfree; clac; call g; stac; ret; end kfree"
    source = f"{replaced}; {function('ret', TOUCHES)}"
    verdict = verifier.check(build(tmp_path, source, "kernel"))
    assert verdict.passed
    assert verdict.counts.uncalled == 1


def test_record_of_a_replaced_weak_function_is_not_its_neighbours(tmp_path):
    neighbour = "internal g; touch; .skip 12, 0x90; ret; end g"
    replaced = ".weak kfree; entry kfree; ret; end kfree"
    source = function("clac; call g; stac; ret", f"{neighbour}; {replaced}")
    assert rules(build(tmp_path, source, "kernel")) == set()


def test_record_at_the_end_of_a_function_opts_it_in(tmp_path):
    source = function("ret", "legacy g; touch; record 5; end g; .balign 16, 0xcc")
    assert ACCESS in rules(build(tmp_path, source, "kernel"))


def test_half_a_pointer_in_per_cpu_data_is_no_offset(tmp_path):
    data = '.section .data..percpu, "aw"; .long g - .'
    assert rules(build(tmp_path, function("ret", f"{TOUCHES}; {data}"), "kernel")) == set()


def test_kallsyms_holds_no_pointers(tmp_path):
    tables = """
        .data; .globl kallsyms_num_syms, kallsyms_offsets, kallsyms_seqs_of_names
        kallsyms_num_syms: .long 4
        kallsyms_offsets: .long g - .
        kallsyms_seqs_of_names: .long 0, 0, g - .
        either "", ".long g - ."
    """
    source = function("ret", TOUCHES + tables)
    assert rules(build(tmp_path, source, "kernel")) == set()
    assert rules(build(tmp_path, source, "kernel", ["TWIN"])) == {ACCESS}


def test_function_whose_symbol_is_gone_is_not_passed(tmp_path):
    nameless = ".balign 16; 1: record 5; touch; ret; .data; .quad 1b"
    assert rules(build(tmp_path, function("ret", nameless))) == {UNDECIDED}


@pytest.mark.parametrize("padding", range(0, 256, 5))
def test_a_label_is_a_landing_wherever_its_address_is_taken(tmp_path, padding):
    body = f".fill {padding}, 1, 0x90; lea 1f(%rip), %rax; ret; 1: touch; stac; ret"
    assert rules(build(tmp_path, function(body), "module")) == {UNDECIDED}


def test_relocations_tell_a_number_from_an_offset_to_code(tmp_path):
    def source(word):
        data = f".data; .globl g, word; word: .long {word}"
        return function("clac; call g; stac; ret", f"{TOUCHES}; {data}")

    addresses = image.load(build(tmp_path, source(0), "kernel")).addresses
    number = addresses["g"] - addresses["word"]
    assert ACCESS in rules(build(tmp_path, source(number), "kernel"))
    assert rules(build(tmp_path, source(number), "kernel-with-relocations")) == set()
    assert ACCESS in rules(build(tmp_path, source("g - ."), "kernel-with-relocations"))


def test_relocations_tell_instructions_from_a_pointer_in_code(tmp_path):
    def source(word):
        user = f"legacy h; incq jiffies; ret; .quad {word}; end h"
        return function(".globl label; nop; label: ret", user)

    number = image.load(build(tmp_path, source(0), "kernel")).addresses["label"]
    assert rules(build(tmp_path, source(number), "kernel")) == {UNDECIDED}
    assert rules(build(tmp_path, source(number), "kernel-with-relocations")) == set()
    assert rules(build(tmp_path, source("label"), "kernel-with-relocations")) == {UNDECIDED}


def test_relocations_tell_a_sum_from_a_label(tmp_path):
    def source(constant):
        user = f"legacy h; mov ${constant}, %rax; ret; end h"
        return f".globl start; legacy start; ret; end start; {function('nop; 1: ret', user)}"

    assert rules(build(tmp_path, source("start + 17"), "kernel")) == {UNDECIDED}
    assert rules(build(tmp_path, source("start + 17"), "kernel-with-relocations")) == set()
    assert rules(build(tmp_path, source("1b"), "kernel-with-relocations")) == {UNDECIDED}
