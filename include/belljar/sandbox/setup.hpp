#pragma once

#include "belljar/plan/plan.hpp"
#include "belljar/sandbox/keeper.hpp"
#include "belljar/sandbox/run.hpp"

namespace belljar::sandbox {

/// What one attempt at a sandbox is built from.
struct Design {
    const Request& request;
    const plan::Site& site;
    const plan::Plan& plan;
    int channel = -1;          ///< The keeper's end.
    int lifeline = -1;         ///< For the keeper to hold open, if there are placeholders.
    std::string_view handover; ///< For an outer supervisor, if one is to watch.
};

/// Whether belljar passes signals and job control on to the command.
inline bool is_relayed(const Request& request) {
    return request.foreground && !request.command.empty();
}

/// Everything that the keeper will need. It must stay in place until the keeper has gone.
class Setup {
public:
    explicit Setup(const Design& design);
    Setup(const Setup&) = delete;
    Setup& operator=(const Setup&) = delete;

    KeeperTask& task() { return task_; }
    int clone_flags() const { return clone_flags_; }

    /// The keeper waits for belljar to write its id maps, and then to say `proceed`.
    bool needs_maps() const { return needs_maps_; }

private:
    void enter_namespaces(const Design& design);
    void start_command(const Design& design, int ruleset);
    void release_command(const Design& design);
    void end_phase(KeeperTask::Phase phase) { task_.ends.at(phase) = script_.size(); }
    void name_command(const Design& design);

    Script script_;
    KeeperTask task_;
    int clone_flags_ = 0;
    bool needs_maps_ = false;
    std::vector<const char*> programs_;
    std::vector<const char*> arguments_;
    std::vector<const char*> environment_;
};

/// Gives root's keeper every id that root has here, so that chown and setuid still work.
bool write_id_maps(pid_t keeper);

// The two backends' parts of the script.

void add_mounts(Script& script, const Design& design);

/// Returns the descriptor of a ruleset that allows the plan's writes.
int add_landlock_ruleset(Script& script, const Design& design);

} // namespace belljar::sandbox
