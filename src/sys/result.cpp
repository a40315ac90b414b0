#include "belljar/sys/result.hpp"

#include "belljar/sys/text.hpp"

#include <cstring>

namespace belljar {

tl::unexpected<Error> fail(std::string message) {
    return tl::unexpected<Error>(Error{std::move(message)});
}

tl::unexpected<Error> fail_errno(std::string_view what, int error) {
    return fail(fmt::format("{}: {}", what, std::strerror(error)));
}

} // namespace belljar
