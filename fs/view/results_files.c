#include "view/results_files.h"

#include "base/hash.h"
#include "base/interrupt.h"

#include <dirent.h>
#include <openness.h>
#include <unistd.h>

#define ENDING ".nio"
/* Under MPI each rank writes into such a folder, which goes once its files are merged. */
#define RANKS_ENDING ".nio.ranks"

enum { LOOK_US = 100000, REST_PER_LOOK = 10 };
/* A writer can finish within the tick of the file system's clock in which it was seen at work. */
enum { RETRY_US = 2 * G_USEC_PER_SEC };

struct results_files {
    GPtrArray *paths;
    bool is_trusted, is_pinned;
    pthread_mutex_t looking;
    _Atomic int64_t next_look_us;
    _Atomic uint64_t changes;
    pthread_mutex_t mutex; /* for what follows; the next two change only under `looking` too */
    GPtrArray *files;
    uint64_t stamp;
    /* The last answer about rights, as each takes many calls for every file. */
    struct results_rights rights;
    uint64_t rights_question;
    int64_t rights_until_us;
};

static void file_clear(void *box)
{
    struct results_file *file = box;
    g_free(file->path);
    g_free(file->fault);
    bsb_results_close(file->results);
    pthread_rwlock_destroy(&file->work);
}

struct results_file *results_file_ref(struct results_file *file)
{
    return g_atomic_rc_box_acquire(file);
}

void results_file_unref(struct results_file *file)
{
    g_atomic_rc_box_release_full(file, file_clear);
}

static void open_once(struct results_file *file)
{
    if (S_ISDIR(file->info.st_mode) && g_str_has_suffix(file->path, RANKS_ENDING)) {
        file->fault = g_strconcat(file->path,
                                  ": half written: these are the parts of a run under MPI, which "
                                  "is still running, or could not merge them",
                                  NULL);
        return;
    }
    bsb_status status = bsb_results_open(file->path, &file->results);
    if (status != BSB_OK)
        file->fault = g_strdup(bsb_error_message());
    if (!file->is_retried && (status == BSB_EBUSY || status == BSB_ENOMEM || status == BSB_EIO))
        file->retry_us = g_get_monotonic_time() + RETRY_US;
}

bool results_file_open(struct results_file *file)
{
    if (file->is_open)
        return true;
    if (!interrupt_check() || !lock_interruptibly(&file->work, true))
        return false;
    if (!file->is_open)
        open_once(file);
    file->is_open = true;
    pthread_rwlock_unlock(&file->work);
    return true;
}

/* Takes over the path. */
static struct results_file *file_new(char *path, bool is_named)
{
    struct results_file *file = g_atomic_rc_box_new0(struct results_file);
    const struct stat *info = &file->info;
    file->path = path;
    file->is_named = is_named;
    pthread_rwlock_init(&file->work, NULL);
    if (stat(path, &file->info) != 0)
        file->info = (struct stat){0};
    const int64_t facts[] = {(int64_t)info->st_ino, info->st_size,        info->st_mtim.tv_sec,
                             info->st_mtim.tv_nsec, info->st_ctim.tv_sec, info->st_ctim.tv_nsec};
    file->stamp = hash_bytes(hash_text(0, path), facts, S_ISDIR(info->st_mode) ? 0 : sizeof facts);
    return file;
}

static GPtrArray *file_list_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)results_file_unref);
}

/* Takes over the folder's file. One that cannot be listed stays, and tells why when it is opened.
 */
static void add_folder(GPtrArray *found, struct results_file *folder)
{
    DIR *listing = opendir(folder->path);
    if (!listing) {
        g_ptr_array_add(found, folder);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (*entry->d_name != '.' && (g_str_has_suffix(entry->d_name, ENDING) ||
                                      g_str_has_suffix(entry->d_name, RANKS_ENDING)))
            g_ptr_array_add(found,
                            file_new(g_build_filename(folder->path, entry->d_name, NULL), false));
    closedir(listing);
    results_file_unref(folder);
}

static int compare_files(const void *first, const void *second)
{
    const struct results_file *a = *(void *const *)first;
    const struct results_file *b = *(void *const *)second;
    return a->is_named != b->is_named ? b->is_named - a->is_named : strcmp(a->path, b->path);
}

/* A file that is reached in two ways is there once. */
static GPtrArray *find_files(const GPtrArray *paths)
{
    g_autoptr(GPtrArray) found = file_list_new();
    for (unsigned i = 0; i < paths->len; i++) {
        struct results_file *file = file_new(g_strdup(paths->pdata[i]), true);
        if (S_ISDIR(file->info.st_mode) && !g_str_has_suffix(file->path, RANKS_ENDING))
            add_folder(found, file);
        else
            g_ptr_array_add(found, file);
    }
    g_ptr_array_sort(found, compare_files);
    GPtrArray *files = file_list_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < found->len; i++) {
        struct results_file *file = found->pdata[i];
        uint64_t identity =
            file->info.st_mode ? hash_number(file->info.st_dev, file->info.st_ino) : file->stamp;
        if (g_hash_table_add(seen, GSIZE_TO_POINTER(identity)))
            g_ptr_array_add(files, results_file_ref(file));
    }
    return files;
}

/* Keeps the files that are unchanged, with what is known of them. Gives the stamp of all. */
static uint64_t keep_unchanged(GPtrArray *found, const GPtrArray *known)
{
    g_autoptr(GHashTable) by_stamp = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (unsigned i = 0; i < known->len; i++)
        g_hash_table_insert(by_stamp, &((struct results_file *)known->pdata[i])->stamp,
                            known->pdata[i]);
    uint64_t stamp = 0;
    for (unsigned i = 0; i < found->len; i++) {
        struct results_file *file = found->pdata[i];
        struct results_file *old = g_hash_table_lookup(by_stamp, &file->stamp);
        file->is_retried = old && old->retry_us && old->retry_us <= g_get_monotonic_time();
        if (old && !file->is_retried) {
            results_file_unref(file);
            file = found->pdata[i] = results_file_ref(old);
        }
        stamp = hash_number(stamp + file->is_retried, file->stamp);
    }
    return stamp;
}

static int64_t rest_until_us(int64_t began_us)
{
    return began_us + MAX(LOOK_US, (g_get_monotonic_time() - began_us) * REST_PER_LOOK);
}

static void look(struct results_files *files)
{
    int64_t began_us = g_get_monotonic_time();
    GPtrArray *found = find_files(files->paths);
    uint64_t stamp = keep_unchanged(found, files->files);
    files->next_look_us = rest_until_us(began_us);
    LOCKED(files);
    g_ptr_array_unref(files->files);
    files->files = found;
    files->changes += stamp != files->stamp;
    files->stamp = stamp;
}

/* While one thread looks, the others go on with what is known. */
static void look_if_due(struct results_files *files)
{
    if (files->is_pinned || g_get_monotonic_time() < files->next_look_us ||
        pthread_mutex_trylock(&files->looking) != 0)
        return;
    look(files);
    pthread_mutex_unlock(&files->looking);
}

struct results_files *results_files_new(bsb_names paths, bool is_trusted, bool is_pinned)
{
    for (size_t i = 0; i < paths.count; i++)
        if (access(paths.names[i], R_OK) != 0) {
            failure_set(errno, "cannot read the results %s: %s%s", paths.names[i],
                        g_strerror(errno),
                        strchr(paths.names[i], '*') ? "; name the folder, and not a pattern" : "");
            return NULL;
        }
    struct results_files *files = g_new(struct results_files, 1);
    *files = (struct results_files){g_ptr_array_new_with_free_func(g_free), is_trusted, is_pinned,
                                    .files = file_list_new()};
    pthread_mutex_init(&files->looking, NULL);
    pthread_mutex_init(&files->mutex, NULL);
    for (size_t i = 0; i < paths.count; i++)
        g_ptr_array_add(files->paths, g_strdup(paths.names[i]));
    look(files);
    return files;
}

void results_files_free(struct results_files *files)
{
    g_ptr_array_unref(files->paths);
    g_ptr_array_unref(files->files);
    pthread_mutex_destroy(&files->looking);
    pthread_mutex_destroy(&files->mutex);
    g_free(files);
}

uint64_t results_files_changes(struct results_files *files)
{
    if (files)
        look_if_due(files);
    return files ? files->changes : 0;
}

GPtrArray *results_files_get(struct results_files *files)
{
    if (!files)
        return file_list_new();
    LOCKED(files);
    return g_ptr_array_ref(files->files);
}

bool results_files_are_trusted(const struct results_files *files)
{
    return files && files->is_trusted;
}

static struct results_rights find_rights(const GPtrArray *files, const char *folder, gid_t group)
{
    struct results_rights rights = {ACCESSPERMS, (uid_t)-1};
    for (unsigned i = 0, seen = 0; i < files->len; i++) {
        const struct results_file *file = files->pdata[i];
        if (!file->info.st_mode)
            continue;
        rights.limit &= openness_limit_in(file->path, folder, group);
        rights.owner = !seen++ || rights.owner == file->info.st_uid ? file->info.st_uid : (uid_t)-1;
    }
    return rights;
}

static bool recall_rights(struct results_files *files, uint64_t question,
                          struct results_rights *rights)
{
    LOCKED(files);
    *rights = files->rights;
    return question == files->rights_question && g_get_monotonic_time() < files->rights_until_us;
}

struct results_rights results_files_rights(struct results_files *files, const char *folder,
                                           gid_t group)
{
    uint64_t question = hash_text(hash_number(results_files_changes(files), group), folder);
    int64_t began_us = g_get_monotonic_time();
    struct results_rights rights;
    if (recall_rights(files, question, &rights))
        return rights;
    g_autoptr(GPtrArray) found = results_files_get(files);
    rights = find_rights(found, folder, group);
    LOCKED(files);
    files->rights = rights;
    files->rights_question = question;
    files->rights_until_us = rest_until_us(began_us);
    return rights;
}

bool results_read_ok(struct results_files *files, bsb_status status)
{
    if (status != BSB_EBUSY)
        return engine_ok(status);
    files->next_look_us = 0;
    return fail(ESTALE, "%s", bsb_error_message());
}
