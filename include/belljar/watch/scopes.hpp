#pragma once

#include "belljar/watch/nesting.hpp"
#include "belljar/watch/scope.hpp"

#include <list>

namespace belljar::watch {

/// The supervisor's own scope, and those of the belljars that run inside it.
class Scopes {
public:
    explicit Scopes(std::shared_ptr<Scope> own) : own_(std::move(own)) {}

    Scope& own() const { return *own_; }
    /// The innermost that the actor is in.
    std::shared_ptr<Scope> of(Actor& actor) const;

    /// The caller is a nested belljar's keeper, and these rules now hold beneath it. Returns an
    /// errno.
    int adopt(const Case& in, Handover handover);
    /// Ends the nested run that has this token, if there is one.
    std::optional<Findings> finish(std::string_view token);

    /// A nested keeper builds its sandbox in memory, under names that may be those of ledgers.
    bool is_nested_keeper(pid_t pid) const;

private:
    struct Nested {
        std::string token;
        sys::Process keeper; ///< Its rules hold beneath this process.
        sys::Process owner;  ///< And are kept for as long as this one lives.
        std::shared_ptr<Scope> scope;
    };

    std::shared_ptr<Scope> own_;
    std::list<Nested> nested_;
};

} // namespace belljar::watch
