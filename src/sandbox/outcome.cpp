#include "belljar/sandbox/outcome.hpp"

#include <csignal>

namespace belljar::sandbox {

std::uint64_t Outcome::ledger_writes() const {
    std::uint64_t count = 0;
    for (const watch::Attempt& attempt : blocked) {
        count += attempt.ledger ? attempt.count : 0;
    }
    return count;
}

int Outcome::exit_code() const {
    if (ledger_writes_fail && ledger_writes() > 0) {
        return exit_status::ledger_write;
    }
    if (ending == Ending::timed_out) {
        return exit_status::timeout;
    }
    return ending == Ending::cancelled && status == 0 ? 1 : status;
}

bool Outcome::interrupted() const {
    const int signal = ending == Ending::signalled ? status - exit_status::signal_base : 0;
    return ending == Ending::cancelled || signal == SIGINT || signal == SIGTERM ||
           signal == SIGHUP || signal == SIGPIPE;
}

std::string_view Outcome::name() const {
    if (ledger_writes_fail && ledger_writes() > 0) {
        return "ledger-write";
    }
    switch (ending) {
    case Ending::timed_out: return "timeout";
    case Ending::cancelled:
    case Ending::not_executed: return "error";
    default: return status == 0 ? "passed" : "failed";
    }
}

} // namespace belljar::sandbox
