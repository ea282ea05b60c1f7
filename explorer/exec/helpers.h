/* SPDX-License-Identifier: MIT */
/* The executor has all of these, and a reproducer those that it calls. Each uses only those above.
 */

/* Zeroed, present, and low enough for a 32-bit call. */
static inline char *new_buffer(void)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE | MAP_32BIT;

	return mmap(NULL, BUFFER_BYTES + 4096, PROT_READ | PROT_WRITE, flags, -1, 0);
}

/* A page starts at `offset`, so that cut_off() can act from there on. */
static inline char *new_buffer_to_cut(unsigned int offset)
{
	return new_buffer() + (-offset & 4095);
}

static inline void cut_off(void *buffer, unsigned int offset, int protection)
{
	mprotect((char *)buffer + offset, BUFFER_BYTES - offset, protection);
}

static inline void put(char *buffer, int offset, int size, unsigned long value)
{
	memcpy(buffer + offset, &value, size);
}

static inline int change(char *bytes, int size, unsigned long value)
{
	put(bytes, 0, size < 8 ? size : 8, value);
	return 0;
}

static inline unsigned long get(const char *buffer, int offset, int size)
{
	unsigned long value = 0;

	memcpy(&value, buffer + offset, size);
	return value;
}

/* A spare points to a further one, and the last to nothing, so that a list has an end. */
static inline void reset_spare(unsigned long spare)
{
	unsigned long next = spare <= NEAR_SPARES ? NEAR_SPARES + 1 : spare + 1;

	fill((void *)(spare << SPARE_SHIFT), FILLED_BYTES,
	     spare < SPARES ? next << SPARE_SHIFT : 0);
}

static inline void map_spares(void)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE | MAP_FIXED;

	for (unsigned long spare = 1; spare <= SPARES; spare++) {
		mmap((void *)(spare << SPARE_SHIFT), BUFFER_BYTES, PROT_READ | PROT_WRITE, flags,
		     -1, 0);
		reset_spare(spare);
	}
}

/* A star in a file's own name stands for a number. */
static inline const char *first_match(const char *pattern)
{
	static char path[1024];
	const char *name = strrchr(pattern, '/') + 1;
	char *end = mempcpy(path, pattern, name - pattern);
	struct dirent *each = NULL;
	DIR *listing = (*end = '\0', opendir(path));

	while (listing && (each = readdir(listing)) && fnmatch(name, each->d_name, FNM_PERIOD))
		continue;
	strcpy(end, each ? each->d_name : name);
	if (listing)
		closedir(listing);
	return path;
}

static inline int open_node(const char *path, int flags, mode_t type, dev_t number)
{
	mknod(path, type | 0600, number);
	return open(path, flags | O_NOCTTY);
}

static inline int new_file(void)
{
	int fd = memfd_create("file", 0);

	return ftruncate(fd, 1 << 20) ? -1 : fd;
}

static inline int new_pipe(int writes)
{
	int ends[2];

	return pipe2(ends, O_NONBLOCK) ? -1 : ends[writes != 0];
}

/* So that a text can name it. */
static inline int with_known_number(int fd)
{
	return dup2(fd, RENUMBERED);
}

static inline int call_32(int number, int fd, long second, long third, long fourth, long fifth)
{
	int result;

	__asm__ volatile("int $0x80"
			 : "=a"(result)
			 : "0"(number), "b"(fd), "c"(second), "d"(third), "S"(fourth), "D"(fifth)
			 : "r8", "r9", "r10", "r11", "memory");
	errno = -result;
	return result < 0 ? -1 : result;
}

static inline int ioctl_32(int fd, unsigned int command, unsigned int argument)
{
	return call_32(54, fd, command, argument, 0, 0);
}

static inline int read_32(int fd, void *buffer, size_t size)
{
	return call_32(3, fd, (long)buffer, size, 0, 0);
}

static inline int write_32(int fd, void *buffer, size_t size)
{
	return call_32(4, fd, (long)buffer, size, 0, 0);
}

static inline int setsockopt_32(int fd, int level, int option, void *buffer, size_t size)
{
	return call_32(366, fd, level, option, (long)buffer, size);
}

static inline int getsockopt_32(int fd, int level, int option, void *buffer, size_t size)
{
	put(buffer, BUFFER_BYTES, 4, size);
	return call_32(365, fd, level, option, (long)buffer, (long)buffer + BUFFER_BYTES);
}

static inline long read_fdinfo(int fd, void *buffer, size_t size)
{
	char path[40];
	long result;

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", fd);
	result = read(fd = open(path, O_RDONLY), buffer, size);
	close(fd);
	return result;
}

static inline void skip_page(int number, siginfo_t *fault, void *context)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;

	mmap((void *)((long)fault->si_addr & -4096), 4096, PROT_READ, flags, -1, 0);
}

static inline int map_and_read(int fd, size_t length, off_t offset, int protection)
{
	struct sigaction skipping = { .sa_sigaction = skip_page, .sa_flags = SA_SIGINFO }, before;
	volatile char *mapped = mmap(NULL, length, protection | PROT_READ, MAP_SHARED, fd, offset);

	if (mapped == MAP_FAILED)
		return -1;
	sigaction(SIGBUS, &skipping, &before);
	for (size_t at = 0; at < length && at < BUFFER_BYTES; at += 4096)
		(void)mapped[at];
	sigaction(SIGBUS, &before, NULL);
	return munmap((void *)mapped, length);
}

static inline int dirty_mapping(int fd)
{
	char *mapped = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (mapped == MAP_FAILED)
		return -1;
	/* A store of ours would bring a signal if the file is shorter. */
	madvise(mapped, 8192, MADV_POPULATE_WRITE);
	msync(mapped, 8192, MS_SYNC);
	return munmap(mapped, 8192);
}

static inline struct iovec *halves_of(void *buffer, size_t size)
{
	static __thread struct iovec halves[2];

	halves[0] = (struct iovec){ buffer, size / 2 };
	halves[1] = (struct iovec){ (char *)buffer + size / 2, size - size / 2 };
	return halves;
}

static inline long splice_out(int fd, size_t size)
{
	int ends[2];
	long result = pipe(ends) ?: splice(fd, NULL, ends[1], NULL, size, SPLICE_F_NONBLOCK);

	close(ends[0]);
	close(ends[1]);
	return result;
}

static inline long splice_in(int fd, const void *buffer, size_t size)
{
	int ends[2];
	long result = pipe2(ends, O_NONBLOCK) ?: write(ends[1], buffer, size);

	close(ends[1]);
	if (result > 0)
		result = splice(ends[0], NULL, fd, NULL, size, SPLICE_F_NONBLOCK);
	close(ends[0]);
	return result;
}

static inline int reopen_by_handle(int fd)
{
	struct {
		struct file_handle header;
		char bytes[MAX_HANDLE_SZ];
	} handle = { { MAX_HANDLE_SZ, 0 }, "" };

	if (name_to_handle_at(fd, "", &handle.header, &(int){ 0 }, AT_EMPTY_PATH))
		return -1;
	return close(open_by_handle_at(fd, &handle.header, O_RDONLY));
}

/* `control` is one message, which starts with its length. */
static inline long send_control(int fd, void *buffer, size_t size, int flags, void *name,
				socklen_t name_size, char *control)
{
	struct iovec data = { buffer, size };
	struct msghdr message = { name_size ? name : NULL, name_size, &data, 1, control };

	message.msg_controllen = get(control, 0, 2);
	return sendmsg(fd, &message, flags);
}

static inline long receive(int fd, void *buffer, size_t size, int flags)
{
	char name[128], control[256];
	struct iovec data = { buffer, size };
	struct msghdr message = { name, sizeof(name), &data, 1, control, sizeof(control), 0 };

	return recvmsg(fd, &message, flags);
}

/* Returns its index. */
static inline int name_newest_link(char *name)
{
	struct if_nameindex *links = if_nameindex();
	unsigned int newest = 0;

	for (struct if_nameindex *each = links; each && each->if_index; each++)
		if (each->if_index > newest) {
			newest = each->if_index;
			strncpy(name, each->if_name, IFNAMSIZ);
		}
	if (links)
		if_freenameindex(links);
	return newest;
}

/* Until no other task has been able to run for a while, and any `node` is there, or 0.4 s. */
static inline int await_workers(const char *node)
{
	int fd = open("/proc/loadavg", O_RDONLY);
	char text[64] = "";

	for (int i = 0, idle = 0; i < 400 && idle < 2; i++) {
		usleep(200);
		idle = pread(fd, text, 63, 0) <= 0 || strstr(text, " 1/") ? idle + 1 : 0;
	}
	for (int i = 0; i < 200 && *node == '/' && access(first_match(node), F_OK); i++)
		usleep(1000);
	return close(fd);
}

/* Of a generic netlink family. The reply has its name, and then its id. */
static inline int family_id(const char *name)
{
	struct {
		struct nlmsghdr message;
		struct genlmsghdr generic;
		struct nlattr attribute;
		char name[GENL_NAMSIZ];
	} request = { { sizeof(request), GENL_ID_CTRL, NLM_F_REQUEST, 0, 0 },
		      { CTRL_CMD_GETFAMILY, 1, 0 },
		      { NLA_HDRLEN + GENL_NAMSIZ, CTRL_ATTR_FAMILY_NAME },
		      "" };
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC);
	char reply[4096] = "";

	memcpy(request.name, name, strnlen(name, GENL_NAMSIZ - 1));
	send(fd, &request, sizeof(request), 0);
	recv(fd, reply, sizeof(reply), MSG_DONTWAIT);
	close(fd);
	return get(reply, NLMSG_HDRLEN + GENL_HDRLEN + 2 * NLA_HDRLEN + NLA_ALIGN(strlen(name) + 1),
		   2);
}

static inline int load_module(const char *path, const char *parameters)
{
	int fd = open(path, O_RDONLY), result = syscall(SYS_finit_module, fd, parameters, 0);

	close(fd);
	return result;
}

/* smaplab's logger serves these requests. Any other kernel refuses them. */
static inline void ask_logger(int request, unsigned long number)
{
	prctl(SMAP_AUDIT_REQUEST, request, number, 0, 0);
}

static inline void fail_allocation(unsigned int number)
{
	ask_logger(FAIL_ALLOCATION, number);
}

static inline void fail_copy(unsigned int number)
{
	ask_logger(FAIL_COPY, number);
}

static inline void stop_injecting(void)
{
	ask_logger(END_INJECTION, 0);
}

static inline int give_answers(int request, const char *answers, size_t size)
{
	for (size_t at = 0; at + 8 <= size; at += 8)
		ask_logger(request, get(answers, at, 8));
	return 0;
}

/* Each 8 bytes are what a read of the stand-in is to give, and then which read that is. */
static inline int answer(const char *answers, size_t size)
{
	return give_answers(ANSWER, answers, size);
}

/* As answer(), with values that the driver did not ask for. */
static inline int lie(const char *answers, size_t size)
{
	return give_answers(LIE, answers, size);
}

static inline int interrupt(void)
{
	ask_logger(INTERRUPT, 0);
	return 0;
}

static inline void write_line(const char *folder, const char *name, const char *line)
{
	char path[512];
	int fd;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	dprintf(fd = open(path, O_WRONLY), "%s", line);
	close(fd);
}

/* Offers a stand-in to the driver anew. `layout` chooses its BARs of I/O ports, or its endpoints.
 */
static inline int probe_device(const char *device, unsigned int layout)
{
	char text[512];

	write_line(device, "driver/unbind", strrchr(device, '/') + 1);
	snprintf(text, sizeof(text), "%u", layout);
	if (strstr(device, "/usb/"))
		write_line("/sys/module/smaplab_usb/parameters", "layout", text);
	else
		write_line("/sys/module/smaplab_pci/parameters", "ports", text);
	write_line(device, "subsystem/drivers_probe", strrchr(device, '/') + 1);
	snprintf(text, sizeof(text), "%s/driver", device);
	return access(text, F_OK);
}

static inline void *take_turn_to(void *call)
{
	ask_logger(AWAIT_TURN, 0);
	((void (*)(void))call)();
	ask_logger(END_TURN, 0);
	return NULL;
}

/* Our next call is held at that step, while another thread makes `call`. */
static inline pthread_t race_at(unsigned int step, void (*call)(void))
{
	pthread_t thread = 0;

	ask_logger(SWITCH_AT, step);
	pthread_create(&thread, NULL, take_turn_to, (void *)call);
	return thread;
}

static inline void end_race(pthread_t thread)
{
	stop_injecting();
	if (thread)
		pthread_join(thread, NULL);
}
