#include "belljar/sys/duration.hpp"

#include "belljar/sys/text.hpp"

#include <algorithm>
#include <array>

namespace belljar::sys {
namespace {

struct Unit {
    std::string_view name;
    std::int64_t milliseconds;
};

constexpr std::array<Unit, 4> units{{{"h", 3'600'000}, {"m", 60'000}, {"s", 1000}, {"ms", 1}}};
constexpr double longest = 365 * 24 * 3'600'000.0;

std::string_view take_while(std::string_view& text, std::string_view characters) {
    const std::string_view taken = text.substr(0, text.find_first_not_of(characters));
    text = trim(text.substr(taken.size()));
    return taken;
}

std::optional<double> parse_decimal(std::string_view text) {
    std::string digits(text);
    double scale = 1;
    if (const std::size_t point = digits.find('.'); point != std::string::npos) {
        digits.erase(point, 1);
        for (std::size_t i = point; i < digits.size(); ++i) {
            scale *= 10;
        }
    }
    const auto number = parse_number(digits);
    return number ? std::optional(static_cast<double>(*number) / scale) : std::nullopt;
}

} // namespace

Result<Duration> parse_duration(std::string_view text) {
    std::string_view rest = trim(text);
    const bool bare = rest.find_first_not_of("0123456789.") == std::string_view::npos;
    double total = 0;
    do {
        const auto amount = parse_decimal(take_while(rest, "0123456789."));
        const std::string_view name = bare ? "s" : take_while(rest, "hms");
        const auto* unit = std::find_if(units.begin(), units.end(),
                                        [&](const Unit& each) { return each.name == name; });
        if (!amount || unit == units.end()) {
            return fail(
                fmt::format("\"{}\" is not a duration; write 500ms, 30s, 10m or 1h30m", text));
        }
        total += *amount * static_cast<double>(unit->milliseconds);
    } while (!rest.empty());
    if (total < 1 || total > longest) {
        return fail(fmt::format("\"{}\" is out of range; a duration is from 1ms to a year", text));
    }
    return std::chrono::round<Duration>(std::chrono::duration<double, std::milli>(total));
}

std::string format_duration(Duration duration) {
    const auto* unit = std::find_if(units.begin(), units.end(), [&](const Unit& each) {
        return duration.count() % each.milliseconds == 0;
    });
    return fmt::format("{}{}", duration.count() / unit->milliseconds, unit->name);
}

} // namespace belljar::sys
