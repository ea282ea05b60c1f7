// SPDX-License-Identifier: MIT
/*
 * Where a subsystem of the kernel's dispatches an ioctl, the driver never compares its number, so
 * the numbers come from the kernel's own headers.
 */
#include <errno.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/hdreg.h>
#include <linux/hidraw.h>
#include <linux/input.h>
#include <linux/rtc.h>
#include <linux/serial.h>
#include <linux/vhost.h>
#include <linux/videodev2.h>
#include <string.h>
#include <sys/ioctl.h>

#include "mutate/mutate.h"

#define DRM_COMMANDS 0xd0
#define DRM_ARGUMENT_BYTES 256
#define GET_FEATURE HIDIOCGFEATURE(8)
#define SET_FEATURE HIDIOCSFEATURE(8)

static const uint32_t video_commands[] = {
	VIDIOC_QUERYCAP,
	VIDIOC_ENUM_FMT,
	VIDIOC_G_FMT,
	VIDIOC_S_FMT,
	VIDIOC_TRY_FMT,
	VIDIOC_REQBUFS,
	VIDIOC_CREATE_BUFS,
	VIDIOC_QUERYBUF,
	VIDIOC_PREPARE_BUF,
	VIDIOC_QBUF,
	VIDIOC_EXPBUF,
	VIDIOC_STREAMON,
	VIDIOC_DQBUF,
	VIDIOC_STREAMOFF,
	VIDIOC_G_FBUF,
	VIDIOC_S_FBUF,
	VIDIOC_OVERLAY,
	VIDIOC_G_PARM,
	VIDIOC_S_PARM,
	VIDIOC_G_STD,
	VIDIOC_S_STD,
	VIDIOC_ENUMSTD,
	VIDIOC_QUERYSTD,
	VIDIOC_ENUMINPUT,
	VIDIOC_G_INPUT,
	VIDIOC_S_INPUT,
	VIDIOC_ENUMOUTPUT,
	VIDIOC_G_OUTPUT,
	VIDIOC_S_OUTPUT,
	VIDIOC_QUERYCTRL,
	VIDIOC_QUERY_EXT_CTRL,
	VIDIOC_QUERYMENU,
	VIDIOC_G_CTRL,
	VIDIOC_S_CTRL,
	VIDIOC_G_EXT_CTRLS,
	VIDIOC_S_EXT_CTRLS,
	VIDIOC_TRY_EXT_CTRLS,
	VIDIOC_G_TUNER,
	VIDIOC_S_TUNER,
	VIDIOC_G_AUDIO,
	VIDIOC_S_AUDIO,
	VIDIOC_ENUMAUDIO,
	VIDIOC_G_AUDOUT,
	VIDIOC_S_AUDOUT,
	VIDIOC_ENUMAUDOUT,
	VIDIOC_G_EDID,
	VIDIOC_S_EDID,
	VIDIOC_G_MODULATOR,
	VIDIOC_S_MODULATOR,
	VIDIOC_G_FREQUENCY,
	VIDIOC_S_FREQUENCY,
	VIDIOC_ENUM_FREQ_BANDS,
	VIDIOC_S_HW_FREQ_SEEK,
	VIDIOC_CROPCAP,
	VIDIOC_G_CROP,
	VIDIOC_S_CROP,
	VIDIOC_G_SELECTION,
	VIDIOC_S_SELECTION,
	VIDIOC_G_JPEGCOMP,
	VIDIOC_S_JPEGCOMP,
	VIDIOC_G_SLICED_VBI_CAP,
	VIDIOC_LOG_STATUS,
	VIDIOC_ENUM_FRAMESIZES,
	VIDIOC_ENUM_FRAMEINTERVALS,
	VIDIOC_G_ENC_INDEX,
	VIDIOC_ENCODER_CMD,
	VIDIOC_TRY_ENCODER_CMD,
	VIDIOC_DECODER_CMD,
	VIDIOC_TRY_DECODER_CMD,
	VIDIOC_S_DV_TIMINGS,
	VIDIOC_G_DV_TIMINGS,
	VIDIOC_ENUM_DV_TIMINGS,
	VIDIOC_QUERY_DV_TIMINGS,
	VIDIOC_DV_TIMINGS_CAP,
	VIDIOC_SUBSCRIBE_EVENT,
	VIDIOC_DQEVENT,
	VIDIOC_UNSUBSCRIBE_EVENT,
};

/* Terminals, disks, clocks, input devices, files and HID devices. */
static const uint32_t device_commands[] = {
	TCGETS,	       TCSETS,	     TCSBRK,	  TCFLSH,	 TCXONC,	  TIOCMGET,
	TIOCMSET,      TIOCGSERIAL,  TIOCSSERIAL, TIOCGICOUNT,	 TIOCOUTQ,	  TIOCSWINSZ,
	FIONREAD,      HDIO_GETGEO,  BLKFLSBUF,	  BLKROSET,	 BLKDISCARD,	  RTC_RD_TIME,
	RTC_SET_TIME,  RTC_ALM_READ, EVIOCSFF,	  EVIOCGKEYCODE, FS_IOC_GETFLAGS, FS_IOC_SETFLAGS,
	FS_IOC_FIEMAP, GET_FEATURE,  SET_FEATURE,
};

static bool is_opened_from(const struct program *program, struct node descriptor,
			   const char *prefix)
{
	const struct call *maker = &program->calls[descriptor.call];

	return maker->syscall == DO_OPEN && strncmp(maker->text, prefix, strlen(prefix)) == 0;
}

static bool is_video(const struct program *program, struct node descriptor)
{
	static const char *const nodes[] = { "/dev/video", "/dev/vbi", "/dev/radio", "/dev/swradio",
					     "/dev/v4l-" };

	for (unsigned int i = 0; i < COUNT(nodes); i++)
		if (is_opened_from(program, descriptor, nodes[i]))
			return true;
	return false;
}

static long try_ioctl(const struct program *program, struct node descriptor, uint32_t command,
		      enum fill fill, uint64_t first_words)
{
	struct call call = new_call(DO_IOCTL, command, 0, 0);

	call.fills[0] = fill;
	if (first_words)
		set_number(&call, (struct field){ 0, sizeof(first_words), 0 }, first_words);
	return try_call(program, descriptor, call).result;
}

/* V4L2 checks a buffer's type, which is the first member or the second, and is 1 or 2. */
static void try_video_command(const struct program *program, struct node descriptor,
			      uint32_t command)
{
	static const uint64_t first_words[] = {
		1, 2, 1ULL << 32, 2ULL << 32, 2ULL << 32 | 2, 1ULL << 32 | 2
	};

	if (try_ioctl(program, descriptor, command, FILL_ZEROS, 0) == -ENOTTY)
		return;
	for (unsigned int i = 0; i < COUNT(first_words); i++) {
		try_ioctl(program, descriptor, command, FILL_ZEROS, first_words[i]);
		try_ioctl(program, descriptor, command, FILL_ONES, first_words[i]);
	}
}

static void try_drm_commands(const struct program *program, struct node descriptor)
{
	for (uint32_t number = 0; number < DRM_COMMANDS; number++) {
		uint32_t command = _IOC(_IOC_READ | _IOC_WRITE, 'd', number, DRM_ARGUMENT_BYTES);

		try_ioctl(program, descriptor, command, FILL_POINTERS, 0);
		try_ioctl(program, descriptor, command, FILL_ZEROS, 0);
	}
	try_display(program);
}

/* The vhost core wants an owner, memory and rings before any of its drivers does a thing. */
static void try_with_queues(const struct program *program, struct node descriptor)
{
	static const uint64_t features[] = { 0, ~(1ULL << VIRTIO_F_ACCESS_PLATFORM |
						  1ULL << VHOST_F_LOG_ALL) };
	struct program started;

	for (unsigned int i = 0; i < COUNT(features); i++) {
		struct call starting = new_call(DO_START_QUEUES, features[i], 0, 0);

		copy_program(&started, program);
		add_call(&started, &starting, descriptor);
		try_first_calls(&started, descriptor);
	}
}

void try_subsystem_ioctls(const struct program *program, struct node descriptor)
{
	bool is_bare = program->count == 1;

	/* A longer program meets these again as entries of the corpus, unless it made the file. */
	if (!set_mark(MARK_TRIED, mix(request_of(&program->calls[descriptor.call]), DO_IOCTL)) &&
	    !is_bare)
		return;
	if (is_bare && is_video(program, descriptor))
		for (unsigned int i = 0; i < COUNT(video_commands); i++)
			try_video_command(program, descriptor, video_commands[i]);
	else if (is_bare && is_opened_from(program, descriptor, "/dev/dri/"))
		try_drm_commands(program, descriptor);
	else if (is_bare && is_opened_from(program, descriptor, "/dev/vhost-"))
		try_with_queues(program, descriptor);
	else if (is_opened_from(program, descriptor, "/") &&
		 !is_opened_from(program, descriptor, "/sys/"))
		for (unsigned int i = 0; i < COUNT(device_commands); i++)
			try_ioctl(program, descriptor, device_commands[i], FILL_ZEROS, 0);
}

void try_subsystem_sequels(const struct program *program, struct node descriptor)
{
	if (is_video(program, descriptor))
		try_ioctl(program, descriptor, VIDIOC_DQEVENT, FILL_ZEROS, 0);
}
