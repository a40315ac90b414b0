#include "belljar/sandbox/outcome.hpp"

#include <algorithm>
#include <array>
#include <csignal>

namespace belljar::sandbox {

std::string_view name_of(Status status) {
    constexpr std::array names{"passed", "failed", "ledger-write", "timeout", "error"};
    return names.at(static_cast<std::size_t>(status));
}

void Outcome::take(watch::Findings findings) {
    blocked = std::move(findings.blocked);
    discarded = std::move(findings.discarded);
    inconclusive = findings.blind;
    known = std::move(findings.known);
    append(notes, findings.notes);
}

void Outcome::take(const plan::Plan& plan, bool is_dry_run) {
    append(notes, plan.notes);
    if (is_dry_run || !passed()) {
        append(notes, plan.failure_notes);
    }
    // A test that was cut short may not have got as far as its writes.
    if (ending != Ending::exited) {
        known.missed.clear();
    }
    backend = plan.backend;
    environment = plan.environment;
    directories = plan.directories;
}

void Outcome::fail_to_execute(const std::string& name, int error) {
    ending = Ending::not_executed;
    status = error == ENOENT ? exit_status::not_found : exit_status::cannot_execute;
    exec_error = error == ENOENT && name.find('/') == std::string::npos
                     ? name + ": command not found"
                     : fail_errno("cannot execute " + name, error).value().message;
}

Status Outcome::result() const {
    if (std::ranges::any_of(blocked, &watch::Attempt::fails_run)) {
        return Status::ledger_write;
    }
    switch (ending) {
    case Ending::timed_out: return Status::timeout;
    case Ending::cancelled:
    case Ending::not_executed: return Status::error;
    case Ending::exited:
    case Ending::signalled: break;
    }
    if (status != 0) {
        return Status::failed;
    }
    return inconclusive ? Status::error : Status::passed;
}

int Outcome::exit_code() const {
    switch (result()) {
    case Status::ledger_write: return exit_status::ledger_write;
    case Status::timeout: return exit_status::timeout;
    case Status::error:
        if (status != 0) {
            return status;
        }
        return ending == Ending::cancelled ? 1 : exit_status::refused;
    default: return status;
    }
}

bool Outcome::interrupted() const {
    const int signal = ending == Ending::signalled ? status - exit_status::signal_base : 0;
    return ending == Ending::cancelled || signal == SIGINT || signal == SIGTERM ||
           signal == SIGHUP || signal == SIGPIPE;
}

} // namespace belljar::sandbox
