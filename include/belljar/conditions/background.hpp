#pragma once

#include "belljar/conditions/condition.hpp"
#include "belljar/sys/duration.hpp"

#include <thread>

namespace belljar::conditions {

/// An effect that is the work of threads, which last as long as the command's processes do.
class Background : public Effect {
public:
    /// Has the request start and stop the effect's threads.
    static Applied attach(sandbox::Request& request, std::unique_ptr<Background> effect);

protected:
    /// Spawns the threads. The command's processes are those beneath `root`.
    virtual void start(pid_t root) = 0;

    std::jthread& spawn(std::function<void(const std::stop_token& end)> work) {
        return threads_.emplace_back(std::move(work));
    }

    /// Sleeps, but returns false as soon as the run has ended.
    static bool rest(const std::stop_token& end, sys::Duration duration);

private:
    std::vector<std::jthread> threads_;
};

} // namespace belljar::conditions
