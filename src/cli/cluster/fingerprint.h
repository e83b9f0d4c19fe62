/* What makes a job the same job: its data's values and the settings that change its answer. Neither
 * a file's format nor the device, threads or ranks take part.
 *
 * Checkpoints hold this text. So that they open in later releases, a new setting gets a line only
 * when it is not at its default, and the hash never changes. */
#ifndef LG_CLI_CLUSTER_FINGERPRINT_H
#define LG_CLI_CLUSTER_FINGERPRINT_H

#include "io/dataset/dataset.h"

typedef struct {
    const char *command;
    const lg_dataset *data, *validation; /* the latter may be NULL */
    const lassogrid_options *options;
    const lassogrid_resampling *resampling;
    const char *keep; /* the choice's name, or NULL */
} lg_problem_statement;

/* A line for each setting: its name, a space and its value. */
typedef struct {
    char text[2048];
} lg_fingerprint;

/* All but X, whose hash costs a pass over it. */
lg_fingerprint lg_fingerprint_settings(const lg_problem_statement *statement);
void lg_add_hash(lg_fingerprint *print, const char *name, uint64_t hash);

/* One of `parts` shares of a matrix, whose hashes add up to that of the whole. */
typedef struct {
    int part, parts;
    bool drop_pages; /* of a mapped file, once they are read */
    /* After this signal, it gives up unless it ends within a second of its start. */
    const volatile sig_atomic_t *stop;
} lg_hashing;

bool lg_hash_matrix(const lg_held_matrix *matrix, const lg_hashing *how, uint64_t *hash);
uint64_t lg_hash_text(const char *text);

/* Unless they are the same, writes how `now` first differs from `then`. */
bool lg_same_fingerprint(const char *then, const char *now, char *difference, size_t size);

#endif
