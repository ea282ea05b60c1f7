// SPDX-License-Identifier: MIT
/*
 * A display driver does little until it has a buffer on a screen. The DRM core checks each step of
 * that, unseen, so the steps are spelt out here. Exploring goes on from each.
 */
#include <libdrm/drm.h>
#include <sys/mman.h>

#include "mutate/mutate.h"

#define WIDTH 640
#define HEIGHT 480
#define BITS_PER_PIXEL 32
#define DEPTH 24
#define PIXEL_CLOCK_KHZ 25175

#define MEMBER(type, member) FIELD_OF(0, struct type, member)
#define MODE(member) MEMBER(drm_mode_crtc, mode.member)

static struct call *add_ioctl(struct program *program, uint32_t command)
{
	struct call call = new_call(DO_IOCTL, command, 0, 0);

	add_call(program, &call, FIRST_RESULT);
	return last_call(program);
}

static void take_output(struct call *call, struct field to, unsigned int maker, struct field from)
{
	set_node(call, (struct node){ to, NODE_OUTPUT, maker, from.buffer, from.offset });
}

/* Each of these returns the index of the call that it adds. */
static unsigned int create_buffer(struct program *program)
{
	struct call *call = add_ioctl(program, DRM_IOCTL_MODE_CREATE_DUMB);

	set_number(call, MEMBER(drm_mode_create_dumb, width), WIDTH);
	set_number(call, MEMBER(drm_mode_create_dumb, height), HEIGHT);
	set_number(call, MEMBER(drm_mode_create_dumb, bpp), BITS_PER_PIXEL);
	return program->count - 1;
}

static unsigned int add_framebuffer(struct program *program, unsigned int buffer)
{
	struct call *call = add_ioctl(program, DRM_IOCTL_MODE_ADDFB);

	set_number(call, MEMBER(drm_mode_fb_cmd, width), WIDTH);
	set_number(call, MEMBER(drm_mode_fb_cmd, height), HEIGHT);
	set_number(call, MEMBER(drm_mode_fb_cmd, bpp), BITS_PER_PIXEL);
	set_number(call, MEMBER(drm_mode_fb_cmd, depth), DEPTH);
	take_output(call, MEMBER(drm_mode_fb_cmd, pitch), buffer,
		    MEMBER(drm_mode_create_dumb, pitch));
	take_output(call, MEMBER(drm_mode_fb_cmd, handle), buffer,
		    MEMBER(drm_mode_create_dumb, handle));
	return program->count - 1;
}

static const struct field first_controller = { 1, sizeof(uint32_t), 0 };
static const struct field first_connector = { 2, sizeof(uint32_t), 0 };

static unsigned int list_resources(struct program *program)
{
	struct call *call = add_ioctl(program, DRM_IOCTL_MODE_GETRESOURCES);

	point_to_new_buffer(call, MEMBER(drm_mode_card_res, crtc_id_ptr), FILL_ZEROS);
	point_to_new_buffer(call, MEMBER(drm_mode_card_res, connector_id_ptr), FILL_ZEROS);
	set_number(call, MEMBER(drm_mode_card_res, count_crtcs), 1);
	set_number(call, MEMBER(drm_mode_card_res, count_connectors), 1);
	return program->count - 1;
}

static void show_frame(struct program *program, unsigned int frame, unsigned int resources)
{
	const struct field across[] = { MODE(hdisplay), MODE(hsync_start), MODE(hsync_end),
					MODE(htotal) };
	const struct field down[] = { MODE(vdisplay), MODE(vsync_start), MODE(vsync_end),
				      MODE(vtotal) };
	struct call *call = add_ioctl(program, DRM_IOCTL_MODE_SETCRTC);

	point_to_new_buffer(call, MEMBER(drm_mode_crtc, set_connectors_ptr), FILL_ZEROS);
	take_output(call, (struct field){ 1, sizeof(uint32_t), 0 }, resources, first_connector);
	set_number(call, MEMBER(drm_mode_crtc, count_connectors), 1);
	take_output(call, MEMBER(drm_mode_crtc, crtc_id), resources, first_controller);
	take_output(call, MEMBER(drm_mode_crtc, fb_id), frame, MEMBER(drm_mode_fb_cmd, fb_id));
	set_number(call, MEMBER(drm_mode_crtc, mode_valid), 1);
	set_number(call, MODE(clock), PIXEL_CLOCK_KHZ);
	for (unsigned int i = 0; i < COUNT(across); i++) {
		set_number(call, across[i], WIDTH + 16 * i);
		set_number(call, down[i], HEIGHT + 16 * i);
	}
}

static void show_cursor(struct program *program, unsigned int buffer, unsigned int resources)
{
	struct call *call = add_ioctl(program, DRM_IOCTL_MODE_CURSOR);

	set_number(call, MEMBER(drm_mode_cursor, flags), DRM_MODE_CURSOR_BO);
	set_number(call, MEMBER(drm_mode_cursor, width), 64);
	set_number(call, MEMBER(drm_mode_cursor, height), 64);
	take_output(call, MEMBER(drm_mode_cursor, crtc_id), resources, first_controller);
	take_output(call, MEMBER(drm_mode_cursor, handle), buffer,
		    MEMBER(drm_mode_create_dumb, handle));
}

static void map_buffer(struct program *program, unsigned int buffer)
{
	struct call *call = add_ioctl(program, DRM_IOCTL_MODE_MAP_DUMB);
	struct call mapping = new_call(DO_MAP, PAGE, 0, PROT_READ);

	take_output(call, MEMBER(drm_mode_map_dumb, handle), buffer,
		    MEMBER(drm_mode_create_dumb, handle));
	take_output(&mapping, argument_field(MAP_OFFSET), program->count - 1,
		    MEMBER(drm_mode_map_dumb, offset));
	add_call(program, &mapping, FIRST_RESULT);
}

void try_display(const struct program *opening)
{
	struct program program;
	unsigned int buffer, frame, resources;

	copy_program(&program, opening);
	map_buffer(&program, create_buffer(&program));
	attempt(&program);

	copy_program(&program, opening);
	buffer = create_buffer(&program);
	frame = add_framebuffer(&program, buffer);
	resources = list_resources(&program);
	show_frame(&program, frame, resources);
	show_cursor(&program, buffer, resources);
	attempt(&program);
}
