/* What is made from a network is no more open than the network, and than the folders that hide it.
 * The engine and the program both follow this rule, so it is here. It is not installed.
 *
 * A *limit* is the permission bits that the new file or folder may have at most. The umask still
 * applies. Whatever cannot be found out counts as private. */
#pragma once

#include <libgen.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACCESS_LIST "system.posix_acl_access"
#define DEFAULT_LIST "system.posix_acl_default"

/* In place of a group: whoever an access control list names. */
#define UNKNOWN_GROUP ((gid_t)(-1))

/* Anyone can be in one of two groups and not in the other, so only what all may do carries over. */
static inline mode_t openness_for_another_group(mode_t mode)
{
    mode_t all = mode >> 3 & mode & S_IRWXO;
    return (mode & S_IRWXU) | all << 3 | all;
}

/* All three bits of each class that has `right`, which is S_IROTH or S_IXOTH, and of the owner. */
static inline mode_t openness_classes(mode_t mode, mode_t right)
{
    return S_IRWXU | (mode >> 3 & right ? S_IRWXG : 0) | (mode & right ? S_IRWXO : 0);
}

/* Whose rights the group bits of an existing file are. */
static inline gid_t openness_group_of(const char *path, const struct stat *info)
{
    return getxattr(path, ACCESS_LIST, NULL, 0) > 0 ? UNKNOWN_GROUP : info->st_gid;
}

/* The same for a file that is yet to be made in the folder. */
static inline gid_t openness_group_in(const char *folder)
{
    struct stat info;
    if (stat(folder, &info) != 0 || getxattr(folder, DEFAULT_LIST, NULL, 0) > 0)
        return UNKNOWN_GROUP;
    return info.st_mode & S_ISGID ? info.st_gid : getegid();
}

/* What the path allows the members of `group`, and everybody else. */
static inline mode_t openness_rights(const char *path, gid_t group)
{
    struct stat info;
    if (stat(path, &info) != 0)
        return 0;
    bool is_same = group != UNKNOWN_GROUP && group == openness_group_of(path, &info);
    return is_same ? info.st_mode : openness_for_another_group(info.st_mode);
}

static inline bool openness_encloses(const char *folder, const char *path)
{
    size_t length = strlen(folder);
    return strncmp(folder, path, length) == 0 && (!path[length] || path[length] == '/');
}

/* The limit for something of `group` that lies in `folder`. A folder around both hides both. */
static inline mode_t openness_limit_in(const char *network, const char *folder, gid_t group)
{
    char source[PATH_MAX];
    char target[PATH_MAX];
    if (!realpath(network, source) || !realpath(folder, target))
        return S_IRWXU;
    mode_t rights = openness_rights(source, group);
    mode_t limit = openness_classes(rights, S_IROTH) & (rights | S_IRWXU | S_IXGRP | S_IXOTH);
    for (char *slash; (slash = strrchr(source, '/'));) {
        *slash = '\0';
        if (openness_encloses(source, target))
            break;
        limit &= openness_classes(openness_rights(source, group), S_IXOTH);
    }
    return limit;
}

/* The folder and the group of what is written at `path`, through any symbolic link. It need not
 * exist. */
static inline const char *openness_place(const char *path, char room[PATH_MAX], gid_t *group)
{
    struct stat info;
    bool is_known = realpath(path, room) || snprintf(room, PATH_MAX, "%s", path) < PATH_MAX;
    const char *folder = is_known ? dirname(room) : "";
    *group = stat(path, &info) == 0 ? openness_group_of(path, &info) : openness_group_in(folder);
    return folder;
}

/* The limit for what is written there. */
static inline mode_t openness_limit(const char *network, const char *path)
{
    char room[PATH_MAX];
    gid_t group;
    const char *folder = openness_place(path, room, &group);
    return openness_limit_in(network, folder, group);
}
