/* lite_run's outputs, as output_0.npy, output_1.npy and so on. */
#include "tools/lite_run/lite_run.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file to write or to remove. The old one is only moved aside until all have succeeded. */
typedef struct {
    const char *target, *fresh, *aside;
    bool has_fresh, is_aside, is_in_place;
} change;

/* The paths of the outputs in the folder now, from number `first` on. */
static text_list list_outputs(const char *folder, size_t first) {
    text_list paths = {0};
    DIR *entries = opendir(folder);
    if (!entries) return paths; /* writing will name the cause */
    for (const struct dirent *entry; (entry = readdir(entries));) {
        const size_t number = strtoul(entry->d_name + strcspn(entry->d_name, "0123456789"), 0, 10);
        char name[64];
        snprintf(name, sizeof name, "output_%zu.npy", number);
        if (number >= first && !strcmp(name, entry->d_name) && entry->d_type != DT_DIR)
            append_text(&paths, new_text("%s/%s", folder, name));
    }
    closedir(entries);
    return paths;
}

void prepare_output_folder(const char *folder) {
    for (const char *end = folder; *end;) {
        end += 1 + strcspn(end + 1, "/");
        if (mkdir(new_text("%.*s", (int)(end - folder), folder), 0777) && errno != EEXIST && !*end)
            fail_usage("cannot make %s: %s", folder, strerror(errno));
    }
    const text_list present = list_outputs(folder, 0);
    for (size_t i = 0; i < present.count; i++) refuse_overwriting(present.values[i]);
    free(present.values);
}

/* The temporary files lie beside the target, and `number` sets them apart. */
static change change_of(const char *target, size_t number) {
    const int folder_length = (int)(strrchr(target, '/') - target);
    const char *stem =
        new_text("%.*s/.lite-%ld-%zu", folder_length, target, (long)getpid(), number);
    return (change){target, new_text("%s.new", stem), new_text("%s.old", stem)};
}

/* With the permissions of the file that it will replace. On failure, errno has the cause. */
static bool write_fresh(change *file, const run_result *result) {
    struct stat old;
    const bool has_old = !stat(file->target, &old);
    if (has_old && !S_ISREG(old.st_mode)) {
        errno = S_ISDIR(old.st_mode) ? EISDIR : ENOTSUP;
        return false;
    }
    const int descriptor = open(file->fresh, O_WRONLY | O_CREAT | O_EXCL, has_old ? 0600 : 0666);
    file->has_fresh = descriptor >= 0;
    FILE *stream = file->has_fresh ? fdopen(descriptor, "wb") : NULL;
    if (!stream) return false;
    if (has_old) fchmod(descriptor, old.st_mode & 0777); /* a phone's shared storage has no modes */
    npy_write(stream, &result->port, result->data);
    const bool is_whole = !ferror(stream) && !fflush(stream) && !fsync(descriptor);
    return !fclose(stream) && is_whole;
}

static bool put_in_place(change *file) {
    file->is_aside = !rename(file->target, file->aside);
    if (!file->is_aside && errno != ENOENT) return false;
    if (!file->has_fresh) return true;
    file->is_in_place = !rename(file->fresh, file->target);
    return file->is_in_place;
}

static _Noreturn void undo_and_fail(const change *files, size_t count, size_t failed) {
    const int cause = errno;
    for (size_t i = 0; i < count; i++) {
        const change *file = &files[i];
        if (file->has_fresh) unlink(file->is_in_place ? file->target : file->fresh);
        if (file->is_aside) rename(file->aside, file->target);
    }
    fail_usage("cannot write %s: %s", files[failed].target, strerror(cause));
}

void write_outputs(const char *folder, const run_result *results, size_t written) {
    const text_list stale = list_outputs(folder, written);
    const size_t count = written + stale.count;
    change *files = new_array(count, sizeof *files);
    /* A link to an output is written through; a stale one is itself removed. */
    for (size_t i = 0; i < written; i++) {
        char real[PATH_MAX], *path = new_text("%s/output_%zu.npy", folder, i);
        files[i] = change_of(realpath(path, real) ? new_text("%s", real) : path, i);
    }
    for (size_t i = written; i < count; i++) files[i] = change_of(stale.values[i - written], i);

    for (size_t i = 0; i < written; i++)
        if (!write_fresh(&files[i], &results[i])) undo_and_fail(files, count, i);
    for (size_t i = count; i--;) /* the stale first, as an output may be a link to one */
        if (!put_in_place(&files[i])) undo_and_fail(files, count, i);

    for (size_t i = 0; i < count; i++)
        if (files[i].is_aside) unlink(files[i].aside);
    for (size_t i = written; i < count; i++)
        fprintf(stderr, "note: removed what an earlier run left: %s\n", files[i].target);
    free(stale.values);
    free(files);
}
