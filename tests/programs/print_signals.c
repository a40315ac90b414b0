// print_signals: prints "ready", then the number of each signal as it arrives. End of input ends
// it.
//
// Two copies of a standard signal merge while pending, so the line for each is written at once,
// from the handler.
#include <signal.h>
#include <unistd.h>

static void print(int number) {
    const char line[] = {(char)('0' + number / 10), (char)('0' + number % 10), '\n'};
    if (write(STDOUT_FILENO, line, sizeof line) < 0) {
        _exit(99);
    }
}

int main(void) {
    static const int caught[] = {SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGTERM, SIGWINCH};
    struct sigaction action = {.sa_handler = print, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < sizeof caught / sizeof *caught; i++) {
        sigaction(caught[i], &action, NULL);
    }
    if (write(STDOUT_FILENO, "ready\n", 6) < 0) {
        return 99;
    }
    char byte = 0;
    while (read(STDIN_FILENO, &byte, 1) > 0) {
    }
    return 0;
}
