// SPDX-License-Identifier: MIT
// A 32-bit program without a C library. It writes "y" by INT 0x80, and then through the vDSO.

#define SYS_EXIT 1
#define SYS_WRITE 4
#define AT_SYSINFO 32

__asm__(".globl _start; _start: push %esp; call write_both_ways");

static long vdso_entry(const long *stack)
{
	const long *word = stack + 1 + stack[0] + 1; // past the arguments

	while (*word++) // the environment
		;
	while (word[0] != AT_SYSINFO)
		word += 2;
	return word[1];
}

void write_both_ways(const long *stack)
{
	long slow = SYS_WRITE, fast = SYS_WRITE;

	__asm__ volatile("int $0x80" : "+a"(slow) : "b"(1), "c"("y\n"), "d"(2) : "memory");
	__asm__ volatile("call *%%esi"
			 : "+a"(fast)
			 : "b"(1), "c"("y\n"), "d"(2), "S"(vdso_entry(stack))
			 : "memory");
	__asm__ volatile("int $0x80" : : "a"(SYS_EXIT), "b"(slow != 2 || fast != 2));
}
