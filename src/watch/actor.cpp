#include "belljar/watch/actor.hpp"

namespace belljar::watch {

const std::optional<std::string>& Actor::test() {
    if (!std::exchange(looked_up_, true) && !tests_->empty()) {
        lineage_ = lineage_of(pid_, keeper_);
        test_ = tests_->find(lineage_);
    }
    return test_;
}

Attempt Actor::attempt(std::string path, std::string_view operation) {
    Attempt attempt{.path = std::move(path), .operation = std::string(operation), .test = test()};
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
