#include "belljar/cli/completion.hpp"

#include "belljar/cli/parser.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::cli {
namespace {

/// The candidates that go on from what has been typed.
class Candidates {
public:
    explicit Candidates(std::string_view typed) : typed_(typed) {}

    void offer(std::string_view word, std::string_view description = {}) {
        // A profile's name is the user's text, and could break the line or steer the terminal.
        const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7f; };
        if (word.starts_with(typed_) && std::ranges::none_of(word, is_control)) {
            answer_ += fmt::format("{}{}{}\n", word, description.empty() ? "" : "\t", description);
        }
    }

    const std::string& answer() const { return answer_; }

private:
    std::string_view typed_;
    std::string answer_ = "words\n";
};

std::string complete_verb(std::string_view typed) {
    Candidates candidates(typed);
    for (const VerbEntry& verb : verbs()) {
        candidates.offer(verb.name, verb.summary);
    }
    return candidates.answer();
}

/// `before` is the part of the word that precedes the value, as in "--network=".
std::string complete_value(const Option& option, std::string_view typed, std::string_view before) {
    if (option.value == "FILE" || option.value == "PATH") {
        return "files\n";
    }
    if (option.value.ends_with(",...") && typed.find(',') != std::string_view::npos) {
        before = typed.substr(0, typed.rfind(',') + 1);
    }
    Candidates candidates(typed);
    if (option.suggest) {
        for (const std::string& word : option.suggest()) {
            candidates.offer(fmt::format("{}{}", before, word));
        }
    } else if (option.value.find('|') != std::string_view::npos) {
        for (const std::string_view choice : sys::split(option.value, '|')) {
            candidates.offer(fmt::format("{}{}", before, choice));
        }
    }
    return candidates.answer();
}

const Option* option_with_value(const CommandLine& line, std::string_view name) {
    const auto found = std::ranges::find_if(line.options, [&](const Option& option) {
        return !option.value.empty() && std::ranges::count(sys::split(option.name, ','), name) > 0;
    });
    return found == line.options.end() ? nullptr : &*found;
}

std::string complete_option(const CommandLine& line, std::string_view typed) {
    Candidates candidates(typed);
    if (const std::size_t equals = typed.find('='); equals != std::string_view::npos) {
        const Option* option = option_with_value(line, typed.substr(0, equals));
        return option ? complete_value(*option, typed, typed.substr(0, equals + 1))
                      : candidates.answer();
    }
    for (const Option& option : line.options) {
        for (const std::string_view name : sys::split(option.name, ',')) {
            candidates.offer(name, option.help);
        }
    }
    if (line.entry->command != TakesCommand::no) {
        candidates.offer("--", "The command follows");
    }
    return candidates.answer();
}

} // namespace

std::string complete(const std::vector<std::string>& finished, std::string_view typed) {
    // Suggestions may depend on earlier options, as profiles do on --policy.
    Invocation invocation;
    const CommandLine line = parse(finished, invocation);
    const std::size_t command_words = invocation.request.command.size();
    std::string command = line.entry->command != TakesCommand::no
                              ? fmt::format("command {}\n", command_words)
                              : Candidates(typed).answer();
    if (line.has_separator || command_words > 0) {
        return command;
    }
    if (const Option* option = option_with_value(line, finished.empty() ? "" : finished.back())) {
        return complete_value(*option, typed, "");
    }
    if (typed.starts_with('-') || (line.names_verb && typed.empty())) {
        return complete_option(line, typed);
    }
    return line.names_verb ? command : complete_verb(typed);
}

} // namespace belljar::cli
