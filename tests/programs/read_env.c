// read_env WORD...: reads the environment as each word says.
//
//   NAME              prints that variable
//   --list            prints every variable, without getenv
//   --repeat N NAME   reads one variable N times
//   --close           closes every descriptor above 2
//   --empty           empties the environment
//   --by HOW WORD     runs `read_env WORD` through the libc function HOW, and ends
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char** environ;

static int is(const char* left, const char* right) { return strcmp(left, right) == 0; }

static int run_by_shell(const char* how, const char* self, const char* word) {
    char command[4096];
    snprintf(command, sizeof command, "'%s' '%s'", self, word);
    if (is(how, "system")) {
        return system(command) != 0;
    }
    FILE* child = popen(command, "w");
    return !child || pclose(child) != 0;
}

static int run_by(const char* how, char* self, char* word) {
    char* argv[] = {self, word, NULL};
    fflush(stdout);
    if (is(how, "system") || is(how, "popen")) {
        return run_by_shell(how, self, word);
    }
    if (is(how, "posix_spawn") || is(how, "posix_spawnp")) {
        pid_t child = 0;
        int status = 1;
        (is(how, "posix_spawn") ? posix_spawn : posix_spawnp)(&child, self, 0, 0, argv, environ);
        return waitpid(child, &status, 0) != child || status != 0;
    }
    if (is(how, "execve")) {
        execve(self, argv, environ);
    } else if (is(how, "execv")) {
        execv(self, argv);
    } else if (is(how, "execvp")) {
        execvp(self, argv);
    } else if (is(how, "execl")) {
        execl(self, self, word, NULL);
    } else if (is(how, "execlp")) {
        execlp(self, self, word, NULL);
    } else if (is(how, "execle")) {
        execle(self, self, word, NULL, environ);
    } else if (is(how, "fexecve")) {
        fexecve(open(self, O_RDONLY), argv, environ);
    }
    perror(how);
    return 1;
}

int main(int argc, char** argv) {
    static char* nothing[] = {NULL};
    long found = 0;
    for (int i = 1; i < argc; i++) {
        if (is(argv[i], "--by")) {
            return run_by(argv[i + 1], argv[0], argv[i + 2]);
        }
        if (is(argv[i], "--list")) {
            for (char** entry = environ; *entry; entry++) {
                puts(*entry);
            }
        } else if (is(argv[i], "--repeat")) {
            for (long left = atol(argv[i + 1]); left > 0; left--) {
                found += getenv(argv[i + 2]) != NULL;
            }
            printf("%ld\n", found);
            i += 2;
        } else if (is(argv[i], "--close")) {
            closefrom(3);
        } else if (is(argv[i], "--empty")) {
            environ = nothing;
        } else {
            const char* value = getenv(argv[i]);
            puts(value ? value : "-");
        }
    }
    return 0;
}
