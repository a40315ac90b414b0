#include "belljar/cli/parser.hpp"

#include "belljar/sys/text.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace belljar::cli {
namespace {

std::string_view name_in(std::string_view word) {
    return word.substr(0, word.starts_with("--") ? word.find('=') : 2);
}

const Option* find(std::string_view name, const std::vector<Option>& options) {
    for (const Option& option : options) {
        for (const std::string_view each : sys::split(option.name, ',')) {
            if (each == name) {
                return &option;
            }
        }
    }
    return nullptr;
}

tl::unexpected<Error> unknown(std::string_view word, const std::vector<Option>& options) {
    std::vector<std::string_view> names;
    names.reserve(options.size());
    for (const Option& option : options) {
        names.push_back(sys::split(option.name, ',').back());
    }
    const auto near = sys::closest(name_in(word), names);
    return fail(
        fmt::format("unknown option {}{}", name_in(word),
                    near ? "; did you mean " + *near + '?'
                         : "; the command's own options go after --, and --help lists belljar's"));
}

CLI::Option* add(CLI::App& app, const Option& option, std::string& value) {
    const std::string name(option.name);
    const std::string help(option.help);
    if (option.value.empty()) {
        return app.add_flag(name, help)->disable_flag_override();
    }
    CLI::Option* added = app.add_option(name, value, help)->type_name(std::string(option.value));
    if (const auto choices = sys::split(option.value, '|'); choices.size() > 1) {
        added->check(CLI::IsMember(std::vector<std::string>(choices.begin(), choices.end()))
                         .description(""));
    }
    return added;
}

/// One use at a time, so that a run pays only for the options that it was given.
Result<> take(const Words::Use& use) {
    const Option& option = *use.option;
    const std::string_view name = name_in(use.words[0]);
    const bool bare =
        use.words.size() == 1 && use.words[0].size() <= name.size() + (name.size() > 2 ? 1 : 0);
    if (!option.value.empty() && bare) {
        return fail(fmt::format("{} needs a value: {}", name, option.value));
    }
    CLI::App app;
    app.set_help_flag();
    std::string value;
    add(app, option, value);
    try {
        app.parse(std::vector<std::string>(use.words.rbegin(), use.words.rend()));
    } catch (const CLI::ParseError& error) {
        return fail(option.value.empty() ? fmt::format("{} takes no value", name) : error.what());
    }
    return option.take(value).map_error(
        [&](const Error& error) { return Error{fmt::format("{}: {}", name, error.message)}; });
}

} // namespace

Words divide(const std::vector<std::string>& words, const std::vector<Option>& options) {
    Words divided;
    auto next = words.begin();
    while (next != words.end() && next->size() > 1 && next->starts_with('-') &&
           !divided.separator) {
        const std::string& word = *next++;
        if (word == "--") {
            divided.separator = true;
            continue;
        }
        Words::Use use{find(name_in(word), options), {word}};
        if (use.option != nullptr && !use.option->value.empty() && name_in(word) == word &&
            next != words.end() && *next != "--") {
            use.words.push_back(*next++);
        }
        divided.options.push_back(std::move(use));
    }
    divided.command.assign(next, words.end());
    return divided;
}

Result<> parse(const Words& words, const std::vector<Option>& options) {
    Result<> first_error;
    for (const Words::Use& use : words.options) {
        Result<> taken = use.option != nullptr ? take(use) : unknown(use.words[0], options);
        if (first_error) {
            first_error = std::move(taken);
        }
    }
    return first_error;
}

std::string describe_options(const std::vector<Option>& options) {
    constexpr std::size_t name_column = 26;
    CLI::App app;
    app.set_help_flag();
    std::string unused;
    std::vector<const CLI::Option*> added;
    added.reserve(options.size());
    for (const Option& option : options) {
        added.push_back(add(app, option, unused));
    }
    CLI::Formatter formatter;
    formatter.column_width(name_column);
    return formatter.make_group("Options", false, added);
}

} // namespace belljar::cli
