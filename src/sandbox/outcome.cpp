#include "belljar/sandbox/outcome.hpp"

#include <algorithm>
#include <array>
#include <csignal>

namespace belljar::sandbox {

std::string_view name_of(Status status) {
    constexpr std::array names{"passed", "failed", "ledger-write", "timeout", "error"};
    return names.at(static_cast<std::size_t>(status));
}

Status Outcome::result() const {
    if (std::ranges::any_of(blocked, &watch::Attempt::fails_run)) {
        return Status::ledger_write;
    }
    switch (ending) {
    case Ending::timed_out: return Status::timeout;
    case Ending::cancelled:
    case Ending::not_executed: return Status::error;
    default: return status == 0 ? Status::passed : Status::failed;
    }
}

int Outcome::exit_code() const {
    switch (result()) {
    case Status::ledger_write: return exit_status::ledger_write;
    case Status::timeout: return exit_status::timeout;
    default: return ending == Ending::cancelled && status == 0 ? 1 : status;
    }
}

bool Outcome::interrupted() const {
    const int signal = ending == Ending::signalled ? status - exit_status::signal_base : 0;
    return ending == Ending::cancelled || signal == SIGINT || signal == SIGTERM ||
           signal == SIGHUP || signal == SIGPIPE;
}

} // namespace belljar::sandbox
