#include "io/checkpoint/checkpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define MAGIC "lassogrid checkpoint "
#define FIRST_LINE MAGIC "1\n"

/* Ranks outlive a launcher that was killed by a second or two. */
enum { LOCK_TRIES = 100, LOCK_PAUSE_MICROSECONDS = 50000 };

typedef struct {
    int64_t call, key, size;
    uint32_t finished;
    uint32_t crc; /* of the fields above, then the bytes */
} heading;

typedef struct record {
    heading heading;
    void *bytes;            /* or NULL if they are in the file, or gone */
    int64_t offset;         /* of those in the file, or 0 */
    struct record *earlier; /* with the same key */
    struct record *next;    /* in the order of their arrival */
} record;

struct lg_checkpoint {
    pthread_mutex_t lock;
    char *path, *identity;
    int file;    /* or −1 */
    int64_t end; /* of its whole records */
    bool is_private, has_begun, holds_work;
    void *latest; /* a tree of each key's last record */
    record *first, **last;
    lassogrid_error trouble;
};

static int compare_keys(const void *left, const void *right) {
    const heading *a = left, *b = right;
    return a->call != b->call ? (a->call > b->call) - (a->call < b->call)
                              : (a->key > b->key) - (a->key < b->key);
}

static uint32_t checksum(const heading *h, const void *bytes) {
    const uLong start = crc32_z(0, (const Bytef *)h, offsetof(heading, crc));
    return (uint32_t)crc32_z(start, bytes, (size_t)h->size);
}

static record *add_record(lg_checkpoint *c, heading h, lassogrid_error *error) {
    record *r = lg_allocate_zeroed(1, 1, sizeof *r, error);
    if (!r) {
        return NULL;
    }
    r->heading = h;
    record **latest = tsearch(r, &c->latest, compare_keys);
    if (!latest) {
        lg_record_failure(error, LASSOGRID_NO_MEMORY, "not enough memory for the checkpoint");
        free(r);
        return NULL;
    }
    r->earlier = *latest == r ? NULL : *latest;
    *latest = *c->last = r;
    c->last = &r->next;
    c->holds_work |= h.key >= LASSOGRID_FIRST_WORK;
    return r;
}

/* ---- Reading ---- */

/* The whole record at `offset`, if there is one. */
static bool read_heading(const lg_file *file, int64_t offset, heading *h) {
    const int64_t room = file->end - file->start - offset - (int64_t)sizeof *h;
    if (room < 0) {
        return false;
    }
    memcpy(h, file->start + offset, sizeof *h);
    return h->size >= 0 && h->size <= room &&
           h->crc == checksum(h, file->start + offset + sizeof *h);
}

static bool read_identity(lg_checkpoint *c, const lg_file *file, lassogrid_error *error) {
    const size_t size = (size_t)(file->end - file->start), line = strlen(FIRST_LINE);
    heading h;
    if (memcmp(file->start, FIRST_LINE, size < line ? size : line) != 0) {
        return lg_refuse(error,
                         lg_file_starts_with(file, MAGIC)
                             ? "%s is in the format of a later lassogrid"
                             : "%s is in the way, and is not a checkpoint; move it or change --out",
                         c->path);
    }
    if (!read_heading(file, (int64_t)line, &h)) { /* its job was killed as it began */
        return true;
    }
    c->end = (int64_t)(line + sizeof h) + h.size;
    c->identity = lg_allocate_zeroed(1, h.size + 1, 1, error);
    return c->identity && memcpy(c->identity, file->start + line + sizeof h, (size_t)h.size);
}

/* Not every cluster file system has locks. */
static bool lock_file(const lg_checkpoint *c, lassogrid_error *error) {
    for (int tries = 0; tries < LOCK_TRIES; tries++) {
        if (flock(c->file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) {
            return true;
        }
        usleep(LOCK_PAUSE_MICROSECONDS);
    }
    return lg_refuse(error, "%s is in use by a job that is still running", c->path);
}

static bool open_file(lg_checkpoint *c, lassogrid_error *error) {
    c->file = open(c->path, O_RDWR | O_CLOEXEC);
    if (c->file < 0) {
        return errno == ENOENT || errno == ENAMETOOLONG || lg_fail_errno(error, "open", c->path);
    }
    struct stat status;
    if (!lock_file(c, error) || fstat(c->file, &status) != 0) {
        return lg_fail_errno(error, "open", c->path);
    }
    if (status.st_nlink == 0) { /* the job that held it has finished */
        close(c->file);
        c->file = -1;
        return true;
    }
    if (!S_ISREG(status.st_mode)) {
        return lg_refuse(error, "%s is in the way, and is not a file", c->path);
    }
    lg_file file;
    const bool done = lg_file_open(&file, c->path, error) && read_identity(c, &file, error);
    lg_file_close(&file);
    if (done && c->is_private) {
        (void)fchmod(c->file, status.st_mode & 0700);
    }
    return done;
}

lg_checkpoint *lg_checkpoint_open(const char *path, bool is_private, lassogrid_error *error) {
    const size_t length = path ? strlen(path) + 1 : 0;
    lg_checkpoint *c = lg_allocate_zeroed(1, 1, sizeof *c + length, error);
    if (!c) {
        return NULL;
    }
    *c = (lg_checkpoint){PTHREAD_MUTEX_INITIALIZER, .file = -1, .is_private = is_private,
                         .last = &c->first};
    c->path = path ? memcpy(c + 1, path, length) : NULL;
    if (path && !open_file(c, error)) {
        lg_checkpoint_close(c, false);
        return NULL;
    }
    return c;
}

const char *lg_checkpoint_identity(const lg_checkpoint *checkpoint) { return checkpoint->identity; }

bool lg_checkpoint_resume(lg_checkpoint *checkpoint, int64_t *pieces, lassogrid_error *error) {
    lg_checkpoint *c = checkpoint;
    lg_file file;
    bool going = lg_file_open(&file, c->path, error);
    *pieces = 0;
    for (heading h; going && read_heading(&file, c->end, &h);) {
        record *r = add_record(c, h, error);
        going = r != NULL;
        if (r) {
            r->offset = c->end + (int64_t)sizeof h;
            c->end = r->offset + h.size;
            *pieces += h.key >= LASSOGRID_FIRST_WORK;
        }
    }
    lg_file_close(&file);
    c->has_begun = true;
    return going && (ftruncate(c->file, c->end) == 0 || lg_fail_errno(error, "write", c->path));
}

int64_t lg_first_saved_call(lg_checkpoint *checkpoint) {
    pthread_mutex_lock(&checkpoint->lock);
    const int64_t call = checkpoint->first ? checkpoint->first->heading.call : -1;
    pthread_mutex_unlock(&checkpoint->lock);
    return call;
}

static bool read_bytes(const lg_checkpoint *c, const record *r, char *to, lassogrid_error *error) {
    if (r->bytes) {
        return memcpy(to, r->bytes, (size_t)r->heading.size);
    }
    for (int64_t done = 0; done < r->heading.size;) {
        errno = EIO; /* if it ends early */
        const ssize_t got =
            pread(c->file, to + done, (size_t)(r->heading.size - done), r->offset + done);
        if (got <= 0) {
            return lg_fail_errno(error, "read", c->path);
        }
        done += got;
    }
    return true;
}

static bool is_writing(const lg_checkpoint *c) { return c->path && !c->trouble.status; }

static bool join_records(const lg_checkpoint *c, record *latest, lassogrid_piece *piece, bool last,
                         lassogrid_error *error) {
    for (const record *r = latest; r; r = piece->finished ? NULL : r->earlier) {
        piece->size += r->heading.size;
    }
    if (last && piece->finished && latest->bytes && !is_writing(c)) {
        piece->bytes = latest->bytes;
        latest->bytes = NULL;
        return true;
    }
    char *bytes = lg_allocate_zeroed(1, piece->size, 1, error);
    int64_t at = piece->size;
    for (const record *r = latest; r && bytes && at > 0; r = r->earlier) {
        at -= r->heading.size;
        if (!read_bytes(c, r, bytes + at, error)) {
            free(bytes);
            return false;
        }
    }
    piece->bytes = bytes;
    return bytes != NULL;
}

bool lg_checkpoint_load(lg_checkpoint *checkpoint, int64_t call, lassogrid_piece *piece,
                        bool finished, bool last, lassogrid_error *error) {
    pthread_mutex_lock(&checkpoint->lock);
    record **found = tfind(&(heading){call, .key = piece->key}, &checkpoint->latest, compare_keys);
    *piece = (lassogrid_piece){piece->key, .finished = found && (*found)->heading.finished};
    const bool done = !found || piece->finished != finished ||
                      join_records(checkpoint, *found, piece, last, error);
    pthread_mutex_unlock(&checkpoint->lock);
    return done;
}

/* ---- Writing ---- */

static bool append(lg_checkpoint *c, const void *bytes, int64_t size) {
    for (int64_t done = 0; done < size && is_writing(c);) {
        const ssize_t put =
            pwrite(c->file, (const char *)bytes + done, (size_t)(size - done), c->end);
        if (put < 0) {
            return lg_fail_errno(&c->trouble, "write", c->path);
        }
        done += put;
        c->end += put;
    }
    return is_writing(c);
}

/* Nothing is forced to the disk: what a crash of the machine tears is found, and done again. */
static bool append_record(lg_checkpoint *c, heading h, const void *bytes) {
    h.crc = checksum(&h, bytes);
    return append(c, &h, sizeof h) && append(c, bytes, h.size);
}

static void write_record(lg_checkpoint *c, record *r) {
    if (is_writing(c) && append_record(c, r->heading, r->bytes)) {
        r->offset = c->end - r->heading.size;
        free(r->bytes);
        r->bytes = NULL;
    }
}

static bool start_file(lg_checkpoint *c, const char *identity) {
    if (c->file < 0) {
        c->file = open(c->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, c->is_private ? 0600 : 0666);
    }
    if (c->file < 0 || !lock_file(c, &c->trouble) || ftruncate(c->file, 0) != 0) {
        return lg_fail_errno(&c->trouble, "write", c->path);
    }
    c->end = 0;
    return append(c, FIRST_LINE, strlen(FIRST_LINE)) &&
           append_record(c, (heading){-1, .size = (int64_t)strlen(identity)}, identity);
}

void lg_checkpoint_begin(lg_checkpoint *checkpoint, const char *identity) {
    pthread_mutex_lock(&checkpoint->lock);
    checkpoint->has_begun = true;
    start_file(checkpoint, identity);
    for (record *r = checkpoint->first; r; r = r->next) {
        write_record(checkpoint, r);
    }
    pthread_mutex_unlock(&checkpoint->lock);
}

bool lg_checkpoint_save(lg_checkpoint *checkpoint, int64_t call, lassogrid_piece piece,
                        lassogrid_error *error) {
    pthread_mutex_lock(&checkpoint->lock);
    const heading h = {call, piece.key, piece.size, .finished = piece.finished};
    const bool is_of_use = piece.finished || is_writing(checkpoint);
    record *r = is_of_use ? add_record(checkpoint, h, error) : NULL;
    if (r) {
        r->bytes = piece.bytes;
    } else {
        free(piece.bytes);
    }
    if (r && checkpoint->has_begun) {
        write_record(checkpoint, r);
    }
    pthread_mutex_unlock(&checkpoint->lock);
    return r || !is_of_use;
}

lg_checkpoint_state lg_state_of_checkpoint(lg_checkpoint *checkpoint) {
    lg_checkpoint *c = checkpoint;
    pthread_mutex_lock(&c->lock);
    const lg_checkpoint_state state = {.is_waiting = c->path && c->holds_work && !c->has_begun,
                                       .is_written = c->has_begun && is_writing(c),
                                       .trouble = c->trouble.status ? c->trouble.message : NULL};
    pthread_mutex_unlock(&c->lock);
    return state;
}

static void keep(void *node) { (void)node; }

void lg_checkpoint_close(lg_checkpoint *checkpoint, bool remove) {
    if (!checkpoint) {
        return;
    }
    if (checkpoint->file >= 0) {
        if (remove) {
            unlink(checkpoint->path);
        }
        close(checkpoint->file);
    }
    tdestroy(checkpoint->latest, keep);
    for (record *r = checkpoint->first, *next; r; r = next) {
        next = r->next;
        free(r->bytes);
        free(r);
    }
    free(checkpoint->identity);
    free(checkpoint);
}
