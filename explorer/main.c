// SPDX-License-Identifier: MIT
/*
 * explorer old-files       notes what there is before the driver is loaded
 * explorer run [COMMAND]   runs COMMAND, and then the task that the host put in the state
 *
 * A worker makes the calls. This process watches it: it interrupts a call that waits, keeps the
 * time, and ends the guest's run if the worker cannot be killed or memory runs out.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

#include "discover/new_files.h"
#include "exec/avoid.h"
#include "exec/execute.h"
#include "exec/machine.h"
#include "tasks.h"

#define TICK_MICROSECONDS 10000
/* Counted in ticks, not in time, so that a busy host does not make a call look stuck. */
#define TICKS_TO_INTERRUPT_RUNNING 20
#define TICKS_OF_PATIENCE 20
#define TICKS_TO_KILL 400
#define TICKS_TO_GIVE_UP 600
#define MAX_REPEATED_DEATHS 3
#define MIN_FREE_KIB (48 << 10)

static void map_state(void)
{
	int fd = open("/proc/" STATE_FILE, O_RDWR);
	struct state *state = mmap(NULL, STATE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (state == MAP_FAILED)
		err(1, "cannot map the explorer's state");
	close(fd);
	session = &state->session;
	corpus = &state->corpus;
}

static int run_command(char **words)
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		execvp(words[0], words);
		status = errno == ENOENT ? 127 : 126;
		warn("%s", words[0]);
		_exit(status);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		err(1, "cannot run COMMAND");
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static pid_t start_worker(void)
{
	pid_t worker = fork();

	if (worker < 0)
		err(1, "fork");
	if (worker > 0)
		return worker;
	write_text("/proc/self/oom_score_adj", "1000\n");
	prepare_to_execute();
	if (session->settings.task == TASK_EXPLORE)
		explore();
	else if (session->settings.task == TASK_CONFIGURE)
		configure();
	else if (session->settings.task == TASK_FINISH)
		finish();
	else
		work_on_reproducers();
	finish_executing();
	if (!must_stop())
		session->progress.ending = ENDING_DONE;
	_exit(0);
}

static void check_memory(void)
{
	struct progress *progress = &session->progress;
	struct sysinfo memory;

	sysinfo(&memory);
	progress->last_free_kib = (memory.freeram + memory.bufferram) * memory.mem_unit >> 10;
	progress->first_free_kib = progress->first_free_kib ?: progress->last_free_kib;
	if (progress->last_free_kib < MIN_FREE_KIB && !must_stop())
		progress->ending = ENDING_OUT_OF_MEMORY;
}

static bool is_in_call(void)
{
	return session->progress.running_count || session->settings.task >= TASK_CONFIRM;
}

/* A signal to a call that is only slow would change its result, and a seed's run with it. */
static bool is_waiting(pid_t worker)
{
	char path[32], state = 0;
	FILE *status;

	snprintf(path, sizeof(path), "/proc/%d/stat", worker);
	if (!(status = fopen(path, "r")))
		return false;
	if (fscanf(status, "%*d %*s %c", &state) != 1)
		state = 0;
	fclose(status);
	return state == 'S';
}

/* Loading, probing and mounting take long, and wait for workers of the kernel's. */
static bool is_setting_up(void)
{
	return session->settings.task == TASK_FINISH || session->settings.task == TASK_CONFIGURE ||
	       session->progress.is_patient;
}

static unsigned int ticks_to_interrupt(void)
{
	return is_setting_up() ? TICKS_TO_KILL : TICKS_TO_INTERRUPT_RUNNING;
}

/*
 * In a call, the driver or this process has killed it. Elsewhere a driver's signal may have, or the
 * want of memory, but a death that comes again with nothing learnt is a bug of its own.
 */
static void judge_death(int status)
{
	static unsigned int repeats, entries;

	if (is_in_call())
		return;
	if (!WIFSIGNALED(status))
		errx(1, "the worker failed with status %d", WEXITSTATUS(status));
	repeats = WTERMSIG(status) == SIGSEGV && entries == corpus->entry_count ? repeats + 1 : 0;
	entries = corpus->entry_count;
	if (repeats == MAX_REPEATED_DEATHS)
		errx(1, "the worker crashed again and again");
}

static void supervise(void)
{
	volatile struct progress *progress = &session->progress;
	uint64_t spent = progress->milliseconds, started = microseconds_now(), calls = 0;
	pid_t worker = start_worker();
	int status;

	for (unsigned int ticks = 0; ticks < TICKS_TO_GIVE_UP; usleep(TICK_MICROSECONDS)) {
		progress->milliseconds = spent + (microseconds_now() - started) / 1000;
		if (progress->milliseconds >= session->settings.milliseconds && !must_stop())
			progress->ending = ENDING_TIME_IS_UP;
		check_memory();
		if (waitpid(worker, &status, WNOHANG) == worker) {
			if (must_stop())
				return;
			judge_death(status);
			worker = start_worker();
			ticks = 0;
		}
		ticks = progress->calls == calls && (is_in_call() || must_stop()) ? ticks + 1 : 0;
		calls = progress->calls;
		if (ticks && session->settings.task < TASK_CONFIRM &&
		    (ticks >= ticks_to_interrupt() ||
		     (ticks > TICKS_OF_PATIENCE * session->progress.is_patient &&
		      is_waiting(worker))))
			kill(worker, ticks < TICKS_TO_KILL ? SIGUSR1 : SIGKILL);
	}
	progress->ending = ENDING_STUCK;
}

int main(int argc, char **argv)
{
	int status;

	map_state();
	read_avoided();
	if (argc == 2 && strcmp(argv[1], "old-files") == 0) {
		note_old_files();
		return 0;
	}
	if (argc > 2 && (status = run_command(argv + 2)))
		return status;
	/* An emulated serial port is slow. A crash raises the level again. */
	write_text("/proc/sys/kernel/printk", "1\n");
	/* Each unknown socket family would start a program that is not there. */
	write_text("/proc/sys/kernel/modprobe", "\n");
	/* Many drivers wait for a grace period each time that a descriptor is closed. */
	write_text("/sys/kernel/rcu_expedited", "1\n");
	write_text("/sys/module/rcutree/parameters/jiffies_till_first_fqs", "0\n");
	/* We see stuck calls ourselves. The kernel would blame whichever line was running. */
	write_text("/sys/module/rcupdate/parameters/rcu_cpu_stall_suppress", "1\n");
	write_text("/proc/sys/kernel/soft_watchdog", "0\n");
	write_text("/proc/self/oom_score_adj", "-1000\n");
	signal(SIGUSR1, SIG_IGN); /* until a worker has its handler */
	session->progress.loading_allocates = session->feedback.unasked_allocations;
	session->progress.has_begun = true;
	supervise();
	return 0;
}
