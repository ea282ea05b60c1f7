/* SPDX-License-Identifier: MIT */
/* What a driver works with: far ends, mounts, queues and mapped devices. As helpers.h, which it
 * follows. */

static inline int far_end(int fd)
{
	return fd + 100;
}

/* Moves a descriptor out of the way of the program's own. */
static inline void keep_as_far_end(int fd, int kept)
{
	dup2(kept, far_end(fd));
	close(kept);
}

/* A socket that is connected to far_end() of itself. */
static inline int new_pair(int family, int type)
{
	struct sockaddr_in names[2] = { { AF_INET, 0, { htonl(INADDR_LOOPBACK) } } };
	socklen_t size = sizeof(*names);
	int ends[2], listener;

	if (family == AF_UNIX && socketpair(family, type, 0, ends))
		return -1;
	names[1] = names[0];
	for (int i = 0; family != AF_UNIX && i < 2; i++) {
		ends[i] = socket(AF_INET, type, 0);
		bind(ends[i], (struct sockaddr *)&names[i], size);
		getsockname(ends[i], (struct sockaddr *)&names[i], &size);
	}
	if (family != AF_UNIX && listen(listener = ends[1], 1) == 0) {
		connect(ends[0], (struct sockaddr *)&names[1], size);
		ends[1] = accept(listener, NULL, NULL);
		close(listener);
	}
	for (int i = 0; family != AF_UNIX && type == SOCK_DGRAM && i < 2; i++)
		connect(ends[i], (struct sockaddr *)&names[!i], size);
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	keep_as_far_end(ends[0], ends[1]);
	return ends[0];
}

/* At the other side of a pseudo-terminal, which stays open. A worker hands the bytes on. */
static inline long type_at_peer(int fd, const void *bytes, size_t size)
{
	struct termios raw = { .c_cflag = CS8 | CREAD | B38400 };
	long result;
	int peer;

	ioctl(fd, TIOCSPTLCK, &(int){ 0 });
	peer = ioctl(fd, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_NONBLOCK);
	tcsetattr(peer, TCSANOW, &raw);
	result = write(peer, bytes, size);
	keep_as_far_end(fd, peer);
	await_workers("");
	return result;
}

/* True in a new process, which has `served` as descriptor 0, and a pipe that ends with ours as 1.
 */
static inline int fork_server(int served)
{
	int lifeline[2];

	if (pipe(lifeline) == 0 && fork() == 0) {
		dup2(served, 0);
		dup2(lifeline[0], 1);
		close_range(2, ~0U, 0);
		return 1;
	}
	fcntl(lifeline[1], F_DUPFD, far_end(64));
	close(lifeline[0]);
	close(lifeline[1]);
	return 0;
}

/* In a server, which ends here once the program has closed its descriptors. */
static inline long await_request(char *request, size_t room)
{
	struct pollfd ends[] = { { 0, POLLIN, 0 }, { 1, POLLIN, 0 } };
	long size = poll(ends, 2, -1) > 0 && !ends[1].revents ? read(0, request, room) : 0;

	if (size <= 0)
		_exit(0);
	return size;
}

/* As a network block device full of zeros. Anything else is sent back. */
static inline int reply_on_socket(int served, char *bytes, long size)
{
	static char zeros[1 << 16];
	struct nbd_request request;

	if (size < (long)sizeof(request) || get(bytes, 0, 4) != htonl(NBD_REQUEST_MAGIC))
		return send(served, bytes, size, MSG_DONTWAIT);
	for (long at = 0; at + (long)sizeof(request) <= size; at += sizeof(request)) {
		struct nbd_reply reply = { .magic = htonl(NBD_REPLY_MAGIC) };
		long left, part = 1;

		memcpy(&request, bytes + at, sizeof(request));
		memcpy(reply.handle, request.handle, sizeof(reply.handle));
		left = ntohl(request.len);
		if ((short)ntohl(request.type) == NBD_CMD_WRITE)
			for (at += left; at + (long)sizeof(request) > size && part > 0;
			     size += part)
				part = read(served, bytes,
					    (at + sizeof(request) - size - 1) % 4096 + 1);
		send(served, &reply, sizeof(reply), 0);
		for (; !(short)ntohl(request.type) && left > 0 && part > 0; left -= part)
			part = send(served, zeros, (left - 1) % sizeof(zeros) + 1, 0);
	}
	return 0;
}

static inline int new_served_socket(void)
{
	static char request[1 << 18];
	int fd = new_pair(AF_UNIX, SOCK_STREAM);

	for (int is_server = fork_server(far_end(fd)); is_server;)
		reply_on_socket(0, request, await_request(request, sizeof(request)));
	close(far_end(fd));
	return fd;
}

/* Returns its root. */
static inline int mount_disk(const char *type, unsigned long flags, const char *options)
{
	mkdir(MOUNT_POINT, 0700);
	if (mount(IMAGE_DISK, MOUNT_POINT, type, flags, options))
		return -1;
	return open(MOUNT_POINT, O_RDONLY);
}

/* It ends writable, since a superblock may outlast its mount. */
static inline int remount(void)
{
	mount(NULL, MOUNT_POINT, NULL, MS_REMOUNT | MS_RDONLY, "");
	return mount(NULL, MOUNT_POINT, NULL, MS_REMOUNT, "");
}

/* A network device's far end, with a frame for it to give. */
static inline int new_tap(void)
{
	struct ifreq request = { .ifr_flags = IFF_TAP | IFF_NO_PI };
	struct sockaddr_in all = { AF_INET, htons(9), { htonl(INADDR_ALLHOSTS_GROUP) } };
	int fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK), sender;

	if (fd < 0 || ioctl(fd, TUNSETIFF, &request))
		return fd;
	request.ifr_flags = IFF_UP | IFF_MULTICAST;
	ioctl(sender = socket(AF_INET, SOCK_DGRAM, 0), SIOCSIFFLAGS, &request);
	setsockopt(sender, SOL_SOCKET, SO_BINDTODEVICE, request.ifr_name, IFNAMSIZ);
	sendto(sender, "", 1, 0, (struct sockaddr *)&all, sizeof(all));
	close(sender);
	return fd;
}

/* As a virtual machine with three queues. Each has buffers, to be filled in the even ones. */
static inline int start_queues(int fd, unsigned long features)
{
	static struct {
		struct vring_desc buffers[4];
		unsigned short available[8];
		unsigned int used[12];
		char data[4][256];
	} queues[3];
	unsigned long memory[] = { 1, (long)queues, sizeof(queues), (long)queues, 0 }, offered = 0;

	if (ioctl(fd, VHOST_SET_OWNER) || ioctl(fd, VHOST_SET_MEM_TABLE, memory))
		return -1;
	ioctl(fd, VHOST_GET_FEATURES, &offered);
	ioctl(fd, VHOST_SET_FEATURES, &(long){ offered & features });
	memset(queues, 0, sizeof(queues));
	for (unsigned int i = 0; i < 3; i++) {
		struct vhost_vring_file kick = { i, eventfd(1, 0) };

		for (unsigned short at = 0; at < 4; at++) {
			queues[i].buffers[at] =
				(struct vring_desc){ (long)queues[i].data[at], 256,
						     i % 2 ? 0 : VRING_DESC_F_WRITE, 0 };
			queues[i].available[2 + at] = queues[i].available[1]++;
		}
		ioctl(fd, VHOST_SET_VRING_NUM, &(struct vhost_vring_state){ i, 4 });
		ioctl(fd, VHOST_SET_VRING_ADDR,
		      &(struct vhost_vring_addr){ i, 0, (long)queues[i].buffers,
						  (long)queues[i].used, (long)queues[i].available,
						  0 });
		ioctl(fd, VHOST_SET_VRING_KICK, &kick);
		close(kick.fd);
	}
	return 0;
}

/* About the one mapped device. Returns its number. */
static inline long ask_mapper(unsigned int command, unsigned int flags, const void *data,
			      size_t size)
{
	static struct {
		struct dm_ioctl header;
		char data[4096];
	} request;
	int fd = open("/dev/mapper/control", O_RDWR), result;

	request.header = (struct dm_ioctl){
		{ DM_VERSION_MAJOR }, sizeof(request), sizeof(request.header), 1, 0, flags,
		.name = "explored"
	};
	memcpy(request.data, data, size);
	result = ioctl(fd, command, &request);
	close(fd);
	return result ? -1 : (long)request.header.dev;
}

static inline int map_device(const char *target, const char *arguments)
{
	struct {
		struct dm_target_spec header;
		char arguments[512];
	} line = { { .length = 8192 }, "" };
	long number = ask_mapper(DM_DEV_CREATE, 0, "", 0);

	snprintf(line.header.target_type, DM_MAX_TYPE_NAME, "%s", target);
	snprintf(line.arguments, sizeof(line.arguments), "%s", arguments);
	if (ask_mapper(DM_TABLE_LOAD, 0, &line, sizeof(line)) < 0 ||
	    ask_mapper(DM_DEV_SUSPEND, 0, "", 0) < 0)
		return -1;
	return open_node("/tmp/mapped", O_RDWR | O_DIRECT, S_IFBLK, number);
}

static inline int message_target(const char *words)
{
	char message[512] = "";

	snprintf(message + sizeof(struct dm_target_msg), 256, "%s", words);
	return ask_mapper(DM_TARGET_MSG, 0, message, sizeof(message)) < 0 ? -1 : 0;
}
