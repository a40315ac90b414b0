#include "belljar/conditions/condition.hpp"

#include "belljar/sys/text.hpp"

namespace belljar::conditions {

const std::vector<const Condition*>& catalogue() {
    static const std::vector<const Condition*> all{&order,     &parallel, &timezone, &locale,
                                                   &untracked, &port,     &cpu,      &stall};
    return all;
}

Result<const Condition*> find(std::string_view name) {
    std::vector<std::string_view> names;
    for (const Condition* condition : catalogue()) {
        if (condition->name == name) {
            return condition;
        }
        names.push_back(condition->name);
    }
    const auto near = sys::closest(name, names);
    return fail(fmt::format("there is no condition '{}'; {}", name,
                            near ? fmt::format("did you mean {}?", *near)
                                 : "choose from " + sys::join({names.begin(), names.end()}, ", ")));
}

Variations take_turns(const Survey& survey, const std::vector<std::string>& values) {
    Variations variations;
    for (std::size_t turn = 0; turn < survey.count; ++turn) {
        Variation& setting = variations.settings.emplace_back();
        setting.seed = survey.seed + turn;
        if (!values.empty()) {
            setting.values = {values[turn % values.size()]};
        }
    }
    if (values.size() > survey.count) {
        variations.gaps.push_back(
            fmt::format("only {} of {} values are tried; --runs {} tries them all", survey.count,
                        values.size(), values.size()));
    }
    return variations;
}

Result<std::string> single_value(const Variation& setting, std::string fallback) {
    if (setting.values.size() > 1) {
        return fail(fmt::format("it takes one value, not {}", setting.values.size()));
    }
    if (setting.values.empty()) {
        return fallback;
    }
    return setting.values.front();
}

void accompany(sandbox::Request& request, std::function<void(pid_t root)> start,
               std::function<void()> end) {
    request.on_start = [earlier = request.on_start, start = std::move(start)](pid_t root) {
        if (earlier) {
            earlier(root);
        }
        start(root);
    };
    request.on_end = [earlier = request.on_end, end = std::move(end)] {
        end();
        if (earlier) {
            earlier();
        }
    };
}

} // namespace belljar::conditions
