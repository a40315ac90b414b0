#include "belljar/watch/actor.hpp"

namespace belljar::watch {

std::optional<std::string> Actor::test() {
    if (!std::exchange(looked_up_, true)) {
        lineage_ = lineage_of(pid_, keeper_);
        test_ = tests_->find(lineage_);
    }
    return test_ ? std::optional(test_->name) : std::nullopt;
}

std::vector<std::string> Actor::known_as() {
    return test() ? test_->known_as() : std::vector<std::string>();
}

Attempt Actor::attempt(std::string path, std::string_view operation) {
    Attempt attempt{.path = std::move(path), .operation = std::string(operation), .test = test()};
    if (test_) {
        attempt.file = test_->file;
        attempt.line = test_->line;
        attempt.naming = test_->is_group ? Naming::group : Naming::exact;
        attempt.known_as = test_->known_as();
    }
    name_program(attempt, pid_);
    return attempt;
}

FindAuthor Actor::author() {
    return [this] {
        Attempt named = attempt("", "");
        return Author{std::move(named.program), std::move(named.test)};
    };
}

} // namespace belljar::watch
