/* SPDX-License-Identifier: MIT */
/* A FUSE server, and a mount that it serves. As counterparts.h, which it follows. */

/* A node's number says what it is, and so does the first letter of its name. */
static inline struct fuse_attr attributes_of(unsigned long node)
{
	unsigned int type = node == 1 || node == 'd' ? S_IFDIR : node == 's' ? S_IFLNK : S_IFREG;

	return (struct fuse_attr){ .ino = node, .size = 16384, .mode = type | 0777, .nlink = 1 };
}

/* One file. Returns the length. */
static inline unsigned int list_folder(char *to, int with_attributes)
{
	struct fuse_direntplus entry = { { 'f', .attr = attributes_of('f') },
					 { 'f', 1, 4, S_IFREG >> 12 } };
	unsigned int length = with_attributes ? sizeof(entry) : sizeof(entry.dirent);

	memcpy(to, (char *)(&entry + 1) - length, length);
	strcpy(to + length, "file");
	return length + 8;
}

/* As a file system in which whatever is asked for is there, unless its name ends in "new". */
static inline int reply_to_fuse(int served, char *request, unsigned int features,
				unsigned int open_flags, unsigned int lacking)
{
	static struct {
		struct fuse_out_header header;
		union {
			struct fuse_init_out start;
			struct fuse_entry_out entry;
			struct fuse_attr_out attributes;
			struct fuse_write_out written;
			struct fuse_open_out opened;
			char bytes[1 << 17];
		};
	} out;
	const struct fuse_in_header *in = (const void *)request;
	const char *body = (const char *)(in + 1);
	unsigned int length = 0, error = 0, asked = get(body, 16, 4), node = 'f';

	memset(out.bytes, 0, 4096);
	switch (in->opcode) {
	case FUSE_FORGET:
	case FUSE_BATCH_FORGET:
	case FUSE_INTERRUPT:
	case FUSE_NOTIFY_REPLY:
		return 0;
	case FUSE_INIT:
		out.start = (struct fuse_init_out){ 7, 31, 65536, .max_write = 65536 };
		out.start.flags = ((struct fuse_init_in *)body)->flags & features;
		out.start.max_background = out.start.max_pages = out.start.flags ? 16 : 0;
		length = sizeof(out.start);
		break;
	case FUSE_LOOKUP:
		error = strstr(body, "new") ? ENOENT : 0;
		/* fall through */
	case FUSE_MKDIR:
	case FUSE_SYMLINK:
	case FUSE_LINK:
	case FUSE_MKNOD:
	case FUSE_CREATE:
		node = in->opcode == FUSE_MKDIR	    ? 'd'
		       : in->opcode <= FUSE_SYMLINK ? (unsigned char)*body
						    : node;
		out.entry = (struct fuse_entry_out){ node, .attr = attributes_of(node) };
		length = sizeof(out.entry) +
			 (in->opcode == FUSE_CREATE) * sizeof(struct fuse_open_out);
		break;
	case FUSE_GETATTR:
	case FUSE_SETATTR:
		out.attributes.attr = attributes_of(in->nodeid);
		length = sizeof(out.attributes);
		break;
	case FUSE_OPEN:
	case FUSE_OPENDIR:
		out.opened.open_flags = open_flags;
		length = sizeof(out.opened);
		break;
	case FUSE_READDIR:
	case FUSE_READDIRPLUS:
		length = get(body, 8, 8) ? 0
					 : list_folder(out.bytes, in->opcode == FUSE_READDIRPLUS);
		break;
	case FUSE_GETLK:
		length = sizeof(struct fuse_lk_out);
		break;
	case FUSE_COPY_FILE_RANGE:
		out.written.size = ((struct fuse_copy_file_range_in *)body)->len;
		length = sizeof(out.written);
		break;
	case FUSE_READ:
		length = asked % sizeof(out.bytes);
		break;
	case FUSE_WRITE:
		out.written.size = asked;
		length = sizeof(out.written);
		break;
	case FUSE_READLINK:
		length = strlen(strcpy(out.bytes, "file"));
		break;
	case FUSE_STATFS:
		length = sizeof(struct fuse_statfs_out);
		break;
	case FUSE_IOCTL:
		length = sizeof(struct fuse_ioctl_out) + ((struct fuse_ioctl_in *)body)->out_size;
		break;
	case FUSE_GETXATTR:
	case FUSE_LISTXATTR:
	case FUSE_POLL:
	case FUSE_LSEEK:
		length = 8;
		/* fall through */
	default:
		error = lacking;
	}
	out.header.len = sizeof(out.header) + (error ? 0 : length);
	out.header.error = -error;
	out.header.unique = in->unique;
	return write(served, &out, out.header.len);
}

/* The server offers `features`, and gives the error `lacking` for each request that it may lack. */
static inline int mount_served(const char *type, const char *more_options, unsigned int features,
			       unsigned int open_flags, unsigned int lacking)
{
	static char request[1 << 18];
	int served = open("/dev/fuse", O_RDWR);
	char options[512];

	snprintf(options, sizeof(options), "fd=%d,rootmode=40000,user_id=0,group_id=0,%s", served,
		 more_options);
	mkdir(MOUNT_POINT, 0700);
	if (mount(IMAGE_DISK, MOUNT_POINT, type, 0, options))
		return close(served), -1;
	for (int is_server = fork_server(served); is_server;) {
		await_request(request, sizeof(request));
		reply_to_fuse(0, request, features, open_flags, lacking);
	}
	keep_as_far_end(served, served);
	mount("fusectl", SERVED_MOUNTS, "fusectl", 0, "");
	/* The lowest free number is the one that `served` had. */
	return open(MOUNT_POINT, O_RDONLY);
}
