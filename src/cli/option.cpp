#include "belljar/cli/option.hpp"

#include "belljar/sys/text.hpp"

namespace belljar::cli {

Taker turn_on(bool& target) {
    return [&target](const std::string&) -> Result<> {
        target = true;
        return {};
    };
}

Taker collect(std::vector<std::string>& target) {
    return [&target](const std::string& value) -> Result<> {
        target.push_back(value);
        return {};
    };
}

Taker number(std::uint64_t least, std::uint64_t most, std::function<void(std::uint64_t)> use) {
    return [least, most, use = std::move(use)](const std::string& value) -> Result<> {
        const auto parsed = sys::parse_number(value);
        if (!parsed || *parsed < least || *parsed > most) {
            return fail(
                fmt::format("\"{}\" is not a whole number from {} to {}", value, least, most));
        }
        use(*parsed);
        return {};
    };
}

} // namespace belljar::cli
