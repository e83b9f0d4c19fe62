#include "tracer.h"

#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

/* A shell that waits to be seized, and then becomes the program. */
static pid_t start_stopped(const char *arguments) {
    write_text("stop.sh", "kill -STOP $$; exec \"$@\"");
    launch_with("env LSAN_OPTIONS=detect_leaks=0 sh stop.sh"); /* that check traces too */
    const pid_t child = start_program(arguments, -1);
    launch_with("");
    cr_assert(waitpid(child, NULL, WUNTRACED) == child && unlink("stop.sh") == 0);
    return child;
}

static outcome end(pid_t child) {
    cr_assert(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
    return (outcome){-1, "", ""};
}

outcome trace(const char *arguments, onlooker look, void *context) {
    const pid_t child = start_stopped(arguments);
    if (ptrace(PTRACE_SEIZE, child, 0L, (long)(PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL)) != 0) {
        end(child);
        cr_skip_test("this system does not let a process trace its child");
    }
    kill(child, SIGCONT);
    for (int status = 0;;) {
        cr_assert(waitpid(child, &status, 0) == child && WIFSTOPPED(status),
                  "'%s' ended with wait status %d", arguments, status);
        const bool is_call = WSTOPSIG(status) == (SIGTRAP | 0x80);
        struct __ptrace_syscall_info info = {0};
        if (is_call && ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof info, &info) > 0 &&
            info.op == PTRACE_SYSCALL_INFO_ENTRY) {
            if (info.entry.nr == SYS_exit_group) {
                ptrace(PTRACE_DETACH, child, 0L, 0L);
                return finish_program(child);
            }
            if (!look((long)info.entry.nr, info.entry.args, context)) {
                return end(child);
            }
        }
        const bool is_signal = !is_call && status >> 16 == 0;
        ptrace(PTRACE_SYSCALL, child, 0L, is_signal ? (long)WSTOPSIG(status) : 0L);
    }
}

bool is_rename(long call) {
    return call == SYS_rename || call == SYS_renameat || call == SYS_renameat2;
}
