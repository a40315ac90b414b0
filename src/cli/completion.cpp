#include "belljar/cli/completion.hpp"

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

std::string complete_option(const PartialLine& line, bool takes_command) {
    Candidates candidates(line.typed);
    if (const std::size_t equals = line.typed.find('='); equals != std::string_view::npos) {
        const Words alone = divide({std::string(line.typed)}, line.options);
        const Option* option = alone.options.empty() ? nullptr : alone.options[0].option;
        return option ? complete_value(*option, line.typed, line.typed.substr(0, equals + 1))
                      : candidates.answer();
    }
    for (const Option& option : line.options) {
        for (const std::string_view name : sys::split(option.name, ',')) {
            candidates.offer(name, option.help);
        }
    }
    if (takes_command) {
        candidates.offer("--", "The command follows");
    }
    return candidates.answer();
}

/// The option that the words end with, if its value is still to come.
const Option* awaiting_value(const Words& words) {
    if (words.options.empty()) {
        return nullptr;
    }
    const auto& [option, given] = words.options.back();
    const bool awaits = option != nullptr && !option->value.empty() && given.size() == 1 &&
                        std::ranges::count(sys::split(option->name, ','), given[0]) > 0;
    return awaits ? option : nullptr;
}

} // namespace

std::string complete(const PartialLine& line) {
    const bool takes_command = line.verb == nullptr || line.verb->command != TakesCommand::no;
    std::string command = takes_command ? fmt::format("command {}\n", line.finished.command.size())
                                        : Candidates(line.typed).answer();
    if (line.finished.separator || !line.finished.command.empty()) {
        return command;
    }
    if (const Option* option = awaiting_value(line.finished)) {
        return complete_value(*option, line.typed, "");
    }
    if (line.typed.starts_with('-') || (line.verb != nullptr && line.typed.empty())) {
        return complete_option(line, takes_command);
    }
    return line.verb == nullptr ? complete_verb(line.typed) : command;
}

} // namespace belljar::cli
