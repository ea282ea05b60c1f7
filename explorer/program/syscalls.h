/* SPDX-License-Identifier: MIT */
/*
 * What each call of a program does. The executor compiles these expressions, and a reproducer has
 * them as text, with values in place of the names. Functions that are not the C library's are in
 * the headers that exec/library.h includes.
 *
 *   fd                      argument 0
 *   first, second, third    arguments 1 to 3
 *   size, flags, command    argument 1, written as such
 *   data, address, control  buffers 0 to 2
 *   text, label             the blobs of buffers 0 and 1
 *   has_star                whether the text is a pattern
 *
 * A reproducer has only the branch that `NAME ? ... : ...` takes. Saved programs go by these names.
 */
#ifndef PROGRAM_SYSCALLS_H
#define PROGRAM_SYSCALLS_H

enum syscall_trait {
	TAKES_FD = 1,
	HAS_SIZE = 2, /* of buffer 0 */
	SENDS_DATA = 4,
	MAY_MAKE_FD = 8,
	TAKES_WORDS = 16, /* the driver parses its text */
	SETS_UP = 32,	  /* later calls need it, though they take nothing from it */
	ONLY_LOOKS = 64,  /* the kernel changes nothing for it that closing does not undo */
	IS_32_BIT = 128,
	FILLS = TAKES_FD | HAS_SIZE,
	SENDS = FILLS | SENDS_DATA,
	MAKES_FD = MAY_MAKE_FD | ONLY_LOOKS,
	LOOKS = FILLS | ONLY_LOOKS,
	MAKES_DISK = MAY_MAKE_FD | TAKES_WORDS | SETS_UP,
};

/* clang-format off */
#define SYSCALLS(X) \
X(OPEN, MAKES_FD, second ? open_node(text, flags, second, third) : has_star ? open(first_match(text), flags | O_NOCTTY) : open(text, flags | O_NOCTTY, 0600)) \
X(SOCKET, MAKES_FD, socket(first, second | SOCK_NONBLOCK, third)) \
X(MAKE_FILE, MAKES_FD, new_file()) \
X(MAKE_EVENTFD, MAKES_FD, eventfd(0, EFD_NONBLOCK)) \
X(MAKE_PIPE, MAKES_FD, new_pipe(first)) \
X(MAKE_PAIR, MAKES_FD, new_pair(first, second)) \
X(MAKE_TAP, MAY_MAKE_FD, new_tap()) \
X(MAKE_SERVED, MAY_MAKE_FD, new_served_socket()) \
X(FIND_FAMILY, ONLY_LOOKS, family_id(text)) \
X(FIND_LINK, ONLY_LOOKS, if_nametoindex(text)) \
X(NAME_NEWEST_LINK, HAS_SIZE | ONLY_LOOKS, name_newest_link(data)) \
X(READ, LOOKS, second ? pread(fd, data, size, second) : read(fd, data, size)) \
X(WRITE, SENDS, second ? pwrite(fd, data, size, second) : write(fd, data, size)) \
X(READ_PARTS, LOOKS, preadv2(fd, halves_of(data, size), 2, -1, RWF_DSYNC)) \
X(WRITE_PARTS, SENDS, pwritev2(fd, halves_of(data, size), 2, -1, RWF_DSYNC)) \
X(SPLICE_OUT, LOOKS, splice_out(fd, size)) \
X(SPLICE_IN, SENDS, splice_in(fd, data, size)) \
X(ASK_FOR_SIGNALS, TAKES_FD, fcntl(fd, F_SETFL, O_ASYNC | O_NONBLOCK)) \
X(SEEK, TAKES_FD, lseek(fd, first, second)) \
X(POLL, TAKES_FD | ONLY_LOOKS, poll(&(struct pollfd){ fd, POLLIN | POLLOUT | POLLPRI, 0 }, 1, 0)) \
X(MAP, TAKES_FD, map_and_read(fd, first, second, third)) \
X(IOCTL, TAKES_FD | MAY_MAKE_FD, ioctl(fd, command, second)) \
X(IOCTL_32, TAKES_FD | MAY_MAKE_FD | IS_32_BIT, ioctl_32(fd, command, (long)second)) \
X(READ_32, LOOKS | IS_32_BIT, read_32(fd, data, size)) \
X(WRITE_32, SENDS | IS_32_BIT, write_32(fd, data, size)) \
X(SET_OPTION_32, SENDS | IS_32_BIT, setsockopt_32(fd, second, third, data, size)) \
X(GET_OPTION_32, LOOKS | IS_32_BIT, getsockopt_32(fd, second, third, data, size)) \
X(SYNC, TAKES_FD, fsync(fd)) \
X(LIST, LOOKS, syscall(SYS_getdents64, fd, data, size)) \
X(CLOSE, TAKES_FD, close(fd)) \
X(RENUMBER, TAKES_FD, with_known_number(fd)) \
X(SET_OPTION, SENDS | MAY_MAKE_FD, setsockopt(fd, second, third, data, size)) \
X(GET_OPTION, LOOKS | MAY_MAKE_FD, getsockopt(fd, second, third, data, &(socklen_t){ size })) \
X(BIND, FILLS, bind(fd, (struct sockaddr *)data, size)) \
X(CONNECT, FILLS, connect(fd, (struct sockaddr *)data, size)) \
X(LISTEN, TAKES_FD, listen(fd, 1)) \
X(ACCEPT, TAKES_FD | MAY_MAKE_FD, accept(fd, NULL, NULL)) \
X(SEND, SENDS | MAY_MAKE_FD, third ? sendto(fd, data, size, second, (struct sockaddr *)address, third) : send(fd, data, size, second)) \
X(SEND_CONTROL, SENDS | MAY_MAKE_FD, send_control(fd, data, size, second, address, third, control)) \
X(RECEIVE, FILLS | MAY_MAKE_FD, receive(fd, data, size, second)) \
X(GET_NAME, LOOKS, getsockname(fd, (struct sockaddr *)data, &(socklen_t){ size })) \
X(GET_PEER, LOOKS, getpeername(fd, (struct sockaddr *)data, &(socklen_t){ size })) \
X(SHUT_DOWN, TAKES_FD, shutdown(fd, SHUT_RDWR)) \
X(SEND_FROM_FAR_END, SENDS, send(far_end(fd), data, size, MSG_DONTWAIT)) \
X(WRITE_FROM_FAR_END, SENDS, write(far_end(fd), data, size)) \
X(TYPE_AT_PEER, SENDS, type_at_peer(fd, data, size)) \
X(MOUNT, MAKES_DISK, mount_disk(label, first, text)) \
X(MOUNT_SERVED, MAKES_DISK, mount_served(label, text, first, second, third)) \
X(REMOUNT, TAKES_FD, remount()) \
X(SYNC_ALL, TAKES_FD, syncfs(fd)) \
X(MAKE_FIFO, 0, mknod(text, S_IFIFO | 0600, 0)) \
X(CHECK_ACCESS, ONLY_LOOKS, access(text, R_OK | W_OK)) \
X(EXCHANGE, 0, renameat2(AT_FDCWD, text, AT_FDCWD, label, RENAME_EXCHANGE)) \
X(MAKE_FOLDER, 0, mkdir(text, 0700)) \
X(REMOVE, 0, remove(text)) \
X(RENAME, 0, rename(text, label)) \
X(LINK, 0, link(text, label)) \
X(SYMLINK, 0, symlink(text, label)) \
X(READ_LINK, ONLY_LOOKS, readlink(text, (char[4096]){ 0 }, 4096)) \
X(TRUNCATE, TAKES_FD, ftruncate(fd, first)) \
X(ALLOCATE, TAKES_FD, fallocate(fd, second, third, first)) \
X(CHANGE_MODE, TAKES_FD, fchmod(fd, first)) \
X(CHANGE_OWNER, TAKES_FD, fchown(fd, first, first)) \
X(CHANGE_TIMES, TAKES_FD, futimens(fd, NULL)) \
X(LOCK_FILE, TAKES_FD, flock(fd, LOCK_EX | LOCK_NB)) \
X(LOCK_RANGE, TAKES_FD, fcntl(fd, first ? F_OFD_SETLK : F_OFD_GETLK, &(struct flock){ .l_type = F_WRLCK })) \
X(COPY_RANGE, TAKES_FD, copy_file_range(fd, &(off_t){ 0 }, fd, &(off_t){ second }, first, 0)) \
X(DIRTY_MAPPING, TAKES_FD, dirty_mapping(fd)) \
X(DROP_CACHE, TAKES_FD, posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED)) \
X(REOPEN_BY_HANDLE, TAKES_FD, reopen_by_handle(fd)) \
X(STATUS, LOOKS, fstat(fd, (struct stat *)data)) \
X(FILE_SYSTEM_STATUS, LOOKS, fstatfs(fd, (struct statfs *)data)) \
X(SET_ATTRIBUTE, SENDS, fsetxattr(fd, label, data, size, second)) \
X(GET_ATTRIBUTE, LOOKS, fgetxattr(fd, label, data, size)) \
X(LIST_ATTRIBUTES, LOOKS, flistxattr(fd, data, size)) \
X(REMOVE_ATTRIBUTE, TAKES_FD, fremovexattr(fd, label)) \
X(DESCRIBE, LOOKS, read_fdinfo(fd, data, size)) \
X(MAP_DEVICE, MAKES_DISK, map_device(label, text)) \
X(ASK_MAPPER, TAKES_FD, ask_mapper(command, second, "", 0)) \
X(MESSAGE_TARGET, TAKES_FD | TAKES_WORDS, message_target(text)) \
X(START_QUEUES, TAKES_FD, start_queues(fd, first)) \
X(AWAIT_WORKERS, TAKES_FD, await_workers(text)) \
X(ANSWER, HAS_SIZE | SETS_UP, answer(data, size)) \
X(LIE, HAS_SIZE | SETS_UP, lie(data, size)) \
X(PROBE, SETS_UP, probe_device(text, first)) \
X(INTERRUPT, 0, interrupt()) \
X(CHANGE, 0, change((char *)first, third, second)) \
X(UNLOAD, 0, syscall(SYS_delete_module, text, O_NONBLOCK)) \
X(LOAD, 0, load_module(text, address))
/* clang-format on */

#define AS_ENUMERATOR(name, ...) DO_##name,
enum syscall {
	SYSCALLS(AS_ENUMERATOR)
};

#endif
