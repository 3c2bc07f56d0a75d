#include "mount/inode.h"

#include "base/hash.h"
#include "base/interrupt.h"
#include "mount/access.h"

#include <signal.h>

enum { BLOCK_BYTES = 512, WRITTEN_SIZES_BYTES = 1 << 20 };

static void inode_free(void *item)
{
    struct inode *inode = item;
    g_clear_pointer(&inode->staged, staged_free);
    g_clear_pointer(&inode->content, content_unref);
    g_clear_pointer(&inode->node, node_unref);
    pthread_rwlock_destroy(&inode->lock);
    g_free(inode->path);
    g_free(inode);
}

static void init_fair_lock(pthread_rwlock_t *lock)
{
    pthread_rwlockattr_t fair;
    pthread_rwlockattr_init(&fair);
    pthread_rwlockattr_setkind_np(&fair, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    pthread_rwlock_init(lock, &fair);
}

void inodes_init(struct mount *mount)
{
    init_fair_lock(&mount->folders);
    pthread_mutex_init(&mount->mutex, NULL);
    mount->written = cache_new(WRITTEN_SIZES_BYTES);
    mount->taken = g_hash_table_new(NULL, NULL);
    mount->inodes = g_hash_table_new_full(NULL, NULL, inode_free, NULL);
    mount->by_path = g_hash_table_new(g_str_hash, g_str_equal);
    mount->unstored = g_hash_table_new(NULL, NULL);
    mount->handles = g_hash_table_new(NULL, NULL);
    mount->reserved = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    mount->read = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    mount->emptied = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(Node) root = node_root();
    mount->root = inode_new(mount, "", root, 0755);
}

uint64_t handle_keep(struct mount *mount, void *handle, GDestroyNotify abandon)
{
    LOCKED(mount);
    g_hash_table_insert(mount->handles, handle, abandon);
    return (uintptr_t)handle;
}

void handle_forget(struct mount *mount, void *handle)
{
    LOCKED(mount);
    g_hash_table_remove(mount->handles, handle);
}

static void abandon_handle(void *handle, void *abandon, void *user)
{
    ((GDestroyNotify)abandon)(handle);
}

void handles_abandon(struct mount *mount)
{
    g_hash_table_foreach(mount->handles, abandon_handle, NULL);
}

void inodes_clear(struct mount *mount)
{
    g_hash_table_unref(mount->read);
    g_hash_table_unref(mount->emptied);
    g_hash_table_unref(mount->handles);
    g_hash_table_unref(mount->reserved);
    g_hash_table_unref(mount->unstored);
    g_hash_table_unref(mount->by_path);
    g_hash_table_unref(mount->inodes);
    g_hash_table_unref(mount->taken);
    cache_free(mount->written);
    pthread_mutex_destroy(&mount->mutex);
    pthread_rwlock_destroy(&mount->folders);
}

static uint64_t number_of(const struct mount *mount, const char *path)
{
    const struct inode *current = g_hash_table_lookup(mount->by_path, path);
    if (current)
        return current->attributes.st_ino;
    uint64_t number = 0;
    do
        number = hash_text(number, path) >> 1;
    while (g_hash_table_contains(mount->taken, GSIZE_TO_POINTER(number)));
    return number;
}

/* Several versions of a file can each take the same number. */
static void count_takers(struct inode *inode, bool takes)
{
    void *number = GSIZE_TO_POINTER(inode->attributes.st_ino);
    GHashTable *taken = inode->mount->taken;
    int takers = GPOINTER_TO_INT(g_hash_table_lookup(taken, number)) + takes - inode->owns_number;
    inode->owns_number = takes;
    if (takers)
        g_hash_table_insert(taken, number, GINT_TO_POINTER(takers));
    else
        g_hash_table_remove(taken, number);
}

struct inode *inode_new(struct mount *mount, const char *path, struct node *node, unsigned mode)
{
    struct inode *inode = g_new(struct inode, 1);
    *inode =
        (struct inode){mount,
                       node && node->row->live,
                       !node || node->row->children || node_role(node) != ROLE_NONE,
                       node && node->row->children && !strchr(path, '/'),
                       node && node->row->children && node->row->children->role == ROLE_STORED_FILE,
                       .references = 1,
                       .path = g_strdup(path),
                       .node = node ? node_ref(node) : NULL};
    init_fair_lock(&inode->lock);
    LOCKED(mount);
    inode->attributes = (struct stat){
        .st_ino = number_of(mount, path),
        .st_mode = (node ? row_type(node->row) : S_IFREG) | mode,
        .st_nlink = 1,
        .st_uid = getuid(),
        .st_gid = getgid(),
        .st_blksize = node && node->row->children ? BEST_LIST_BYTES : BEST_READ_BYTES,
        .st_mtim = timespec_of(g_get_real_time() * 1000),
    };
    count_takers(inode,
                 g_hash_table_contains(mount->taken, GSIZE_TO_POINTER(inode->attributes.st_ino)));
    g_hash_table_add(mount->inodes, inode);
    return inode;
}

struct inode *inode_find(struct mount *mount, const char *path)
{
    LOCKED(mount);
    struct inode *inode = g_hash_table_lookup(mount->by_path, path);
    if (inode)
        inode->references++;
    return inode;
}

struct inode *inode_ref(struct inode *inode)
{
    LOCKED(inode->mount);
    inode->references++;
    return inode;
}

static void unname(struct inode *inode)
{
    if (g_hash_table_lookup(inode->mount->by_path, inode->path) == inode)
        g_hash_table_remove(inode->mount->by_path, inode->path);
}

void inode_forget(struct inode *inode, uint64_t references)
{
    struct mount *mount = inode->mount;
    pthread_mutex_lock(&mount->mutex);
    inode->references -= references;
    bool last = !inode->references;
    if (last) {
        unname(inode);
        count_takers(inode, false);
        g_hash_table_steal(mount->inodes, inode);
    }
    pthread_mutex_unlock(&mount->mutex);
    if (last)
        inode_free(inode);
}

void inode_unref(struct inode *inode)
{
    inode_forget(inode, 1);
}

bool inode_publish(struct inode *inode, const struct inode *expected)
{
    LOCKED(inode->mount);
    if (g_hash_table_lookup(inode->mount->by_path, inode->path) != expected)
        return false;
    g_hash_table_replace(inode->mount->by_path, inode->path, inode);
    return true;
}

bool inode_is_current(struct inode *inode, const char *path)
{
    LOCKED(inode->mount);
    return g_hash_table_lookup(inode->mount->by_path, path) == inode;
}

void inode_retire(struct inode *inode, bool removed)
{
    inode_set_unstored(inode, false);
    LOCKED(inode->mount);
    unname(inode);
    if (removed) {
        inode->attributes.st_nlink = 0;
        count_takers(inode, true);
    }
}

void inode_outdate(struct inode *inode)
{
    inode_retire(inode, false);
    LOCKED(inode->mount);
    /* Another program may have removed a stored file, and made another. */
    if (inode->opens && !inode_is_generated(inode))
        count_takers(inode, true);
}

static void set_path(struct inode *inode, const char *path, bool is_current)
{
    unname(inode);
    if (!same(inode->path, path))
        count_takers(inode, true);
    g_free(inode->path);
    inode->path = g_strdup(path);
    if (is_current)
        g_hash_table_replace(inode->mount->by_path, inode->path, inode);
}

void inode_move(struct inode *inode, const char *path)
{
    LOCKED(inode->mount);
    set_path(inode, path, true);
}

void inode_set_path(struct inode *inode, const char *path)
{
    LOCKED(inode->mount);
    set_path(inode, path, g_hash_table_lookup(inode->mount->by_path, inode->path) == inode);
}

bool inode_is_unstored(struct inode *inode)
{
    LOCKED(inode->mount);
    return g_hash_table_contains(inode->mount->unstored, inode);
}

/* The caller has a reference, so this never drops the last one. */
void inode_set_unstored(struct inode *inode, bool unstored)
{
    LOCKED(inode->mount);
    if (unstored)
        inode->references += (unsigned)g_hash_table_add(inode->mount->unstored, inode);
    else
        inode->references -= (unsigned)g_hash_table_remove(inode->mount->unstored, inode);
}

GPtrArray *inodes_unstored_in(struct mount *mount, const char *directory)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    LOCKED(mount);
    GHashTableIter each;
    g_hash_table_iter_init(&each, mount->unstored);
    for (void *item; g_hash_table_iter_next(&each, &item, NULL);) {
        const char *path = ((struct inode *)item)->path;
        g_autofree char *parent = g_path_get_dirname(path);
        if (same(parent, *directory ? directory : "."))
            g_ptr_array_add(names, g_path_get_basename(path));
    }
    return names;
}

GPtrArray *inodes_below(struct mount *mount, const char *path)
{
    GPtrArray *below = g_ptr_array_new_with_free_func((GDestroyNotify)inode_unref);
    size_t length = strlen(path);
    LOCKED(mount);
    GHashTableIter each;
    g_hash_table_iter_init(&each, mount->inodes);
    for (void *item; g_hash_table_iter_next(&each, &item, NULL);) {
        struct inode *inode = item;
        if (g_str_has_prefix(inode->path, path) &&
            (!inode->path[length] || inode->path[length] == '/')) {
            inode->references++;
            g_ptr_array_add(below, inode);
        }
    }
    return below;
}

struct reserved {
    enum reservation what;
    char path[];
};

static gboolean is_gone(void *thread, void *reserved, void *user)
{
    return kill(GPOINTER_TO_INT(thread), 0) != 0 && errno == ESRCH;
}

void inodes_reserve(struct mount *mount, pid_t thread, const char *path, enum reservation what)
{
    LOCKED(mount);
    g_hash_table_remove(mount->reserved, GINT_TO_POINTER(thread));
    if (what == RESERVED_NOTHING)
        return;
    g_hash_table_foreach_remove(mount->reserved, is_gone, NULL);
    struct reserved *reserved = g_malloc(sizeof *reserved + strlen(path) + 1);
    reserved->what = what;
    memcpy(reserved->path, path, strlen(path) + 1);
    g_hash_table_insert(mount->reserved, GINT_TO_POINTER(thread), reserved);
}

enum reservation inodes_reservation(struct mount *mount, pid_t thread, const char *path)
{
    LOCKED(mount);
    const struct reserved *reserved = g_hash_table_lookup(mount->reserved, GINT_TO_POINTER(thread));
    return reserved && same(reserved->path, path) ? reserved->what : RESERVED_NOTHING;
}

void inodes_note_read(struct mount *mount, pid_t thread, const char *path)
{
    LOCKED(mount);
    GHashTable *paths = g_hash_table_lookup(mount->read, GINT_TO_POINTER(thread));
    if (!paths) {
        g_hash_table_foreach_remove(mount->read, is_gone, NULL);
        paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        g_hash_table_insert(mount->read, GINT_TO_POINTER(thread), paths);
    }
    g_hash_table_add(paths, g_strdup(path));
}

bool inodes_has_read(struct mount *mount, pid_t thread, const char *path)
{
    LOCKED(mount);
    GHashTable *paths = g_hash_table_lookup(mount->read, GINT_TO_POINTER(thread));
    return paths && g_hash_table_contains(paths, path);
}

GPtrArray *inodes_mappable(struct mount *mount)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    LOCKED(mount);
    GHashTableIter each;
    g_hash_table_iter_init(&each, mount->by_path);
    for (void *path, *inode; g_hash_table_iter_next(&each, &path, &inode);)
        if (((struct inode *)inode)->mappers)
            g_ptr_array_add(paths, g_build_filename(mount->directory, path, NULL));
    return paths;
}

char *inode_path(struct inode *inode)
{
    LOCKED(inode->mount);
    return g_strdup(inode->path);
}

uint64_t inode_number_of(struct mount *mount, const char *path)
{
    LOCKED(mount);
    return number_of(mount, path);
}

struct stat inode_stat(struct inode *inode)
{
    struct mount *mount = inode->mount;
    pthread_mutex_lock(&mount->mutex);
    struct stat attributes = inode->attributes;
    bool shows_results = mount->view->results && tree_shows_results(inode->path);
    pthread_mutex_unlock(&mount->mutex);
    access_apply(mount, inode->is_writable, &attributes);
    if (shows_results)
        access_hide_results(mount, &attributes);
    if (!S_ISREG(attributes.st_mode) || inode->is_unsized)
        attributes.st_mtim = timespec_of(mount->view->mtime_ns);
    attributes.st_atim = attributes.st_ctim = attributes.st_mtim;
    attributes.st_blocks = (attributes.st_size + BLOCK_BYTES - 1) / BLOCK_BYTES;
    return attributes;
}

void inode_show_content(struct inode *inode, const struct content *content)
{
    LOCKED(inode->mount);
    inode->attributes.st_size = (off_t)content->size;
    inode->is_unsized = false;
    inode->attributes.st_mtim = timespec_of(content->source.mtime_ns);
    if (content->source.mode >= 0 && node_role(content->node) == ROLE_STORED_FILE)
        inode->attributes.st_mode = S_IFREG | (unsigned)content->source.mode;
}

void inode_settle(struct inode *inode, const struct content *content)
{
    if (!inode->is_unsized)
        return;
    inode->version = content->version;
    inode_show_content(inode, content);
}

void inode_show_size(struct inode *inode, uint64_t size)
{
    LOCKED(inode->mount);
    inode->attributes.st_size = (off_t)size;
    inode->is_unsized = false;
    inode->attributes.st_mtim = (struct timespec){.tv_sec = time(NULL)};
}

void inode_show_attributes(struct inode *inode, const bsb_file_attributes *attributes)
{
    LOCKED(inode->mount);
    if (attributes->has_mode)
        inode->attributes.st_mode =
            (inode->attributes.st_mode & S_IFMT) | (unsigned)attributes->mode;
    if (attributes->has_mtime)
        inode->attributes.st_mtim = (struct timespec){.tv_sec = attributes->mtime};
}

struct inode *inode_lock(struct inode *inode, bool exclusive)
{
    return inode && lock_interruptibly(&inode->lock, exclusive) ? inode : NULL;
}

void inode_unlock(struct inode **held)
{
    if (*held)
        pthread_rwlock_unlock(&(*held)->lock);
}

bool folders_lock(struct inode *directory, bool exclusive, struct mount **held)
{
    if (!directory->holds_files)
        return true;
    *held = lock_interruptibly(&directory->mount->folders, exclusive) ? directory->mount : NULL;
    return *held;
}

void folders_unlock(struct mount **held)
{
    if (*held)
        pthread_rwlock_unlock(&(*held)->folders);
    *held = NULL;
}
