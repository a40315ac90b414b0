#pragma once

#include "belljar/plan/plan.hpp"
#include "belljar/sandbox/channel.hpp"
#include "belljar/sandbox/run.hpp"

#include <set>

// What runs in the processes that belljar forks: the janitor, the keeper and the command's own.
// They are ordinary processes, with every signal blocked. None of them returns to its caller.
namespace belljar::sandbox {

struct Setup {
    const Request& request;
    const host::Features& host;
    const plan::Plan& plan;
    Channel channel;
    Channel showing;      ///< For the supervisor's requests, if there are mounts to change.
    std::string handover; ///< The rules for an outer supervisor, if one is to watch.

    // What one step leaves for a later one.
    std::optional<Latch> mapped;    ///< The keeper's parent has done its part.
    std::optional<Latch> built;     ///< The sandbox is whole, so the command may start.
    std::vector<sys::Fd> originals; ///< Of `plan.copies`.
    std::map<std::string, sys::Fd>
        covered;     ///< The real directories behind empty ones and overlays.
    sys::Fd ruleset; ///< Landlock's. The keeper fills it, and the command enforces it.
    sys::Fd listener;
    pid_t command = -1; ///< As fork returns it: 0 in the command's own process.

    /// Sends belljar a message. If that fails, nobody would hear of the outcome, so it exits.
    void tell(const Message& message) const;

    /// Unless `result` is at least 0, tells belljar why, from errno, ends its children and exits.
    int check(long result, std::string_view action, std::string_view subject = "",
              Missing missing = Missing::backend) const;

    /// The descriptors that the command gets besides 0, 1 and 2.
    std::set<int> passed_fds() const;
    /// Closes all descriptors but the command's, the channels and `also`.
    void close_others(int also = -1) const;
};

/// Whether belljar passes signals and job control on to the command.
inline bool is_relayed(const Request& request) {
    return request.foreground && !request.command.empty();
}

/// Starts the keeper, which builds the sandbox and stays until nothing is left in it.
/// Returns its pid, or -1 with errno set. The caller must have no other thread.
pid_t start_keeper(Setup& setup);

/// The step that only the keeper's parent can take: it maps the ids, and lets the keeper go on.
std::optional<SetupFailure> release_keeper(const Setup& setup, pid_t keeper);

/// Starts the keeper in belljar's place, and clears up after it even if belljar is killed.
[[noreturn]] void be_janitor(Setup& setup);

/// The keeper's work once the sandbox is built: reaping, passing signals on, and the last message.
[[noreturn]] void keep(const Setup& setup);

// The steps that have a file of their own.
void make_mounts(Setup& setup);
/// Mounts a real file that an empty directory or an overlay covers, or takes it away if it has
/// gone.
void show_real_file(const Setup& setup, const std::string& path);
void make_ruleset(Setup& setup);
void fill_ruleset(Setup& setup);
void enforce_ruleset(Setup& setup);
void open_originals(Setup& setup);
/// With the libraries in them. The keeper makes them on its mounts, and without any the janitor
/// does.
void make_private_directories(const Setup& setup);
void make_copies_and_links(Setup& setup);

} // namespace belljar::sandbox
