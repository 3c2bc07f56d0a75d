/* A staged write: the bytes that a program has written to a file of the mount, and whether the
 * network has them. The caller keeps threads apart.
 *
 * 1. A commit that succeeds has stored every byte. After one that fails they are still owed.
 * 2. Every commit takes the bytes for complete, since nobody can know whether more will follow. If
 *    more do, the next commit leaves the network as a single one would have.
 * 3. Only the death of the writer or of the daemon holds a part back, or a death that could not
 *    have been seen.
 * 4. What is still owed at the end is reported as lost. What a commit has stored stays. */
#pragma once

#include "edit/inherited.h"
#include "staging/buffer.h"

enum staged_state {
    STAGED_CLEAN,    /* the network has every byte */
    STAGED_DIRTY,    /* it has not, and no caller has been told so */
    STAGED_FAILED,   /* a commit has failed and said so; the next one tries again */
    STAGED_HELD,     /* the writer was killed; its unfinished part waits for a further write */
    STAGED_REJECTED, /* a write has failed; so does every call, until the file is emptied */
};

/* Why the bytes stop where they do. */
enum ending {
    ENDING_CLOSED,  /* close, fsync or a synchronous write */
    ENDING_CUT_OFF, /* the daemon ends while the file is open */
    ENDING_KILLED,
    ENDING_UNSEEN, /* a close, by a process that may as well have been killed */
};

struct staged_write;

/* What differs between the kinds of writable file. Only `commit` is required. */
struct staged_kind {
    /* Fails if the file cannot be written at present. */
    bool (*start)(struct staged_write *staged);
    /* Before bytes from `offset` on are changed, and may refuse that. `bytes` is NULL when the file
     * is truncated there. */
    bool (*change)(struct staged_write *staged, uint64_t offset, size_t size, const char *bytes);
    /* `base` is NULL, or the version that must still be stored. `*stored` may get the new one. */
    bool (*commit)(struct staged_write *staged, enum ending ending, const struct content *base,
                   struct content **stored);
    void (*clear)(struct staged_write *staged);
};

extern const struct staged_kind staged_file, staged_table;

struct staged_write {
    const struct staged_kind *kind;
    enum staged_state state;
    struct failure failure; /* why it is FAILED, HELD or REJECTED */
    struct view *view;
    struct node *node; /* NULL for a scratch or removed file, which owes the network nothing */
    struct buffer *buffer;
    struct content *base; /* the latest version that it has read or stored, or NULL */
    bool replaces;        /* the bytes owe nothing to what is stored */
    bool has_committed;
    bool is_stream; /* the bytes are rows to append, and not the file's content */
    bool was_opened_to_append;

    /* Of a stored or scratch file: what is to be stored with the bytes. */
    bsb_file_attributes attributes; /* owns its texts */
    struct inherited_metadata *inherited;
    bool must_be_new;

    struct table_reader *reader; /* of a generated file */
};

/* Whether a descriptor with these flags appends rows, and so needs no copy of the content. */
bool staged_would_stream(const struct node *node, int flags);

/* `base` is sized, or NULL to start empty. `flags` are those of open(2). With O_CREAT the file is
 * new. */
struct staged_write *staged_new(struct view *view, const struct node *node, struct content *base,
                                int flags);
void staged_free(struct staged_write *staged);

/* `offset` may be IO_HERE, for the end. */
bool staged_write(struct staged_write *staged, uint64_t offset, size_t size, const char *bytes);
bool staged_truncate(struct staged_write *staged, uint64_t size);

bool staged_commit(struct staged_write *staged, enum ending ending);

/* Stores a scratch file as `node`, to which further writes then go. Otherwise nothing changes. */
bool staged_store_as(struct staged_write *staged, const struct node *node);
/* After a stored file was renamed or removed (NULL), or has got other attributes. `stored` may be
 * NULL. */
void staged_follow(struct staged_write *staged, const struct node *node, struct content *stored);

/* staged_file.c. They are stored with the next commit. */
void staged_set_attributes(struct staged_write *staged, const bsb_file_attributes *attributes);
