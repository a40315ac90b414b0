#pragma once

#include "belljar/conditions/condition.hpp"
#include "belljar/sandbox/scratch.hpp"

struct executable;

namespace belljar::conditions {

/// Has the command load the embedded library `embedded` under the name `file`, unless that would
/// upset it. No parent with the library starts the first program, so it is inspected here.
executable carry_library(sandbox::Request& request, const std::string& file,
                         std::string_view embedded);

/// The effect of a condition that works through the library in src/conditions/preload.
class Preloaded : public Effect {
public:
    /// Has every process of the request load the library. `words` are its settings, as
    /// preload/variables.h describes them.
    static Result<std::unique_ptr<Preloaded>> attach(sandbox::Request& request,
                                                     const std::string& words,
                                                     std::vector<std::string> suspects = {});

    std::vector<std::string> unreached() const override;

    /// The names in the library's notes of this kind, sorted.
    std::vector<std::string> notes(std::string_view kind) const;

private:
    Preloaded(sandbox::Scratch notes, std::optional<std::string> unreached_command,
              std::vector<std::string> suspects)
        : Effect(std::move(suspects)), notes_(std::move(notes)),
          unreached_command_(std::move(unreached_command)) {}

    sandbox::Scratch notes_;
    std::optional<std::string> unreached_command_;
};

/// Runs the command with settings that are too mild to matter. An error if it fails even so, since
/// a failure under the condition would then prove nothing.
Result<> check_library(const Survey& survey, const std::string& words);

} // namespace belljar::conditions
