/* Runs the program one system call at a time, so that a test can act at an exact moment. */
#ifndef LG_CLI_TRACER_H
#define LG_CLI_TRACER_H

#include "harness.h"

#include <sys/syscall.h>

#ifndef SYS_mkdir /* as on aarch64, where the C library makes these calls in their place */
#define SYS_mkdir SYS_mkdirat
#define SYS_rename SYS_renameat
#define SYS_rmdir SYS_unlinkat
#define SYS_unlink SYS_unlinkat
#endif

/* Called before each system call of the program's first thread, with its SYS_ number. If it returns
 * false, the program is killed. */
typedef bool (*onlooker)(long call, const uint64_t *arguments, void *context);

/* The status is −1 if the program was killed. Skips the test where tracing is forbidden. */
outcome trace(const char *arguments, onlooker look, void *context);

bool is_rename(long call);

#endif
