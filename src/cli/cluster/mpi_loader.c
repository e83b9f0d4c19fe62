/* A build has one module, linked to its MPI. The manylinux wheel must instead use whatever MPI the
 * cluster has, and nearly all have one of two binary interfaces: Open MPI's or MPICH's. So it holds
 * the module once for each, linked to no library, and the cluster's library is loaded first. */
#include "cli/cluster/mpi_loader.h"

#include "io/common/failure.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TEXT_OF(name) #name
#define NAME_OF(macro) TEXT_OF(macro)
#define CHOICE "LASSOGRID_MPI_LIBRARY"

typedef struct {
    lg_mpi_kind kind;
    const char *library;
    const char *mark; /* a symbol that this interface's mpi.h names, and no other's */
    const char *module;
} interface;

/* The last is Debian's name for MPICH. */
static const interface INTERFACES[] = {
    {LG_OPEN_MPI, "libmpi.so.40", "ompi_mpi_comm_world", "liblassogrid_openmpi.so"},
    {LG_MPICH, "libmpi.so.12", "MPIR_Dup_fn", "liblassogrid_mpich.so"},
    {LG_MPICH, "libmpich.so.12", "MPIR_Dup_fn", "liblassogrid_mpich.so"}};
/* From the folder of mpiexec. The last is Intel's. */
static const char *const FOLDERS[] = {"../lib", "../lib64", "../lib/release"};
enum {
    INTERFACE_COUNT = sizeof INTERFACES / sizeof *INTERFACES,
    FOLDER_COUNT = sizeof FOLDERS / sizeof *FOLDERS,
    CAUSES_SIZE = 240
};

typedef struct {
    char text[PATH_MAX + 64];
} file_path;

static file_path beside_library(const char *name) {
    Dl_info self;
    const char *library = dladdr(lassogrid_version(), &self) ? self.dli_fname : "";
    const char *slash = strrchr(library, '/');
    file_path path;
    (void)snprintf(path.text, sizeof path.text, "%.*s/%s", slash ? (int)(slash - library) : 0,
                   library, name);
    return path;
}

/* MPI's own plug-ins need its symbols to be global, as does a module that is not linked to it. */
static void *load(const char *name) { return dlopen(name, RTLD_NOW | RTLD_GLOBAL); }

static lg_mpi_entry *entry_of(const char *name) {
    void *module = load(beside_library(name).text);
    return module ? (lg_mpi_entry *)dlsym(module, NAME_OF(LG_MPI_ENTRY)) : NULL;
}

static bool suits(const interface *candidate, lg_mpi_kind kind) {
    return kind == LG_ANY_MPI || kind == candidate->kind;
}

/* The real folder of the mpiexec that the shell would run. A relative entry of PATH is skipped. */
static bool find_mpiexec(char folder[PATH_MAX]) {
    for (const char *entry = getenv("PATH"); entry && *entry; entry += *entry == ':') {
        const int length = (int)strcspn(entry, ":");
        char program[PATH_MAX];
        (void)snprintf(program, sizeof program, "%.*s/mpiexec", length, entry);
        if (entry[0] == '/' && access(program, X_OK) == 0 && realpath(program, folder)) {
            *strrchr(folder, '/') = '\0';
            return true;
        }
        entry += length;
    }
    return false;
}

static bool find_near_mpiexec(lg_mpi_kind kind, file_path *path) {
    char folder[PATH_MAX];
    const int folders = find_mpiexec(folder) ? FOLDER_COUNT : 0;
    for (int f = 0; f < folders; f++) {
        for (int i = 0; i < INTERFACE_COUNT; i++) {
            (void)snprintf(path->text, sizeof path->text, "%s/%s/%s", folder, FOLDERS[f],
                           INTERFACES[i].library);
            if (suits(&INTERFACES[i], kind) && access(path->text, F_OK) == 0) {
                return true;
            }
        }
    }
    return false;
}

static void *load_library(const char *name, char causes[CAUSES_SIZE]) {
    void *library = load(name);
    if (!library) {
        const size_t used = strlen(causes);
        (void)snprintf(causes + used, CAUSES_SIZE - used, "%s%s", used ? "; " : "", dlerror());
    }
    return library;
}

/* Spack, conda and pip put an MPI on PATH alone, so that comes before the loader's own search. */
static void *load_clusters_library(lg_mpi_kind kind, char causes[CAUSES_SIZE]) {
    const char *chosen = getenv(CHOICE);
    file_path path;
    if (chosen && *chosen) {
        return load_library(chosen, causes);
    }
    if (find_near_mpiexec(kind, &path)) {
        return load_library(path.text, causes);
    }
    void *library = NULL;
    for (int i = 0; !library && i < INTERFACE_COUNT; i++) {
        library = suits(&INTERFACES[i], kind) ? load_library(INTERFACES[i].library, causes) : NULL;
    }
    return library;
}

/* A module would hand any other interface the wrong handles. */
static const char *module_for(void *library) {
    for (int i = 0; i < INTERFACE_COUNT; i++) {
        if (dlsym(library, INTERFACES[i].mark)) {
            return INTERFACES[i].module;
        }
    }
    return NULL;
}

static lg_mpi_entry *load_for_cluster(lg_mpi_kind kind, lassogrid_error *error) {
    char causes[CAUSES_SIZE] = "";
    void *library = load_clusters_library(kind, causes);
    const char *module = library ? module_for(library) : NULL;
    lg_mpi_entry *entry = module ? entry_of(module) : NULL;
    if (!entry) {
        const char *cause = !library  ? causes
                            : !module ? "its interface is neither Open MPI's nor MPICH's"
                                      : dlerror();
        (void)lg_refuse(error,
                        "cannot load MPI (%.240s); put its mpiexec on PATH, set " CHOICE
                        " to its library",
                        cause);
    }
    return entry;
}

lg_mpi_entry *lg_load_mpi(lg_mpi_kind kind, lassogrid_error *error) {
    if (access(beside_library(INTERFACES[0].module).text, F_OK) == 0) {
        return load_for_cluster(kind, error);
    }
    lg_mpi_entry *entry = entry_of(LG_MPI_MODULE);
    if (!entry) {
        (void)lg_refuse(error, "cannot load the MPI module (%.240s); build where MPI is installed",
                        dlerror());
    }
    return entry;
}
