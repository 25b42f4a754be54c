#include "probe/native/object.h"

#include "base/list.h"
#include "base/text.h"
#include "probe/native/arch.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"

int object_open(int fd, struct object *ret) {
    SCOPED_FD int owned = fd;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    const Elf64_Ehdr *header = elf64_getehdr(elf);
    size_t size = 0;
    const char *bytes =
        header && header->e_machine == ARCH_MACHINE ? elf_rawfile(elf, &size) : NULL;
    if (!bytes) {
        elf_end(elf);
        return -ENOEXEC;
    }
    *ret = (struct object){take_fd(&owned), elf, (const uint8_t *)bytes, size};
    return 0;
}

void object_close(struct object *object) {
    if (object->elf) {
        elf_end(object->elf);
        close(object->fd);
    }
    *object = (struct object){0};
}

Elf_Scn *object_section(const struct object *object, const char *name, GElf_Shdr *ret_header) {
    size_t names;
    if (!object->elf || elf_getshdrstrndx(object->elf, &names) < 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS ||
            !text_equal(elf_strptr(object->elf, names, header.sh_name), name))
            continue;
        if (ret_header)
            *ret_header = header;
        return section;
    }
    return NULL;
}

uint64_t object_address(const struct object *object, uint64_t offset) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(object->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
            offset - segment.p_offset < segment.p_filesz)
            return offset - segment.p_offset + segment.p_vaddr;
    return 0;
}

const uint8_t *object_bytes(const struct object *object, uint64_t address, uint64_t size) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(object->elf, i, &segment); i++) {
        uint64_t within = address - segment.p_vaddr, offset = segment.p_offset + within;
        if (segment.p_type == PT_LOAD && within < segment.p_filesz &&
            size <= segment.p_filesz - within && offset < object->size &&
            size <= object->size - offset)
            return object->bytes + offset;
    }
    return NULL;
}

/* What ties an object to its debug file. */
struct debug_key {
    const void *build_id;
    ssize_t build_id_size;
    const char *link;
    GElf_Word checksum;
};

static string_list debug_paths(struct arena *arena, const struct debug_key *key, const char *path) {
    string_list paths = {0};
    if (key->build_id_size > 1) {
        SCOPED_BUF struct buf hex = {0};
        for (ssize_t i = 0; i < key->build_id_size; i++)
            buf_printf(&hex, "%s%02x", i == 1 ? "/" : "", ((const uint8_t *)key->build_id)[i]);
        *LIST_PUSH(arena, paths) =
            arena_printf(arena, DEBUG_DIRECTORY "/.build-id/%s.debug", buf_text(&hex));
    }
    if (key->link && path[0] == '/') {
        const char *folder = arena_strndup(arena, path, (size_t)(text_basename(path) - path));
        *LIST_PUSH(arena, paths) = arena_printf(arena, "%s%s", folder, key->link);
        *LIST_PUSH(arena, paths) = arena_printf(arena, "%s.debug/%s", folder, key->link);
        *LIST_PUSH(arena, paths) = arena_printf(arena, DEBUG_DIRECTORY "%s%s", folder, key->link);
    }
    return paths;
}

static bool fits_key(const struct object *debug, const struct debug_key *key) {
    if (!object_section(debug, ".symtab", NULL) && !object_section(debug, ".debug_info", NULL))
        return false;
    if (key->build_id_size <= 0)
        return crc32_z(0, debug->bytes, debug->size) == key->checksum;
    const void *build_id;
    return dwelf_elf_gnu_build_id(debug->elf, &build_id) == key->build_id_size &&
           memcmp(build_id, key->build_id, (size_t)key->build_id_size) == 0;
}

static bool try_debug(int dir, const char *path, const struct debug_key *key, struct object *ret) {
    struct stat status;
    if (fstatat(dir, path, &status, 0) < 0 || !S_ISREG(status.st_mode))
        return false;
    int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    struct object debug;
    if (fd < 0 || object_open(fd, &debug) < 0)
        return false;
    if (!fits_key(&debug, key)) {
        object_close(&debug);
        return false;
    }
    *ret = debug;
    return true;
}

int object_open_debug(const struct object *object, int root, const char *path, struct object *ret) {
    struct debug_key key = {0};
    key.build_id_size = dwelf_elf_gnu_build_id(object->elf, &key.build_id);
    key.link = dwelf_elf_gnu_debuglink(object->elf, &key.checksum);
    SCOPED_ARENA struct arena arena = {0};
    string_list paths = debug_paths(&arena, &key, path);
    FOR_EACH (candidate, paths)
        if ((root >= 0 && try_debug(root, *candidate + 1, &key, ret)) ||
            try_debug(AT_FDCWD, *candidate, &key, ret))
            return 0;
    return -ENOENT;
}
