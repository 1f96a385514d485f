/* The header of a .lite file, and bringing a file into memory.
 *
 * Files are read, not mapped: a mapped file could change after its checks, or shrink in a run. */
#include "model/checksum.h"
#include "model/model.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#if !defined(LITE_READS_FORMAT_1)
#define LITE_READS_FORMAT_1 1
#endif

/* Small enough to be summed while it is still in L2. */
enum { CHUNK_BYTES = 128 << 10 };

static const char MAGIC[8] = {'\x89', 'L', 'I', 'T', 'E', '\r', '\n', '\x1a'};

void lite_file_seal(void *file, size_t bytes) {
    lite_checksum sum = lite_checksum_begin();
    lite_file_header header = {.version = LITE_FORMAT_VERSION, .bytes = bytes};
    lite_checksum_add(&sum, (uint8_t *)file + sizeof header, bytes - sizeof header);
    header.checksum = lite_checksum_end(&sum);
    memcpy(header.magic, MAGIC, sizeof MAGIC);
    memcpy(file, &header, sizeof header);
}

static lite_status fail_with_errno(void) {
    return lite_fail(LITE_SYSTEM_ERROR, "%s", strerror(errno));
}

static lite_status take(lite_file_source *from, void *to, size_t bytes) {
    const uint64_t start = from->offset;
    from->offset += bytes;
    if (from->memory) {
        memcpy(to, (const uint8_t *)from->memory + start, bytes);
        return LITE_OK;
    }
    for (size_t done = 0; done < bytes;) {
        const ssize_t count =
            pread(from->descriptor, (uint8_t *)to + done, bytes - done, (off_t)(start + done));
        if (count < 0 && errno != EINTR) return fail_with_errno();
        if (!count) return lite_fail(LITE_BAD_FILE, "it was truncated while it was being read");
        if (count > 0) done += (size_t)count;
    }
    return LITE_OK;
}

static lite_status check_header(const lite_file_header *header, uint64_t bytes) {
    if (!bytes) return lite_fail(LITE_BAD_FILE, "it is empty");
    if (memcmp(header->magic, MAGIC, bytes < sizeof MAGIC ? (size_t)bytes : sizeof MAGIC))
        return lite_fail(LITE_BAD_FILE, "it is not a .lite file; `lite export` makes one");
    if (bytes < sizeof *header) return lite_fail(LITE_BAD_FILE, "it is truncated in its header");
    if (header->version > LITE_FORMAT_VERSION)
        return lite_fail(LITE_BAD_FILE,
                         "it has format version %" PRIu64
                         ", and this lite reads up to version %d; use a newer lite",
                         header->version, LITE_FORMAT_VERSION);
    if (!header->version || !header->bytes || header->bytes % LITE_FILE_ALIGNMENT)
        return lite_fail(LITE_BAD_FILE, "its header is corrupt");
    if (bytes != header->bytes)
        return lite_fail(LITE_BAD_FILE, "it is %s: it has %" PRIu64 " bytes, not %" PRIu64,
                         bytes < header->bytes ? "truncated" : "too long", bytes, header->bytes);
    return LITE_OK;
}

static lite_status bring_in(lite_model *model, lite_file_source *from) {
    lite_file_header header = {0};
    lite_status status =
        take(from, &header, from->bytes < sizeof header ? (size_t)from->bytes : sizeof header);
    if (status || (status = check_header(&header, from->bytes))) return status;
    const size_t bytes = model->file_bytes =
        from->bytes < SIZE_MAX ? (size_t)from->bytes : SIZE_MAX;
    if (!lite_spend(&model->budget, 1, bytes) || !(model->file = lite_allocate(bytes)))
        return lite_fail(LITE_OUT_OF_MEMORY, "there is no memory for its %zu bytes", bytes);
    memcpy(model->file, &header, sizeof header);
    lite_checksum sum = lite_checksum_begin();
    for (size_t at = sizeof header, count; at < bytes; at += count) {
        count = lite_min(CHUNK_BYTES - at % CHUNK_BYTES, bytes - at);
        if ((status = take(from, model->file + at, count))) return status;
        lite_checksum_add(&sum, model->file + at, count);
    }
    if (lite_checksum_end(&sum) != header.checksum)
        return lite_fail(LITE_BAD_FILE, "it is corrupt: its checksum is wrong");
    if (header.version != 1) return LITE_OK;
    if (LITE_READS_FORMAT_1) return lite_migrate_version_1(model);
    return lite_fail(LITE_BAD_FILE, "this lite was built for other models, none of format 1");
}

static lite_status read_part(lite_model *model, lite_file_source part) {
    struct stat facts;
    if (fstat(part.descriptor, &facts)) return fail_with_errno();
    if (!S_ISREG(facts.st_mode)) return lite_fail(LITE_BAD_FILE, "it is not a regular file");
    const uint64_t end = (uint64_t)facts.st_size;
    if (part.offset <= end && part.bytes == UINT64_MAX) part.bytes = end - part.offset;
    if (part.offset > end || part.bytes > end - part.offset)
        return lite_fail(LITE_BAD_FILE, "its file ends at byte %" PRIu64 ", before it does", end);
    return bring_in(model, &part);
}

lite_status lite_file_read(lite_model *model, lite_file_source from) {
    if (!from.path) return from.memory ? bring_in(model, &from) : read_part(model, from);
    /* Without O_NONBLOCK, opening a pipe would wait for its writer. */
    const int descriptor = open(from.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return fail_with_errno();
    const lite_status status =
        read_part(model, (lite_file_source){.descriptor = descriptor, .bytes = UINT64_MAX});
    close(descriptor);
    return status;
}
