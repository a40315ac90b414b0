#include "belljar/conditions/calendar.hpp"

#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::conditions {
namespace {

using namespace std::chrono;

constexpr std::uint64_t most_years = 100;

template <class Wanted> Day next_day(Day day, Wanted wanted) {
    do {
        day += days(1);
    } while (!wanted(year_month_day(day)));
    return day;
}

std::optional<Day> parse_distance(std::string_view text, Day today) {
    const auto count = sys::parse_number(text.substr(0, text.size() - 1));
    if (count && text.ends_with('d') && *count <= most_years * 365) {
        return today + days(*count);
    }
    if (count && text.ends_with('y') && *count <= most_years) {
        return Day(year_month_day(today) + years(*count));
    }
    return {};
}

std::optional<Day> parse_date(std::string_view text) {
    if (text.size() != 10 || text[4] != '-' || text[7] != '-') {
        return {};
    }
    const auto part = [&](std::size_t start, std::size_t size) {
        return static_cast<int>(sys::parse_number(text.substr(start, size)).value_or(0));
    };
    const year_month_day date = year(part(0, 4)) / part(5, 2) / part(8, 2);
    return date.ok() ? std::optional<Day>(date) : std::nullopt;
}

} // namespace

std::string format_day(Day day) {
    const year_month_day parts(day);
    return fmt::format("{:04}-{:02}-{:02}", int(parts.year()), unsigned(parts.month()),
                       unsigned(parts.day()));
}

Result<Day> parse_day(std::string_view text, Day today) {
    const auto day =
        text.starts_with('+') ? parse_distance(text.substr(1), today) : parse_date(text);
    if (!day || *day < today || *day > Day(year_month_day(today) + years(most_years))) {
        return fail(fmt::format("'{}' is not a date in the next {} years, such as {}, +30d or +2y",
                                text, most_years, format_day(today + days(30))));
    }
    return *day;
}

std::vector<Day> awkward_days(Day today) {
    const auto is_on = [](month_day wanted) {
        return [wanted](year_month_day each) { return each.month() / each.day() == wanted; };
    };
    const Day month_end = next_day(today, [](year_month_day each) {
        return each.day() == day(31) && each.month() != December;
    });
    return {Day(year_month_day(today) + years(10)), month_end,
            next_day(today, is_on(December / 31)), next_day(today, is_on(February / 29)),
            today + days(10)};
}

} // namespace belljar::conditions
