/* SPDX-License-Identifier: MIT */
/* Gives each program the same disk to mount, whatever the last one has made of it. */
#ifndef EXEC_IMAGE_H
#define EXEC_IMAGE_H

void save_image(void); /* once in a guest */
void restore_image(void);

#endif
