#include "belljar/conditions/capture.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::conditions {
namespace {

Result<sys::Fd> open_null() {
    sys::Fd null(::open("/dev/null", O_RDWR | O_CLOEXEC));
    if (!null) {
        return fail_errno("cannot open /dev/null");
    }
    return null;
}

Result<sys::Fd> open_memory() {
    auto file = sys::memory_file("output");
    // Several processes may write at once.
    if (file && ::fcntl(file->get(), F_SETFL, O_APPEND) != 0) {
        return fail_errno("cannot capture the command's output");
    }
    return file;
}

} // namespace

Result<Captured> capture(sandbox::Request request, Output output, const Launch& launch) {
    const auto null = open_null();
    auto sink = output == Output::keep ? open_memory() : open_null();
    if (!null || !sink) {
        return failure(null ? sink : null);
    }
    request.foreground = false;
    request.stdio = {null->get(), sink->get(), null->get()};
    auto outcome = launch(request);
    if (!outcome) {
        return failure(outcome);
    }
    return Captured{std::move(*outcome), std::move(*sink)};
}

Result<std::string> ask(sandbox::Request request, std::vector<std::string> tool) {
    request.command = std::move(tool);
    request.options.keep = false;
    request.policy.timeout.value.reset();
    const auto run = capture(request, Output::keep);
    if (!run) {
        return failure(run);
    }
    if (run->outcome.ending == sandbox::Ending::not_executed) {
        return fail(fmt::format("{} is not installed", request.command.front()));
    }
    if (!run->outcome.passed()) {
        return fail(fmt::format("`{}` ended with status {}", sys::join(request.command, " "),
                                run->outcome.exit_code()));
    }
    ::lseek(run->output.get(), 0, SEEK_SET);
    return sys::read_all(run->output.get());
}

} // namespace belljar::conditions
