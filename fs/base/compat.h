/* What the oldest systems that we build on lack: GLib 2.56, and the headers of Linux 4.18. The
 * Makefile includes this ahead of every file of the program. Newer systems use these definitions
 * too, so that what runs on a cluster is what the tests have run. */
#pragma once

#include <glib.h>
#include <linux/magic.h>

#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC 0x65735546
#endif

/* Memory with an atomic count of references. A NULL `bytes` gives zeroes. */
void *compat_box_dup(size_t size, const void *bytes);
void *compat_box_acquire(void *box);
void compat_box_release_full(void *box, GDestroyNotify clear);
void compat_box_release(void *box);
size_t compat_box_size(void *box);

#undef g_atomic_rc_box_new
#undef g_atomic_rc_box_new0
#undef g_atomic_rc_box_dup
#undef g_atomic_rc_box_acquire
#define g_atomic_rc_box_new0(type) ((type *)compat_box_dup(sizeof(type), NULL))
#define g_atomic_rc_box_new g_atomic_rc_box_new0
#define g_atomic_rc_box_dup compat_box_dup
#define g_atomic_rc_box_acquire compat_box_acquire
#define g_atomic_rc_box_release_full compat_box_release_full
#define g_atomic_rc_box_release compat_box_release
#define g_atomic_rc_box_get_size compat_box_size

/* The absolute path without "." and "..", by its text alone. It needs a `base`. For a file outside
 * the tree, use path_absolute. */
char *compat_canonicalize_filename(const char *path, const char *base);
#define g_canonicalize_filename compat_canonicalize_filename

void compat_queue_clear_full(GQueue *queue, GDestroyNotify release);
#define g_queue_clear_full compat_queue_clear_full

#define g_utf8_validate_len(text, length, end) g_utf8_validate(text, (gssize)(length), end)
