/* lay_out ROWS FILE: writes the metadata of a virtual file with so many rows into a sparse file,
 * and 7 as the last number of its open dataset. It prints how many bytes of metadata there were.
 * Before that, it checks that bad items are refused. */
#include <bsbstore.h>

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ITEM(...) ((bsb_virtual_item){.size = sizeof(bsb_virtual_item), .kind = __VA_ARGS__})

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "%s: %s\n", what, bsb_error_message());
        exit(1);
    }
}

static void refuse(bsb_virtual_item item, bsb_status status, const char *what)
{
    bsb_virtual_item items[] = {ITEM(BSB_VIRTUAL_OPEN, .path = "/taken"), item};
    bsb_virtual_layout *layout;
    require(bsb_virtual_lay_out(items, 2, &layout) == status && !layout, what);
}

int main(int argc, char **argv)
{
    refuse((bsb_virtual_item){.path = "/a"}, BSB_EINVAL, "no size");
    refuse(ITEM(BSB_VIRTUAL_OPEN), BSB_EINVAL, "no path");
    refuse(ITEM(BSB_VIRTUAL_OPEN, .path = ""), BSB_EINVAL, "an empty path");
    refuse(ITEM(BSB_VIRTUAL_OPEN, .path = "/taken"), BSB_EINVAL, "a path twice");
    refuse(ITEM(BSB_VIRTUAL_OPEN, .path = "/taken/a"), BSB_EINVAL, "a dataset as a group");
    refuse(ITEM(BSB_VIRTUAL_OPEN, BSB_TEXT, "/a"), BSB_EINVAL, "open text");
    refuse(ITEM(BSB_VIRTUAL_CONSTANT, BSB_TEXT, "/a", .values = &(const char *){"a"}), BSB_EINVAL,
           "constant text");
    refuse(ITEM(BSB_VIRTUAL_STORED, .path = "/a"), BSB_EINVAL, "no values");
    refuse(ITEM(BSB_VIRTUAL_CHOICE, .path = "/", .name = "a", .values = &(bsb_choice){.chosen = 1}),
           BSB_EINVAL, "a choice of nothing");
    refuse(ITEM(BSB_VIRTUAL_LINK, .path = "/a", .name = "/b"), BSB_EINVAL, "a link to nothing");
    refuse(ITEM(BSB_VIRTUAL_OPEN, .path = "/a", .shape = {2, {1ULL << 40, 1ULL << 40}}), BSB_ELIMIT,
           "too many rows");

    bsb_shape rows = {1, {strtoull(argv[1], NULL, 10)}};
    const char *words[] = {"één", ""};
    bsb_virtual_item items[] = {
        ITEM(BSB_VIRTUAL_OPEN, BSB_INT64, "/a/b/open", .shape = rows),
        ITEM(BSB_VIRTUAL_ATTRIBUTE, BSB_TEXT, "/a/b/open", "word", .values = words),
        ITEM(BSB_VIRTUAL_CONSTANT, BSB_INT32, "/a/constant", .shape = rows,
             .values = &(int32_t){5}),
        ITEM(BSB_VIRTUAL_STORED, BSB_TEXT, "/stored", .shape = {1, {2}}, .values = words),
        ITEM(BSB_VIRTUAL_LINK, .path = "/link", .name = "/a/b/open"),
    };
    bsb_virtual_layout *layout;
    require(bsb_virtual_lay_out(items, sizeof items / sizeof *items, &layout) == BSB_OK, "lay out");
    int fd = open(argv[2], O_WRONLY | O_CREAT | O_EXCL, 0666);
    uint64_t end = 0;
    uint64_t metadata = 0;
    for (size_t i = 0; i < layout->count; i++) {
        bsb_virtual_extent extent = layout->extents[i];
        require(extent.offset == end && (extent.bytes || extent.item == 0), "the extents' order");
        end += extent.size;
        metadata += extent.bytes ? extent.size : 0;
        size_t size = extent.bytes ? extent.size : sizeof(int64_t);
        require(pwrite(fd, extent.bytes ? extent.bytes : &(int64_t){7}, size, (off_t)(end - size)) >
                    0,
                "write");
    }
    printf("%ju\n", (uintmax_t)metadata);
    bsb_free(layout);
    return close(fd);
}
