// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exec/image.h"
#include "exec/session.h"

#define SAVED_IMAGE IMAGE_FILE ".saved"

/* Nearly all of an image is holes. */
static void copy_sparse(const char *source, const char *target)
{
	int from = open(source, O_RDONLY), to = open(target, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	bool is_copying = ftruncate(to, lseek(from, 0, SEEK_END)) == 0;

	for (off_t at = 0; is_copying && (at = lseek(from, at, SEEK_DATA)) >= 0;)
		is_copying = lseek(to, at, SEEK_SET) == at &&
			     sendfile(to, from, &at, lseek(from, at, SEEK_HOLE) - at) > 0;
	/* So that any write shows, however soon it comes. */
	futimens(to, (struct timespec[2]){});
	close(from);
	close(to);
}

void save_image(void)
{
	if (access(SAVED_IMAGE, F_OK) && access(IMAGE_FILE, F_OK) == 0)
		copy_sparse(IMAGE_FILE, SAVED_IMAGE);
}

/* One that a superblock still holds is left alone, or its driver would see it change. */
void restore_image(void)
{
	int disk = open(IMAGE_DISK, O_RDONLY | O_EXCL);
	struct stat status;

	if (disk < 0)
		return;
	if (ioctl(disk, BLKFLSBUF) == 0 && stat(IMAGE_FILE, &status) == 0 && status.st_mtime &&
	    access(SAVED_IMAGE, F_OK) == 0)
		copy_sparse(SAVED_IMAGE, IMAGE_FILE);
	close(disk);
}
