// The condition `date`: the wall clock is whole days ahead, and runs on from there.
#include "belljar/conditions/calendar.hpp"
#include "belljar/conditions/preloaded.hpp"
#include "belljar/sys/text.hpp"

#include "preload/variables.h"

namespace belljar::conditions {
namespace {

using namespace std::chrono;

Day today() { return floor<days>(system_clock::now()); }

std::string words_for(seconds shift) {
    // Files are stamped from a clock that lags by a tick.
    const auto start = floor<seconds>(system_clock::now() - 50ms).time_since_epoch();
    return fmt::format(KEY_SHIFT "{}:" KEY_START "{}", shift.count(), start.count());
}

Result<Variations> vary_date(const Survey& survey) {
    // This shows a command that compares its clock with one that cannot be shifted.
    if (const auto usable = check_library(survey, words_for(10min)); !usable) {
        return failure(usable);
    }
    std::vector<std::string> dates;
    for (const Day day : awkward_days(today())) {
        dates.push_back(format_day(day));
    }
    return take_turns(survey, dates);
}

Result<Day> day_of(const Variation& setting) {
    return parse_day(setting.values.empty() ? "+1y" : setting.values.back(), today());
}

Applied apply_date(sandbox::Request& request, const Variation& setting) {
    const auto day = day_of(setting);
    if (!day) {
        return failure(day);
    }
    // Of several dates the last applies, so narrowing these finds the first day that fails.
    std::vector<std::string> dates;
    for (Day each = today() + days(1); each <= *day; each += days(1)) {
        dates.push_back(format_day(each));
    }
    return Preloaded::attach(request, words_for(*day - today()), std::move(dates));
}

std::string describe_date(const Variation& setting) {
    const Day day = day_of(setting).value_or(today());
    return fmt::format("starts to fail on about {}, in {}", format_day(day),
                       sys::counted((day - today()).count(), "day"));
}

} // namespace

constinit const Condition date{
    .name = "date",
    .cure = "give the test a fixed clock, or make its dates from today's",
    .vary = vary_date,
    .apply = apply_date,
    .describe = describe_date,
};

} // namespace belljar::conditions
