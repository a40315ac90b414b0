#include "belljar/conditions/background.hpp"

#include <condition_variable>

namespace belljar::conditions {

Applied Background::attach(sandbox::Request& request, std::unique_ptr<Background> effect) {
    request.on_start = [earlier = request.on_start, &self = *effect](pid_t root) {
        if (earlier) {
            earlier(root);
        }
        self.start(root);
    };
    request.on_end = [earlier = request.on_end, &threads = effect->threads_] {
        for (std::jthread& thread : threads) {
            thread.request_stop();
        }
        threads.clear();
        if (earlier) {
            earlier();
        }
    };
    return effect;
}

bool Background::rest(const std::stop_token& end, sys::Duration duration) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, end, duration, [] { return false; });
    return !end.stop_requested();
}

} // namespace belljar::conditions
