#include "belljar/watch/actor.hpp"

namespace belljar::watch {

const Thread& Actor::thread() {
    if (!thread_) {
        thread_ = threads_->find(pid_);
    }
    return *thread_;
}

std::optional<std::string> Actor::test() {
    if (!has_test_) {
        test_ = tests_->find(thread());
        has_test_ = true;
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
    attempt.program = thread().program;
    attempt.script = thread().script;
    return attempt;
}

FindAuthor Actor::author() {
    return [this] { return Author{thread().program, test()}; };
}

} // namespace belljar::watch
